import numpy as np
import pytest
from gymnasium import spaces

import rlbook
from gridworld import GridWorld
from rlbook import ReturnDistribution, envs, tabular
from rlbook.schedules import Linear

LAKE, START = GridWorld.from_text(".....\nS...G\n..H..", slip=0.2), 5
ROUTE = [1, 1, 1, 1, 2, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0]
FAST = {
    "n_envs": 16,
    "train_freq": 1,
    "total_steps": 8000,
    "learning_rate": Linear(1e-2, 0),
    "target_update_interval": 160,
}


@pytest.mark.parametrize(
    ("kind", "settings", "is_near"),
    [
        (rlbook.C51, {"v_min": -6, "v_max": 1}, True),
        (rlbook.QRDQN, {"reward_scale": 0.5}, True),
        (rlbook.IQN, {}, True),
        (rlbook.FQF, {}, True),
        (rlbook.QRDQN, {"kappa": 5}, False),
    ],
)
def test_the_learned_distribution_is_twice_as_near_as_the_mean_alone(kind, settings, is_near):
    agent = kind(envs.FixedPolicy(LAKE, ROUTE.__getitem__), gamma=0.95, **FAST, **settings)
    agent.learn()
    learned, exact = agent.distribution(START), tabular.evaluate_distribution(LAKE, ROUTE, 0.95)[START]
    assert (
        learned[0].wasserstein(exact) < exact.wasserstein(ReturnDistribution(exact.mean())) / 2
    ) == is_near
    assert learned.mean() == pytest.approx(agent.q_values(START), abs=1e-5)


def play(agent, pay, steps):
    """A bandit, in which `pay(action, step)` is the reward."""
    for step in range(steps):
        agent.observe(0, step % 2, pay(step % 2, step // 2), 0, True, False)


BANDIT = spaces.Discrete(1), spaces.Discrete(2)
BRIEF = {"learning_starts": 100, "total_steps": 1600, "learning_rate": Linear(1e-2, 0)}


def test_a_cautious_iqn_turns_down_a_good_gamble(tmp_path):
    agent = rlbook.IQN(BANDIT, **BRIEF)
    play(agent, lambda action, turn: action * (-1 if turn % 4 == 0 else 1), 1600)
    agent.save(tmp_path / "agent.pt")
    cautious = rlbook.load(tmp_path / "agent.pt", cvar_level=0.3)
    assert (agent.act(0), cautious.act(0)) == (1, 0)
    assert (agent.value(0), cautious.value(0)) == pytest.approx((0.5, 0), abs=0.1)


def test_fqf_moves_an_edge_to_where_the_return_jumps():
    agent = rlbook.FQF(BANDIT, n_quantiles=2, fraction_rate=0.3, **BRIEF)
    play(agent, lambda action, turn: float(turn % 10 >= 3), 1600)
    learned = agent.distribution(0)[0]
    assert np.array([learned.values, learned.probabilities]) == pytest.approx(
        np.array([[0, 1], [0.3, 0.7]]), abs=0.07
    )


def test_c51_says_when_its_range_is_too_narrow_and_keeps_it_on_loading(tmp_path):
    with pytest.raises(ValueError, match=r"mean is 50.*Widen v_min=-10 and v_max=10"):
        play(rlbook.C51(BANDIT, **BRIEF, norm_reward=False), lambda action, turn: 50.0, 120)
    agent = rlbook.C51(BANDIT, **BRIEF, v_max=10)
    with pytest.warns(RuntimeWarning, match="mean is 50.*Widen v_min=-10 and v_max=10") as caught:
        play(agent, lambda action, turn: 50.0, 120)
    assert len(caught) == 1
    agent.save(tmp_path / "agent.pt")
    with pytest.raises(ValueError, match="learned with v_max=10"):
        rlbook.load(tmp_path / "agent.pt", v_max=100)


def test_c51_notices_a_range_that_only_bootstrapping_outgrows():
    """The value is 0.3 / (1 − 0.9) = 3, but no single target is more than 0.1 above the last atom."""
    agent = rlbook.C51(BANDIT, **{**BRIEF, "gamma": 0.9, "target_update_interval": 5}, v_max=2)
    obs = agent.observation_space.sample()
    with pytest.warns(RuntimeWarning, match="Widen"):  # noqa: PT031
        for _ in range(600):
            agent.observe(obs, 0, 0.3, obs, False, False)
