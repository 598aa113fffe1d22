"""PQN's λ-returns by hand, its networks, and that it learns exact values."""

from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

import rlbook
from gridworld import GridWorld
from rlbook import tabular
from rlbook.experience import Batch
from rlbook.schedules import Linear
from rlbook.spaces.trees import tree_map

SPACES = spaces.Box(-np.inf, np.inf, (2,)), spaces.Discrete(2)


@pytest.mark.parametrize(
    ("terminated", "truncated", "wanted"),
    [
        ([0, 0, 0], [0, 0, 0], [16.525, 24.5, 30]),  # the last maximum used twice would give 18.55, 29, 30
        (
            [0, 1, 0],
            [0, 0, 0],
            [6.4, 2, 30],
        ),  # the next episode's return leaking in would give 12.475, 15.5, 30
        ([0, 0, 0], [0, 1, 0], [14.5, 20, 30]),
    ],
)
def test_targets_by_hand(terminated, truncated, wanted):
    """The observations are the action values. A second env has everything doubled."""
    agent = rlbook.PQN(
        SPACES, network=lambda shape, size: nn.Linear(2, 2), gamma=0.9, q_lambda=0.5, norm_obs=False
    )
    agent.q_network.load_state_dict({"weight": torch.eye(2), "bias": torch.zeros(2)})
    envs = torch.tensor([1.0, 2.0])
    next_q = torch.tensor([[10.0, 0], [-5, 20], [30, 29]])[:, None] * envs[:, None]
    flags = (torch.tensor(flag, dtype=torch.bool)[:, None].expand(3, 2) for flag in (terminated, truncated))
    batch = Batch(None, None, torch.tensor([[1.0], [2], [3]]) * envs, next_q, *flags, extras={})
    torch.testing.assert_close(agent.targets(batch), torch.tensor(wanted)[:, None] * envs)


def test_every_epoch_uses_each_step_once_with_the_targets_from_before_the_first(monkeypatch):
    agent = rlbook.PQN("CartPole-v1", n_envs=2, n_steps=7, batch_size=5, n_epochs=3, learning_rate=0.1)
    batch, _ = agent.collect()
    wanted = agent.targets(batch).flatten().sort().values
    targets, loss = [], agent.loss
    monkeypatch.setattr(agent, "loss", lambda *columns: targets.append(columns[-1]) or loss(*columns))
    agent.learn_from(batch)
    assert agent.updates == 9
    assert (torch.cat(targets).reshape(3, 14).sort().values == wanted).all()


@pytest.mark.parametrize(
    "space",
    [
        SPACES[0],
        spaces.Box(0, 255, (20, 20, 3), np.uint8),
        spaces.Dict(a=SPACES[0], b=spaces.Box(0, 1, (3, 9, 9))),
    ],
    ids=["vector", "image", "Dict"],
)
def test_no_observation_is_large_enough_to_blow_up_a_value(space):
    """This is what layer normalisation is there for. DQN's network is linear far from the origin."""
    pqn, dqn = (kind((space, SPACES[1]), hidden=(8, 8)) for kind in (rlbook.PQN, rlbook.DQN))
    space.seed(0)
    features = tree_map(lambda part: 1e5 * part, pqn.encode(space.sample()))
    assert pqn.q_network(features).abs().max() < 4 < dqn.online(features).abs().max()


def test_each_relu_has_its_normalisation():
    layers = [type(layer) for layer in rlbook.PQN(SPACES).q_network]
    assert layers == [nn.Linear, nn.LayerNorm, nn.ReLU] * 2 + [nn.Linear]


def test_the_probes(harder_probes):
    settings = {"gamma": 0.9, "hidden": (32,), "n_steps": 10, "learning_rate": Linear(5e-3, 0)}
    diagnosis = rlbook.diagnose(partial(rlbook.PQN, total_steps=3200, **settings), steps=3200)
    assert [finding.status for finding in diagnosis.findings] == ["passed"] * 4, diagnosis


def test_with_one_step_targets_random_play_teaches_it_the_optimal_values():
    env = GridWorld.from_text("SSS\nSHG", rewards={"hole": -1}, max_steps=20)
    settings = {"epsilon": 1, "q_lambda": 0, "n_steps": 16, "learning_rate": Linear(5e-3, 0)}
    agent = rlbook.PQN(env, gamma=0.9, reward_scale=2, total_steps=8000, **settings)
    agent.learn()
    exact = tabular.value_iteration(env, 0.9).q[:4]
    assert np.array([agent.q_values(state) for state in range(4)]) == pytest.approx(exact, abs=0.02)
