"""A run that is going wrong says so, once."""

import warnings

import gymnasium
import pytest
from gymnasium import spaces
from torch import nn

import rlbook
from rlbook.agents import TrainingWarning


def alarms_of(agent, *runs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for steps in runs:
            agent.learn(steps)
    return [str(one.message) for one in caught if one.category is TrainingWarning]


class Loop(gymnasium.Env):
    """One state, with the same reward whatever is done."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, reward=0.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.reward, False, False, {}


class Doubling(Loop):
    """The feature goes from 1 to 2 and the episode is cut off, so the value 2w is never corrected."""

    observation_space, action_space = spaces.Box(0, 2), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return [1.0], {}

    def step(self, action):
        return [2.0], 1.0, False, True, {}


def test_an_exploding_kl():
    (message,) = alarms_of(rlbook.PPO("CartPole-v1", learning_rate=0.3), 1500, 1500)
    assert "KL divergence" in message
    assert "learning_rate" in message


def test_diverging_values():
    agent = rlbook.DQN(
        Doubling,
        network=lambda in_shape, out_size: nn.Linear(1, 1, bias=False),
        obs_scale=(1,),
        gamma=0.9,
        learning_rate=0.5,
        learning_starts=0,
        target_update_interval=4,
    )
    (message,) = alarms_of(agent, 1000, 500)
    assert "diverging" in message
    assert abs(agent.value([1.0])) > 10  # the most that rewards of 1 can add up to


def test_entropy_gone_before_any_reward():
    # With nothing to tell the actions apart, large steps follow the noise until one of them is certain.
    env = gymnasium.make("MountainCar-v0", max_episode_steps=20)
    alarms = alarms_of(rlbook.A2C(env, learning_rate=0.3), 1000, 1000)
    (message,) = [alarm for alarm in alarms if "entropy" in alarm]
    assert "every episode has paid -20" in message
    assert "ent_coef" in message


def test_no_episode_ever_ending():
    agent = rlbook.A2C(Loop, n_envs=1, n_steps=500)
    assert not alarms_of(agent, 4500)
    (message,) = alarms_of(agent, 500, 1000)
    assert "no episode has ended, after 5,000 steps" in message


def test_a_loop_of_ones_own_is_watched_too():
    agent = rlbook.DQN((Loop.observation_space, Loop.action_space), learning_starts=10_000)
    for _ in range(4999):
        agent.observe(0, 0, 0.0, 0, False, False)
    with pytest.warns(TrainingWarning, match="no episode has ended"):
        agent.observe(0, 0, 0.0, 0, False, False)


def test_learning_with_no_steps_left():
    agent = rlbook.A2C("CartPole-v1", total_steps=128)
    assert not alarms_of(agent, None)
    (message,) = alarms_of(agent, None)
    assert "total_steps=128 have been taken" in message


@pytest.mark.parametrize("settings", [{}, {"reward_scale": 0.001}])
def test_large_values_that_are_true_raise_no_alarm(settings):
    env = gymnasium.wrappers.TimeLimit(Loop(1000.0), 5)
    agent = rlbook.DQN(env, gamma=0.9, learning_rate=0.02, target_update_interval=4, **settings)
    assert not alarms_of(agent, 1500)
    assert agent.value(0) == pytest.approx(10_000, rel=0.05)


def test_a_subclass_may_use_the_names_that_alarms_read():
    class Own(rlbook.A2C):
        def build(self):
            super().build()
            self.value = self.new_network(1)

    class Warm(rlbook.A2C):
        temperature = "warm"

    for kind in (Own, Warm):
        assert not alarms_of(kind("CartPole-v1"), 600)
