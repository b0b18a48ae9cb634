"""Finding the best estimate, from low frequencies to high and from coarse pixels to fine.

A descent finds only the nearest minimum, and at high frequency there are many. So each stage
starts from the last one's result, and several first guesses compete through the cheap stages.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise

import numpy as np

from rotascan.imaging.tomography.descent import Descent, Fit
from rotascan.imaging.tomography.observations import Observation
from rotascan.imaging.tomography.subject import Stage, Subject


def search(
    subject: Subject,
    observations: Callable[[Stage], list[Observation]],
    pool: Executor,
    progress: Callable[[float], None],
) -> tuple[Descent, Fit]:
    """Return the last stage's descent, and its best fit."""
    starts, stages = subject.starts(), subject.stages
    work = [stage.work for stage in stages for _ in range(stage.rivals)]
    spans = pairwise(np.cumsum([0, *work]) / sum(work))
    for stage in stages:
        descent = Descent(subject, observations(stage), stage.pixel_mm, pool)
        fits = [
            descent.run(start, stage.steps, partial(_report, progress, *next(spans)))
            for start in starts[: stage.rivals]
        ]
        fits.sort(key=lambda fit: fit.cost)
        starts = [fit.estimate for fit in fits]
    return descent, fits[0]


def _report(progress: Callable[[float], None], start: float, end: float, share: float) -> None:
    progress(float(start + share * (end - start)))
