"""Action masks, on environments that raise on an illegal action."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy.special import logsumexp
from torch import nn

import rlbook
from rlbook.experience import Collector, ReplayBuffer, SpaceError
from rlbook.schedules import Linear

TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi-"))  # its version varies

LEGAL = np.array([[1, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]], np.int8)
REFUSE = (rlbook.BDQ, rlbook.DQfD, rlbook.SAC, rlbook.TD3, rlbook.IQL)


class Rules(gymnasium.Env):
    """Three states in a row. Each step costs its action's number, from 1 to 4, so every value is below 0."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(4, start=1)

    def __init__(self):
        self.mask = LEGAL[0].copy()  # written over at every step, as real environments do

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.go(0)

    def go(self, state):
        self.state, self.mask[:] = state, LEGAL[state] if state < 3 else 0
        return min(state, 2), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action - 1], f"{action} is illegal in state {self.state}"
        obs, info = self.go(self.state + 1)
        return obs, -float(action), self.state == 3, False, info


class ByMethod(Rules):
    def go(self, state):
        return super().go(state)[0], {}

    def action_masks(self):
        return self.mask.astype(bool).tolist()


class Tempting(nn.Module):
    """A table whose entries for illegal actions start far too high, and which no experience can correct."""

    def __init__(self, in_shape, out_size):
        super().__init__()
        self.table = nn.Parameter(5.0 * torch.tensor(1 - LEGAL).repeat_interleave(out_size // 4, dim=1))

    def forward(self, features):
        return features @ self.table


def test_an_agent_obeys_masks_everywhere_or_refuses(make, cart_pole, tmp_path):
    if isinstance(make(cart_pole), REFUSE):
        with pytest.raises(ValueError, match=r"cannot obey an action_mask|action_mask must stay False"):
            make(cart_pole, action_mask=True)
        with pytest.raises(ValueError, match="cannot obey an action_mask"):
            make(cart_pole).act(np.zeros(4), mask=[1, 0])
        return
    agent = make(Rules, action_mask=True)
    agent.learn(60)
    agent.save(tmp_path / "agent.pt", replay=True)
    agent = rlbook.load(tmp_path / "agent.pt", env=lambda: gymnasium.Wrapper(ByMethod()))
    assert np.isfinite(agent.learn(200)["loss"].values).all()
    assert set(rlbook.evaluate(agent)) <= {-7, -8, -9, -10}
    assert {agent.act(0, greedy, mask=[0, 1, 0, 0]) for greedy in (True, False) for _ in range(5)} == {2}
    with pytest.raises(ValueError, match="needs mask="):
        agent.act(0)


@pytest.mark.parametrize("kind", [rlbook.DQN, rlbook.PPO])
def test_without_the_setting_the_rules_are_broken(kind):
    with pytest.raises(AssertionError, match="illegal"):
        kind(Rules).learn(100)


def soft_values(temperature):
    """The start's value, which adds up each state's soft maximum over its legal rewards."""
    return sum(temperature * logsumexp(-(1 + np.flatnonzero(row)) / temperature) for row in LEGAL)


@pytest.mark.parametrize(
    ("kind", "settings", "value"),
    [
        (rlbook.DQN, {}, -7),
        (rlbook.DQN, {"double": True, "prioritised": True}, -7),
        (rlbook.QRDQN, {"n_quantiles": 2}, -7),
        (rlbook.SoftQ, {"temperature": 2}, soft_values(2)),
        (
            rlbook.MunchausenDQN,
            {"temperature": 4, "munchausen_scale": 0.5, "munchausen_clip": None},
            soft_values(2),
        ),
    ],
)
def test_targets_count_only_legal_actions(kind, settings, value):
    quick = {"n_envs": 8, "train_freq": 1, "learning_starts": 48, "target_update_interval": 48, "epsilon": 1}
    agent = kind(
        Rules,
        action_mask=True,
        network=Tempting,
        gamma=1,
        total_steps=3200,
        learning_rate=Linear(0.2, 0),
        **quick,
        **settings,
    )
    agent.learn()
    assert agent.value(0, mask=LEGAL[0]) == pytest.approx(value, abs=0.1)


def test_pqn_s_targets_count_only_legal_actions():
    settings = {"epsilon": 1, "q_lambda": 0, "n_steps": 6, "learning_rate": Linear(0.2, 0)}
    agent = rlbook.PQN(Rules, action_mask=True, network=Tempting, gamma=1, total_steps=4800, **settings)
    agent.learn()
    assert agent.value(0, mask=LEGAL[0]) == pytest.approx(-7, abs=0.1)


@pytest.mark.parametrize("kind", [rlbook.C51, rlbook.IQN, rlbook.FQF])
def test_a_distribution_s_target_follows_the_one_legal_action(kind):
    agent = kind(Rules, action_mask=True, learning_starts=30)
    agent.learn(28)
    sample, losses = agent.replay.sample(16), set()
    for action in range(4):
        torch.manual_seed(0)
        losses.add(
            agent.loss(sample._replace(next_mask=(torch.arange(4) == action).expand(16, 4)))[0].sum().item()
        )
    assert len(losses) == 4


def test_ppo_s_probabilities_and_entropy_are_over_legal_actions():
    agent = rlbook.PPO(Rules, action_mask=True, network=Tempting, learning_rate=0, n_steps=30, ent_coef=0.1)
    history = agent.learn(240)
    assert agent.action_probs(0, mask=LEGAL[0]).tolist() == [0.5, 0, 0.5, 0]
    assert history["entropy"].values[0] == pytest.approx(2 / 3 * np.log(2))
    assert history["approx_kl"].values[0] == 0


def test_ppo_learns_the_best_legal_actions_and_leaves_the_rest_alone():
    agent = rlbook.PPO(
        Rules, action_mask=True, network=Tempting, learning_rate=0.02, ent_coef=0.01, gae_lambda=0
    )
    agent.learn(2000)
    assert rlbook.evaluate(agent, episodes=1) == -7
    (table,) = agent.model.actor.parameters()
    assert (table[torch.tensor(LEGAL) == 0] == 5).all()


def test_replay_gives_the_mask_at_each_end_of_a_window():
    collector = Collector(Rules, n_envs=2, action_mask=True)
    replay = ReplayBuffer(
        20, Rules.observation_space, Rules.action_space, n_envs=2, n_steps=2, action_mask=True
    )
    replay.add(collector.collect(lambda obs: collector.mask.int().argmax(dim=1), 15))
    sample = replay.sample(50)
    goes_on = sample.discount > 0
    assert goes_on.any()
    assert (sample.mask.numpy() == LEGAL[sample.obs]).all()
    assert (sample.next_mask[goes_on].numpy() == LEGAL[sample.next_obs[goes_on]]).all()


def test_a_masked_taxi_never_pays_for_an_illegal_pickup():
    history = rlbook.DQN(TAXI, action_mask=True).learn(episodes=2)
    assert (history.returns >= -history.lengths).all()
    history = rlbook.DQN(TAXI).learn(episodes=2)
    assert (history.returns < -history.lengths).all()


def test_a_loop_of_your_own_passes_its_masks():
    agent = rlbook.DQN(Rules, action_mask=True)
    agent.observe(0, 1, -1, 1, False, False, mask=LEGAL[0], next_mask=LEGAL[1])
    assert agent.replay.sample(1).next_mask.tolist() == [[False, True, True, False]]
    with pytest.raises(ValueError, match="mask= and next_mask="):
        agent.observe(0, 1, -1, 1, False, False)


@pytest.mark.parametrize(
    ("mask", "message"),
    [([0, 0, 0, 0], "allows nothing"), ([1, 1], "each of the 4 actions"), ([0, 1, 2, 3], "a 0 or 1")],
)
def test_a_bad_mask_is_refused(mask, message):
    with pytest.raises(ValueError, match=message):
        rlbook.PPO(Rules, action_mask=True).act(0, mask=mask)


def test_an_env_without_masks_is_refused():
    with pytest.raises(ValueError, match=r"env\.action_masks\(\)"):
        rlbook.DQN("CartPole-v1", action_mask=True).learn(1)
    with pytest.raises(SpaceError, match="needs Discrete actions"):
        rlbook.PPO("Pendulum-v1", action_mask=True)
