"""The rules of the game, written once. Stepping, `P` and every solver read the Model built here."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from gridworld.actions import ActionSet, Move
from gridworld.cells import Cell
from gridworld.layout import Layout
from gridworld.model import Model
from gridworld.movement import travel

MAX_OUTCOMES = 60_000_000  # at 21 bytes each, a model stays under 2 GB
STAY, RESTART = -1, -2  # destinations that are not a place on the map


class Branch(NamedTuple):
    """One way that an action can turn out, from every cell. Each field is [rows × columns]."""

    probability: np.ndarray  # 0 where this branch cannot happen
    next_state: np.ndarray  # RESTART stands for one outcome per start
    reward: np.ndarray
    terminated: np.ndarray


class Dynamics:
    """Works out the outcomes of every action in a Layout."""

    def __init__(self, layout: Layout, actions: ActionSet, slip: float) -> None:
        self.layout = layout
        self.actions = actions
        self.slip = slip
        self.starts = layout.starts * actions.headings  # the agent starts facing up
        self.here = np.arange(layout.kind.size)
        self.pays = layout.per_cell(
            lambda cell: layout.rewards["step"] if cell.reward is None else cell.reward
        )
        self.ends = layout.per_cell(lambda cell: bool(cell.terminal))
        self.on_exit = layout.per_cell(lambda cell: bool(cell.on_exit))
        self.idle = ~layout.per_cell(lambda cell: bool(cell.can_act))
        self.sends = layout.per_cell(self._destination)
        self._travels: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

    def _destination(self, cell: Cell) -> int:
        if cell.to is None:
            return STAY
        return RESTART if cell.to == "start" else cell.to[0] * self.layout.shape[1] + cell.to[1]

    def branches(self, heading: int, action: int) -> Iterator[Branch]:
        """The intended move, then a slip to each side. Only an agent that moves can slip."""
        move = self.actions.move(action, heading)
        slip = self.slip if move.distance else 0.0
        fixed = self.idle | self.on_exit  # from these cells, every move has the same result
        yield Branch(np.where(fixed, 1.0, 1.0 - slip), *self._result(move, heading))
        down, right = move.step
        for side in [(-right, down), (right, -down)] if slip else []:
            yield Branch(np.where(fixed, 0.0, slip / 2), *self._result(move._replace(step=side), heading))

    def _result(self, move: Move, heading: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The next state, the reward and whether the episode ends, if `move` is made from each cell."""
        path = (move.step, move.distance)
        if path not in self._travels:
            self._travels[path] = travel(self.layout, *path)
        reached, blocked = self._travels[path]
        cell = np.where(self.idle | self.on_exit, self.here, reached)
        stayed = cell == self.here
        triggered = self.on_exit | ~(stayed | self.on_exit[cell])  # whether `cell` has its effect now

        plain = np.where(blocked & stayed, self.layout.rewards["bump"], self.layout.rewards["step"])
        reward = np.where(self.idle, 0.0, np.where(triggered, self.pays[cell], plain))
        terminated = self.idle | (triggered & self.ends[cell])
        sent = np.where(triggered, self.sends[cell], STAY)
        next_heading = np.where(self.idle, heading, move.heading)
        next_state = np.where(sent >= 0, sent, cell) * self.actions.headings + next_heading
        return np.where(sent == RESTART, RESTART, next_state), reward, terminated

    def _sizes(self, branch: Branch) -> np.ndarray:
        """How many outcomes the branch adds for each cell."""
        return (branch.probability > 0) * np.where(branch.next_state == RESTART, len(self.starts), 1)

    def _first(self) -> np.ndarray:
        """Model.first. Counting before filling lets an oversized model be refused, and avoids copies."""
        headings = self.actions.headings
        count = self.actions.count
        first = np.zeros(len(self.here) * headings * count + 1, np.int32)
        sizes = first[1:].reshape(-1, headings, count)
        total = 0
        for heading, action in product(range(headings), range(count)):
            size = np.sum([self._sizes(branch) for branch in self.branches(heading, action)], axis=0)
            sizes[:, heading, action] = size
            total += int(size.sum())
            if total > MAX_OUTCOMES:
                raise ValueError(
                    f"this world has more than {MAX_OUTCOMES:,} possible transitions, which is the limit: "
                    "use a smaller map, no slip, or fewer starts if it has a cliff"
                )
        return np.cumsum(first, out=first)

    def model(self) -> Model:
        """List every outcome of every action in every state."""
        headings = self.actions.headings
        count = self.actions.count
        first = self._first()
        table = Branch(*(np.empty(first[-1], kind) for kind in (float, np.int32, float, bool)))
        for heading, action in product(range(headings), range(count)):
            free = first[:-1].reshape(-1, headings, count)[:, heading, action].astype(int)
            for branch in self.branches(heading, action):
                self._write(branch, table, free)
                free += self._sizes(branch)
        start = np.zeros(len(self.here) * headings)
        start[self.starts] = 1 / len(self.starts)
        return Model(first, *table, start=start, terminal=np.repeat(self.idle, headings))

    def _write(self, branch: Branch, table: Branch, free: np.ndarray) -> None:
        """Copy a branch's outcomes into the table, each cell's at its next free entry."""
        possible = branch.probability > 0
        restarts = branch.next_state == RESTART
        direct = np.flatnonzero(possible & ~restarts)
        falls = np.flatnonzero(possible & restarts)
        entries = free[direct]
        spread = free[falls, None] + np.arange(len(self.starts))  # [falls, starts]
        for column, values in zip(table, branch, strict=True):
            column[entries] = values[direct]
            column[spread] = values[falls, None]
        table.next_state[spread] = self.starts
        table.probability[spread] /= len(self.starts)
