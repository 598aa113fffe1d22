import csv
import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest

from rlbook import sweep
from rlbook.experiments import load_sweep
from rlbook.schedules import Linear


class Log(list):
    """Pickled as empty, or what it has noted would count as a change to the function that writes to it."""

    def __reduce_ex__(self, protocol):
        return Log, ()


CALLS = Log()


def product(seed, a, b=1):
    CALLS.append((a, b, seed))
    return a * b + seed / 10


@pytest.fixture
def run(tmp_path):
    CALLS.clear()
    return partial(sweep, folder=tmp_path / "sweep", workers=1)


def test_every_combination_is_run_with_every_seed_and_loads_as_a_tidy_table(run, tmp_path):
    results = run(product, {"a": [2, 3], "b": np.array([1, 10])}, range(2))
    assert results.columns == ["a", "b", "seed", "score", "error"]
    assert results.values().tolist() == [2, 2.1, 20, 20.1, 3, 3.1, 30, 30.1]
    assert results.values(a=3, b=10).tolist() == [30, 30.1]
    assert load_sweep(tmp_path / "sweep").rows == results.rows


def test_only_new_runs_are_made_and_other_settings_are_never_reused(run):
    run(product, {"a": [2]}, [0])
    run(product, [{"b": [1], "a": [2]}, {"a": [2.0, 4]}], [0, 1])
    assert list(CALLS) == [(2, 1, 0), (2, 1, 1), (4, 1, 0), (4, 1, 1)]
    assert run(partial(product, b=5), {"a": [2]}, [0]).values() == [10]
    with pytest.raises(ValueError, match="another function, product"):
        run(lambda seed, a: 0, {"a": [2]}, [0])


def test_a_changed_default_is_a_new_run_and_the_old_one_still_stands(run):
    def trial(seed, rate=1):
        CALLS.append(rate)
        return rate

    run(trial, {}, [0])

    def trial(seed, rate=2):
        CALLS.append(rate)  # a comment changes nothing
        return rate

    assert run(trial, {}, [0]).values() == [2]
    assert run(trial, {"rate": [1]}, [0]).values() == [1]
    assert CALLS == [1, 2]


def test_schedules_tuples_and_curves_come_back_as_they_went_in(run):
    def trial(seed, **settings):
        return {"curve": np.arange(3) * settings["rate"](1)}

    results = run(trial, {"rate": [Linear(1, 2), Linear(1, 3)], "hidden": [(8, 8)]}, [0, 1])
    assert (results.rows[0]["rate"], results.rows[0]["hidden"]) == (Linear(1, 2), (8, 8))
    assert results.values("curve", rate=Linear(1, 3)).tolist() == [[0, 3, 6]] * 2


def test_a_failure_costs_its_own_run_and_is_tried_again(run):
    def trial(seed):
        CALLS.append(seed)
        return 1 / (seed - 1 + CALLS.count(1) // 2)

    with pytest.warns(RuntimeWarning, match="1 of 3 runs failed.*seed 1.*ZeroDivisionError"):
        results = run(trial, {}, range(3))
    assert [row["seed"] for row in results.failures] == [1]
    assert results.values(error=None).tolist() == [-1, 1]
    with pytest.raises(ValueError, match="1 of these 3 runs failed"):
        results.values()
    assert run(trial, {}, range(3)).values().tolist() == [-1, 1, 1]
    assert list(CALLS) == [0, 1, 2, 1]


def test_a_crashed_process_costs_its_own_run(run):
    with pytest.warns(RuntimeWarning, match="1 of 4 runs failed.*process died"):
        results = run(lambda seed: os._exit(1) if seed == 1 else seed, {}, range(4), workers=2)
    assert results.values(error=None).tolist() == [0, 2, 3]


SCRIPT = """
import os, time, rlbook
def trial(seed):
    with open("calls", "a") as calls:
        print(seed, file=calls)
    while seed >= 3 and not os.path.exists("go"):
        time.sleep(0.05)
    return seed ** 2
rlbook.sweep(trial, {}, range(7), "sweep", workers=2, resume=True)
"""


def test_a_killed_sweep_repeats_only_the_runs_that_were_under_way(tmp_path):
    calls, deadline = tmp_path / "calls", time.monotonic() + 120
    calls.touch()
    with psutil.Popen([sys.executable, "-c", SCRIPT], cwd=tmp_path) as process:
        while len(calls.read_text().split()) < 5 and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        for member in [process, *process.children(recursive=True)]:
            member.kill()
    assert load_sweep(tmp_path / "sweep").values().tolist() == [0, 1, 4]
    (tmp_path / "go").touch()
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
    assert load_sweep(tmp_path / "sweep").values().tolist() == [0, 1, 4, 9, 16, 25, 36]
    assert "".join(sorted(calls.read_text().split())) == "012334456"


def test_the_csv_keeps_numbers_as_numbers_and_text_as_text(run, tmp_path):
    run(lambda seed, name: -0.5, {"name": ["=1+1", 'ε, "small"\n']}, [0]).to_csv(tmp_path / "table.csv")
    with open(tmp_path / "table.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["name", "seed", "score", "error"],
            ["'=1+1", "0", "-0.5", ""],
            ['ε, "small"\n', "0", "-0.5", ""],
        ]


def test_a_folder_in_format_1_opens_and_is_reused_on_the_user_s_word(run, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "sweep")
    row, grid = (
        {"a": 2, "b": Linear(1, 0), "seed": 3, "score": 0.5, "error": None},
        {"a": [2], "b": [Linear(1, 0)]},
    )
    assert load_sweep(folder).rows == [row]
    with pytest.raises(ValueError, match=r"format 1.*resume=True"):
        run(product, grid, [3])
    assert run(product, grid, [3], resume=True).rows == [row]


def test_the_user_s_own_files_are_left_alone(run, tmp_path):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/run-config.json").write_text('{"note": "mine"}')
    assert run(product, {"a": [1]}, [0]).rows == load_sweep(tmp_path / "sweep").rows
    assert (tmp_path / "sweep/run-config.json").read_text() == '{"note": "mine"}'


def test_a_dict_with_a_key_called_schedule_is_only_a_dict(run):
    options = {"schedule": "Linear", "warmup": 3}
    assert run(lambda seed, options: 1, {"options": [options]}, [0]).rows[0]["options"] == options


def test_a_damaged_or_newer_file_is_named(run, tmp_path):
    run(product, {"a": [1]}, [0])
    (path,) = (tmp_path / "sweep").glob("run-*")
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 3}))
    with pytest.raises(ValueError, match="format 3"):
        load_sweep(path.parent)
    path.write_text("{")
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        load_sweep(path.parent)


@pytest.mark.parametrize(
    ("grid", "seeds", "message"),
    [
        ({"a": 1}, [0], "a must be a list"),
        ({"a": "fast"}, [0], "a must be a list"),
        ({"a": []}, [0], "no values"),
        ({"a": [1]}, 5, "seeds must be a list"),
        ({"a": [print]}, [0], "cannot be recorded"),
        ({"a": [[1, np.nan]]}, [0], "the setting a holds NaN"),
        ({"c": [1]}, [0], "each setting by name"),
        ({"a": [1], "seed": [1]}, [0], "cannot be called 'seed'"),
        ({"a": range(10**4), "b": range(10**4)}, [0], "at most 100,000"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_runs(run, grid, seeds, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(product, grid, seeds)
    assert not CALLS


def test_an_id_that_was_registered_here_resolves_in_the_workers(run, monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Short-v0", replace(gymnasium.spec("CartPole-v1"), max_episode_steps=3)
    )
    results = run(lambda seed: gymnasium.make("Short-v0").spec.max_episode_steps, {}, [0], workers=2)
    assert results.values() == [3]


class Experiment:
    def __init__(self, size):
        self.size = size

    def trial(self, seed):
        return self.size


def test_values_from_around_the_function_count_as_settings(run, monkeypatch):
    def trial(seed):
        return size * SCRIPT.count("!")

    for size, script in [(1, "!"), (2, "!"), (2, "!!!")]:
        monkeypatch.setitem(globals(), "SCRIPT", script)
        assert run(trial, {}, [0]).values() == [size * len(script)]
    assert [run(Experiment(size).trial, {}, [0]).values()[0] for size in (7, 8)] == [7, 8]


def test_a_run_can_neither_spoil_the_next_one_s_settings_nor_lose_its_result_by_returning_them(run):
    def trial(seed, options):
        options["n"] *= 2
        return {"score": options["n"], "seed": seed}

    assert run(trial, {"options": [{"n": 1}]}, range(3)).values().tolist() == [2, 2, 2]


def test_mixing_experiments_in_one_column_is_reported(run):
    with pytest.warns(UserWarning, match="repeat a seed"):
        run(product, {"a": [1], "b": [1, 2]}, [0]).values(a=1)


def test_workers_follow_an_edited_module_and_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for folder, score in [("one", 1), ("two", 20)]:
        (tmp_path / "edited.py").write_text(f"def trial(seed): return {score}")
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        module = importlib.reload(importlib.import_module("edited"))
        assert sweep(module.trial, {}, [0], "sweep", workers=2).values() == [score]
    (tmp_path / "edited.py").write_text("def trial(seed): return 300")
    assert sweep(importlib.reload(module).trial, {}, [0], "again", workers=2).values() == [300]
    assert load_sweep(tmp_path / "one/sweep").values() == [1]


def test_a_global_that_is_read_only_inside_a_comprehension_counts_too(run, monkeypatch):
    def trial(seed):
        return sum(len(SCRIPT) for _ in range(2))

    for script in ("a", "abc"):
        monkeypatch.setitem(globals(), "SCRIPT", script)
        assert run(trial, {}, [0]).values() == [2 * len(script)]
