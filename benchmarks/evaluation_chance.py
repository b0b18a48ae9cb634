"""What evaluation says when there is nothing to find: python -m benchmarks.evaluation_chance

A simulated cohort has three near-identical scans of each breast. The patients then swap their
findings at random. An honest AUC is 0.5, and its interval holds 0.5 nineteen times in twenty.
"""

import argparse
import csv
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

import rotascan
from rotascan.evaluation.statistics import Sample
from rotascan.evaluation.validation import cross_validate

REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=30)
    parser.add_argument("--shuffles", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ROTASCAN_HOME"] = scratch
        table = rotascan.make_cohort(Path(scratch, "cohort"), options.patients, repeats=REPEATS)
        with table.open(encoding="utf-8-sig") as file:
            rows = sorted(csv.DictReader(file), key=lambda row: (row["patient_id"], row["side"]))
        paths = sorted(table.parent.glob("*.h5"))  # by patient, then side
        measures = [asdict(rotascan.image(path, "huygens").measures) for path in paths]

    features = {name: np.array([one[name] for one in measures]) for name in measures[0]}
    findings = np.array([row["finding"] == "lesion" for row in rows]).reshape(-1, 2)
    patients, sides = ([r[key] for r in rows for _ in range(REPEATS)] for key in list(rows[0])[:2])
    honest, leaky = [], []
    for seed in range(options.shuffles):
        positive = np.random.default_rng(seed).permutation(findings).repeat(REPEATS).tolist()
        honest.append(cross_validate(features, Sample.of(positive, patients, sides), seed))
        if seed < 5:
            leaky.append(cross_validate(features, Sample.of(positive, paths, sides), seed))

    print(
        "| Classifier | Mean AUC | Intervals that hold 0.5 | Mean AUC if folds ignored patients |"
    )
    print("|---|---|---|---|")
    for results, leaks in zip(zip(*honest, strict=True), zip(*leaky, strict=True), strict=True):
        held = sum(r.auc.low <= 0.5 <= r.auc.high for r in results)
        mean, leak = (np.mean([r.auc.value for r in some]) for some in (results, leaks))
        print(f"| {results[0].name} | {mean:.2f} | {held} of {len(results)} | {leak:.2f} |")


if __name__ == "__main__":
    main()
