"""A stored result is reused only if it would come out the same."""

import os
import subprocess
import sys
from functools import partial

import gymnasium
import pytest

from rlbook import sweep
from rlbook.experiments import load_sweep

IMPORTS = """
import dataclasses, enum, functools, typing
import gymnasium, numpy as np
from gridworld import GridWorld
"""
# Each is a notebook's cells, in which @ stands for the number that its function should give.
EDITS = {
    "its own code": "def trial(seed): return @",
    "a helper's helper": "def inner(): return @\ndef outer(): return inner()\ndef trial(seed): return outer()",
    "a helper's default": "def helper(x=@): return x\ndef trial(seed): return helper()",
    "a cached helper": "@@functools.cache\ndef helper(): return @\ndef trial(seed): return helper()",
    "a dataclass": "@@dataclasses.dataclass\nclass C: x: int = 0\nc = C(@)\ndef trial(seed): return c.x",
    "a named tuple": "class C(typing.NamedTuple): x: int = @\ndef trial(seed): return C().x",
    "an enum": "class C(enum.Enum): x = @\ndef trial(seed): return C.x.value",
    "a property": "class C:\n  @@property\n  def x(self): return @\ndef trial(seed): return C().x",
    "a dict of objects": "D = {1: np.array([@]), 2: {'a', 'b', 'c'}}\ndef trial(seed): return D[1][0]",
    "a global env": "env = GridWorld('2x2', max_steps=@)\ndef trial(seed): return env.max_steps",
    "a registered env": (
        "gymnasium.register('Mine-v0', 'gridworld:GridWorld', kwargs={'max_steps': @})\n"
        "def trial(seed): return gymnasium.make('Mine-v0').unwrapped.max_steps"
    ),
}


def trial_from(cells, number):
    scope = {"__name__": "__main__"}
    gymnasium.registry.pop("Mine-v0", None)
    exec(IMPORTS + cells.replace("@@", "\0").replace("@", str(number)).replace("\0", "@"), scope)
    return scope["trial"]


@pytest.fixture
def run(tmp_path):
    yield partial(sweep, grid={}, seeds=[0], folder=tmp_path / "sweep", workers=1)
    gymnasium.registry.pop("Mine-v0", None)


@pytest.mark.parametrize("cells", EDITS.values(), ids=EDITS)
def test_an_edit_makes_a_new_run_and_undoing_it_finds_the_old_one(run, tmp_path, cells):
    assert run(trial_from(cells, 1)).values() == [1]
    assert run(trial_from(cells, 2)).values() == [2]
    files = {file: file.stat().st_ino for file in (tmp_path / "sweep").glob("run-*")}
    assert run(trial_from(cells, 1)).values() == [1]
    assert files == {file: file.stat().st_ino for file in (tmp_path / "sweep").glob("run-*")}


def test_an_env_that_a_setting_names_counts_too(run, tmp_path):
    cells = EDITS["a registered env"].replace("(seed)", "(seed, env)").replace("make('Mine-v0')", "make(env)")
    for number in (1, 2):
        assert run(trial_from(cells, number), grid={"env": ["Mine-v0"]}).values() == [number]
    assert "function_version" in load_sweep(tmp_path / "sweep").columns


def test_a_version_is_the_same_in_another_process(tmp_path):
    script = f"{IMPORTS}{EDITS['a dict of objects'].replace('@', '1')}\nimport rlbook\n"
    script += "rlbook.sweep(trial, {}, [0], 'sweep', workers=1)"
    for hash_seed in ("1", "2"):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert len(load_sweep(tmp_path / "sweep")) == 1


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("def trial(seed): return len(open('data').name)", "open"),
        ("import os\ndef trial(seed): return len(os.getenv('HOME', ''))", "os"),
        ("from pathlib import Path\nFILE = Path('data')\ndef trial(seed): return FILE.exists()", "pathlib"),
        ("import threading\nLOCK = threading.Lock()\ndef trial(seed): return LOCK.locked()", "lock"),
        ("def trial(seed):\n  import json\n  return 1", "json"),
    ],
)
def test_what_cannot_be_compared_needs_the_user_s_word(run, tmp_path, monkeypatch, cells, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").touch()
    first = run(trial_from(cells, 1))
    with pytest.raises(ValueError, match=f"cannot be shown to be unchanged.*{cause}.*resume=True"):
        run(trial_from(cells, 1))
    assert run(trial_from(cells, 1), resume=True).rows == first.rows


def test_resume_keeps_the_runs_of_one_earlier_version_and_will_not_choose_among_several(run):
    cells = EDITS["its own code"]
    run(trial_from(cells, 1))
    assert run(trial_from(cells, 2), seeds=[0, 1], resume=True).values().tolist() == [1, 2]
    run(trial_from(cells, 2))
    with pytest.raises(ValueError, match="several versions"):
        run(trial_from(cells, 3), resume=True)


def test_a_folder_with_two_versions_loads_with_a_column_and_they_are_never_pooled(run, tmp_path):
    for episodes in (10, 1000):
        run(trial_from("EPISODES = @\ndef trial(seed): return EPISODES", episodes), seeds=[0, 1])
    results = load_sweep(tmp_path / "sweep")
    with pytest.raises(ValueError, match="choose a function_version"):
        results.values()
    versions = {row["function_version"] for row in results.rows}
    assert sorted(results.values(function_version=x).tolist() for x in versions) == [[10, 10], [1000, 1000]]
