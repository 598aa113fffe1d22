"""What the plots share: the map as a backdrop, colour bars, and text that stays readable.

Cell (row, column) is the unit square centred on x = column, y = row.
"""

from collections.abc import Iterable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from gridworld.cells import FIRE
from gridworld.env import GridWorld
from gridworld.palette import cell_colours

DARK = "#1a1a1a"
LONGEST_DETAILED_SIDE = 40  # beyond this, grid lines and letters would hide the colours


class CellText(Text):
    """Text whose size is a fraction of a cell, however large the layout makes the axes."""

    def __init__(self, x: float, y: float, text: str, height: float, colour: str, bold: bool = False) -> None:
        weight = "bold" if bold else "normal"
        super().__init__(x, y, text, color=colour, ha="center", va="center_baseline", fontweight=weight)
        self.height = height
        self.set_parse_math(False)
        self.set_in_layout(False)

    def draw(self, renderer) -> None:  # noqa: ANN001
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
        cell_points = abs(right - left) / renderer.points_to_pixels(1.0)
        stale = self.stale_callback
        self.stale_callback = None  # resizing while drawing must not ask for another draw
        self.set_fontsize(min(self.height * cell_points, 14))
        self.stale_callback = stale
        super().draw(renderer)


def backdrop(world: GridWorld, ax: Axes | None, title: str | None, cell_inches: float = 0.55) -> Axes:
    """Draw the bare map, on a new figure if `ax` is None."""
    rows, columns = world.shape
    if ax is None:
        ax = _new_axes(rows, columns, cell_inches)
    ax.imshow(cell_colours(world.layout), interpolation="nearest")
    ax.set(xlabel="column", ylabel="row", xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    if title:
        ax.set_title(title)
    if is_detailed(world):
        across = [[(-0.5, y), (columns - 0.5, y)] for y in np.arange(rows + 1) - 0.5]
        down = [[(x, -0.5), (x, rows - 0.5)] for x in np.arange(columns + 1) - 0.5]
        ax.add_collection(LineCollection(across + down, colors="white", linewidths=0.8, zorder=2))
        _hatch_walls(world, ax)
        _show_wind(world, ax)
    return ax


def _new_axes(rows: int, columns: int, cell_inches: float) -> Axes:
    """A figure that fits the map, with margins for the labels and a colour bar."""
    inches = min(max(cell_inches, 2.6 / max(rows, columns)), 10 / columns, 7.5 / rows)
    width, height = columns * inches, rows * inches
    left = 0.7
    top = 0.45
    right, bottom = (
        (0.3, 0.7 + 0.15 * width) if _is_flat(rows, columns) else (1 + 0.08 * max(width, height), 0.7)
    )
    across = left + width + right
    up = bottom + height + top
    figure = plt.figure(figsize=(across, up), layout="none")
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def _is_flat(rows: int, columns: int) -> bool:
    return columns > 5 * rows


def _hatch_walls(world: GridWorld, ax: Axes) -> None:
    """Stripes tell a wall from the dark end of a colour scale."""
    corners = np.argwhere(world.layout.walls)[:, None, ::-1] - 0.5
    stripes = [[(0, 0.5), (0.5, 0)], [(0, 1), (1, 0)], [(0.5, 1), (1, 0.5)]]
    lines = [line for stripe in stripes for line in corners + stripe]
    ax.add_collection(LineCollection(lines, colors="#9a9aa0", linewidths=0.8, zorder=1.5))


def is_detailed(world: GridWorld) -> bool:
    return max(world.shape) <= LONGEST_DETAILED_SIDE


def _show_wind(world: GridWorld, ax: Axes) -> None:
    if world.layout.wind.any():
        pushes = [f"{'↑' if push > 0 else '↓'}{abs(push)}" if push else "" for push in world.layout.wind]
        ax.set_xticks(range(len(pushes)), [f"{column}\n{push}" for column, push in enumerate(pushes)])
        ax.set_xlabel("column, and its wind")


def acting_cells(world: GridWorld) -> np.ndarray:
    """Where the agent can act, and so where values and policies mean something, [rows, columns]."""
    return world.layout.per_cell(lambda cell: bool(cell.can_act)).reshape(world.shape)


def label_landmarks(world: GridWorld, ax: Axes, covered: bool) -> None:
    """Letter the special cells. If data has `covered` the cells where the agent acts, those get a badge."""
    if not is_detailed(world):
        return
    acting = acting_cells(world)
    colours = cell_colours(world.layout) / 255
    for row, column in np.argwhere(world.layout.landmarks()):
        symbol = str(world.layout.symbols[row, column])
        letter = "✱" if symbol == FIRE else symbol
        if covered and acting[row, column]:
            x, y = column - 0.5 + np.array([0, 0.3, 0.3, 0]), row - 0.5 + np.array([0, 0, 0.3, 0.3])
            ax.fill(x, y, color=colours[row, column], linewidth=0, zorder=4)
            text = CellText(column - 0.35, row - 0.35, letter, 0.27, DARK, bold=True)
        else:
            if covered:  # a frame says that this colour is not on the scale
                x, y = column + 0.44 * np.array([-1, 1, 1, -1]), row + 0.44 * np.array([-1, -1, 1, 1])
                ax.fill(x, y, fill=False, edgecolor=DARK, linewidth=0.7, zorder=2.5)
            text = CellText(column, row, letter, 0.45, DARK, bold=True)
        text.set_zorder(5)
        ax.add_artist(text)


def ink(colours: np.ndarray) -> np.ndarray:
    """Dark or white, whichever shows on each RGB(A) colour: [..., 3 or 4] to [...]."""
    return np.where(colours[..., :3] @ [0.299, 0.587, 0.114] > 0.5, DARK, "#ffffff")


def write_numbers(ax: Axes, places: Iterable, values: np.ndarray, colours: np.ndarray, height: float) -> None:
    """Write N values at N (x, y) places, to about three figures, on backgrounds of N colours."""
    largest = np.abs(values).max(initial=0)
    decimals = 0 if largest >= 100 or (values == values.round()).all() else 1 if largest >= 10 else 2
    style = "z.1e" if 0 < largest < 0.05 or largest >= 1e5 else f"z.{decimals}f"
    texts = [format(value, style).replace("-", "−") for value in values]
    height *= min(1, 4.5 / max(map(len, texts), default=1))
    for (x, y), text, colour in zip(places, texts, ink(colours), strict=True):
        ax.add_artist(CellText(x, y, text, height, colour))


def add_colorbar(world: GridWorld, ax: Axes, mappable: ScalarMappable, label: str) -> None:
    """A colour bar beside the map, or below a map that is too flat for one."""
    rows, columns = world.shape
    if _is_flat(rows, columns):
        bar = ax.inset_axes((0.25, -0.13 * columns / rows, 0.5, 0.02 * columns / rows))
        ax.figure.colorbar(mappable, cax=bar, label=label, orientation="horizontal")
    else:
        thickness = 0.045 * max(rows / columns, 0.6)
        ax.figure.colorbar(mappable, cax=ax.inset_axes((1 + 0.7 * thickness, 0, thickness, 1)), label=label)


def wedges(count: int) -> np.ndarray:
    """A cell cut into 4 or 8 polygons that point clockwise from up, [count, 4 corners, (x, y)]."""
    angles = 2 * np.pi / count * (np.arange(count)[:, None] + [-0.5, 0, 0.5])
    rim = np.stack([np.sin(angles), -np.cos(angles)], axis=-1)
    rim /= 2 * np.abs(rim).max(axis=-1, keepdims=True)  # from a circle out to the square
    return np.concatenate([np.zeros((count, 1, 2)), rim], axis=1)
