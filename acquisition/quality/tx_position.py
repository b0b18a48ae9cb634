"""Checks that the TX stood where it should have, which a stepper motor cannot report.

Numbers that no comment derives were chosen on the simulator.
"""

from dataclasses import replace

import numpy as np

from rotascan.acquisition.quality.surface import incident
from rotascan.acquisition.quality.sweeps import STILL_MM, path_change_mm
from rotascan.acquisition.quality.view import View, power, spread
from rotascan.imaging.measurement import Complex

# A point is unchanged if it shows less than this share of the change that the TX's move should
# make. The TX stood still if more than this share of the points are unchanged.
UNCHANGED_BELOW, UNCHANGED_SHARE = 0.25, 0.6
COMPARED_POINTS, MATCHED_POINTS, MATCHED_FREQUENCIES = 24, 40, 8  # these set the cost
MAX_GAP_DEG = 46  # a ring of eight points or more
MAX_ERROR_DEG, SEARCH_STEP_DEG = 6.0, 2
# To be believed, a TX position must explain this share of the data's power by its direct wave, and
# this many times what the planned position explains.
LEAST_MATCH, BETTER_MATCH = 0.3, 1.1


def stood_still(before: View, view: View) -> bool:
    """Return whether two passes agree at the RX positions they share, as if the TX had stalled."""
    _, old, new = np.intersect1d(_places(before), _places(view), return_indices=True)
    some = spread(len(old), COMPARED_POINTS)
    before, view = before.rows(old[some]), view.rows(new[some])
    expected_mm = path_change_mm(incident(before), incident(view), view.k)
    found_mm = path_change_mm(before.data * before.scale, view.data * view.scale, view.k)
    # Midway between the two TX positions the field hardly changes, so such points have no vote.
    alike = (found_mm < np.minimum(STILL_MM, UNCHANGED_BELOW * expected_mm))[expected_mm > STILL_MM]
    return len(alike) >= 2 and bool(alike.mean() > UNCHANGED_SHARE)


def position_error_deg(view: View) -> float | None:
    """Return how far from its place the TX clearly is, or None. It takes a whole ring."""
    if view.widest_gap_deg > MAX_GAP_DEG or not view.is_wide:
        return None
    view = view.rows(spread(len(view.rx_mm), MATCHED_POINTS))
    view = view.columns(spread(len(view.k), MATCHED_FREQUENCIES))

    def match(turn_deg: float) -> float:
        direct = incident(replace(view, tx_mm=view.tx_mm * np.exp(1j * np.radians(turn_deg))))
        overlap = np.abs((direct.conj() * view.data).mean(axis=0)) ** 2
        return float(np.mean(overlap / power(direct, axis=0) / power(view.data, axis=0)))

    here = match(0)
    if here > max(match(-2 * MAX_ERROR_DEG), match(2 * MAX_ERROR_DEG), LEAST_MATCH):
        return None
    best, turn_deg = max((match(turn), turn) for turn in range(-180, 180, SEARCH_STEP_DEG))
    convincing = best > max(LEAST_MATCH, BETTER_MATCH * here)
    return turn_deg if convincing and abs(turn_deg) > MAX_ERROR_DEG else None


def _places(view: View) -> Complex:
    return np.round(view.rx_mm, 3)
