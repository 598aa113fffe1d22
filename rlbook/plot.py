"""Learning curves with bands."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rlbook import checks, experiments

__all__ = ["learning_curves"]


def learning_curves(
    curves: Mapping[str, ArrayLike] | ArrayLike,
    ax: Axes | None = None,
    *,
    x: ArrayLike | None = None,
    smooth: int = 1,
    xlabel: str = "episode",
    ylabel: str = "return",
    title: str | None = None,
) -> Axes:
    """Draw each method's mean over runs, in a band that is the mean's 95% confidence interval.

    Args:
        curves: [runs, points] for each method's name, or one such array. A single run has no band.
        ax: Where to draw. By default, a new figure.
        x: The position of each point, [points]. By default 1, 2, 3, …
        smooth: First average each run over its last this many points, or all so far if they are fewer.
        xlabel: The label of the horizontal axis.
        ylabel: The label of the vertical axis.
        title: Shown above the plot.
    """
    named = curves if isinstance(curves, Mapping) else {"": curves}
    smoothed = {name: _trailing_mean(_as_runs(name, runs, x), smooth) for name, runs in named.items()}
    ax = ax or plt.figure(layout="constrained").add_subplot()
    for name, runs in smoothed.items():
        positions = np.arange(1, runs.shape[1] + 1) if x is None else np.asarray(x)
        (line,) = ax.plot(positions, runs.mean(axis=0), label=str(name))
        if len(runs) > 1:
            band = experiments.mean(runs)
            ax.fill_between(positions, band.low, band.high, color=line.get_color(), alpha=0.25, linewidth=0)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    if title:
        ax.set_title(title)
    if isinstance(curves, Mapping):
        ax.legend()
    return ax


def _as_runs(name: str, runs: ArrayLike, x: ArrayLike | None) -> np.ndarray:
    array = np.atleast_2d(np.asarray(runs, float))
    if array.ndim != 2 or array.size == 0 or (x is not None and np.shape(x) != array.shape[1:]):
        points = "points" if x is None else np.size(x)
        raise ValueError(
            f"the curves {name!r} must have shape [runs, {points}], but have shape {array.shape}"
        )
    return array


def _trailing_mean(runs: np.ndarray, window: int) -> np.ndarray:
    if checks.count("smooth", window) == 1:
        return runs
    totals = runs.cumsum(axis=1)
    totals[:, window:] -= totals[:, :-window].copy()
    return totals / np.minimum(np.arange(1, runs.shape[1] + 1), window)
