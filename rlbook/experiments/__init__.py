"""Turning many runs into a result that can be trusted."""

from rlbook.experiments.intervals import Interval
from rlbook.experiments.results import SweepResults, load_sweep
from rlbook.experiments.seeds import run_seeds
from rlbook.experiments.statistics import difference, iqm, mean
from rlbook.experiments.sweeps import sweep
from rlbook.experiments.tasks import aggregate, performance_profile, probability_of_improvement

__all__ = [
    "Interval",
    "SweepResults",
    "aggregate",
    "difference",
    "iqm",
    "load_sweep",
    "mean",
    "performance_profile",
    "probability_of_improvement",
    "run_seeds",
    "sweep",
]
