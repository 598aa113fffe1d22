"""Messages between ranks, sweeps that they share, and ranks that fail."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import psutil
import pytest
import torch

import rlbook
from rlbook import distributed
from rlbook.experiments import load_sweep
from rlbook.processes.locks import locked
from rlbook.processes.workers import WorkerError

RANKS = 2
GRID = {"size": [1, 2, 3]}


def scene_messages(ranks, _):
    own = torch.tensor([[1.0, 2.0], [3.0, 4.0]]).T * (1 + 2 * ranks.rank)
    ranks.send("hello", to=1) if ranks.rank == 0 else None
    return {
        "heard": ranks.receive(0) if ranks.rank == 1 else "hello",
        "mean": ranks.mean(own).tolist(),
        "stack": ranks.stack(own[0]).tolist(),
        "gather": ranks.gather({"rank": ranks.rank}),
        "broadcast": ranks.broadcast(ranks.rank + 5),
        "any": [ranks.any(False), ranks.any(ranks.rank == 1)],
        "untouched": own[0, 0].item() == 1 + 2 * ranks.rank,
        "addresses": {line.laddr.ip for line in psutil.Process().net_connections()},
    }


def test_every_rank_gets_the_same_answer_and_only_loopback_is_used(on_ranks):
    expected = {
        "heard": "hello",
        "mean": [[2, 6], [4, 8]],
        "stack": [[1, 3], [3, 9]],
        "gather": [{"rank": 0}, {"rank": 1}],
        "broadcast": 5,
        "any": [False, True],
        "untouched": True,
        "addresses": {"127.0.0.1"},
    }
    assert on_ranks(scene_messages) == (expected, expected)


def draw(seed, size, log):
    with open(log, "a") as file:
        file.write(f"{os.environ.get('TEST_RANK')}\n")
    if (seed, size) == (1, 3):
        raise ValueError("unlucky")
    return {"numbers": np.random.default_rng(seed).random(size)}


def swept(log, folder, seeds, ranks=None):
    grid = {**GRID, "log": [str(log)]}
    with pytest.warns(RuntimeWarning, match="1 of .* runs failed"):
        results = rlbook.sweep(draw, grid, seeds, folder, workers=1, ranks=ranks, resume=True)
    return [(row["size"], row["seed"], row["numbers"], bool(row["error"])) for row in results.rows]


def scene_sweeps(ranks, folder):
    os.environ["TEST_RANK"] = str(ranks.rank)
    shared = swept(folder / "shared.log", folder / "shared", range(4), ranks)
    # With a disk each, and some runs that only rank 1 has.
    if ranks.rank == 1:
        swept(folder / "apart.log", folder / "1", range(2))
    apart = swept(folder / "apart.log", folder / str(ranks.rank), range(4), ranks)
    with pytest.raises(ValueError, match="same function, libraries, grid and seeds"):
        rlbook.sweep(draw, {**GRID, "log": ["unused"]}, [ranks.rank], folder / "none", ranks=ranks)
    with locked(folder / "shared") if ranks.rank == 0 else nullcontext():  # as another job would
        ranks.any(False)
        with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="another job is writing"):
            pool.submit(rlbook.sweep, lambda seed: 0, {}, [0], folder / "shared", ranks=ranks).result()
    return folder, shared, apart


def test_a_shared_sweep_makes_each_run_once_and_gives_one_machines_results(on_ranks, tmp_path):
    expected = swept(tmp_path / "log", tmp_path, range(4))
    for folder, shared, apart in on_ranks(scene_sweeps):
        assert shared == apart == expected
        assert [len(load_sweep(folder / name)) for name in ("shared", "0", "1")] == [12] * 3
        assert sorted((folder / "shared.log").read_text().split()) == ["0"] * 6 + ["1"] * 6
        assert len((folder / "apart.log").read_text().split()) == 12 + 1  # the failure is tried again


def test_work_apart_may_outlast_the_timeout_but_silence_may_not():
    def dawdle(ranks):
        with ranks.working_apart():
            time.sleep(7 * ranks.rank)
        assert ranks.gather(ranks.rank) == [0, 1]
        time.sleep(600 * ranks.rank)
        try:
            ranks.any(True)
        except distributed.RankError as error:
            raise ValueError(f"as expected, {error}") from None

    with pytest.raises(WorkerError, match="as expected, rank 0 has lost touch"):
        distributed.launch(dawdle, 2, timeout=6)


def test_the_rank_that_failed_is_named_and_none_is_left_behind(tmp_path):
    def fail(ranks):
        (tmp_path / str(os.getpid())).touch()
        ranks.any(True)
        ranks.any(1 / (1 - ranks.rank))

    with pytest.raises(WorkerError, match="worker 1 raised ZeroDivisionError"):
        distributed.launch(fail, 2)
    assert [psutil.pid_exists(int(file.name)) for file in tmp_path.iterdir()] == [False, False]


def test_bad_arguments_and_ranks_that_have_parted_are_refused():
    with pytest.raises(ValueError, match="count must be"):
        distributed.launch(print, 0)
    with pytest.raises(ValueError, match="timeout must be"):
        distributed.launch(print, 2, timeout=0)
    with pytest.raises(distributed.RankError, match="no longer connected"):
        rlbook.PPO("CartPole-v1").join(distributed.Ranks(0, 2))
