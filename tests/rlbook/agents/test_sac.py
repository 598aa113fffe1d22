"""SAC and RecurrentSAC, against exact soft values."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy import integrate

import rlbook
from gridworld import GridWorld
from rlbook import pg, tabular
from rlbook.envs import PROBES, ProbeEnv, Recall
from rlbook.experience import Converter, SpaceError
from rlbook.schedules import Linear
from rlbook.spaces.hybrid import HybridActions

MIXED = spaces.Dict(
    aim=spaces.Box(0, 4, (2, 1)),
    keys=spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(3, start=-1)]),
    zoom=spaces.Box(-9, -7),
)
# Many envs for each update, as the updates are what takes the time.
BRISK = {"n_envs": 8, "train_freq": 1, "learning_starts": 200, "tau": 0.2, "learning_rate": Linear(0.01, 0)}


def test_soft_value_iteration_by_hand_and_in_the_cold_limit():
    loop = tabular.MDP.from_arrays(np.ones((1, 2, 1)), [[1.0, 1 + 2 * math.log(3)]])
    solution = tabular.soft_value_iteration(loop, gamma=0.5, temperature=2)
    assert solution.policy[0] == pytest.approx([0.25, 0.75])
    assert solution.values[0] == pytest.approx((1 + 2 * math.log(4)) / (1 - 0.5))
    env = GridWorld("4x4", slip=0.2)
    cold = tabular.soft_value_iteration(env, 0.9, 1e-6)
    assert cold.values == pytest.approx(tabular.value_iteration(env, 0.9).values, abs=1e-4)
    assert not tabular.soft_value_iteration(env, 0.9, 1).values[env.model.terminal].any()


def test_the_losses_by_hand():
    q, chances = torch.tensor([[4.0, 8.0]]), torch.tensor([[0.5, 0.5]])
    value = pg.soft_policy_value(q, chances.log(), torch.tensor([-1.5]), temperature=2)
    assert value.tolist() == pytest.approx([6 + 2 * (math.log(2) + 1.5)])
    log_temperature = torch.tensor(0.3, requires_grad=True)
    pg.temperature_loss(log_temperature, torch.tensor([1.0, 3.0]), target_entropy=-1).backward()
    assert log_temperature.grad == 3  # too much entropy, so descending cools it


def test_every_combination_of_discrete_parts_has_its_own_number():
    mixed, numbers = HybridActions(MIXED), torch.rand(12, 3)
    packed = mixed.join(torch.arange(12), numbers)
    actions = Converter(MIXED, is_action=True).unpack(packed)
    assert [(*a["keys"][0], a["keys"][1]) for a in actions] == list(
        itertools.product([0, 1], [0, 1], [-1, 0, 1])
    )
    assert all(map(torch.equal, mixed.split(packed), (torch.arange(12), numbers)))


@pytest.mark.parametrize(
    ("space", "message"),
    [(spaces.Box(0, np.inf), "finite bounds.*PPO"), (spaces.MultiBinary(40), "4,096.*PPO")],
)
def test_spaces_that_it_cannot_take_are_refused_with_the_reason(space, message):
    with pytest.raises(SpaceError, match=message):
        rlbook.SAC((spaces.Discrete(2), space))


def test_discrete_sac_matches_soft_value_iteration():
    env = GridWorld.from_text("SSS\nSHG", rewards={"hole": -1}, max_steps=20)
    agent = rlbook.SAC(env, gamma=0.9, ent_coef=0.2, reward_scale=2, total_steps=5000, **BRISK)
    agent.learn()
    exact, states = tabular.soft_value_iteration(env, 0.9, 0.2), range(4)
    assert np.abs(exact.values - tabular.value_iteration(env, 0.9).values)[:4].max() > 0.3
    assert [agent.value(s) for s in states] == pytest.approx(exact.values[:4], abs=0.02)
    assert np.array([agent.q_values(s) for s in states]) == pytest.approx(exact.q[:4], abs=0.03)
    assert np.array([agent.action_probs(s) for s in states]) == pytest.approx(exact.policy[:4], abs=0.02)


def test_a_continuous_soft_value_matches_its_integral(one_step):
    env = one_step(spaces.Box(0, 4), lambda action: -((action[0] - 3) ** 2))
    agent = rlbook.SAC(env, ent_coef=0.5, total_steps=6000, **BRISK)
    agent.learn()
    exact = 0.5 * math.log(integrate.quad(lambda a: math.exp(-((2 + 2 * a - 3) ** 2) / 0.5), -1, 1)[0])
    # No squashed Gaussian is quite the best policy: the nearest falls 0.026 short.
    assert agent.value(0) == pytest.approx(exact - 0.026, abs=0.04)
    assert np.mean([agent.act(0, greedy=False) for _ in range(300)]) == pytest.approx(3, abs=0.15)


def test_it_learns_a_mixed_action_and_its_temperature_holds_the_entropy(one_step):
    def pay(action):
        numbers = np.concatenate([action["aim"][:, 0], *map(np.ravel, action["keys"]), action["zoom"]])
        return -np.square(numbers - [1, 3, 1, 0, -1, -7.5]).sum()

    agent = rlbook.SAC(
        one_step(MIXED, pay), total_steps=6000, target_entropy=-1, initial_ent_coef=0.1, **BRISK
    )
    assert agent.learn()["entropy"].values[-5:].mean() == pytest.approx(-1, abs=0.3)
    assert pay(agent.act(0)) > -0.1


@pytest.mark.parametrize("kind", [rlbook.SAC, rlbook.RecurrentSAC])
def test_each_loss_reaches_only_its_own_networks(kind):
    agent = kind("Pendulum-v1", learning_starts=100)
    agent.learn(40)
    networks = torch.nn.ModuleDict({"actor": agent.actor, "critics": agent.critics, "targets": agent.targets})
    sample = agent.sample()
    for name, loss in [
        ("critics", lambda before, after: agent.critic_loss(sample, before, after)),
        ("actor", lambda before, after: agent.actor_loss(before)[0]),
    ]:
        networks.zero_grad()
        loss(*agent.encode_sample(sample)).backward()
        moved = {key for key, weight in networks.named_parameters() if weight.grad is not None}
        assert moved == {key for key, _ in networks.named_parameters() if key.startswith(name)}


def test_targets_use_the_lower_target_critic_which_follows_by_tau():
    agent = rlbook.SAC(
        ProbeEnv(PROBES[2]), gamma=0.5, ent_coef=0, learning_starts=5, tau=0.25, hidden=(), learning_rate=0
    )
    for critic, value in zip([*agent.critics, *agent.targets], (0, 0, 8, 4), strict=True):
        critic.network[0].weight.data.fill_(0), critic.network[0].bias.data.fill_(value)
    assert agent.learn(5)["value_loss"].values.tolist() == [(0.5 * 4) ** 2]
    assert [critic.network[0].bias[0].item() for critic in agent.targets] == [6, 3]


def test_the_temperature_survives_a_checkpoint_and_still_learns(tmp_path):
    agent = rlbook.SAC("Pendulum-v1", learning_starts=10, batch_size=8, initial_ent_coef=0.1)
    agent.learn(20)
    agent.save(tmp_path / "agent.pt", replay=True)
    loaded = rlbook.load(tmp_path / "agent.pt")
    assert loaded.temperature == agent.temperature < 0.1
    loaded.learn(5)
    assert loaded.temperature < agent.temperature


def test_nothing_is_trained_until_the_buffer_holds_a_whole_sequence():
    agent = rlbook.RecurrentSAC(Recall(2), learning_starts=0, train_freq=1, burn_in=3, train_window=4)
    agent.learn(6)
    assert (agent.is_ready, agent.updates, agent.history.metrics) == (False, 0, [])
    agent.learn(1)
    assert agent.updates == 1


@pytest.mark.parametrize(
    ("kind", "continuous", "steps"),
    [
        (rlbook.SAC, True, 4000),
        (partial(rlbook.RecurrentSAC, burn_in=1, train_window=10, batch_size=32), False, 2000),
    ],
)
def test_the_probes(kind, continuous, steps, harder_probes):
    settings = {**BRISK, "tau": 0.5, "learning_rate": Linear(5e-3, 0)}
    make = partial(kind, gamma=0.9, ent_coef=0.003, total_steps=steps, hidden=(32,), **settings)
    diagnosis = rlbook.diagnose(make, steps=steps, continuous=continuous)
    assert [finding.status for finding in diagnosis.findings] == ["passed"] * 4, diagnosis


def test_only_the_recurrent_agent_repeats_a_cue():
    errors = {}
    for kind in (rlbook.RecurrentSAC, rlbook.SAC):
        settings = {**BRISK, "learning_rate": Linear(5e-3, 0), "total_steps": 3200, "initial_ent_coef": 0.03}
        agent = kind(Recall(3, continuous=True), **settings)
        agent.learn()
        errors[kind] = -rlbook.evaluate(agent, episodes=100).mean()
    assert errors[rlbook.RecurrentSAC] < 0.1
    assert errors[rlbook.SAC] > 0.4
