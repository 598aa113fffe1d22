"""Problems whose states lie in a row."""

import numpy as np

from rlbook import checks
from rlbook.tabular.mdp import MDP


def random_walk(n: int = 5, *, left: float = 0.0, right: float = 1.0, stride: int = 1) -> MDP:
    """States 1 to n in a row, between the terminal states 0 and n + 1. Episodes start in the middle.

    Action 0 steps left and action 1 right, so the random policy is the walk. Leaving by an end pays
    `left` or `right`, and every other step pays 0. Each step's length is drawn evenly from 1 to `stride`.
    """
    n = checks.count("n", n)
    stride = checks.count("stride", stride)
    if max(n, stride) > 5000:  # the table is built dense
        raise ValueError(f"n and stride can be at most 5,000, not {n:,} and {stride:,}")
    states = np.arange(n + 2)
    transitions = np.zeros((n + 2, 2, n + 2))
    rewards = np.zeros((n + 2, 2, n + 2))
    for length in range(1, stride + 1):
        transitions[states, 0, np.maximum(states - length, 0)] += 1 / stride
        transitions[states, 1, np.minimum(states + length, n + 1)] += 1 / stride
    rewards[:, :, 0], rewards[:, :, -1] = checks.number("left", left), checks.number("right", right)
    return MDP.from_arrays(transitions, rewards, terminal=[0, n + 1], start=(n + 1) // 2)


def maximisation_bias(bets: int = 10, *, mean: float = -0.1, std: float = 1.0) -> MDP:
    """A choice between leaving for nothing and entering a casino where every bet loses on average.

    In state 0, action 0 goes left to the casino, state 1, and action 1 goes right and ends the episode.
    Each of the casino's `bets` actions ends it with a reward drawn from N(mean, std²). State 2 is
    terminal. An episode of two steps is therefore one in which the agent went left.
    """
    n_actions = max(2, checks.count("bets", bets))
    transitions = np.zeros((3, n_actions, 3))
    transitions[0, 0, 1] = transitions[0, 1, 2] = transitions[1, :, 2] = 1
    in_casino = np.outer([0, 1, 0], np.ones(n_actions))
    return MDP.from_arrays(
        transitions,
        checks.number("mean", mean) * in_casino,
        terminal=[2],
        start=0,
        allowed=np.arange(n_actions) < np.array([[2], [bets], [n_actions]]),
        reward_std=checks.number("std", std, 0) * in_casino,
    )


def short_corridor() -> MDP:
    """Three states before the terminal state 3, at −1 a step. Action 0 steps left and 1 right, except in state 1.

    There the two are switched. An agent that cannot tell the states apart does best by acting at random.
    """
    leads_to = [[0, 1], [2, 0], [1, 3], [3, 3]]
    return MDP.from_arrays(np.eye(4)[leads_to], -np.ones((4, 2)), terminal=[3], start=0)
