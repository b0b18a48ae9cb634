import numpy as np

from rotascan.evaluation.statistics import Sample
from rotascan.evaluation.validation import cross_validate

NAMES = ["max_over_mean", "blurred_median", *(f"other{n}" for n in range(8))]
PATIENT = np.repeat(np.arange(60), 4)


def near_identical_scans(random, effect=0.0):
    """Four of each patient. Her label is dealt at random, and shifts her measures by `effect`."""
    positive = (random.permutation(60) % 2 == 0)[PATIENT]
    values = random.normal(size=(10, 60))[:, PATIENT] + random.normal(0, 0.01, (10, 240))
    return dict(zip(NAMES, np.exp(values + effect * positive), strict=True)), list(positive)


def sample_of(positive, patients=PATIENT):
    return Sample.of(positive, list(map(str, patients)), ["left"] * 240)


def test_shuffled_labels_give_chance_though_each_patient_has_near_identical_scans():
    figures = []
    for seed in range(3):
        features, positive = near_identical_scans(np.random.default_rng(seed))
        results = cross_validate(features, sample_of(positive), seed)
        figures.append(
            [(r.auc.value, (r.sensitivity.value + r.specificity.value) / 2) for r in results]
        )
    assert np.abs(np.mean(figures, axis=0) - 0.5).max() < 0.1


def test_the_same_data_would_leak_if_scans_were_taken_for_patients():
    features, positive = near_identical_scans(np.random.default_rng(0))
    assert cross_validate(features, sample_of(positive, range(240)))[-1].auc.value > 0.9


def test_a_true_effect_is_found_in_any_units():
    features, positive = near_identical_scans(np.random.default_rng(0), effect=2.5)
    features = {name: 1e-6 * values for name, values in features.items()}
    for result in cross_validate(features, sample_of(positive)):
        assert min(result.sensitivity.value, result.specificity.value) > 0.7, result.name
        assert result.auc.low > 0.7, result.name
