"""What the agent sees. Each observer has a `space`, and maps (row, column, heading) into it."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld.actions import COMPASS
from gridworld.cells import WALL
from gridworld.layout import Layout
from gridworld.palette import AGENT, cell_colours


class Index:
    """The state's number."""

    def __init__(self, layout: Layout, headings: int) -> None:
        self.columns = layout.shape[1]
        self.headings = headings
        self.count = layout.kind.size * headings
        self.space: spaces.Space = spaces.Discrete(self.count)

    def __call__(self, row: int, column: int, heading: int) -> Any:
        return (row * self.columns + column) * self.headings + heading


class OneHot:
    """1 at the state's number and 0 elsewhere, float32 [S]."""

    def __init__(self, layout: Layout, headings: int) -> None:
        self.index = Index(layout, headings)
        self.space = spaces.Box(0, 1, (self.index.count,), np.float32)

    def __call__(self, row: int, column: int, heading: int) -> np.ndarray:
        observation = np.zeros(self.index.count, np.float32)
        observation[self.index(row, column, heading)] = 1
        return observation


class Coordinates:
    """(column, row), then the heading if there is one, float32 [2] or [3]."""

    def __init__(self, layout: Layout, headings: int) -> None:
        self.size = 2 if headings == 1 else 3
        counts = np.array([layout.shape[1], layout.shape[0], headings][: self.size], np.float32)
        # A map of one row still gets a range, so that scaling by the bounds never divides by 0.
        self.space = spaces.Box(0, np.maximum(counts - 1, 1), dtype=np.float32)

    def __call__(self, row: int, column: int, heading: int) -> np.ndarray:
        return np.array([column, row, heading][: self.size], np.float32)


class Image:
    """The map at three pixels a cell, uint8 [3 × rows, 3 × columns, 3]. A white pixel shows the heading."""

    def __init__(self, layout: Layout, headings: int) -> None:
        self.background = cell_colours(layout).repeat(3, axis=0).repeat(3, axis=1)
        self.has_heading = headings > 1
        self.space = spaces.Box(0, 255, self.background.shape, np.uint8)

    def __call__(self, row: int, column: int, heading: int) -> np.ndarray:
        image = self.background.copy()
        agent = image[3 * row : 3 * row + 3, 3 * column : 3 * column + 3]
        agent[:] = AGENT
        if self.has_heading:
            down, right = COMPASS[heading]
            agent[1 + down, 1 + right] = 255
        return image


class Window:
    """The kinds of the cells around the agent, [3, 3], turned so that its heading is up."""

    def __init__(self, layout: Layout, headings: int) -> None:
        self.padded = np.pad(layout.kind, 1, constant_values=list(layout.kinds).index(WALL))
        self.space = spaces.MultiDiscrete(np.full((3, 3), len(layout.kinds)))

    def __call__(self, row: int, column: int, heading: int) -> np.ndarray:
        return np.rot90(self.padded[row : row + 3, column : column + 3], heading).astype(np.int64, order="C")


OBSERVERS = {"index": Index, "onehot": OneHot, "xy": Coordinates, "image": Image, "window": Window}
