from functools import partial

import numpy as np
import pytest
from scipy import stats

from rlbook import experiments

SKEWED = np.random.default_rng(0).exponential(size=(2, 61))


def trimmed(x, axis=-1):
    return stats.trim_mean(x, 0.25, axis)


@pytest.mark.parametrize(
    ("ours", "statistic", "data"),
    [
        (experiments.mean, np.mean, SKEWED[:1]),
        (experiments.iqm, trimmed, SKEWED[:1]),
        (experiments.difference, lambda a, b, axis=-1: a.mean(axis) - b.mean(axis), SKEWED),
        (
            partial(experiments.difference, statistic="iqm"),
            lambda a, b, axis=-1: trimmed(a, axis) - trimmed(b, axis),
            SKEWED,
        ),
    ],
)
def test_the_bootstrap_matches_scipys(ours, statistic, data):
    low, high = stats.bootstrap(tuple(data), statistic, method="percentile", rng=0).confidence_interval
    interval = ours(*data, bootstrap=True)
    assert interval.estimate == pytest.approx(statistic(*data))
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=0.07 * (high - low))


@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_intervals_cover_the_true_mean_as_often_as_they_say(confidence):
    interval = experiments.mean(np.random.default_rng(0).normal(size=(100, 40, 50)), confidence=confidence)
    assert interval.low.shape == (40, 50)
    assert ((interval.low < 0) & (interval.high > 0)).mean() == pytest.approx(confidence, abs=0.035)


def test_the_default_intervals_are_student_s_welch_s_and_yuen_s():
    a, b = SKEWED[0, :5], SKEWED[1, :9]
    assert experiments.mean(a)[1:] == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    for statistic, trim in [("mean", 0), ("iqm", 0.25)]:
        theirs = stats.ttest_ind(a, b, equal_var=False, trim=trim).confidence_interval()
        assert experiments.difference(a, b, statistic=statistic)[1:] == pytest.approx(theirs)


@pytest.mark.parametrize("runs", [3, 4, 5, 6, 8, 12])
def test_a_few_runs_are_enough_for_an_interval_to_cover_what_it_says(runs):
    a, b = np.random.default_rng(runs).normal(size=(2, runs, 20_000))
    for interval in (experiments.mean(a), experiments.difference(3 * a, b), experiments.iqm(a)):
        assert 0.93 <= ((interval.low < 0) & (interval.high > 0)).mean() < 0.97


def test_equal_runs_tie_exactly():
    assert experiments.difference([0.1] * 7, [0.1] * 30) == (0, 0, 0)
    assert experiments.iqm([-1000, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 5]).estimate == 0.1


def test_an_interval_prints_to_the_precision_of_its_width():
    assert repr(experiments.Interval(-25.1234, -25.9876, -24.3456)) == "-25.1 [-26.0, -24.3]"
    assert repr(experiments.mean([-13, -13])) == "-13 [-13, -13]"
    assert repr(experiments.Interval(0.1, -0.001, 0.2)) == "0.10 [0.00, 0.20]"


def test_bad_samples_are_refused():
    with pytest.raises(ValueError, match="at least 2 runs"):
        experiments.mean([[1, 2, 3]])
    with pytest.raises(ValueError, match="run 1 contains NaN"):
        experiments.iqm([1, np.nan, 3])
    with pytest.raises(ValueError, match="only the first axis may differ"):
        experiments.difference(np.ones((5, 1)), np.ones(5))
