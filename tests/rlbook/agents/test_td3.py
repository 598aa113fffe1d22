"""TD3's targets by hand, its delays, and that it learns."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import rlbook
from rlbook.experience import Sample
from rlbook.schedules import Linear

SPACES = spaces.Box(-1, 1, (1,)), spaces.Box(-2, 2, (1,))
DDPG = {"twin_critics": False, "policy_delay": 1, "target_noise": 0}


def fill(network, weight, bias):
    """Set the one linear layer of a network that has no hidden layers."""
    weights, biases = network.parameters()
    weights.data[:] = torch.tensor(weight)
    biases.data[:] = bias


def vector(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().clone()


@pytest.mark.parametrize(
    ("action", "draw", "wanted"), [(0.5, 3, 1.5), (1.5, 3, 2), (0.5, -1, 0.1), (-1.5, -9, -2)]
)
def test_the_target_s_noise_is_scaled_by_the_bound_and_both_are_clipped(action, draw, wanted, monkeypatch):
    agent = rlbook.TD3(SPACES, hidden=())
    fill(agent.target_actor, [0.0], np.arctanh(action / 2))
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, draw))
    # Unpacking would clip the action itself, so it is scaled here.
    assert 2 * agent.target_action(torch.zeros(1, 1)).item() == pytest.approx(wanted, abs=1e-6)


def test_each_step_has_its_own_target_noise():
    agent = rlbook.TD3(SPACES, hidden=(), target_noise=0.1)
    fill(agent.target_actor, [0.0], 0)
    torch.manual_seed(0)
    assert agent.target_action(torch.zeros(4000, 1)).std().item() == pytest.approx(0.1, rel=0.05)


def test_exploration_is_uniform_and_then_noisy_in_proportion_to_the_bound():
    agent = rlbook.TD3(SPACES, hidden=(), learning_starts=1)
    fill(agent.actor, [0.0], 0)
    assert np.std([agent.act([0], greedy=False) for _ in range(1000)]) == pytest.approx(4 / 12**0.5, rel=0.08)
    agent.steps = 1
    assert np.std([agent.act([0], greedy=False) for _ in range(1000)]) == pytest.approx(0.2, rel=0.08)
    assert agent.act([0]) == 0


@pytest.mark.parametrize(("settings", "next_q"), [({"target_noise": 0}, 4.5), (DDPG, 9)])
def test_targets_use_the_target_actor_and_the_lower_target_critic(settings, next_q):
    agent = rlbook.TD3(SPACES, hidden=(), reward_scale=2, **settings)
    fill(agent.target_actor, [0.0], np.arctanh(0.5))
    for critic, slope in zip(agent.target_critics, (2.0, 1.0), strict=False):
        fill(critic, [slope, slope], 3 * slope)
    obs, reward, discount = torch.zeros(2, 1), torch.tensor([1.0, 5.0]), torch.tensor([0.5, 0.0])
    sample = Sample(obs, torch.zeros(2, 1), reward, obs + 1, discount, None, None)
    assert agent.targets(sample).tolist() == pytest.approx([2 + 0.5 * next_q, 10])


def test_the_actor_follows_only_the_first_critic():
    agent = rlbook.TD3(SPACES, hidden=())
    fill(agent.actor, [0.0], 0)
    fill(agent.critics[0], [0.0, 3.0], 10)
    fill(agent.critics[1], [0.0, -1.0], 0)
    agent.actor_loss(Sample(torch.zeros(4, 1), *[None] * 6)).backward()
    assert agent.actor[0][0].bias.grad.item() == -3


def test_the_actor_and_the_targets_move_at_every_second_update():
    agent = rlbook.TD3("Pendulum-v1", learning_starts=10, batch_size=4, tau=0.25, norm_reward=False)
    agent.learn(9)
    networks = agent.critics, agent.actor, agent.target_critics, agent.target_actor
    for update in range(1, 5):
        before = list(map(vector, networks))
        agent.learn(1)
        after = list(map(vector, networks))
        assert [not torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True] + 3 * [
            update % 2 == 0
        ]
    torch.testing.assert_close(after[2], 0.75 * before[2] + 0.25 * after[0])


def test_each_optimiser_keeps_its_own_learning_rate(tmp_path):
    settings = {"learning_rate": 0.01, "actor_learning_rate": Linear(0.002, 0), "total_steps": 22}
    agent = rlbook.TD3("Pendulum-v1", learning_starts=10, batch_size=4, **settings)
    actor, critics = vector(agent.actor), vector(agent.critics)
    agent.learn(10)
    # Adam's first step moves a weight by the learning rate.
    assert (vector(agent.critics) - critics).abs().max().item() == pytest.approx(0.01, rel=1e-3)
    agent.learn(1)
    assert (vector(agent.actor) - actor).abs().max().item() == pytest.approx(0.001, rel=1e-3)


BRISK = {"n_envs": 8, "learning_starts": 200, "tau": 0.5, "learning_rate": Linear(5e-3, 0), "hidden": (32,)}


@pytest.mark.parametrize("settings", [{}, DDPG], ids=["TD3", "DDPG"])
def test_the_probes(settings, harder_probes):
    # An actor that outruns its critic can saturate its tanh on the wrong side, where no gradient brings it back.
    patient = BRISK | {"learning_starts": 1000, "actor_learning_rate": 5e-4}
    make = partial(rlbook.TD3, gamma=0.9, total_steps=6000, **patient, **settings)
    diagnosis = rlbook.diagnose(make, steps=6000)
    assert [finding.status for finding in diagnosis.findings] == ["passed"] * 4, diagnosis


class Aim(gymnasium.Env):
    """One step, which pays 1 for the action 3 + obs, and less the square of any miss."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Box(0, 5, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.obs = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.obs, {}

    def step(self, action):
        return self.obs, 1 - float(action[0] - 3 - self.obs[0]) ** 2, True, False, {}


def test_it_finds_the_exact_best_action_and_value():
    agent = rlbook.TD3(Aim(), total_steps=8000, reward_scale=0.5, **BRISK)
    agent.learn()
    points = [-0.7, 0.0, 0.7]
    assert [agent.act([x])[0] for x in points] == pytest.approx([3 + x for x in points], abs=0.25)
    assert [agent.value([x]) for x in points] == pytest.approx([1, 1, 1], abs=0.15)
