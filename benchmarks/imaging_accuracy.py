"""How well each imaging method finds simulated lesions: python -m benchmarks.imaging_accuracy

Every phantom is scanned with and without its lesion, on the MammoWave geometry at 81 frequencies.
The methods get the scan and the cup's size, and nothing else.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from rotascan.evaluation.phantoms import measure
from rotascan.imaging import measures
from rotascan.imaging.grid import Intensity
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.methods import REGISTRY, reconstruct
from rotascan.imaging.support import QUIET_SHARE
from rotascan.protocols.phantom import Phantom
from rotascan.protocols.protocol import load_protocol
from scipy import stats

from benchmarks.imaging_phantoms import KINDS, lesion_mm, phantom_pair

POINTS = 81
ON_LESION_MM = 2  # beyond its radius
METHODS = {
    "focused": ("focused", None),
    "huygens": ("huygens", None),
    "huygens, 0.4 S/m": ("huygens", 0.4),
    "das": ("das", None),
    "dmas": ("dmas", None),
}
COLUMNS = (
    "Phantoms | Method | On the lesion | Error, median (worst) | SCR | SMR "
    "| AUC, maximum | AUC, Max/Avg | Lesions shown quiet | Healthy with a peak"
)


@dataclass(frozen=True)
class Trial:
    score: measures.Score
    on_lesion: bool
    with_lesion: measures.Measures
    healthy: measures.Measures


def images_of(scan: Measurement) -> dict[str, Intensity]:
    images, breast = {}, None
    for name, (method, loss) in METHODS.items():
        result = reconstruct(scan, method, conductivity_s_per_m=loss, breast=breast)
        images[name], breast = result.intensity, breast or result.breast
    return images


def trial(phantom: Phantom, image: Intensity, healthy_image: Intensity) -> Trial:
    radius_mm = phantom.inclusions[0].radius_mm
    score = measures.score(image, lesion_mm(phantom), radius_mm)
    on_lesion = score.error_mm <= radius_mm + ON_LESION_MM
    return Trial(score, on_lesion, measures.measure(image), measures.measure(healthy_image))


def auc(trials: list[Trial], statistic: str) -> float:
    """The chance that a lesion phantom scores above a healthy one."""
    values = [[getattr(m, statistic) for m in (t.with_lesion, t.healthy)] for t in trials]
    return float(stats.mannwhitneyu(*np.array(values).T).statistic / len(trials) ** 2)


def row(kind: str, name: str, trials: list[Trial]) -> str:
    errors_mm = [t.score.error_mm for t in trials]
    visible = QUIET_SHARE * REGISTRY[METHODS[name][0]].full_scale
    cells = [
        kind,
        name,
        f"{sum(t.on_lesion for t in trials)}/{len(trials)}",
        f"{np.median(errors_mm):.1f} ({max(errors_mm):.0f}) mm",
        f"{np.median([t.score.scr_db for t in trials]):.1f} dB",
        f"{np.median([t.score.smr_db for t in trials]):.1f} dB",
        f"{auc(trials, 'maximum'):.2f}",
        f"{auc(trials, 'max_over_mean'):.2f}",
        str(sum(t.with_lesion.maximum < visible for t in trials)),
        str(sum(t.healthy.maximum >= visible for t in trials)),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain", type=int, default=50, help="how many plain phantoms")
    parser.add_argument("--hard", type=int, default=20, help="how many of each harder kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    asked = parser.parse_args()
    protocol = load_protocol("mammowave")
    protocol = protocol.replace(sweep=protocol.sweep.replace(points=POINTS))

    print(f"Simulated phantoms.\n\n| {COLUMNS} |\n{'|---' * len(COLUMNS.split('|'))}|")
    for kind in asked.kinds:
        trials: dict[str, list[Trial]] = {name: [] for name in METHODS}
        for seed in range(asked.plain if kind == "plain" else asked.hard):
            healthy, phantom = phantom_pair(seed, kind)
            found, clean = (images_of(measure(one, protocol, seed)) for one in (phantom, healthy))
            for name, results in trials.items():
                results.append(trial(phantom, found[name], clean[name]))
        for name, results in trials.items():
            print(row(kind, name, results), flush=True)


if __name__ == "__main__":
    main()
