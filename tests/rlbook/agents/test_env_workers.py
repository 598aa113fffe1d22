import copy
import os

import gymnasium
import psutil
import pytest
import torch

import rlbook
from rlbook.training import WorkerError

TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi-"))  # its version varies


def noting_pids(folder, fail_after=None):
    """A maker of environments that leave a file named for their process, and another when they are closed."""

    class Noting(gymnasium.Wrapper):
        count = 0

        def step(self, action):
            (folder / f"{os.getpid()}.stepped").touch()
            if self.count == fail_after:
                raise RuntimeError("the simulator broke")
            self.count += 1
            return super().step(action)

        def close(self):
            (folder / f"{os.getpid()}.closed").touch()

    return lambda: Noting(gymnasium.make(TAXI, max_episode_steps=7))


def pids(folder, kind="stepped"):
    return {int(path.stem) for path in folder.glob(f"*.{kind}")}


@pytest.mark.parametrize(
    ("kind", "settings"), [(rlbook.PPO, {"n_steps": 16}), (rlbook.DQN, {"learning_starts": 24, "n_steps": 3})]
)
def test_workers_give_the_same_run_and_close_ends_them(kind, settings, tmp_path, weights):
    here = kind(lambda: gymnasium.make(TAXI, max_episode_steps=7), n_envs=3, action_mask=True, **settings)
    apart = kind(noting_pids(tmp_path), n_envs=3, env_workers=2, action_mask=True, **settings)
    here.learn(150), apart.learn(150)
    assert torch.equal(weights(here), weights(apart))
    assert here.history.steps.tolist() == apart.history.steps.tolist()
    assert len(pids(tmp_path) - {os.getpid()}) == 2
    copy.deepcopy(apart).close()
    assert all(map(psutil.pid_exists, pids(tmp_path)))
    apart.close()
    assert not any(map(psutil.pid_exists, pids(tmp_path)))
    assert pids(tmp_path) <= pids(tmp_path, "closed")


def test_an_env_s_error_reaches_the_caller_and_leaves_no_process(tmp_path):
    agent = rlbook.PPO(noting_pids(tmp_path, fail_after=3), env_workers=1)
    with pytest.raises(WorkerError, match="the simulator broke"):
        agent.learn(100)
    assert not any(map(psutil.pid_exists, pids(tmp_path)))


def test_more_workers_than_envs_are_refused():
    with pytest.raises(ValueError, match="n_envs is 1"):
        rlbook.DQN("CartPole-v1", env_workers=2)
