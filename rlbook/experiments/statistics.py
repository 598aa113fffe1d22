"""Averages over runs, with confidence intervals. The first axis of every input is the run.

Each function gives a t interval. With `bootstrap=True` it gives the percentile bootstrap that many papers report,
from resamples that `seed` fixes. That one is too narrow below about twenty runs, as chapter 22 shows.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rlbook import checks
from rlbook.experiments.intervals import Interval, Noise, checked_runs, percentile_interval, t_interval

RESAMPLES = 2000
TRIMS = {"mean": 0.0, "iqm": 0.25}  # the share of the runs that each statistic drops at either end


def mean(samples: ArrayLike, *, confidence: float = 0.95, bootstrap: bool = False, seed: int = 0) -> Interval:
    """The mean over runs, with Student's interval: [runs, ...] to an Interval of [...]."""
    return _average(checked_runs(samples), TRIMS["mean"], confidence, bootstrap, seed)


def iqm(samples: ArrayLike, *, confidence: float = 0.95, bootstrap: bool = False, seed: int = 0) -> Interval:
    """The interquartile mean, without the lowest and highest quarters of the runs. Shapes as in `mean`."""
    return _average(checked_runs(samples), TRIMS["iqm"], confidence, bootstrap, seed)


def difference(
    a: ArrayLike,
    b: ArrayLike,
    *,
    statistic: Literal["mean", "iqm"] = "mean",
    confidence: float = 0.95,
    bootstrap: bool = False,
    seed: int = 0,
) -> Interval:
    """The statistic of `a` [runs, ...] minus that of `b` [other runs, ...], with Welch's interval.

    If the interval includes 0, the runs do not show which is higher. For paired runs, use `mean(a - b)`.
    """
    trim = TRIMS[checks.choice("statistic", statistic, tuple(TRIMS))]
    if np.shape(a)[1:] != np.shape(b)[1:]:
        raise ValueError(f"a has shape {np.shape(a)} and b {np.shape(b)}: only the first axis may differ")
    a = checked_runs(a)
    b = checked_runs(b)
    estimate = trimmed_mean(a, trim) - trimmed_mean(b, trim)
    if bootstrap:
        rng = np.random.default_rng(seed)
        return percentile_interval(estimate, _resampled(a, trim, rng) - _resampled(b, trim, rng), confidence)
    return t_interval(estimate, [_noise(a, trim), _noise(b, trim)], confidence)


def _average(runs: np.ndarray, trim: float, confidence: float, bootstrap: bool, seed: int) -> Interval:
    estimate = trimmed_mean(runs, trim)
    if bootstrap:
        return percentile_interval(estimate, _resampled(runs, trim, np.random.default_rng(seed)), confidence)
    return t_interval(estimate, [_noise(runs, trim)], confidence)


def trimmed(runs: np.ndarray, trim: float) -> np.ndarray:
    """The runs that are left once a share `trim` is dropped at either end: [runs, ...] to [kept, ...]."""
    cut = int(trim * len(runs))
    return np.sort(runs, axis=0)[cut:-cut] if cut else runs


def trimmed_mean(runs: np.ndarray, trim: float) -> np.ndarray:
    """The mean of those runs, [...]."""
    kept = trimmed(runs, trim)
    # Measured from the first, so that equal runs give their value exactly and two such sets tie.
    return kept[0] + (kept - kept[0]).mean(axis=0)


def _noise(runs: np.ndarray, trim: float) -> Noise:
    """The noise in a trimmed mean. With nothing dropped it is s² / n, with n − 1 degrees of freedom."""
    kept = trimmed(runs, trim)
    # A dropped run pulls on the mean no harder than one at the end of those that are kept.
    pulls = runs.clip(kept.min(axis=0), kept.max(axis=0)) - kept[0]
    squares = pulls.var(axis=0) * len(runs)
    return Noise(squares / (len(kept) * (len(kept) - 1)), len(kept) - 1)


def _resampled(runs: np.ndarray, trim: float, rng: np.random.Generator) -> np.ndarray:
    """The statistic of each of many draws with replacement from the runs, [RESAMPLES, ...]."""
    return np.array([trimmed_mean(rng.choice(runs, len(runs)), trim) for _ in range(RESAMPLES)])
