"""Cross-validation grouped by patient: nothing that judges her was fitted on a scan of hers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from rotascan.evaluation.statistics import (
    Estimate,
    Mask,
    Real,
    Sample,
    auc,
    best_cut,
    proportion,
    roc,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FOLDS = 5
_SIGNED = ("skewness", "entropy_bits")
"""The other measures span decades, so the models take their logarithms."""

Features = Mapping[str, Real]
Judge = Callable[[Features, Sample, Features], tuple[Real, Mask]]
"""Learns from the first two, and gives a score and a call for each scan in the third."""


@dataclass(frozen=True, eq=False)
class Performance:
    name: str
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate
    false_positive_rate: Real
    true_positive_rate: Real


def cross_validate(features: Features, sample: Sample, seed: int = 0) -> list[Performance]:
    # Their settings are fixed. Tuning them on these folds would be a leak of its own.
    forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=seed)
    judges: dict[str, Judge] = {
        "Max/Avg": partial(_threshold, "max_over_mean"),
        "Blurred median": partial(_threshold, "blurred_median"),
        "Logistic regression": partial(_model, LogisticRegression(max_iter=1000)),
        "SVM": partial(_model, SVC()),
        "Random forest": partial(_model, forest),
    }
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    folds = list(splitter.split(sample.weight, sample.positive, sample.patient))
    results = []
    for name, judge in judges.items():
        score, call = np.empty(len(sample.weight)), np.empty(len(sample.weight), dtype=bool)
        for known, unseen in folds:
            seen, fresh = ({n: v[part] for n, v in features.items()} for part in (known, unseen))
            score[unseen], call[unseen] = judge(seen, sample.part(known), fresh)
        yes, no = sample.positive, ~sample.positive
        sensitivity = proportion(call[yes], sample.part(yes))
        specificity = proportion(~call[no], sample.part(no))
        curve = roc(score, sample)[:2]
        results.append(Performance(name, sensitivity, specificity, auc(score, sample), *curve))
    return results


def _threshold(name: str, seen: Features, sample: Sample, fresh: Features) -> tuple[Real, Mask]:
    """Higher is taken as positive, as in the paper."""
    return fresh[name], fresh[name] > best_cut(seen[name], sample)


def _model(model: Any, seen: Features, sample: Sample, fresh: Features) -> tuple[Real, Mask]:
    """Both classes weigh the same, so the cut at even odds does not follow the prevalence."""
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
