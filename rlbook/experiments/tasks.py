"""Comparing algorithms over several tasks (Agarwal and others, 2021).

Scores are [runs, tasks], or [runs] for one task. Put the tasks on one scale first. The tasks count as fixed, so an
interval allows only for the luck of the seeds. With `bootstrap=True` it is that paper's stratified bootstrap, which
resamples each task's runs on their own, and is too narrow with few runs.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rlbook import checks
from rlbook.experiments.intervals import (
    Interval,
    Noise,
    checked_runs,
    percentile_interval,
    score_interval,
    share_interval,
    t_interval,
)
from rlbook.experiments.statistics import RESAMPLES, TRIMS, mean, trimmed, trimmed_mean


def aggregate(
    scores: ArrayLike,
    *,
    statistic: Literal["iqm", "mean", "median"] = "iqm",
    confidence: float = 0.95,
    bootstrap: bool = False,
    seed: int = 0,
) -> Interval:
    """One number for all the tasks: the interquartile mean or the mean of every score, or the median task's mean."""
    checks.choice("statistic", statistic, (*TRIMS, "median"))
    table = _table(scores)

    def summary(tables: np.ndarray) -> np.ndarray:
        if statistic == "median":
            return np.median(tables.mean(axis=1), axis=1)
        return trimmed_mean(tables.reshape(len(tables), -1).T, TRIMS[statistic])

    if bootstrap:
        return _stratified(summary, [table], confidence, seed)
    if statistic == "median":
        # It runs from every task at the low end of its own interval, to every task at the high end.
        return Interval(*np.median(mean(table, confidence=confidence), axis=1).tolist())
    return t_interval(summary(table[None])[0], _noises(table, TRIMS[statistic]), confidence)


def probability_of_improvement(
    a: ArrayLike, b: ArrayLike, *, confidence: float = 0.95, bootstrap: bool = False, seed: int = 0
) -> Interval:
    """The chance that a run of `a` scores above a run of `b`, on a task picked at random. A tie counts as half.

    It says how often, and not by how much. The two may have different numbers of runs.
    """
    a = _table(a)
    b = _table(b)
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"both need the same tasks, but one has {a.shape[1]} and the other {b.shape[1]}")
    if bootstrap:
        return _stratified(_share_of_wins, [a, b], confidence, seed)
    # Comparing every pair of runs is at least as precise as using each run in just one comparison.
    return score_interval(_share_of_wins(a[None], b[None])[0], min(a.size, b.size), confidence)


def performance_profile(
    scores: ArrayLike,
    thresholds: ArrayLike,
    *,
    confidence: float = 0.95,
    bootstrap: bool = False,
    seed: int = 0,
) -> Interval:
    """The share of all runs that score above each threshold [K]: an Interval of [K], each point on its own."""
    table = _table(scores)
    bars = np.asarray(thresholds, float)
    if np.isnan(bars).any():
        raise ValueError("a threshold is NaN")

    def shares(tables: np.ndarray) -> np.ndarray:
        return np.greater.outer(tables, bars).mean(axis=(1, 2))

    if bootstrap:
        return _stratified(shares, [table], confidence, seed)
    return share_interval(shares(table[None])[0], table.size, confidence)


def _noises(table: np.ndarray, trim: float) -> list[Noise]:
    """What each task adds to the noise in the trimmed mean of all the scores. For one task it is as in `iqm`."""
    runs = len(table)
    kept = trimmed(table.ravel(), trim)
    pulls = table.clip(kept.min(), kept.max()) - kept[0]
    degrees = (runs - 1) * (len(kept) - 1) / (table.size - 1)  # trimming costs each task its share of them
    variances = pulls.var(axis=0) * runs * (runs / degrees) / (table.size * len(kept))
    return [Noise(variance, degrees) for variance in variances]


# Each statistic takes a stack of tables, [resamples, runs, tasks].


def _share_of_wins(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    leads = [np.sign(a - b[:, [run]]).mean(axis=(1, 2)) for run in range(b.shape[1])]
    return (1 + np.mean(leads, axis=0)) / 2


def _table(scores: ArrayLike) -> np.ndarray:
    table = checked_runs(scores)
    if table.ndim > 2 or not table.size:
        raise ValueError(f"scores must be [runs, tasks] or [runs], not of shape {list(table.shape)}")
    return table.reshape(len(table), -1)


def _stratified(statistic: Callable, tables: list[np.ndarray], confidence: float, seed: int) -> Interval:
    rng = np.random.default_rng(seed)

    def resample(table: np.ndarray) -> np.ndarray:
        return table[rng.integers(len(table), size=(at_once, *table.shape)), np.arange(table.shape[1])]

    at_once = 200 if max(table.size for table in tables) <= 500 else 1  # which keeps the arrays small
    draws = [statistic(*map(resample, tables)) for _ in range(RESAMPLES // at_once)]
    estimate = statistic(*(table[None] for table in tables))[0]
    return percentile_interval(estimate, np.concatenate(draws), confidence)
