"""Exact answers. Those for jumps, corners, cliff, windy and dyna-maze are from Sutton and Barto."""

from itertools import product

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import MAPS as LAKES
from hypothesis import given
from hypothesis import strategies as st

from gridworld import MAPS, Cell, GridWorld, run_episode
from rlbook import envs, tabular

SOLVERS = [tabular.value_iteration, tabular.policy_iteration]
JUMPS_RANDOM = [
    [3.3090, 8.7893, 4.4276, 5.3224, 1.4922],
    [1.5216, 2.9923, 2.2501, 1.9076, 0.5474],
    [0.0508, 0.7382, 0.6731, 0.3582, -0.4031],
    [-0.9736, -0.4355, -0.3549, -0.5856, -1.1831],
    [-1.8577, -1.3452, -1.2293, -1.4229, -1.9752],
]
JUMPS_BEST = [
    [21.9775, 24.4194, 21.9775, 19.4194, 17.4775],
    [19.7797, 21.9775, 19.7797, 17.8018, 16.0216],
    [17.8018, 19.7797, 17.8018, 16.0216, 14.4194],
    [16.0216, 17.8018, 16.0216, 14.4194, 12.9775],
    [14.4194, 16.0216, 14.4194, 12.9775, 11.6797],
]
CORNERS = [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0]


@pytest.mark.parametrize("method", ["exact", "iterative"])
@pytest.mark.parametrize(
    ("env", "gamma", "expected"),
    [
        (GridWorld("jumps"), 0.9, JUMPS_RANDOM),
        (GridWorld("corners"), 1, CORNERS),
        (envs.random_walk(5), 1, [0, 1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 0]),
        (envs.random_walk(19, left=-1), 1, [0, *np.linspace(-0.9, 0.9, 19), 0]),
        (envs.maximisation_bias(), 1, [-0.05, -0.1, 0]),
    ],
)
def test_values_of_the_random_policy(env, gamma, expected, method):
    values = tabular.evaluate_policy(env, tabular.random_policy(env), gamma, method=method)
    assert values == pytest.approx(np.ravel(expected), abs=5e-5)


@pytest.mark.parametrize("solve", SOLVERS)
def test_the_best_values_of_jumps_with_ties_shared(solve):
    best = solve(GridWorld("jumps"), gamma=0.9)
    assert best.values == pytest.approx(np.ravel(JUMPS_BEST), abs=5e-5)
    assert best.policy[[0, 1, 5, 24]].tolist() == [
        [0, 1, 0, 0],
        [0.25] * 4,
        [0.5, 0.5, 0, 0],
        [0.5, 0, 0, 0.5],
    ]


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize(
    ("name", "actions", "gamma", "steps", "value"),
    [
        ("cliff", "compass", 1, 13, -13),
        ("windy", "compass", 1, 15, -15),
        ("windy", "king", 1, 7, -7),
        ("dyna-maze", "compass", 0.95, 14, 0.95**13),
    ],
)
def test_shortest_paths(solve, name, actions, gamma, steps, value):
    env = GridWorld(name, actions=actions)
    best = solve(env, gamma)
    assert len(run_episode(env, best.policy, seed=0).actions) == steps
    assert env.initial_state_distrib @ best.values == pytest.approx(value)


@pytest.mark.parametrize("name", [name for name in MAPS if name != "jumps"])
def test_the_best_policy_reaches_the_goal_on_every_map(name):
    env = GridWorld(name)
    episode = run_episode(env, tabular.value_iteration(env, 0.99).policy, seed=0)
    assert env.layout.symbols.ravel()[episode.states[-1]] == "G"


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize("gamma", [0.9, 0.99, 1])
def test_frozen_lake_as_a_map_matches_gymnasiums_table(solve, gamma):
    rewards = {"step": 0, "hole": 0, "goal": 1}
    ours = GridWorld.from_text(LAKES["8x8"], legend="frozenlake", slip=2 / 3, rewards=rewards)
    theirs = gymnasium.make("FrozenLake-v1", map_name="8x8")
    assert solve(ours, gamma).values == pytest.approx(solve(theirs, gamma).values, abs=1e-6)
    values = solve(ours, gamma).values
    for state, actions in theirs.unwrapped.P.items():  # the Bellman equation, straight from their table
        q = [sum(p * (r + gamma * values[s] * (not end)) for p, s, r, end in a) for a in actions.values()]
        assert values[state] == pytest.approx(max(q), abs=1e-8)


def test_gymnasiums_cliff_and_taxi():
    assert tabular.value_iteration(gymnasium.make("CliffWalking-v1"), 1).values[36] == -13
    taxi = gymnasium.make(next(name for name in gymnasium.registry if name.startswith("Taxi")))
    at_destination = taxi.unwrapped.encode(0, 0, 4, 0)
    one_below = taxi.unwrapped.encode(1, 0, 4, 0)
    assert tabular.value_iteration(taxi, 1).values[[at_destination, one_below]].tolist() == [20, 19]


def test_a_courses_own_grid():
    """Russell and Norvig's 4×3 world, against the utilities that they publish."""
    exits = {"+": Cell(1, terminal=True, on_exit=True), "-": Cell(-1, terminal=True, on_exit=True)}
    env = GridWorld.from_text("...+\n.#.-\nS...", cells=exits, rewards={"step": -0.04}, slip=0.2)
    expected = [0.812, 0.868, 0.918, 1, 0.762, 0, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
    assert tabular.value_iteration(env, 1).values == pytest.approx(expected, abs=1e-3)


def test_sweeps_stop_early():
    env = GridWorld("corners")
    assert tabular.evaluate_policy(env, tabular.random_policy(env), 1, sweeps=2)[:4].tolist() == [
        0,
        -1.75,
        -2,
        -2,
    ]
    for sweeps, expected in enumerate([[0, 0, 0, 0], [0, -1, -1, -1], [0, -1, -2, -2]]):
        early = tabular.value_iteration(env, 1, sweeps=sweeps)
        assert (early.values[:4].tolist(), early.iterations) == (expected, sweeps)


@given(st.integers(0, 10_000), st.sampled_from([0, 0.5, 0.95]))
def test_solvers_agree_with_trying_every_policy(seed, gamma):
    rng = np.random.default_rng(seed)
    p, r = rng.dirichlet(np.full(4, 0.3), (4, 3)), rng.normal(size=(4, 3))
    states = np.arange(4)
    values = [
        np.linalg.solve(np.eye(4) - gamma * p[states, a], r[states, a]) for a in product(range(3), repeat=4)
    ]
    for solve in SOLVERS:
        assert solve(tabular.MDP.from_arrays(p, r), gamma).values == pytest.approx(np.max(values, axis=0))


@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_an_endless_policy_without_discount_is_an_error(method):
    with pytest.raises(ValueError, match="gamma=1, this policy never ends the episode from state 1"):
        tabular.evaluate_policy(GridWorld("corners"), np.zeros(16, int), 1, method=method)


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize(
    "env",
    [GridWorld("jumps"), GridWorld.from_text("SG#."), GridWorld.from_text("S.G", rewards={"step": 0.001})],
    ids=["no ending", "sealed room", "paying loop"],
)
def test_an_endless_problem_without_discount_is_an_error(solve, env):
    with pytest.raises(ValueError, match="with gamma=1"):
        solve(env, 1)


@pytest.mark.parametrize("gamma", [-0.1, 1.1, float("nan"), "0.9"])
@pytest.mark.parametrize("solve", SOLVERS)
def test_a_bad_discount_is_refused(solve, gamma):
    with pytest.raises(ValueError, match="gamma must be a number from 0 to 1"):
        solve(GridWorld(), gamma)


def test_greedy_policies_share_ties_and_skip_missing_actions():
    assert tabular.greedy_policy([[1, 0, 1, 0]]).tolist() == [[0.5, 0, 0.5, 0]]
    assert tabular.greedy_policy([[1e-30, 0, -np.inf]], epsilon=0.5).tolist() == [[0.75, 0.25, 0]]


def winding(side, floor="."):
    """A maze of one corridor, from the top left to the bottom right."""
    rows = [floor * side if row % 2 == 0 else "#" * (side - 1) + floor for row in range(side)]
    rows = [row[::-1] if number % 4 == 3 else row for number, row in enumerate(rows)]
    return "S" + "\n".join(rows)[1:-1] + "G"


@pytest.mark.parametrize("solver", [tabular.value_iteration, tabular.policy_iteration])
@pytest.mark.parametrize("rewards", [{"step": 0}, {}, {"bump": -1}], ids=str)
def test_the_way_through_a_long_maze_is_found_though_its_reward_is_faint(solver, rewards):
    env = GridWorld.from_text(winding(29), rewards=rewards, max_steps=1000)
    best = solver(env, 0.9)
    assert len(run_episode(env, best.policy).actions) == 448
    assert best.policy[0].tolist() == [0, 1, 0, 0]
    step = rewards.get("step", -0.1)
    assert best.values[0] == pytest.approx(step * (1 - 0.9**447) / 0.1 + 0.9**447, rel=1e-9, abs=0)


@pytest.mark.parametrize("solver", [tabular.value_iteration, tabular.policy_iteration])
def test_actions_that_float64_cannot_tell_apart_are_an_error(solver):
    underflowing = GridWorld.from_text(winding(29), rewards={"step": 0})
    two_floors = GridWorld.from_text(
        "S" + "D" * 100 + "." * 150 + "G", cells={"D": Cell(-0.2)}, rewards={"bump": -9}
    )
    for env, gamma in [(underflowing, 0.1), (two_floors, 0.5)]:
        with pytest.raises(ValueError, match="float64 cannot tell"):
            solver(env, gamma)
