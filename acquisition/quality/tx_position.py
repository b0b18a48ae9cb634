"""Whether a pass was lit from where the TX should have been. A stepper motor cannot tell."""

from dataclasses import replace

import numpy as np
from rotascan.acquisition.quality.surface import incident
from rotascan.acquisition.quality.sweeps import STILL_MM, path_change_mm
from rotascan.acquisition.quality.view import Complex, View, power, spread

MAX_GAP_DEG = 46
MISAIM_DEG = 6.0


def stood_still(before: View, view: View) -> bool:
    """Whether two passes agree at the RX positions that they share, though the TX has moved."""
    _, old, new = np.intersect1d(_places(before), _places(view), return_indices=True)
    some = spread(len(old), 24)
    before, view = before.rows(old[some]), view.rows(new[some])
    expected_mm = path_change_mm(incident(before), incident(view), view.k)
    found_mm = path_change_mm(before.data * before.scale, view.data * view.scale, view.k)
    # Midway between the two TX positions the field hardly changes, so such points have no vote.
    alike = (found_mm < np.minimum(STILL_MM, 0.25 * expected_mm))[expected_mm > STILL_MM]
    return len(alike) >= 2 and bool(alike.mean() > 0.6)


def misaim_deg(view: View) -> float | None:
    """How far from its place the TX seems to be, if that is plain. It takes a whole ring."""
    if view.widest_gap_deg > MAX_GAP_DEG or not view.is_wide:
        return None
    view = view.rows(spread(len(view.rx_mm), 40)).columns(spread(len(view.k), 8))

    def match(turn_deg: float) -> float:
        direct = incident(replace(view, tx_mm=view.tx_mm * np.exp(1j * np.radians(turn_deg))))
        overlap = np.abs((direct.conj() * view.data).mean(axis=0)) ** 2
        return float(np.mean(overlap / power(direct, axis=0) / power(view.data, axis=0)))

    here = match(0)
    if here > max(match(-2 * MISAIM_DEG), match(2 * MISAIM_DEG), 0.3):
        return None
    best, turn_deg = max((match(turn), turn) for turn in range(-180, 180, 2))
    return turn_deg if abs(turn_deg) > MISAIM_DEG and best > max(0.3, 1.1 * here) else None


def _places(view: View) -> Complex:
    return np.round(view.rx_mm, 3)
