"""REINFORCE, A2C and PPO: what goes into their updates, and that they learn."""

import copy
import subprocess
import sys
from functools import partial
from operator import attrgetter

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward
from torch import nn

import rlbook
from gridworld import GridWorld, run_episode
from rlbook import pg
from rlbook.agents import Rollout
from rlbook.envs import PROBES, ProbeEnv, Recall, short_corridor
from rlbook.schedules import Linear


class Script(gymnasium.Env):
    """Shows each list of numbers as an episode, and pays what it shows. The last step terminates, or is cut."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, *episodes, cut=False, actions=None):
        self.episodes, self.cut, self.action_space = list(episodes), cut, actions or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.left = list(self.episodes[0])
        self.episodes.append(self.episodes.pop(0))
        return np.float32(self.left[:1]), {}

    def step(self, action):
        reward, is_last = self.left.pop(0), len(self.left) == 1
        return np.float32(self.left[:1]), reward, is_last and not self.cut, is_last and self.cut, {}


def identity(in_shape, out_size):
    layer = nn.Linear(in_shape[0], out_size)
    nn.init.ones_(layer.weight), nn.init.zeros_(layer.bias)
    return layer


RAW = {"norm_obs": False, "norm_reward": False}  # for sums that are worked out by hand


def spy(monkeypatch, owner, name):
    """The arguments and result of every call."""
    calls, real = [], getattr(owner, name)

    def record(*args, **kwargs):
        calls.append((*args, real(*args, **kwargs)))
        return calls[-1][-1]

    monkeypatch.setattr(owner, name, record)
    return calls


@pytest.mark.parametrize(
    ("cut", "settings", "targets"),
    [
        (False, {}, [2, 2, 10]),
        (True, {}, [3, 4, 10 + 50]),
        (False, {"gae_lambda": 0}, [2, 2, 10]),
        (True, {"gae_lambda": 0}, [2, 4, 10 + 50]),
        (False, {"reward_clip": 1.5, "reward_scale": 2}, [3.5, 3, 3]),
    ],
)
@pytest.mark.parametrize("kind", [rlbook.A2C, rlbook.PPO])
def test_targets_with_a_critic_of_your_own(kind, cut, settings, targets, monkeypatch):
    env, given = Script([1, 2, 4], [10, 100], cut=cut), {"gamma": 0.5, "gae_lambda": 1, **settings}
    agent = kind(env, n_envs=2, n_steps=3, value_network=identity, **RAW, **given)
    calls = spy(monkeypatch, agent, "rollout")
    agent.learn(6)
    rollout = calls[0][-1]
    assert rollout.target.tolist() == 2 * targets
    assert (rollout.target - rollout.advantage).tolist() == 2 * [1, 2, 10]


@pytest.mark.parametrize(("baseline", "weights"), [(False, [2, 2, 10]), (True, [1, 0, 0])])
def test_reinforce_weights_actions_by_whole_returns(baseline, weights, monkeypatch):
    calls = spy(monkeypatch, pg, "policy_gradient_loss")
    rlbook.REINFORCE(
        Script([1, 2, 4], [10, 100]), gamma=0.5, baseline=baseline, value_network=identity, **RAW
    ).learn(1)
    assert calls[0][1].tolist() == weights


@pytest.mark.parametrize(
    "kind", [rlbook.PPO, partial(rlbook.RecurrentPPO, sequence_length=3, n_lstm_layers=2)]
)
def test_ppo_fixes_its_targets_once_and_starts_from_the_policy_that_acted(kind, monkeypatch):
    env = Script([1, 2, 4, 3, 5, 0], [9, 7], actions=spaces.Box(-1, 1, (3,)))
    agent = kind(env, n_envs=2, n_steps=7, batch_size=5, n_epochs=4, norm_obs=True, clip_range_vf=0.2)
    agent.learn(14)  # so that the normaliser has moved, and memory is not blank
    acted, losses = spy(monkeypatch, agent.policy, "explore"), spy(monkeypatch, agent, "loss")
    before = copy.deepcopy(agent.model)
    agent.learn(14)
    behaviour = torch.cat([before.head(call[0]).log_prob(call[-1][1]["draw"]) for call in acted])
    minibatches = [call[0] for call in losses]

    assert len(minibatches) == 4 * 3
    assert losses[0][-1][1]["approx_kl"] < 1e-9 < 1e-6 < losses[-1][-1][1]["approx_kl"]
    assert torch.allclose(before(minibatches[0])[1], minibatches[0].value, atol=1e-5)

    def epochs(column):
        return torch.cat(list(map(column, minibatches))).reshape(4, 14).sort().values

    assert torch.allclose(
        epochs(lambda steps: steps.old_log_probs.sum(1)), behaviour.sort().values, atol=1e-5
    )
    for name in ("advantage", "target", "value"):
        fixed = epochs(attrgetter(name))
        assert (fixed == fixed[0]).all()
    advantages = epochs(attrgetter("advantage"))[0]
    assert (advantages.mean().item(), advantages.std(correction=0).item()) == pytest.approx((0, 1), abs=1e-5)


@pytest.mark.parametrize(("per_dimension", "objective"), [(False, (0.55 - 1.6) / 2), (True, (0.8 - 1.9) / 2)])
def test_ppo_s_loss_by_hand(per_dimension, objective):
    """Each step's ratios are 1.1 and 0.5, or together 0.55. The advantages are 1 and −2, and the clip is at 0.8."""
    env = Script([1, 2], actions=spaces.Box(-1, 1, (2,)))
    agent = rlbook.PPO(env, value_network=identity, ent_coef=0.1, clip_per_dimension=per_dimension)
    features, draw = torch.tensor([[1.0], [2.0]]), torch.zeros(2, 2)
    steps = Rollout(features, draw, None, torch.tensor([1.0, -2.0]), torch.tensor([2.0, 5.0]), None)
    old_log_probs = agent.model(steps)[0].log_probs(draw).detach() - torch.tensor([1.1, 0.5]).log()
    loss, _ = agent.loss(steps._replace(old_log_probs=old_log_probs))
    pair = old_log_probs + torch.tensor([1.1, 0.5]).log(), old_log_probs
    pair = pair if per_dimension else (log_probs.sum(dim=1) for log_probs in pair)
    assert pg.clipped_loss(*pair, steps.advantage, 0.2, per_dimension=per_dimension) == pytest.approx(
        -objective
    )
    entropy = (1 if per_dimension else 2) * 0.5 * np.log(2 * np.pi * np.e)
    assert loss.item() == pytest.approx(-objective + 0.5 * (1 + 9) / 2 - 0.1 * entropy)


@pytest.mark.parametrize(("per_dimension", "share"), [(False, 3), (True, 1)])
def test_per_dimension_clipping_averages_the_entropy(per_dimension, share):
    env = Script([1, 2], actions=spaces.Box(-1, 1, (3,)))
    history = rlbook.PPO(env, n_steps=2, n_epochs=1, clip_per_dimension=per_dimension).learn(1)
    assert history.latest()["entropy"] == pytest.approx(share * 0.5 * np.log(2 * np.pi * np.e))


def test_the_kl_stop_ends_the_epochs_early():
    free, stopped = (
        rlbook.PPO("CartPole-v1", n_steps=16, learning_rate=0.01, target_kl=kl, **RAW).learn(1).latest()
        for kl in (None, 1e-3)
    )
    assert free["updates"] == 10 > stopped["updates"] >= 1
    assert free["approx_kl"] > 1.5e-3 > stopped["approx_kl"]
    assert free["clip_fraction"] > stopped["clip_fraction"]


@pytest.mark.parametrize("kind", [rlbook.REINFORCE, rlbook.A2C, rlbook.PPO])
def test_the_entropy_bonus_widens_the_policy(kind):
    agent = kind(Script([0, 0], actions=spaces.Box(-1, 1)), ent_coef=100, hidden=(4,))
    agent.advance()
    assert agent.model.head.parts[0].log_std.item() > 0


def test_the_normaliser_is_saved_and_only_learning_moves_it(tmp_path):
    agent = rlbook.PPO(Script([8, 12, 99]), norm_obs=True, n_steps=2, learning_rate=0)
    agent.learn(1)
    rlbook.evaluate(agent, Script([500, 600]))
    assert agent.features(torch.tensor([[12.0]])).item() == pytest.approx(1)
    agent.save(tmp_path / "agent.pt")
    script = "import rlbook, torch; print(rlbook.load('agent.pt').features(torch.tensor([[12.0]])).item())"
    assert float(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == pytest.approx(1)


def test_normalisers_rescue_huge_numbers_and_values_stay_in_the_envs_units():
    def huge():
        env = TransformReward(ProbeEnv(PROBES[1]), lambda reward: 1e4 * reward)
        return TransformObservation(env, lambda obs: 1e3 + obs, spaces.Box(0, 2e3, (2,)))

    for normalise in (True, False):
        agent = rlbook.PPO(huge, n_steps=16, norm_obs=normalise, norm_reward=normalise)
        agent.learn(1500)
        values = [agent.value(1e3 + obs) for obs in np.eye(2)]
        assert (values == pytest.approx([-1e4, 1e4], rel=0.05)) == normalise


class RunningSum(nn.LSTM):
    def forward(self, inputs, state):
        sums = state[0] + inputs.cumsum(dim=0)
        return sums, (sums[-1:], state[1])


@pytest.mark.parametrize("sequence_length", [1, 2, 8])
def test_memory_lines_up_when_acting_and_in_replay(sequence_length, monkeypatch):
    env = Script([1, 2, 5], [10, 20, 30, 7], cut=True)
    sizes = {"n_envs": 2, "n_steps": 4, "lstm_hidden_size": 1, "sequence_length": sequence_length}
    agent = rlbook.RecurrentPPO(
        env, value_network=identity, learning_rate=0, gamma=1, gae_lambda=0, **RAW, **sizes
    )
    agent.model.critic.lstm = RunningSum(1, 1)
    agent.model.critic.last.load_state_dict({"weight": torch.tensor([[0.0, 1.0]]), "bias": torch.zeros(1)})
    calls = spy(monkeypatch, agent, "rollout")
    agent.learn(16)
    first, second = (call[-1] for call in calls)
    assert first.value.tolist() == agent.model(first)[1].tolist() == 2 * [1, 3, 10, 30]
    assert first.target.tolist() == 2 * [1 + 3, 2 + 8, 10 + 30, 20 + 60]
    assert second.value.tolist() == agent.model(second)[1].tolist() == 2 * [60, 1, 3, 10]

    agent.act([1.0])
    rlbook.evaluate(agent, episodes=1)
    assert agent.value([2.0]) == agent.value([2.0]) == 3
    agent.reset()
    assert agent.value([2.0]) == 2


def test_act_samples_from_action_probs():
    agent = rlbook.PPO(Script([1, 2], actions=spaces.Discrete(2, start=5)), network=identity)
    agent.model.actor.weight.data[0] = 0
    assert agent.action_probs([np.log(3)]) == pytest.approx([0.25, 0.75])
    assert np.mean([agent.act([np.log(3)], greedy=False) for _ in range(800)]) == pytest.approx(
        5.75, abs=0.05
    )
    with pytest.raises(TypeError, match="density"):
        rlbook.PPO("Pendulum-v1").action_probs(np.zeros(3))


def test_the_short_corridor_has_its_known_best_policy():
    def value(right):
        return rlbook.tabular.evaluate_policy(short_corridor(), np.tile([1 - right, right], (4, 1)), 1.0)[0]

    assert value(0.58) < value(0.5858) == pytest.approx(-11.657, abs=1e-3)
    assert value(0.59) < value(0.5858)


FALLING = {"gamma": 0.9, "hidden": (32,), "total_steps": 3200}
PROBED = {
    "REINFORCE": partial(rlbook.REINFORCE, n_envs=5, n_episodes=5, learning_rate=Linear(0.01, 0), **FALLING),
    "A2C": partial(rlbook.A2C, learning_rate=Linear(0.01, 0), **FALLING),
    "A3C": partial(rlbook.A3C, n_workers=1, n_envs=8, n_steps=5, learning_rate=Linear(0.01, 0), **FALLING),
    "PPO": partial(rlbook.PPO, n_steps=20, n_epochs=5, learning_rate=Linear(0.01, 0), **FALLING),
    "RecurrentPPO": partial(
        rlbook.RecurrentPPO, n_steps=20, n_epochs=5, learning_rate=Linear(0.01, 0), **FALLING
    ),
}


@pytest.mark.parametrize("name", PROBED)
def test_the_probes(name, harder_probes):
    diagnosis = rlbook.diagnose(PROBED[name], steps=3200)
    assert [finding.status for finding in diagnosis.findings] == ["passed"] * 4, diagnosis


class Aim(gymnasium.Env):
    """One step, paid for matching a fixed action in every part."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Tuple(
        [spaces.Box(0, 4, (2, 1)), spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3])]
    )
    best = np.array([1, 3, 0, 1, 1, 2])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return (
            0,
            -np.abs(np.concatenate([np.ravel(part) for part in action]) - self.best).sum(),
            True,
            False,
            {},
        )


@pytest.mark.parametrize(
    ("distribution", "per_dimension"), [("gaussian", False), ("squashed", True), ("beta", False)]
)
def test_ppo_learns_every_part_of_an_action(distribution, per_dimension):
    settings = {"distribution": distribution, "clip_per_dimension": per_dimension, "n_envs": 32, "n_steps": 8}
    agent = rlbook.PPO(
        Aim(), hidden=(16,), n_epochs=5, total_steps=6000, learning_rate=Linear(0.03, 0), **settings
    )
    agent.learn()
    assert rlbook.evaluate(agent, episodes=1)[0] > -0.4


@pytest.mark.parametrize(
    ("kind", "steps"), [(rlbook.REINFORCE, 8000), (rlbook.A2C, 16_000), (rlbook.PPO, 5000)]
)
def test_the_defaults_learn_a_small_maze(kind, steps):
    env = GridWorld.from_text("S..#\n.H..\n...G", max_steps=30)
    agent = kind(env)
    agent.learn(steps)
    assert len(run_episode(env, agent.act).actions) == 5


def test_ppo_finds_the_goal_by_turning_and_jumping():
    env = GridWorld.from_text("S.H.\n##H.\nG...", actions="turn-forward-jump", max_steps=30)
    agent = rlbook.PPO.preset(env, total_steps=20_000)
    agent.learn()
    best = rlbook.tabular.value_iteration(env, 1.0).values @ env.initial_state_distrib
    assert rlbook.evaluate(agent, episodes=1)[0] >= best - 0.25


def test_only_the_recurrent_agent_recalls_a_cue():
    scores = {}
    for kind in (rlbook.RecurrentPPO, rlbook.PPO):
        agent = kind(Recall(delay=4))
        agent.learn(7000)
        scores[kind] = rlbook.evaluate(agent, episodes=100).mean()
    assert scores[rlbook.RecurrentPPO] == 1
    assert scores[rlbook.PPO] == pytest.approx(0.5, abs=0.15)
