"""Exercises of chapter 29, with their solutions."""

from functools import partial
from itertools import pairwise

import numpy as np

from rlbook.exercises.checker import Answer, Exercise, require


def _tipping_bonus(distance: int, lap: int, gamma: float) -> float:
    finishing = gamma ** (distance - 1)  # the first move's reward is not discounted
    circling = gamma ** (lap - 1) / (1 - gamma**lap)  # for a bonus of 1
    return finishing / circling


tipping_bonus = Exercise(
    "The largest safe bonus",
    _tipping_bonus,
    [(1, 1, 0.5), (13, 2, 0.95), (4, 6, 0.9)],
    hint="The laps pay b γ^(lap − 1), then γ^lap times that, and so on. Sum the geometric series.",
    mistakes={
        "The finish is discounted once too often.": lambda d, lap, gamma: (
            gamma * _tipping_bonus(d, lap, gamma)
        ),
        "The bonus is paid on every move of the loop.": lambda d, _, gamma: _tipping_bonus(d, 1, gamma),
        "The touch that has already been paid is counted again.": lambda d, lap, gamma: (
            gamma ** (d - 1) * (1 - gamma**lap)
        ),
    },
)


def _shaped_rewards(reward: np.ndarray, potential: np.ndarray, terminated: bool, gamma: float) -> np.ndarray:
    after = potential[1:].copy()
    if terminated:  # a state where time merely ran out keeps its potential
        after[-1] = 0
    return reward + gamma * after - potential[:-1]


def _leaves_its_arrays(answer: Answer) -> None:
    reward, potential = np.zeros(2), np.ones(3)
    answer(reward, potential, True, 0.9)
    require(not reward.any(), "The result is right, but the caller's rewards have been overwritten.")
    require(
        (potential == 1).all(),
        "The result is right, but the caller's potentials have been changed. A slice shares its array's memory.",
    )


shaped_rewards = Exercise(
    "A hint that changes the answer",
    _shaped_rewards,
    [
        (np.zeros(3), np.array([1.0, 2.0, 3.0, 4.0]), True, 0.9),
        (np.array([1.0, -2.0]), np.array([0.5, -1.0, 3.0]), False, 0.5),
    ],
    hint="For an episode that terminates, the discounted sum of what you add must be minus the first potential.",
    planted=lambda reward, potential, *_: reward + potential[1:] - potential[:-1],
    mistakes={
        "The terminal state keeps its potential.": lambda r, p, _, gamma: _shaped_rewards(r, p, False, gamma),
        "A truncation is treated as a termination.": lambda r, p, _, gamma: _shaped_rewards(
            r, p, True, gamma
        ),
        "The next potential is not discounted.": lambda r, p, ends, _: _shaped_rewards(r, p, ends, 1.0),
    },
    judge=_leaves_its_arrays,
)


def _relabelled(states: list[int], actions: list[int]) -> list[tuple]:
    goal = states[-1]  # where the last action led, and not where it was taken
    transitions = []
    for t, action in enumerate(actions):
        arrives = states[t + 1] == goal
        transitions.append((states[t], action, 1.0 if arrives else 0.0, states[t + 1], goal, arrives))
        if arrives:
            break
    return transitions


def _without_stopping(states: list[int], actions: list[int]) -> list[tuple]:
    moves = zip(pairwise(states), actions, strict=True)
    return [(s, a, float(n == states[-1]), n, states[-1], n == states[-1]) for (s, n), a in moves]


relabelled = Exercise(
    "In hindsight",
    _relabelled,
    [([0, 4, 6, 2], [2, 1, 2]), ([0, 1, 3, 1, 5, 1], [0, 1, 1, 2, 2]), ([7, 6, 7], [0, 0])],
    hint="Work out the reward and the termination again for each transition, from its next state.",
    mistakes={
        "The goal is the state before the last.": lambda states, actions: _relabelled(
            states[:-1], actions[:-1]
        ),
        "The copy goes on after it has reached its goal.": _without_stopping,
        "Reaching the goal does not terminate.": lambda *episode: [
            (*transition[:5], False) for transition in _relabelled(*episode)
        ],
    },
)


def _reward_gradient(
    theta: np.ndarray, leads_to: np.ndarray, episodes: list[list[int]], gamma: float
) -> np.ndarray:
    gradient = np.zeros(len(theta))
    here = np.zeros(len(theta))
    for episode in episodes:
        here[episode[0]] += 1 / len(episodes)
        for t, state in enumerate(episode[1:]):  # a start is not an arrival
            gradient[state] += gamma**t / len(episodes)
    values = np.zeros(len(theta))
    for _ in range(200):
        values = np.logaddexp.reduce(theta[leads_to] + gamma * values[leads_to], axis=1)
        values[-1] = 0
    policy = np.exp(theta[leads_to] + gamma * values[leads_to] - values[:, None])
    for t in range(200):
        here[-1] = 0  # those episodes are over
        here = np.bincount(leads_to.ravel(), (here[:, None] * policy).ravel(), len(theta))
        gradient -= gamma**t * here
    return gradient


def _with_teacher_miscounted(
    theta: np.ndarray, leads_to: np.ndarray, episodes: list[list[int]], gamma: float, *, fault: str
) -> np.ndarray:
    gradient = _reward_gradient(theta, leads_to, episodes, gamma)
    for episode in episodes:
        for t, state in enumerate(episode[1:]):
            weight = 1 / len(episodes) if fault == "undiscounted" else gamma**t
            gradient[state] += weight - gamma**t / len(episodes)
    return gradient


_FORK = np.array([[1, 2], [3, 0], [3, 2], [3, 3]])

reward_gradient = Exercise(
    "The gradient of inverse RL",
    _reward_gradient,
    [
        (np.zeros(3), np.array([[1, 2], [2, 2], [2, 2]]), [[0, 1, 2]], 0.5),
        (np.array([-1.0, -2.0, -0.5, 1.0]), _FORK, [[0, 1, 3], [0, 2, 2, 3], [1, 0, 2, 3]], 0.8),
    ],
    hint="Count the teacher first. When you push the policy forward, remove what has reached the terminal state.",
    mistakes={
        "Move t is weighted by γ to the power t + 1.": lambda theta, leads_to, episodes, gamma: (
            gamma * _reward_gradient(theta, leads_to, episodes, gamma)
        ),
        "The sign is reversed.": lambda *given: -_reward_gradient(*given),
        "The teacher's arrivals are not discounted.": partial(_with_teacher_miscounted, fault="undiscounted"),
        "The teacher's arrivals are added up, and not averaged.": partial(
            _with_teacher_miscounted, fault="sum"
        ),
    },
    tolerance=1e-4,
)
