"""By default, the units of observations and rewards make no difference to what an agent learns."""

import copy
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

import rlbook
from rlbook.agents.common.units import scale_outputs
from rlbook.distributed import launch
from rlbook.experience import Batch, Converter
from rlbook.nn.features import Features
from rlbook.realtime import pack_weights, unpack_weights
from rlbook.schedules import Linear

SCALES = np.array([1024, 1 / 2**20, 1], np.float32)
OFFSETS = np.array([5000, 0, -300], np.float32)
POINT = np.array([0.25, -0.5, 0.75], np.float32)


class Dials(gymnasium.Env):
    """Random readings, and rewards that grow as time goes by. Each is exact in float32, whatever its units."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, scales=1, offsets=0, pay=1.0, continuous=False):
        self.scales, self.offsets, self.pay = scales, offsets, pay
        self.action_space = spaces.Box(-1, 1) if continuous else spaces.Discrete(2)
        self.time = 0

    def read(self):
        return np.float32(self.np_random.integers(-8, 9, 3) / 8 * self.scales + self.offsets)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.read(), {}

    def step(self, action):
        self.time += 1
        reward = (1 + self.time // 30) * (1 if np.ravel(action)[0] > 0 else -0.5) * (self.time > 3)
        return self.read(), self.pay * reward, self.np_random.random() < 0.3, False, {}


@pytest.mark.parametrize("pay", [1024, 1 / 1024])
def test_every_agent_learns_the_same_in_other_units(make, variant, pay, weights):
    # These settings are given in reward units, so they must change with them.
    in_reward_units = {"C51": {"v_min": -10, "v_max": 50}, "PPO with everything": {"reward_clip": 1}}
    by_hand = {"norm_reward": True} if variant == "DQN with everything" else {}
    agents = []
    for scales, offsets, unit in [(1, 0, 1), (SCALES, OFFSETS, pay)]:
        settings = {name: unit * x for name, x in in_reward_units.get(variant, {}).items()}
        agents.append(make(partial(Dials, scales, offsets, unit, variant == "TD3"), **settings, **by_hand))
        agents[-1].learn(100)
    plain, other = agents
    is_temperature = int("SAC" in variant)  # whose logarithm comes first, and is in reward units
    np.testing.assert_allclose(weights(other)[is_temperature:], weights(plain)[is_temperature:], atol=2e-3)
    assert other.value(POINT * SCALES + OFFSETS) / pay == pytest.approx(plain.value(POINT), abs=0.01)
    np.testing.assert_allclose(other.history.returns / pay, plain.history.returns)


def test_c51s_default_range_grows_with_the_rewards():
    agent = rlbook.C51(partial(Dials, pay=1000), gamma=0.5, learning_starts=16)
    agent.learn(40)
    returns = agent.distribution(POINT).values
    assert (returns.min(), returns.max()) == pytest.approx((-20_000, 20_000))


def test_the_statistics_are_those_of_the_steps_learned_from_and_acting_leaves_them_alone(tmp_path):
    agent = rlbook.DQN(partial(Dials, SCALES, OFFSETS, 50), learning_starts=16)
    agent.learn(80)
    rlbook.evaluate(agent, episodes=3)
    agent.act(1e6 * POINT, greedy=False)
    agent.save(tmp_path / "agent.pt")
    stored = agent.replay.columns["obs"].reshape(-1, 3)[:80].double().numpy()
    obs = POINT * SCALES + OFFSETS
    for one in (agent, rlbook.load(tmp_path / "agent.pt")):
        np.testing.assert_allclose(one.encode(obs)[0], (obs - stored.mean(0)) / stored.std(0), atol=1e-3)
        assert one.units.largest_reward == 150


def test_the_exported_policy_reads_the_environments_own_units():
    agent = rlbook.TD3(partial(Dials, SCALES, OFFSETS, continuous=True), learning_starts=16, batch_size=8)
    agent.learn(30)
    obs = np.float32([POINT, -POINT]) * SCALES + OFFSETS
    program = torch.export.export(agent.policy_module(), (torch.tensor(obs),))
    actions = [agent.act(one) for one in obs]
    assert abs(actions[0] - actions[1]) > 1e-3
    np.testing.assert_allclose(program.module()(torch.tensor(obs)), actions, atol=1e-5)


def test_a_number_that_has_never_varied_is_hidden():
    features = Features(Converter(spaces.Box(0, 9, (2,))), normalise=True)
    for rows in ([[0.1, 1], [0.1, 3], [0.1, 2]], [[0.1, 2]]):
        features.normaliser.update(torch.tensor(rows))
    assert features(torch.tensor([[7.0, 3.0]]))[0].tolist() == pytest.approx([0, 2**0.5])


@pytest.mark.parametrize(("layout", "channel_axis"), [("channels_first", 1), ("channels_last", 3)])
def test_an_image_of_floats_is_standardised_by_channel(layout, channel_axis):
    images = np.random.default_rng(0).normal(size=(20, 3, 4, 5)) * np.arange(1, 61).reshape(3, 4, 5) + 7
    converter = Converter(spaces.Box(-np.inf, np.inf, (3, 4, 5)), layout=layout)
    features = Features(converter, normalise=True)
    features.normaliser.update(converter.pack(images))
    planes = np.moveaxis(images, channel_axis, 1)
    axes = {"axis": (0, 2, 3), "keepdims": True}
    expected = (planes - planes.mean(**axes)) / planes.std(**axes)
    np.testing.assert_allclose(features(converter.pack(images)), expected, atol=1e-4)


def one_step_paying(reward):
    ended = torch.tensor([[True]])
    return Batch(None, None, torch.tensor([[reward]]), None, ended, ~ended, {})


def test_the_size_is_the_largest_reward_or_a_fifth_of_the_largest_sum():
    agent = rlbook.DQN((spaces.Discrete(1), spaces.Discrete(2)), gamma=0.9, learning_starts=99)
    sizes = []
    for episode in ([0, 0], [-2] * 7, [2] * 7, [1, 30]):
        for t, reward in enumerate(episode, 1):
            agent.observe(0, 0, reward, 0, False, t == len(episode))
        sizes.append(agent.units.size)
    fifth = 2 * (1 - 0.9**7) / (1 - 0.9) / 5
    assert sizes == pytest.approx([1, fifth, fifth, 30])


def test_a_larger_reward_leaves_the_learned_values_as_they_were(make, variant):
    if variant in ("C51", "DQN with everything") or isinstance(
        agent := make(Dials(continuous=variant == "TD3")), rlbook.agents.OnPolicyAgent
    ):
        pytest.skip("its outputs are not values in units of a LargestReward")
    if "temperature" in vars(agent.config):  # by default, it would grow too
        agent = make(Dials(), temperature=0.1)
    agent.learn(40)
    agent.close()
    before = agent.value(POINT)
    agent.measure_rewards(one_step_paying(-500.0))
    assert agent.units.size == 500
    assert agent.value(POINT) == pytest.approx(before, rel=1e-3, abs=1e-5)


def test_a_target_network_follows_a_change_of_units():
    agent = rlbook.QRDQN(Dials, learning_starts=16)
    agent.learn(40)
    for one in (agent, copy.deepcopy(agent)):
        sample = one.replay.sample(8)
        before, _ = one.target_outcomes(sample)
        one.measure_rewards(one_step_paying(500.0))
        torch.testing.assert_close(one.target_outcomes(sample)[0], before)


def test_outputs_are_scaled_through_the_last_layer_with_weights():
    network = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2), nn.Flatten())
    before = network(torch.ones(1, 3))
    scale_outputs(network, 0.25)
    torch.testing.assert_close(network(torch.ones(1, 3)), before / 4)


class Prize(gymnasium.Env):
    """One step, which pays 3,000 or 2,000."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, [3000.0, 2000.0][action], True, False, {}


BRISK = {"n_envs": 4, "train_freq": 1, "total_steps": 1200, "learning_starts": 40, "hidden": (16,)}


@pytest.mark.parametrize(
    ("kind", "setting", "alpha"),
    [
        (rlbook.SoftQ, {"temperature": 800}, 800),
        (rlbook.SAC, {"ent_coef": 800}, 800),
        (rlbook.SoftQ, {"temperature": "20%"}, 600),
    ],
)
def test_a_temperature_keeps_its_meaning(kind, setting, alpha):
    agent = kind(Prize, learning_rate=Linear(0.03, 0), **BRISK, **setting)
    agent.learn()
    assert agent.temperature == pytest.approx(alpha)
    assert agent.value(0) == pytest.approx(alpha * np.logaddexp(3000 / alpha, 2000 / alpha), rel=0.01)


@pytest.mark.parametrize(("margin", "lead"), [(500, 500), ("50%", 1000)])
def test_a_margin_keeps_its_meaning(margin, lead):
    shown = rlbook.Demonstrations.record(Prize(), lambda obs: 1, episodes=1)
    agent = rlbook.DQfD(Prize, shown, margin=margin)
    sample = agent.sample()
    q = agent.q_values(0)
    assert q[0] + lead > q[1]
    expected = 2 * ((2000 - q[1]) / 2000) ** 2 + (q[0] + lead - q[1]) / 2000
    assert agent.loss(sample)[0][0].item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("text", ["ten", "10", "-5%", "0%", "nan%"])
def test_a_share_must_be_a_positive_percentage(text):
    with pytest.raises(ValueError, match="temperature must be"):
        rlbook.SoftQ(Prize, temperature=text)


def test_without_norm_reward_a_default_share_is_of_1_and_any_other_is_refused(tmp_path):
    rlbook.SoftQ(Prize, reward_scale=0.01).save(tmp_path / "agent.pt")
    assert rlbook.load(tmp_path / "agent.pt").temperature == 0.01
    with pytest.raises(ValueError, match="needs norm_reward"):
        rlbook.SoftQ(Prize, reward_scale=0.01, temperature="10%")


def test_a_scale_by_hand_takes_the_place_of_the_statistics():
    agent = rlbook.DQN(partial(Dials, pay=100), obs_scale=(1, 2, 4), reward_scale=0.5)
    agent.learn(40)
    assert agent.encode([4, 4, 4]).tolist() == [[4, 2, 1]]
    assert agent.to_outputs(torch.tensor(10.0)) == 5
    with pytest.raises(ValueError, match="norm_obs finds"):
        rlbook.DQN(Dials, obs_scale=(1, 2, 4), norm_obs=True)


def test_the_real_time_actor_gets_the_statistics_with_the_weights():
    learner, actor = (rlbook.SAC(partial(Dials, SCALES, OFFSETS, 70), learning_starts=16) for _ in range(2))
    learner.learn(20)
    unpack_weights(actor, pack_weights(learner, 1))
    obs = POINT * SCALES + OFFSETS
    assert actor.value(obs) == learner.value(obs)


def test_a3cs_workers_pass_their_statistics_on():
    agent = rlbook.A3C(partial(Dials, SCALES, OFFSETS, 1000), n_workers=2)
    agent.learn(600)
    # The readings are uniform over 17 values from −1 to 1, whose standard deviation is 0.61.
    np.testing.assert_allclose(agent.encode(SCALES * 0.61 + OFFSETS), 1, atol=0.3)
    assert agent.units.size > 1000


def test_apex_actors_end_with_the_learners_statistics():
    def train(ranks):
        agent = rlbook.ApeX(partial(Dials, SCALES, OFFSETS, 1000), learning_starts=64).join(ranks)
        agent.learn(600)
        return agent.encode(SCALES * 0.61 + OFFSETS).tolist(), agent.units.size, agent.value(OFFSETS)

    learner, actor = launch(train, 2)
    assert learner == actor
    np.testing.assert_allclose(learner[0], 1, atol=0.3)
    assert learner[1] > 1000
