"""Cross-validation grouped by patient, so that no model is tested on a patient it was fitted to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rotascan.evaluation.statistics import Estimate, Sample, auc, best_cut, proportion, roc
from rotascan.imaging.measurement import Mask, Real

FOLDS = 5
_SIGNED = ("skewness", "entropy_bits")
"""The other measures span decades, so the models take their logarithms."""

Features = Mapping[str, Real]
Classifier = Callable[[Features, Sample, Features], tuple[Real, Mask]]
"""Learns from two arguments, and returns a score and a class for each scan in the third."""


@dataclass(frozen=True, eq=False)
class Performance:
    """One classifier's cross-validated results and ROC curve."""

    name: str
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate
    false_positive_rate: Real
    true_positive_rate: Real


def cross_validate(features: Features, sample: Sample, seed: int = 0) -> list[Performance]:
    """Return each classifier's performance on patients that it was not fitted to."""
    # Their settings are fixed. Tuning them on these folds would be a leak of its own.
    forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=seed)
    classifiers: dict[str, Classifier] = {
        "Max/Avg": partial(_threshold, "max_over_mean"),
        "Blurred median": partial(_threshold, "blurred_median"),
        "Logistic regression": partial(_model, LogisticRegression(max_iter=1000)),
        "SVM": partial(_model, SVC()),
        "Random forest": partial(_model, forest),
    }
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    folds = list(splitter.split(sample.weight, sample.positive, sample.patient))
    results = []
    for name, classifier in classifiers.items():
        score, call = np.empty(len(sample.weight)), np.empty(len(sample.weight), dtype=bool)
        for known, unseen in folds:
            seen, fresh = ({n: v[part] for n, v in features.items()} for part in (known, unseen))
            score[unseen], call[unseen] = classifier(seen, sample.part(known), fresh)
        yes, no = sample.positive, ~sample.positive
        sensitivity = proportion(call[yes], sample.part(yes))
        specificity = proportion(~call[no], sample.part(no))
        curve = roc(score, sample)[:2]
        results.append(Performance(name, sensitivity, specificity, auc(score, sample), *curve))
    return results


def _threshold(name: str, seen: Features, sample: Sample, fresh: Features) -> tuple[Real, Mask]:
    """Classify by a cut on one measure. Higher is taken as positive, as in the paper."""
    return fresh[name], fresh[name] > best_cut(seen[name], sample)


def _model(model: Any, seen: Features, sample: Sample, fresh: Features) -> tuple[Real, Mask]:
    """Classify by a fitted model. Both classes weigh the same, whatever the prevalence."""
    totals = np.bincount(sample.positive, sample.weight)
    weight = sample.weight * totals.mean() / totals[sample.positive.astype(int)]
    scaler = StandardScaler().fit(_matrix(seen))
    model.fit(scaler.transform(_matrix(seen)), sample.positive, sample_weight=weight)
    scaled = scaler.transform(_matrix(fresh))
    if hasattr(model, "decision_function"):
        score = model.decision_function(scaled)
    else:
        score = model.predict_proba(scaled)[:, 1] - 0.5
    return score, score > 0


def _matrix(features: Features) -> Real:
    return np.column_stack(
        [v if name in _SIGNED else np.log(np.maximum(v, 1e-15)) for name, v in features.items()]
    )
