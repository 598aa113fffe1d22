"""However a job is stopped it saves first, and no process outlives it. Only one job writes to one place."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pytest
from gymnasium.wrappers import TransformReward

import rlbook
from rlbook.cli import main

posix = pytest.mark.skipif(os.name == "nt", reason="sends signals")
QUICK = {"learning_starts": 16, "batch_size": 8, "hidden": (8,)}


@posix
def test_sigterm_saves_a_training_command_and_a_second_is_refused_meanwhile(job, tmp_path, capsys):
    line = f"train dqn CartPole-v1 --out {tmp_path} --quiet --total-steps 1e8 --checkpoint-every 1e8".split()
    process = job(["-m", "rlbook", *line], until=(tmp_path / "agent.pt").exists)
    first = rlbook.load(tmp_path / "agent.pt").steps
    with pytest.raises(SystemExit):
        main([*line, "--overwrite", "--total-steps", "16"])
    assert "another job is writing" in capsys.readouterr().err
    time.sleep(0.5)
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    assert rlbook.load(tmp_path / "agent.pt").steps > first


STUCK = """
import os, signal, time, gymnasium, rlbook
calls = iter(range(1000))
def pay(reward):
    if next(calls) == 50:
        os.kill(os.getpid(), signal.SIGHUP)
        time.sleep(100)
    return reward
rlbook.DQN(lambda: gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), pay)).learn(900, checkpoint="a.pt")
"""


@posix
def test_a_round_that_would_outlast_the_warning_is_cut_short_to_save(job, tmp_path):
    assert job(["-c", STUCK], until=lambda: True).wait(60) == 128 + signal.SIGHUP
    assert rlbook.load(tmp_path / "a.pt").steps == 50


@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_an_error_in_a_callback_saves_first(tmp_path, error):
    def fail(agent):
        if agent.steps == 40:
            raise error

    with pytest.raises(error):
        rlbook.DQN("CartPole-v1", **QUICK).learn(100, callback=fail, checkpoint=tmp_path / "a.pt")
    assert rlbook.load(tmp_path / "a.pt").steps == 40


def test_an_error_in_evaluation_saves_first(tmp_path):
    def make():
        is_for_evaluation = agent is not None and agent.steps > 0
        return TransformReward(gymnasium.make("CartPole-v1"), lambda reward: reward / (not is_for_evaluation))

    agent = None
    agent = rlbook.DQN(make, **QUICK)
    with pytest.raises(ZeroDivisionError):
        agent.learn(100, eval_every=40, checkpoint=tmp_path / "a.pt")
    assert rlbook.load(tmp_path / "a.pt").steps == 40


def test_a_second_run_cannot_share_a_checkpoint(tmp_path):
    def start_another(_):
        with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="another job is writing"):
            pool.submit(rlbook.DQN("CartPole-v1").learn, 4, checkpoint=tmp_path / "a.pt").result()

    rlbook.DQN("CartPole-v1").learn(4, checkpoint=tmp_path / "a.pt", callback=start_another)
    another = threading.Thread(
        target=lambda: rlbook.DQN("CartPole-v1").learn(8, checkpoint=tmp_path / "a.pt")
    )
    another.start(), another.join()
    assert rlbook.load(tmp_path / "a.pt").steps == 8


SWEEP = """
import subprocess, sys, time, rlbook
def trial(seed):
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    open(f"started-{seed}", "w").close()
    time.sleep(100)
rlbook.sweep(trial, {}, range(6), "sweep", workers=2)
"""


@posix
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_sweep_s_processes_end_with_it_and_free_its_folder(job, survivors, tmp_path, stop):
    def trial(seed):
        return seed

    process = job(["-c", SWEEP], until=lambda: len(list(tmp_path.glob("started-*"))) == 2)
    if stop == "terminate":
        with pytest.raises(ValueError, match="another job is writing"):
            rlbook.sweep(trial, {}, [0], tmp_path / "sweep", workers=1)
    family = process.children(recursive=True)
    getattr(process, stop)()
    assert len(family) >= 4
    assert not survivors(family)
    assert rlbook.sweep(trial, {}, [3], tmp_path / "sweep", workers=1).values() == [3]


LAUNCH = """
import rlbook
def train(ranks):
    started = lambda agent: open("started", "w").close()
    rlbook.DQN("CartPole-v1").learn(10**8, checkpoint="a.pt", checkpoint_every=10**8, callback=started)
rlbook.distributed.launch(train, 1)
"""


@posix
def test_a_worker_saves_before_it_follows_its_killed_parent(job, survivors, tmp_path):
    process = job(["-c", LAUNCH], until=(tmp_path / "started").exists)
    family = process.children(recursive=True)
    process.kill()
    assert not survivors(family)
    assert rlbook.load(tmp_path / "a.pt").steps > 0
