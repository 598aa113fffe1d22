import gymnasium
import numpy as np
import pytest

from gridworld import GridWorld, run_episode
from rlbook import ReturnDistribution, envs, tabular


def test_coin_flips_halved_each_step_are_uniform():
    """The return is a random number in binary, from 0 to 2."""
    flips = tabular.MDP.from_arrays(np.ones((1, 2, 1)), [[0, 1]])
    found = tabular.evaluate_distribution(flips, [[0.5, 0.5]], gamma=0.5)[0]
    levels = np.linspace(0.05, 0.95, 19)
    assert found.quantile(levels) == pytest.approx(2 * levels, abs=0.002)


def test_waiting_for_a_coin_is_geometric():
    wait = tabular.MDP.from_arrays([[[0.5, 0.5]], [[0, 1]]], [[-1], [0]], terminal=[1])
    with pytest.raises(ValueError, match="give v_min"):
        tabular.evaluate_distribution(wait, [0, 0], gamma=1)
    found = tabular.evaluate_distribution(wait, [0, 0], gamma=1, v_min=-50, n_atoms=51)
    assert found[0].probabilities[::-1][:4] == pytest.approx([0, 0.5, 0.25, 0.125])
    assert found[1].probabilities[-1] == pytest.approx(1)


def test_it_matches_sampled_returns_on_a_slippery_map():
    env = GridWorld.from_text("....\nS.*G\n.H..", slip=0.3, max_steps=None)
    policy = 0.7 * tabular.value_iteration(env, 0.9).policy + 0.3 / 4
    episodes = [run_episode(env, policy, seed).rewards for seed in range(1500)]
    sampled = ReturnDistribution([rewards @ 0.9 ** np.arange(len(rewards)) for rewards in episodes])
    exact = tabular.evaluate_distribution(env, policy, 0.9)[4]
    assert exact.wasserstein(sampled) < 0.1 * exact.wasserstein(ReturnDistribution(exact.mean()))


@pytest.mark.parametrize("env", [gymnasium.make("FrozenLake-v1"), GridWorld("jumps"), GridWorld("cliff")])
def test_means_are_exact_and_coarse_atoms_keep_their_bound(env):
    policy = tabular.random_policy(env)
    coarse, fine = (tabular.evaluate_distribution(env, policy, 0.8, n_atoms=n) for n in (21, 501))
    assert coarse.mean() == pytest.approx(tabular.evaluate_policy(env, policy, 0.8), abs=1e-6)
    assert coarse.wasserstein(fine).max() < np.diff(coarse.values[0])[0] / (2 * 0.2)


def test_a_certain_return_is_a_point():
    nothing = tabular.MDP.from_arrays(np.ones((1, 1, 1)), [[0]])
    assert tabular.evaluate_distribution(nothing, [0], 0.9).std() == pytest.approx([0], abs=1e-4)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (envs.maximisation_bias(), {}, "Gaussian noise"),
        (GridWorld("4x4"), {"n_atoms": 10**7}, "lower n_atoms"),
        (GridWorld("4x4"), {"v_min": 3}, "must be below"),
        (GridWorld("jumps"), {"gamma": 1, "v_min": -9, "v_max": 9}, "never ends"),
    ],
)
def test_refusals(env, settings, message):
    with pytest.raises(ValueError, match=message):
        tabular.evaluate_distribution(env, tabular.random_policy(env), **{"gamma": 0.9, **settings})


def test_it_refuses_when_rare_disasters_stretch_the_atoms():
    cliff = GridWorld("cliff", slip=0.01)
    policy = tabular.value_iteration(cliff, 0.99).q.argmax(axis=1)
    with pytest.raises(ValueError, match="5 apart and a typical reward is 1,"):
        tabular.evaluate_distribution(cliff, policy, 0.99)
