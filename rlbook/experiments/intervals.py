"""An estimate with a confidence interval, and the recipes that make one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rlbook import checks


class Interval(NamedTuple):
    """An estimate and the ends of its interval: floats, or arrays if each run gave an array."""

    estimate: Any
    low: Any
    high: Any

    def __repr__(self) -> str:
        if np.ndim(self.estimate):
            return f"Interval(arrays of shape {np.shape(self.estimate)})"
        width = self.high - self.low
        style = f".{max(0, 1 - math.floor(math.log10(width)))}f" if width > 1e-9 * abs(self.high) else "g"
        return f"{self.estimate:z{style}} [{self.low:z{style}}, {self.high:z{style}}]"


class Noise(NamedTuple):
    """One source of error in an estimate: the variance that it adds, and that variance's degrees of freedom."""

    variance: np.ndarray
    degrees: float


def checked_runs(samples: ArrayLike) -> np.ndarray:
    """Samples [runs, ...] as floats, if they are enough for an interval."""
    samples = np.asarray(samples, float)
    if samples.ndim == 0 or len(samples) < 2:
        raise ValueError(
            f"an interval needs at least 2 runs on the first axis, but the shape is {samples.shape}"
        )
    if not np.isfinite(samples).all():
        raise ValueError(f"run {np.argwhere(~np.isfinite(samples))[0, 0]} contains NaN or infinity")
    return samples


def t_interval(estimate: np.ndarray, noises: Sequence[Noise], confidence: float) -> Interval:
    """The estimate ± t standard errors: Student's interval for one source of noise, and Welch's for several."""
    variance = np.sum([noise.variance for noise in noises], axis=0)
    # Where nothing varies the interval has no width, and any degrees of freedom will do.
    shares = [np.divide(x.variance, variance, out=np.ones_like(variance), where=variance > 0) for x in noises]
    degrees = 1 / sum(share**2 / noise.degrees for share, noise in zip(shares, noises, strict=True))
    margin = special.stdtrit(degrees, 1 - _tail(confidence)) * np.sqrt(variance)
    return _interval(estimate, estimate - margin, estimate + margin)


def share_interval(share: np.ndarray, trials: int, confidence: float) -> Interval:
    """The exact binomial interval: every chance of success under which this share of trials is no surprise."""
    successes = share * trials
    failures = trials - successes
    low = special.betaincinv(successes, failures + 1, _tail(confidence))
    high = special.betaincinv(successes + 1, failures, 1 - _tail(confidence))
    return _interval(share, np.where(successes > 0, low, 0.0), np.where(failures > 0, high, 1.0))


def score_interval(share: np.ndarray, trials: int, confidence: float) -> Interval:
    """Wilson's interval: every p within z standard errors of the share, if its variance is p (1 − p) / trials."""
    spread = special.ndtri(_tail(confidence)) ** 2 / trials
    centre = (share + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return _interval(share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1))


def percentile_interval(estimate: np.ndarray, draws: np.ndarray, confidence: float) -> Interval:
    """The middle of a statistic's values over bootstrap resamples, [resamples, ...]."""
    tail = _tail(confidence)
    return _interval(estimate, *np.quantile(draws, [tail, 1 - tail], axis=0))


def _tail(confidence: float) -> float:
    """How often the truth may lie beyond each end."""
    if checks.fraction("confidence", confidence) == 1:
        raise ValueError("confidence must be below 1: no interval is certain to hold the truth")
    return (1 - confidence) / 2


def _interval(*parts: np.ndarray) -> Interval:
    return Interval(*(part if np.ndim(part) else float(part) for part in parts))
