"""Exercises of chapter 03, with their solutions."""

from typing import Any

import numpy as np

from rlbook.exercises.checker import Exercise

Table = dict[int, dict[int, list[tuple[float, int, float, bool]]]]

# Small enough to work by hand. State 0 can end the episode while "arriving" in a state of some value.
_TABLE: Table = {
    0: {0: [(1.0, 0, 2.0, True)], 1: [(1.0, 1, 0.0, False)]},
    1: {0: [(0.5, 0, -1.0, False), (0.5, 1, 0.0, False)], 1: [(1.0, 2, -1.0, False)]},
    2: {0: [(1.0, 1, 0.0, False)], 1: [(0.8, 2, 5.0, True), (0.2, 0, 0.0, False)]},
}


def _ignoring_endings(table: Table) -> Table:
    return {s: {a: [(*o[:3], False) for o in row[a]] for a in row} for s, row in table.items()}


def _q(table: Table, values: Any, gamma: float) -> np.ndarray:
    return np.array(
        [
            [sum(p * (r + gamma * values[s] * (not end)) for p, s, r, end in row[a]) for a in row]
            for row in table.values()
        ]
    )


def _sweep_in_place(P: Table, values: np.ndarray, gamma: float) -> np.ndarray:
    for state in range(len(values)):
        values[state] = max(
            sum(p * (reward + (0 if end else gamma * values[to])) for p, to, reward, end in outcomes)
            for outcomes in P[state].values()
        )
    return values


sweep_in_place = Exercise(
    "Sweeping in place",
    _sweep_in_place,
    [(_TABLE, np.zeros(3), 1.0), (_TABLE, np.array([1.0, -2.0, 3.0]), 0.9), (_TABLE, np.full(3, -9.0), 0.5)],
    hint="Loop over the states, and assign to values[state] before moving on to the next.",
    mistakes={
        "Later states must see the new values of earlier ones.": lambda P, v, g: _q(P, v, g).max(axis=1),
        "Nothing follows an outcome that terminates.": lambda P, v, g: _sweep_in_place(
            _ignoring_endings(P), v, g
        ),
        "The next state's value is not discounted.": lambda P, v, g: _sweep_in_place(P, v, 1),
    },
)


def _sweeps_prediction() -> tuple[int, int]:
    # The start is 14 moves from the goal, and the news travels one move a sweep, whatever the discount.
    return 14, 14


sweeps_prediction = Exercise(
    "How fast the news travels",
    _sweeps_prediction,
    hint="After k sweeps, a value is the best return from k steps. Count the moves on the shortest path.",
    mistakes={
        "The first sweep reaches the cell one move from the goal, so count moves.": lambda: (15, 15),
        "The discount makes the news fainter, and not slower.": lambda: (14, 28),
        "The reward comes on the last move, which counts too.": lambda: (13, 13),
    },
)


def _evaluate(p: np.ndarray, r: np.ndarray, gamma: float, tolerance: float) -> np.ndarray:
    values = np.zeros(len(r))
    while True:
        new_values = r + gamma * p @ values
        if np.abs(new_values - values).max() < tolerance:
            return new_values
        values = new_values


def _stopping_when(settled: Any) -> Any:
    def evaluate(p: np.ndarray, r: np.ndarray, gamma: float, tolerance: float) -> np.ndarray:
        old = np.zeros(len(r))
        new = r
        while not settled(new - old) < tolerance:
            old = new
            new = r + gamma * p @ new
        return new

    return evaluate


evaluate = Exercise(
    "Stopping too soon",
    _evaluate,
    [
        (np.array([[0.5, 0.5], [0.0, 1.0]]), np.array([-1.0, 0.0]), 0.9, 1e-9),
        (np.eye(2), np.array([-1.0, -2.0]), 0.5, 1e-9),
        (np.eye(2), np.array([0.0, 1.0]), 0.5, 1e-9),
        (np.eye(2), np.array([1.0, -1.0]), 0.5, 1e-9),
        (np.array([[0.2, 0.8], [0.6, 0.4]]), np.array([1.0, 2.0]), 0.9, 1e-9),
    ],
    hint="It works when every reward is positive. Which way do the values move when they are not?",
    planted=_stopping_when(np.max),
    mistakes={
        "Take sizes first and the largest second, or a fall hides behind a 0.": _stopping_when(
            lambda change: abs(change.max())
        ),
        "Values may rise as well as fall.": _stopping_when(lambda change: abs(change.min())),
        "Rises and falls cancel in a sum or a mean.": _stopping_when(lambda change: abs(change.mean())),
    },
)


def _deadline_actions(P: Table, steps: int) -> np.ndarray:
    values, actions = np.zeros(len(P)), []  # with no steps left, nothing more can be earned
    for _ in range(steps):
        q = np.zeros((len(P), len(P[0])))
        for state, action in np.ndindex(q.shape):
            for probability, next_state, reward, terminated in P[state][action]:
                q[state, action] += probability * (reward + (0 if terminated else values[next_state]))
        values = q.max(axis=1)
        actions.append(q.argmax(axis=1))
    return np.array(actions)


# Take 1 now, or walk two steps for 5. The values stop changing after three sweeps.
_CORRIDOR: Table = {
    0: {0: [(1.0, 0, 1.0, True)], 1: [(1.0, 1, 0.0, False)]},
    1: {0: [(1.0, 1, 1.0, True)], 1: [(1.0, 2, 0.0, False)]},
    2: {0: [(1.0, 2, 1.0, True)], 1: [(1.0, 2, 5.0, True)]},
}

# State 1 can take 99.5 now, or step back to state 0 for 100: worth it only with time and no discount.
_CLOSE_CALL: Table = {
    0: {0: [(1.0, 0, 0.0, True)], 1: [(1.0, 0, 100.0, True)]},
    1: {0: [(1.0, 1, 99.5, True)], 1: [(1.0, 0, 0.0, False)]},
}


def _deadline_with(gamma: float, in_place: bool) -> Any:
    def plan(P: Table, steps: int) -> np.ndarray:
        values = np.zeros(len(P))
        actions = np.zeros((steps, len(P)), int)
        for row in actions:
            source = values if in_place else values.copy()
            for state in P:
                q = _q(P, source, gamma)[state]
                values[state] = q.max()
                row[state] = q.argmax()
        return actions

    return plan


deadline_actions = Exercise(
    "Playing against the clock",
    _deadline_actions,
    [(_CORRIDOR, 1), (_CORRIDOR, 6), (_CLOSE_CALL, 2), (_TABLE, 5)],
    hint="With no steps left, every state is worth 0. With k left, look ahead to the values for k − 1.",
    mistakes={
        "Row 0 is for one step left.": lambda P, n: _deadline_actions(P, n)[::-1],
        "With k steps left, look ahead to the values for k − 1.": lambda P, n: _deadline_actions(P, n + 1)[
            1:
        ],
        "Nothing follows an outcome that terminates.": lambda P, n: _deadline_actions(
            _ignoring_endings(P), n
        ),
        "A sweep in place mixes the values for k steps left with those for k − 1.": _deadline_with(1, True),
        "There is no discount: a reward counts in full until the deadline.": _deadline_with(0.95, False),
    },
)
