"""A point that moves freely over a GridWorld's map."""

import math
import os
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gridworld.cells import FLOOR, Cell
from gridworld.env import GridWorld
from gridworld.parser import read_map

STRIDE = 0.25  # cells: a move is made in pieces no longer than this, so that it meets every cell on its way
GAP = 1e-3  # cells left between the point and a wall that stopped it
_MAP_SETTINGS = ("max_steps", "rewards", "cells", "wind", "text", "legend")

Point = list[float]  # [x, y] in cells. On just two numbers, plain floats are several times quicker than NumPy


class ContinuousGridWorld(gymnasium.Env):
    """A point on a map. An action (x, y), each in [−1, 1], moves it right and down by `speed` times that many cells.

    It slides along walls, and cannot pass through them. Every cell that it enters has its usual effect.
    An observation is its position, scaled so that the map's edges are at ±1.

    Args:
        name: A built-in map, one of `gridworld.MAPS`.
        speed: The longest move along each axis, in cells.
        settings: GridWorld's `max_steps`, `rewards`, `cells`, `wind`, `text` and `legend`.

    Attributes:
        grid: The GridWorld with the same map. Plots take either.
        shape: (rows, columns).
        position: (x, y) in cells, as in the plots: a cell's centre is (column, row). None before the first reset.
    """

    def __init__(self, name: str = "four-rooms", *, speed: float = 1.0, **settings: Any) -> None:
        if unknown := [setting for setting in settings if setting not in _MAP_SETTINGS]:
            raise TypeError(
                f"ContinuousGridWorld has no setting {unknown[0]!r}: it has speed, {', '.join(_MAP_SETTINGS)}"
            )
        if not (isinstance(speed, Real) and 0 < float(speed) <= 1000):
            raise ValueError(f"speed must be above 0 and at most 1,000 cells, not {speed!r}")
        self.grid = GridWorld(name, **settings)
        self.speed = float(speed)
        self.shape = self.grid.shape
        self.n_states = self.grid.n_states
        self.observation_space = spaces.Box(-1, 1, (2,), np.float32)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.position: np.ndarray | None = None
        self._steps = 0
        self._terminated = False

    @classmethod
    def from_text(cls, text: str | Iterable[str], **settings: Any) -> Self:
        """A world from a map typed one row a line, or as a list of rows."""
        return cls(text=text, **settings)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        """A world from a UTF-8 map file."""
        return cls(text=read_map(path), **settings)

    def observe(self, state: int) -> np.ndarray:
        """What the agent would see at the centre of a cell."""
        return self._scaled(self._centre(state))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode at the centre of a start cell, or of the cell `options["state"]`."""
        super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
        state = (options or {}).get("state")
        position = self._start() if state is None else self._centre(state)
        if not self._kind(position).can_act:
            raise ValueError(f"an episode cannot start at {_cell(position)}: the agent cannot act there")
        self.position = np.array(position)
        self._steps = 0
        self._terminated = False
        return self._report(position)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Move. Actions beyond ±1 are clipped. `info` has the "position", and the "state" of the cell that holds it."""
        if self.position is None or self._terminated:
            raise ResetNeeded("no episode is under way: call reset() first, and again when an episode ends")
        right, down = _clipped(action)
        position = self.position.tolist()
        rewards = self.grid.layout.rewards
        if (here := self._kind(position)).on_exit:
            met = [here]
            blocked = False
        else:
            wind = float(self.grid.layout.wind[_cell(position)[1]])
            met, blocked = self._travel(position, [self.speed * right, self.speed * down - wind])
        if met and met[-1].to is not None:
            position = self._start() if met[-1].to == "start" else _centre_of(*met[-1].to)
        paid = [cell.reward for cell in met if cell.reward is not None] or [
            rewards["bump" if blocked else "step"]
        ]
        self.position = np.array(position)
        self._terminated = any(cell.terminal for cell in met)
        self._steps += 1
        out_of_time = self.grid.max_steps is not None and self._steps >= self.grid.max_steps
        observation, info = self._report(position)
        return observation, float(sum(paid)), self._terminated, out_of_time and not self._terminated, info

    def _travel(self, position: Point, move: list[float]) -> tuple[list[Cell], bool]:
        """Move `position`. Returns the cells whose effects it met, and whether a wall or the edge held it back."""
        pieces = max(1, math.ceil(max(map(abs, move)) / STRIDE))
        met = []
        blocked = False
        # One axis at a time, so that it cannot slip between walls that touch at a corner.
        for axis in [0, 1] * pieces:
            before = math.floor(position[axis] + 0.5)  # its column, or its row
            position[axis] += move[axis] / pieces
            if math.floor(position[axis] + 0.5) == before:
                continue
            if not self._is_open(*_cell(position)):
                position[axis] = before + math.copysign(0.5 - GAP, move[axis])
                blocked = True
            elif not (cell := self._kind(position)).on_exit:
                met.append(cell)
                if not cell.can_act:
                    break
        return met, blocked

    def _is_open(self, row: int, column: int) -> bool:
        return (
            0 <= row < self.shape[0]
            and 0 <= column < self.shape[1]
            and not self.grid.layout.walls[row, column]
        )

    def _kind(self, position: Point) -> Cell:
        layout = self.grid.layout
        return layout.kinds.get(layout.symbols[_cell(position)], layout.kinds[FLOOR])

    def _centre(self, state: int) -> Point:
        return _centre_of(*self.grid.locate(state)[:2])

    def _start(self) -> Point:
        return self._centre(self.np_random.choice(self.grid.layout.starts))

    def _scaled(self, position: Point) -> np.ndarray:
        x, y = position
        rows, columns = self.shape
        return np.array([2 * (x + 0.5) / columns - 1, 2 * (y + 0.5) / rows - 1], np.float32)

    def _report(self, position: Point) -> tuple[np.ndarray, dict[str, Any]]:
        row, column = _cell(position)
        return self._scaled(position), {"state": row * self.shape[1] + column, "position": np.array(position)}


def _clipped(action: Any) -> list[float]:
    """An action's two numbers, each held to [−1, 1]."""
    numbers = np.asarray(action)
    if numbers.shape != (2,) or not all(np.isfinite(numbers).tolist()):
        raise ValueError(f"an action is two finite numbers, (x, y), not {action!r:.80}")
    return [min(max(number, -1.0), 1.0) for number in numbers.tolist()]


def _centre_of(row: int, column: int) -> Point:
    return [float(column), float(row)]


def _cell(position: Point) -> tuple[int, int]:
    """The (row, column) that holds a point."""
    return math.floor(position[1] + 0.5), math.floor(position[0] + 0.5)
