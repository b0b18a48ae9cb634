from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rotascan.evaluation.phantoms import measure
from rotascan.imaging.measurement import VACUUM_F_PER_M
from rotascan.imaging.tomography import breast
from rotascan.imaging.tomography.descent import Descent
from rotascan.imaging.tomography.observations import observe
from rotascan.imaging.tomography.subject import Estimate
from rotascan.protocols.phantom import Inclusion, Phantom, Skin


def material(tissue, hz):
    eps = tissue.at(hz)
    loss = -eps.imag * 2 * np.pi * hz * VACUUM_F_PER_M
    return {"permittivity": eps.real, "conductivity_s_per_m": loss}


@pytest.mark.parametrize(("index", "bound_db"), [(5, -32), (15, -38)])
def test_the_solver_agrees_with_the_exact_series(protocol, monkeypatch, index, bound_db):
    monkeypatch.setattr(breast, "WALL_PERMITTIVITY", 1)
    hz = protocol.sweep.frequency_hz[index]
    phantom = Phantom(
        radius_mm=55 - breast.TYPICAL_GAP_MM,
        x_mm=1,
        skin=Skin(thickness_mm=breast.TYPICAL_SKIN_MM, **material(breast.SKIN, hz)),
        inclusions=(Inclusion(x_mm=20, y_mm=10, radius_mm=8, **material(breast.GLAND, hz)),),
        **material(breast.FAT, hz),
    )
    subject = breast.BreastInCup(110)
    seen = observe(measure(phantom, protocol, seed=1), index, subject.rim_mm, None, None)
    numbers = np.zeros(breast.NUMBERS)
    numbers[len(breast.MATERIAL_SPREADS) + 1] = 1 / breast.OUTLINE_SPREADS_MM[1]  # 1 mm along x
    with ThreadPoolExecutor(1) as pool:
        descent = Descent(subject, [seen], 2.0, pool)

        def misfit_db(centre_mm):
            gland = (8 - abs(descent.pixels.xy_mm - centre_mm)) / 2 + 0.5
            estimate = Estimate(descent.pixels, gland.clip(0, 1)[None], numbers)
            return 10 * np.log10(descent.evaluate(estimate).misfits[0])

        assert misfit_db(21 + 10j) < bound_db < misfit_db(21 - 10j) - 6
