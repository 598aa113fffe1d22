"""Exercises of chapter 01, with their solutions."""

import numpy as np

from rlbook.exercises.checker import Exercise


def _weights(alphas: list[float]) -> np.ndarray:
    weights = np.ones(1)
    for alpha in alphas:
        weights = np.append((1 - alpha) * weights, alpha)  # everything older shrinks, to make room
    return weights


weights = Exercise(
    "What an estimate remembers",
    _weights,
    [([0.5, 0.5],), ([1, 1 / 2, 1 / 3, 1 / 4],), ([0.1, 0.3, 0.2],)],
    hint="Write the update as Q ← (1 − α) Q + α R. What does it do to the weights that Q already holds?",
    mistakes={
        "The weights are reversed: start with Q_0's.": lambda alphas: _weights(alphas)[::-1],
        "The first guess has a weight too.": lambda alphas: _weights(alphas)[1:],
        "A reward is shrunk by the updates after it, not by those before.": lambda alphas: np.append(
            _weights(alphas)[0], _weights(alphas[::-1])[:0:-1]
        ),
    },
)


def _long_run_prediction() -> tuple[float, float]:
    # Greedy pulls take the best arm, and so do a quarter of the random ones: 0.8 + 0.2 / 4.
    # A random pull gives up (3 + 2 + 1 + 0) / 4 on average, and one pull in five is random.
    return 0.85, 0.3


long_run_prediction = Exercise(
    "ε-greedy in the long run",
    _long_run_prediction,
    hint="By then the estimates are right. What do the greedy pulls do, and what do the random ones?",
    mistakes={
        "A random pull can land on the best arm.": lambda: (0.8, 0.4),
        "Count the random pulls that land on the best arm.": lambda: (0.8, 0.3),
        "Only one pull in five is random.": lambda: (0.85, 1.5),
    },
    tolerance=0.005,
)


def _averages(actions: list[int], rewards: list[float], arms: int) -> np.ndarray:
    q = np.zeros(arms)
    counts = np.zeros(arms)
    for action, reward in zip(actions, rewards, strict=True):
        counts[action] += 1
        q[action] += (reward - q[action]) / counts[action]
    return q


def _stepping_by_time(actions: list[int], rewards: list[float], arms: int) -> np.ndarray:
    q = np.zeros(arms)
    for t, (action, reward) in enumerate(zip(actions, rewards, strict=True), 1):
        q[action] += (reward - q[action]) / t
    return q


averages = Exercise(
    "The sluggish average",
    _averages,
    [([0, 1], [2.0, 6.0], 2), ([1, 1, 0, 1, 0], [1.0, 2.0, -4.0, 6.0, 0.0], 3)],
    hint="Follow the second arm's first pull by hand. What should its step size be?",
    planted=_stepping_by_time,
    mistakes={
        "An arm's first reward should replace the 0, not be averaged with it.": lambda a, r, k: (
            np.bincount(a, r, k) / (np.bincount(a, minlength=k) + 1)
        ),
        "Divide by the arm's count, not by all steps.": lambda a, r, k: np.bincount(a, r, k) / len(a),
    },
)


def _beta_posterior(actions: list[int], rewards: list[int], arms: int) -> tuple[np.ndarray, np.ndarray]:
    # The likelihood of w wins and l losses is p^w (1 − p)^l, and the uniform prior is a constant.
    wins = np.bincount(actions, weights=rewards, minlength=arms)
    pulls = np.bincount(actions, minlength=arms)
    return 1 + wins, 1 + pulls - wins


beta_posterior = Exercise(
    "Thompson sampling for clicks",
    _beta_posterior,
    [([0, 0, 0], [1, 1, 0], 2), ([2, 0, 2, 1, 2], [0, 1, 0, 0, 1], 3)],
    hint="Multiply the prior's density by p for each win and by 1 − p for each loss, then read off the powers.",
    mistakes={
        "The powers are a − 1 and b − 1, so the uniform prior is Beta(1, 1).": lambda *data: (
            np.array(_beta_posterior(*data)) - 1
        ),
        "b counts losses, not pulls.": lambda a, r, k: (
            1 + np.bincount(a, r, k),
            1 + np.bincount(a, minlength=k),
        ),
        "Wins go with a, and losses with b.": lambda *data: _beta_posterior(*data)[::-1],
    },
)
