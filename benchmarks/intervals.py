"""How often each 95% interval holds the truth, in simulated experiments, and how often the bootstrap's does.

python benchmarks/intervals.py
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

import rlbook
from rlbook import experiments
from rlbook.experiments import Interval

TRIALS, BOOTSTRAP_TRIALS, RUNS = 10_000, 1000, (3, 5, 10, 20)
OFFSETS = np.array([-1.5, -0.5, 0.5, 1.5])
Method = Callable[..., Interval]  # from two tables of standard Gaussian scores, [runs, 4]

# Each has its interval, and the true value.
CASES: dict[str, tuple[Method, float]] = {
    "Mean, Gaussian scores": (lambda a, _: experiments.mean(a[:, 0]), 0.0),
    "IQM, Gaussian scores": (lambda a, _: experiments.iqm(a[:, 0]), 0.0),
    "Difference, one side three times as noisy": (
        lambda a, b: experiments.difference(3 * a[:, 0], b[:, 0]),
        0.0,
    ),
    "Mean, where a run in five fails": (
        lambda a, b: experiments.mean((a[:, 0] > stats.norm.ppf(0.2)) + 0.05 * b[:, 0]),
        0.8,
    ),
    "IQM of four tasks": (lambda a, _: experiments.aggregate(a + OFFSETS), 0.0),
    "Median of four tasks": (lambda a, _: experiments.aggregate(a + OFFSETS, statistic="median"), 0.0),
    "Probability of improvement on four tasks": (
        lambda a, b: experiments.probability_of_improvement(a + 0.5, b),
        float(stats.norm.cdf(0.5 / 2**0.5)),
    ),
    "One point of a profile of four tasks": (
        lambda a, _: experiments.performance_profile(a, 0.3),
        float(stats.norm.sf(0.3)),
    ),
    "Mean, Gaussian scores, `bootstrap=True`": (
        lambda a, _: experiments.aggregate(a[:, 0], statistic="mean", bootstrap=True),
        0.0,
    ),
}


def coverage(name: str, runs: int) -> float:
    method, truth = CASES[name]
    rng = np.random.default_rng(runs)
    trials = BOOTSTRAP_TRIALS if "bootstrap" in name else TRIALS
    intervals = (method(*rng.normal(size=(2, runs, 4))) for _ in range(trials))
    return float(np.mean([interval.low <= truth <= interval.high for interval in intervals]))


if __name__ == "__main__":
    print("| Runs |", " | ".join(map(str, RUNS)), "|")
    for name in CASES:
        shares = rlbook.run_seeds(partial(coverage, name), RUNS)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
