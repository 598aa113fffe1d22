"""Exercises of chapter 04, with their solutions."""

from typing import Any

import numpy as np

from rlbook.exercises.checker import Exercise

Episode = list[tuple[int, int, float]]


def _counting_prediction() -> tuple[float, float]:
    # The returns are 3, 2, 1 in the first episode and 1 in the second.
    # First visits: (3 + 1) / 2. Every visit: (3 + 2 + 1 + 1) / 4.
    return 2, 1.75


counting_prediction = Exercise(
    "Which visits count",
    _counting_prediction,
    hint="Write down the return after each of the four visits.",
    mistakes={
        "Every-visit pools all the returns; it does not average each episode first.": lambda: (2, 1.5),
        "The first visit has the longest return, not the shortest.": lambda: (1, 1.75),
    },
    tolerance=0.005,
)


def _first_returns(episode: Episode, gamma: float) -> dict[int, float]:
    returns = {}
    following = 0.0
    for state, _, reward in reversed(episode):
        following = reward + gamma * following
        returns[state] = following  # going backwards, the first visit is the last one to write
    return returns


def _last_returns(episode: Episode, gamma: float) -> dict[int, float]:
    return {step[0]: _first_returns(episode[t:], gamma)[step[0]] for t, step in enumerate(episode)}


first_returns = Exercise(
    "First or last",
    _first_returns,
    [
        ([(0, 0, 1.0), (1, 0, 2.0), (0, 1, 4.0)], 0.5),
        ([(2, 0, -1.0), (2, 0, -1.0), (1, 1, 0.0), (2, 1, 5.0)], 0.9),
    ],
    hint="Which visit to a state does a backward loop meet first?",
    planted=_last_returns,
    mistakes={
        "Running forwards sums the rewards before a visit, not those after it.": lambda e, g: _last_returns(
            e[::-1], g
        ),
        "The discount has gone missing.": lambda e, g: _first_returns(e, 1),
    },
)


def _per_decision(rewards: np.ndarray, ratios: np.ndarray, gamma: float) -> float:
    # A reward cannot depend on the actions after it, and each of their ratios averages to 1.
    return float(np.sum(gamma ** np.arange(len(rewards)) * np.cumprod(ratios) * rewards))


def _weighted_by(weigh: Any) -> Any:
    return lambda rewards, ratios, gamma: np.sum(gamma ** np.arange(len(rewards)) * weigh(ratios) * rewards)


per_decision = Exercise(
    "One ratio for each reward",
    _per_decision,
    [
        (np.array([1.0, 1.0]), np.array([2.0, 3.0]), 1.0),
        (np.array([4.0, -1.0, 7.0]), np.array([0.5, 4.0, 0.0]), 0.9),
    ],
    hint="Which actions had been taken by the time that each reward was paid?",
    mistakes={
        "That is ordinary sampling: early rewards are still weighted by later actions.": _weighted_by(
            np.prod
        ),
        "A reward depends on all the actions before it, not only the latest.": _weighted_by(
            lambda ratios: ratios
        ),
        "A reward depends on the action just before it too.": _weighted_by(
            lambda ratios: np.cumprod([1, *ratios[:-1]])
        ),
        "The discount has gone missing.": lambda rewards, ratios, gamma: _per_decision(rewards, ratios, 1),
    },
)


def _action_weights(episode: Episode, target: np.ndarray, behaviour: np.ndarray) -> np.ndarray:
    weights = np.ones(len(episode))  # the action being valued is given, so it needs no correction
    for t in reversed(range(len(episode) - 1)):
        state, action, _ = episode[t + 1]
        weights[t] = weights[t + 1] * target[state, action] / behaviour[state, action]
    return weights


_TARGET = np.array([[1.0, 0.0], [0.2, 0.8]])
_BEHAVIOUR = np.array([[0.5, 0.5], [0.8, 0.2]])

action_weights = Exercise(
    "Weights for action values",
    _action_weights,
    [
        ([(0, 0, 0.0), (1, 1, 1.0)], _TARGET, _BEHAVIOUR),
        ([(1, 0, 0.0), (0, 1, 0.0), (1, 0, 0.0), (0, 0, 1.0)], _TARGET, _BEHAVIOUR),
    ],
    hint="q(s, a) is the return given that a was taken. Does it matter how likely that was?",
    mistakes={
        "The ratio of the action being valued does not belong in its weight.": lambda e, t, b: (
            _action_weights([e[0], *e], t, b)[:-1]
        ),
        "The weight comes from the later actions, not the earlier ones.": lambda e, t, b: _action_weights(
            e[::-1], t, b
        )[::-1],
    },
)
