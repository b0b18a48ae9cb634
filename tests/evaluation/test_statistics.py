import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from rotascan.evaluation.statistics import Sample, auc, best_cut, proportion, roc


def sample_of(positive, patients=None):
    patients = range(len(positive)) if patients is None else patients
    return Sample.of(list(positive), [str(p) for p in patients], ["left"] * len(positive))


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 9)), max_size=40))
def test_auc_is_scikit_learns_and_the_area_under_the_curve(scans):
    scans += [(1, True, 10), (2, True, 11), (1, False, 10), (0, False, 11)]
    score, positive, patients = map(np.array, zip(*scans, strict=True))
    sample = sample_of(positive, patients)
    found = auc(score.astype(float), sample)
    false, true, _ = roc(score.astype(float), sample)
    assert found.value == pytest.approx(roc_auc_score(positive, score, sample_weight=sample.weight))
    assert found.value == pytest.approx(np.trapezoid(true, false))
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


def test_for_independent_patients_a_proportion_has_wilsons_interval():
    found = proportion(np.arange(400) < 300, sample_of([True] * 400))
    wilson = stats.binomtest(300, 400).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(wilson, abs=5e-4)


def test_a_perfect_score_on_few_patients_is_not_certain():
    found = proportion(np.ones(50, bool), sample_of([True] * 50, np.arange(50) // 5))
    assert (found.value, found.high) == (1, pytest.approx(1))
    assert found.low < 0.75


def test_scanning_everyone_again_does_not_narrow_an_interval():
    positive = np.arange(40) % 2 == 0
    score = np.random.default_rng(0).normal(positive)
    once = auc(score, sample_of(positive))
    again = np.repeat(np.arange(40), np.arange(40) % 7 + 1)
    many = auc(score[again], sample_of(positive[again], again))
    assert (many.value, many.low, many.high) == pytest.approx((once.value, once.low, once.high))


def test_intervals_cover_the_truth_when_a_patients_breasts_are_alike():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(40), 2)
    positive = (patient < 20) & (np.arange(80) % 2 == 0)
    sample = Sample.of(list(positive), list(map(str, patient)), ["left", "right"] * 40)
    truth, covered = (stats.norm.cdf(1 / np.sqrt(2)), stats.norm.cdf(0.5)), []
    for _ in range(300):
        score = positive + 0.9 * random.normal(size=40)[patient] + random.normal(0, 0.19**0.5, 80)
        found = auc(score, sample), proportion(score[~positive] < 0.5, sample.part(~positive))
        covered.append([e.low <= true <= e.high for e, true in zip(found, truth, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx([0.96, 0.96], abs=0.035)


def test_the_cut_lies_midway_between_the_classes():
    assert best_cut(np.array([1.0, 2, 6, 9]), sample_of([False, False, True, True])) == 4
