"""Geometry: where a move ends, given walls, edges and wind. Works on all cells at once."""

import numpy as np

from gridworld.layout import Layout


def travel(layout: Layout, step: tuple[int, int], distance: int) -> tuple[np.ndarray, np.ndarray]:
    """Try to go `distance` cells along `step` from every cell.

    Returns:
        The cell where each attempt ends, and whether a wall or the edge was in its way. Both are
        [rows × columns].
    """
    row, column = np.indices(layout.shape).reshape(2, -1)
    is_open = np.pad(~layout.walls, 1)
    push = -layout.wind[column]  # rows count downwards
    blocked = np.zeros(row.shape, bool)
    for _ in range(distance):
        # A step against the wind cancels one cell of its push, before either meets a wall.
        cancels = step[0] * push < 0
        push = push + cancels * step[0]
        next_row = row + ~cancels * step[0]
        next_column = column + step[1]
        blocked |= ~is_open[next_row + 1, next_column + 1]
        row, column = np.where(blocked, row, next_row), np.where(blocked, column, next_column)
    if layout.wind.any():
        top, bottom = _open_span(layout.walls)
        row = np.where(layout.walls.ravel(), row, np.clip(row + push, top[row, column], bottom[row, column]))
    return row * layout.shape[1] + column, blocked


def _open_span(walls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest and the lowest row that wind can carry the agent to from each cell, [rows, columns]."""
    row = np.arange(len(walls))[:, None]
    top = np.maximum.accumulate(np.where(walls, row + 1, 0))
    bottom = np.minimum.accumulate(np.where(walls, row - 1, len(walls) - 1)[::-1])[::-1]
    return top, bottom
