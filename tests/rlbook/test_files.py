"""Checkpoints, caches and paths, when the disk or the system does not cooperate."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numba
import pytest
import torch
from gymnasium import spaces

import rlbook
from gridworld import GridWorld, animate, run_episode
from gridworld.files import replacing


def trained():
    agent = rlbook.DQN("CartPole-v1", learning_starts=16, batch_size=8)
    agent.learn(40)
    return agent


def test_a_checkpoint_that_holds_replay_keeps_it_unless_told_not_to(tmp_path):
    path = tmp_path / "a.pt"
    trained().save(path, replay=True)
    rlbook.load(path).learn(4, checkpoint=path)
    rlbook.load(path).save(path)
    assert len(rlbook.load(path).replay) == 44
    rlbook.load(path).save(tmp_path / "small.pt")
    rlbook.load(path).learn(4, checkpoint=path, checkpoint_replay=False)
    assert [len(rlbook.load(file).replay) for file in (path, tmp_path / "small.pt")] == [0, 0]


def test_zeroed_weights_are_refused_as_damage(tmp_path):
    path = tmp_path / "a.pt"
    trained().save(path)
    with zipfile.ZipFile(path) as archive:
        weights = next(member for member in archive.infolist() if member.file_size == 64 * 64 * 4)
    with path.open("r+b") as file:
        file.seek(weights.header_offset + 1000)
        file.write(bytes(4096))
    with pytest.raises(ValueError, match="damaged"):
        rlbook.load(path)


def test_a_large_buffer_is_saved_without_a_copy_or_its_empty_rows_and_loads_whole(tmp_path):
    space = spaces.Box(0, 255, (100, 100, 3), dtype="uint8", seed=0)
    agent = rlbook.DQN((space, spaces.Discrete(2)), buffer_size=400)
    for _ in range(203):
        agent.observe(space.sample(), 0, 1.0, space.sample(), False, False)
    stored = agent.replay.columns["obs"]
    assert agent.replay.state_dict()["columns"]["obs"].data_ptr() == stored.data_ptr()
    agent.save(tmp_path / "a.pt", replay=True)
    assert (tmp_path / "a.pt").stat().st_size < 2 * stored[:240].nbytes
    assert torch.equal(rlbook.load(tmp_path / "a.pt").replay.columns["obs"][:203], stored[:203])


def test_loading_in_other_spaces_shows_both_pairs(tmp_path):
    trained().save(tmp_path / "a.pt")
    with pytest.raises(ValueError, match=r"(?s)\(4,\).*Discrete\(2\).*\(3,\).*Box\(-2"):
        rlbook.load(tmp_path / "a.pt", env="Pendulum-v1")


@pytest.mark.parametrize("refusals", [1, 100])
def test_a_refused_rename_is_tried_again_and_never_loses_the_new_file(tmp_path, monkeypatch, refusals):
    path, rename, tries = tmp_path / "file", Path.replace, []
    path.write_text("old")

    def held(self, target):
        tries.append(self)
        if len(tries) <= refusals:
            raise PermissionError("in use")
        return rename(self, target)

    def write():
        with replacing(path) as partial:
            partial.write_text("new")

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    if refusals == 1:
        write()
        assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]
    else:
        with pytest.raises(PermissionError, match=r"is whole, and is .*\.partial"):
            write()
        assert (path.read_text(), tries[0].read_text()) == ("old", "new")


@pytest.mark.parametrize("fault", ["nowhere to write", "a full disk", "an emptied index"])
def test_a_loop_compiles_whatever_is_wrong_with_the_cache(fault, tmp_path, monkeypatch):
    from rlbook.tabular.compiling import kernel

    def double(x):
        return 2 * x

    def refuse(*_):
        raise OSError(fault)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if fault == "an emptied index":
        name = double.__qualname__
        kernel(double)(1)
        double.__qualname__ = name
        (index,) = tmp_path.rglob("*.nbi")
        index.write_bytes(b"")
    elif fault == "a full disk":
        monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)
    else:
        monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert kernel(double)(21) == 42


def test_a_tilde_is_the_home_folder_in_every_path(home):
    from rlbook.exercises.marking import exercises_in

    (home / "map.txt").write_text("SG")
    (home / "week.py").write_text("from rlbook.exercises.ch00 import best_actions")
    env = GridWorld.from_file("~/map.txt")
    animate(env, run_episode(env, lambda obs: 1)).save("~/play.gif")
    rlbook.DQN(env).learn(4, tensorboard="~/board", checkpoint="~/a.pt")
    assert list(exercises_in(["~/week.py"])) == ["best_actions"]
    assert {"play.gif", "board", "a.pt"} <= set(os.listdir(home))
    assert not os.listdir()


def test_output_in_windows_s_alphabet_does_not_fail():
    command = [sys.executable, "-m", "rlbook", "train", "ppo", "CartPole-v1", "--settings"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert b"log_std_init=0.0: a Gaussian's log \\u03c3" in printed
