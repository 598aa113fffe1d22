import numpy as np
import pytest
from scipy import stats

from rlbook.experiments import aggregate, difference, iqm, performance_profile, probability_of_improvement

A, B = np.random.default_rng(0).integers(6, size=(2, 8, 3)) + np.array([0, 1, 5])


def test_each_aggregate_has_its_definition():
    assert aggregate(A).estimate == pytest.approx(stats.trim_mean(A, 0.25, axis=None))
    assert aggregate(A, statistic="mean").estimate == pytest.approx(A.sum() / 24)
    assert aggregate([[0, 1, 9], [2, 7, 9]], statistic="median").estimate == 4


def test_the_bootstrap_is_scipy_s_with_each_task_as_its_own_sample():
    scores = np.random.default_rng(1).exponential([1, 2, 3], size=(10, 3))
    theirs = stats.bootstrap(
        scores.T, lambda *tasks, axis: np.mean(tasks, axis=(0, axis)), method="percentile", rng=0
    ).confidence_interval
    ours = aggregate(scores, statistic="mean", bootstrap=True)
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=0.06)


def test_differences_between_tasks_are_not_taken_for_noise():
    assert tuple(aggregate([[0, 100]] * 5, statistic="mean")) == (50, 50, 50)


def test_probability_of_improvement_is_mann_whitney_s_share_averaged_over_tasks():
    share = stats.mannwhitneyu(A, B[:5], axis=0).statistic.mean() / (8 * 5)
    assert probability_of_improvement(A, B[:5]).estimate == pytest.approx(share)
    assert probability_of_improvement([1, 1], [1, 1, 1]).estimate == 0.5


def test_a_profile_counts_the_runs_strictly_above_each_threshold():
    profile = performance_profile([[0, 2], [1, 3]], [-1, 0, 1.5, 3])
    assert profile.estimate.tolist() == [1, 0.75, 0.5, 0]
    exact = [stats.binomtest(above, 4).proportion_ci() for above in (4, 3, 2, 0)]
    assert np.transpose(profile[1:]) == pytest.approx(np.array(exact))


def test_one_task_has_the_interval_of_its_runs_and_two_have_welch_s():
    assert aggregate(A[:, 0]) == pytest.approx(iqm(A[:, 0]))
    both = aggregate(A[:, :2] * [2, -2], statistic="mean")
    assert both == pytest.approx(difference(A[:, 0], A[:, 1]))


def test_a_clean_sweep_of_three_runs_is_no_certainty():
    wilson = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert probability_of_improvement([4, 5, 6], [1, 2, 3])[1:] == pytest.approx(wilson)


def coverage(interval, truth, runs, tasks, trials=1000):
    rng = np.random.default_rng(0)
    found = (interval(*rng.normal(size=(2, runs, tasks))) for _ in range(trials))
    return np.mean([x.low <= truth <= x.high for x in found])


@pytest.mark.parametrize(
    ("interval", "truth"),
    [
        (lambda a, b: aggregate(a + np.array([-1, 1])), 0),
        (lambda a, b: aggregate(a + np.array([-1, 1]), statistic="median"), 0),
        (lambda a, b: probability_of_improvement(a + 0.5, b), stats.norm.cdf(0.5 / 2**0.5)),
        (lambda a, b: performance_profile(a, 0.3), stats.norm.sf(0.3)),
    ],
    ids=["iqm", "median", "improvement", "profile"],
)
@pytest.mark.parametrize("runs", [3, 5, 20])
def test_at_least_93_intervals_in_100_hold_the_truth(interval, truth, runs):
    assert coverage(interval, truth, runs, tasks=2) >= 0.93


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: aggregate([[1, 2, 3]]), "2 runs|two runs"),
        (lambda: aggregate([[1], [np.nan]]), "run 1 contains NaN"),
        (lambda: aggregate(np.ones((2, 2, 2))), r"\[runs, tasks\]"),
        (lambda: aggregate(A, statistic="mode"), "statistic"),
        (lambda: probability_of_improvement(A, B[:, :2]), "same tasks"),
        (lambda: performance_profile(A, [np.nan]), "NaN"),
    ],
)
def test_bad_scores_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
