"""What the bases do for an algorithm that is not the library's."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

import rlbook
from rlbook import checks
from rlbook.agents import OffPolicyAgent, OffPolicyConfig, Policy, scheduled, setting
from rlbook.nn import Adam
from rlbook.schedules import Linear

QUICK = {"learning_starts": 8, "batch_size": 4, "train_freq": 4, "total_steps": 40, "norm_obs": False}


class Noting(Policy):
    """Notes what it saw as an extra, so that replay's rows can be matched."""

    def greedy(self, outputs, mask):
        return outputs.argmax(dim=-1)

    def explore(self, outputs, mask, epsilon, rng):
        return torch.randint(2, (len(outputs),)), {"doubled": 2 * outputs}


class Own(OffPolicyAgent):
    def build(self):
        self.policy = Noting(self.features, nn.Identity())
        self.replay = self.new_replay(extras={"doubled": torch.zeros(4)}, n_steps=2)
        self.weights = {name: nn.Parameter(torch.zeros(())) for name in ("torch", "scheduled")}
        self.optimisers = {
            "torch": torch.optim.SGD([self.weights["torch"]], lr=0.5),
            "scheduled": Adam([self.weights["scheduled"]], Linear(1, 0)),
        }
        self.count = torch.zeros(())

    def update(self, sample):
        assert torch.equal(sample.extras["doubled"], 2 * sample.obs)
        for name, weight in self.weights.items():
            self.descend(self.optimisers[name], -weight)
        self.count += 1
        return {"count": self.count}


def test_each_optimiser_keeps_its_own_rate_and_both_clocks_run():
    agent = Own("CartPole-v1", n_envs=2, **QUICK)
    agent.learn()
    assert (agent.steps, agent.updates) == (40, 5)
    assert agent.weights["torch"].item() == 5 * 0.5
    assert agent.weights["scheduled"].item() == pytest.approx(0.8 + 0.6 + 0.4 + 0.2)


def test_everything_with_state_is_saved_without_being_listed(tmp_path):
    agent = Own("CartPole-v1", **QUICK)
    agent.learn(20)
    agent.save(tmp_path / "own.pt", replay=True)
    again = Own("CartPole-v1").restore(tmp_path / "own.pt")
    agent.close()  # a restored agent starts new episodes
    for one in (agent, again):
        one.learn()
    assert again.count == agent.count == 9
    assert again.weights == agent.weights
    assert torch.equal(again.replay.sample(9).extras["doubled"], agent.replay.sample(9).extras["doubled"])


def test_an_extra_with_no_column_is_refused_and_so_is_a_column_with_no_extra():
    class Forgetful(Own):
        def build(self):
            super().build()
            self.replay = self.new_replay()

    with pytest.raises(ValueError, match=r"extra 'doubled'.*new_replay\(extras="):
        Forgetful("CartPole-v1").learn(1)
    obs = np.ones(4, np.float32)
    agent = Own("CartPole-v1")
    with pytest.raises(ValueError, match="column 'doubled'"):
        agent.observe(obs, 0, 1.0, obs, False, False)
    agent.observe(obs, 0, 1.0, obs, False, False, extras={"doubled": 2 * obs})
    assert agent.replay.sample(1).extras["doubled"].tolist() == [[2, 2, 2, 2]]
    assert agent.steps == 1


def test_a_build_that_makes_no_policy_is_told_so():
    class Empty(rlbook.agents.Agent):
        def build(self):
            self.network = self.new_network(2)

    with pytest.raises(TypeError, match=r"Empty\.build must set self\.policy"):
        Empty("CartPole-v1")


def test_a_step_that_replay_refuses_is_not_counted():
    agent = Own("CartPole-v1")
    with pytest.raises(ValueError, match="doubled"):
        agent.observe(np.ones(4), 0, 1.0, np.ones(4), True, False, extras={"doubled": 0.0})
    assert (agent.steps, len(agent.history), len(agent.replay)) == (0, 0, 0)


def variant_of_own(config=None, **members):
    return type("Mine", (Own,), members | ({"config_class": config} if config else {}))


def test_a_setting_called_epsilon_is_what_the_policy_explores_with():
    @dataclass(frozen=True)
    class Settings(OffPolicyConfig):
        epsilon: float = setting(Linear(0.5, 0), scheduled(1), "")

    agent = variant_of_own(Settings)("CartPole-v1", **QUICK)
    assert agent.epsilon == 1
    agent.learn(20)
    assert agent.epsilon == 0.25


def test_a_default_that_python_would_ignore_is_refused_and_a_new_one_keeps_its_check():
    class NoDecorator(OffPolicyConfig):
        gamma: float = 0.5

    class NewSetting(OffPolicyConfig):
        tau: float = setting(0.1, checks.fraction, "")

    @dataclass(frozen=True)
    class NoType(OffPolicyConfig):
        gamma = 0.5

    @dataclass(frozen=True)
    class Right(OffPolicyConfig):
        gamma: float = 0.5

    for config in (NoDecorator, NewSetting, NoType):
        with pytest.raises(TypeError, match=rf"{config.__name__}\.(gamma|tau) would be ignored"):
            variant_of_own(config)("CartPole-v1")
    assert "gamma=0.5: the discount" in variant_of_own(Right)("CartPole-v1").config.describe()
    with pytest.raises(ValueError, match="gamma must be"):
        variant_of_own(Right)("CartPole-v1", gamma=2)


def test_a_tensor_that_learning_made_is_restored_and_a_network_that_build_lacks_is_refused(tmp_path):
    agent = Own("CartPole-v1")
    agent.average = torch.tensor(3.0)
    agent.save(tmp_path / "own.pt")
    assert Own("CartPole-v1").restore(tmp_path / "own.pt").average == 3
    agent.late = nn.Linear(1, 1)
    agent.save(tmp_path / "own.pt")
    with pytest.raises(ValueError, match=r"'late', which Own\.build does not make"):
        Own("CartPole-v1").restore(tmp_path / "own.pt")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"round_length": lambda self: 4}, "put @property above it"),
        ({"update": OffPolicyAgent.update}, "Mine must define update"),
        ({"update": lambda self, sample: None}, "must return metrics"),
        ({"update": lambda self, sample: {"reward": sample.reward}}, r"'reward' must be one number.*\[4\]"),
        (
            {"update": lambda self, _: self.descend(self.optimisers["torch"], self.weights["scheduled"])},
            "none of this optimiser's parameters",
        ),
        ({"build": lambda self: self.new_network(1, "critic")}, "maker must be"),
        (
            {"build": lambda self: setattr(self, "policy", Noting(self.features, None))},
            "must set self.replay",
        ),
    ],
)
def test_a_newcomer_s_mistakes_are_named(members, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        variant_of_own(**members)("CartPole-v1", **QUICK).learn()


def test_a_policy_that_ignores_its_mask_is_stopped():
    agent = variant_of_own(obeys_masks=True)("CartPole-v1")
    assert agent.act([1, 0, 0, 0], mask=[1, 0]) == 0
    with pytest.raises(ValueError, match="Noting has chosen an illegal action"):
        agent.act([1, 0, 0, 0], mask=[0, 1])
