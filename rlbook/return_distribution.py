"""A distribution of returns, in the one form that agents and exact solvers both give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbook import checks


@dataclass(frozen=True, eq=False, init=False)
class ReturnDistribution:
    """Returns and their probabilities, for one distribution or an array of them. Indexing picks from the array.

    Attributes:
        values: Increasing along the last axis, [..., N]. They are sorted if they are not given so.
        probabilities: [..., N]. By default, equal.
    """

    values: np.ndarray
    probabilities: np.ndarray

    def __init__(self, values: ArrayLike, probabilities: ArrayLike | None = None) -> None:
        values = np.atleast_1d(np.asarray(values, float))
        if values.shape[-1] == 0 or not np.isfinite(values).all():
            raise ValueError("values must hold at least one return, and all must be finite")
        probs = (
            np.full(values.shape, 1 / values.shape[-1])
            if probabilities is None
            else np.asarray(probabilities, float)
        )
        if probs.shape[-1:] != values.shape[-1:]:
            raise ValueError(f"values has shape {values.shape}, but probabilities {probs.shape}")
        if (probs < 0).any() or not np.allclose(probs.sum(axis=-1), 1, atol=1e-4):
            raise ValueError("probabilities must be at least 0, and sum to 1 along their last axis")
        values, probs = np.broadcast_arrays(values, probs)
        order = values.argsort(axis=-1, kind="stable")
        object.__setattr__(self, "values", np.take_along_axis(values, order, -1))
        object.__setattr__(self, "probabilities", np.take_along_axis(probs, order, -1))

    def __getitem__(self, index: Any) -> "ReturnDistribution":
        rows = np.arange(self.values[..., 0].size).reshape(self.values.shape[:-1])[index]
        return ReturnDistribution(
            *(x.reshape(-1, x.shape[-1])[rows] for x in (self.values, self.probabilities))
        )

    def mean(self) -> Any:
        """The expected return, [...]."""
        return (self.probabilities * self.values).sum(axis=-1)

    def std(self) -> Any:
        """The standard deviation, [...]."""
        return np.sqrt((self.probabilities * (self.values - self.mean()[..., None]) ** 2).sum(axis=-1))

    def quantile(self, levels: ArrayLike) -> Any:
        """The least possible return with at least this probability at or below it: [] to [...], or [K] to [..., K]."""
        levels = np.asarray(levels, float)
        if levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"levels must be a number or a list of numbers from 0 to 1, not {levels}")
        below = self.probabilities.cumsum(axis=-1)[..., None, :]
        # The allowance keeps a rounding error in the sum from skipping an atom.
        reaches = (below >= levels.reshape(-1, 1) * below[..., -1:] - 1e-12) & (below > 0)
        found = np.take_along_axis(self.values, reaches.argmax(axis=-1), -1)
        return found.reshape(self.values.shape[:-1] + levels.shape)[()]

    def cvar(self, level: float) -> Any:
        """The conditional value at risk: the mean of the worst `level` of outcomes, [...]."""
        level = checks.positive("level", checks.fraction("level", level))
        shares = np.diff(np.minimum(self.probabilities.cumsum(axis=-1), level), prepend=0)
        return (shares * self.values).sum(axis=-1) / level

    def wasserstein(self, other: "ReturnDistribution") -> Any:
        """The Wasserstein-1 distance, the area between the two cumulative distributions, [...]."""
        shape = np.broadcast_shapes(self.values.shape[:-1], other.values.shape[:-1])

        def join(*pair: np.ndarray) -> np.ndarray:
            return np.concatenate([np.broadcast_to(x, shape + x.shape[-1:]) for x in pair], axis=-1)

        values = join(self.values, other.values)
        surplus = join(self.probabilities, -other.probabilities)
        order = values.argsort(axis=-1)
        heights = np.take_along_axis(surplus, order, -1).cumsum(axis=-1)[..., :-1]
        return (np.abs(heights) * np.diff(np.take_along_axis(values, order, -1))).sum(axis=-1)
