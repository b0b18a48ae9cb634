"""Whether the breast lay in one place in two passes, and the arms were in line, from S21 alone.

Passes cannot be compared point by point, because the TX has moved. But a ring of sweeps gives the
wave that leaves the breast, and so what an antenna would have heard at another pass's TX position.
By reciprocity, what pass A sends to B's TX equals what B sends to A's, whatever the breast's shape
and inside. A shift between the passes lengthens one of those two paths. Each pair senses a shift
towards the middle of its two TX positions, so the pairs on either side of a pass sense any.

The antennas are taken to be line sources. Real ones leave a difference even for a still breast,
which grows with the angle between the passes. So this only picks passes to revisit.

If the RX is out of line with the TX, one path of every pair is longer and the other shorter, always
the same way round the ring. Neither the antennas nor the breast do that, so all pairs together give
that angle.

The numbers were chosen on the simulator.
"""

import math
import statistics
from collections.abc import Mapping

import numpy as np

from rotascan.acquisition.quality.rx_position import WIDEST_GAP_DEG
from rotascan.acquisition.quality.view import TINY, View, power, spread
from rotascan.imaging.cylinder import hankel
from rotascan.imaging.measurement import Complex, Real

WIDEST_DEG, PARTNERS = 100, 5  # a pass is paired with up to this many, within this angle after it
SPARE_ORDERS = 8  # harmonics past k times the ring's radius, which hardly reach the TX
# A pair disagrees if its apparent shift is this many times the median pair's. That limit is held
# between these multiples of the tolerance. Ideal antennas need the lower one: they hear the direct
# wave so well that a shift seems a third of its size. Directive ones need the upper.
STANDS_OUT, LIMITS = 2, (0.5, 1.3)
# A group disagrees if the rms of its pairs is over WORSE times that of the others, plus MARGIN
# times the tolerance. With too few others, the limit is the tolerance.
WORSE, MARGIN, FEWEST_OTHERS = 1.5, 0.2, 3
MAX_APART_DEG = 0.4
"""The most by which the zeros of a rig's two axes may disagree."""
BREAST_ADDS_DEG = 0.3  # anatomical breasts seem up to 0.2 degree out in `mammowave`
# A larger angle is believed if the power that it explains, over what it leaves, times the number
# of pairs, is above this. It takes a whole, even ring.
CONVINCING, EVEN = 10, 1.05


def disagreeing_passes(views: Mapping[int, View], tolerance_mm: float) -> set[int]:
    """Return the TX indices of the passes between which the breast may have shifted."""
    if not (pairs := _pairs(views, only_near=False)):
        return set()
    sizes_mm = _apparent_shifts_mm(views, pairs).tolist()
    usual_mm = statistics.median_low(sizes_mm)
    limit_mm = np.clip(STANDS_OUT * usual_mm, *np.multiply(LIMITS, tolerance_mm))
    return {tx for pair, mm in zip(pairs, sizes_mm, strict=True) if mm > limit_mm for tx in pair}


def disagreeing_groups(
    views: Mapping[int, View], groups: set[frozenset[int]], tolerance_mm: float
) -> set[int]:
    """Return the single passes, and those of `groups`, that disagree with all the others.

    A group lies between two sightings, so only it or a part of it can be displaced unseen. The
    pairs that such a shift would leave alone show what breathing and the antennas account for.
    """
    if not (pairs := _pairs(views, only_near=True)):
        return set()
    sizes_mm, found = _apparent_shifts_mm(views, pairs), set[int]()
    for group in groups | {frozenset([tx]) for tx in views}:
        across = np.array([(a in group) != (b in group) for a, b in pairs])
        limit_mm = tolerance_mm
        if np.count_nonzero(~across) >= FEWEST_OTHERS:
            limit_mm = WORSE * math.sqrt(power(sizes_mm[~across])) + MARGIN * tolerance_mm
        if across.any() and power(sizes_mm[across]) > limit_mm**2:
            found |= group
    return found


def out_of_line_deg(views: Mapping[int, View]) -> float | None:
    """Return how far the RX clearly was from its angles, counted from the TX, or else None.

    The breast must have lain in one place in all the passes.
    """
    rings = ((view.widest_gap_deg, EVEN * 360 / len(view.rx_mm)) for view in views.values())
    pairs = _pairs(views, only_near=True)
    if not pairs or any(gap_deg > min(even_deg, WIDEST_GAP_DEG) for gap_deg, even_deg in rings):
        return None
    (there, back), slopes = _both_ways(views, pairs)
    differences, per_rad = there - back, slopes[0] - slopes[1]
    angle_rad = np.mean(per_rad.conj() * differences).real / (power(per_rad) + TINY)
    explained, left = power(angle_rad * per_rad), power(differences - angle_rad * per_rad)
    angle_deg = abs(math.degrees(angle_rad))
    convincing = explained * len(pairs) > CONVINCING * left
    return angle_deg if convincing and angle_deg > MAX_APART_DEG + BREAST_ADDS_DEG else None


def _pairs(views: Mapping[int, View], only_near: bool) -> list[tuple[int, int]]:
    """Pair each pass with those near it or, failing that, with the next one round."""
    pairs = set()
    for tx, view in views.items():
        others = sorted(
            (np.angle(other.tx_mm / view.tx_mm, deg=True) % 360, index)
            for index, other in views.items()
            if index != tx
        )
        near = [index for deg, index in others if deg <= WIDEST_DEG]
        if not (near or only_near):
            near = [index for _, index in others[:1]]
        pairs |= {(min(tx, near[i]), max(tx, near[i])) for i in spread(len(near), PARTNERS)}
    return sorted(pairs)


def _apparent_shifts_mm(views: Mapping[int, View], pairs: list[tuple[int, int]]) -> Real:
    """Return, for each pair, the shift that would make its two ways differ as much as they do."""
    (there, back), _ = _both_ways(views, pairs)
    directions = {tx: view.tx_mm / abs(view.tx_mm) for tx, view in views.items()}
    path_per_mm = np.array([abs(directions[a] + directions[b]) for a, b in pairs])
    per_mm = (there + back) / 2 * views[pairs[0][0]].k * path_per_mm[:, None]
    return np.sqrt(power(there - back, axis=1) / (power(per_mm, axis=1) + TINY))


def _both_ways(views: Mapping[int, View], pairs: list[tuple[int, int]]) -> Complex:
    """Return what each pass sends to the other's TX, and then its change per radian of that place.

    Both are shaped (way, pair, frequency), and scaled at each frequency, where the gain is unknown.
    """
    leaving = {tx: _harmonics_at_tx(view) for tx, view in views.items()}

    def heard(source: int, at: int) -> Complex:
        orders = np.arange(len(leaving[source])) - len(leaving[source]) // 2
        phases = np.exp(1j * orders * np.angle(views[at].tx_mm))
        return np.asarray([phases, 1j * orders * phases] @ leaving[source])

    ways = np.array([(heard(a, b), heard(b, a)) for a, b in pairs]).transpose(2, 1, 0, 3)
    return np.asarray(ways / np.sqrt(power(ways[0].mean(axis=0), axis=0) + TINY))


def _harmonics_at_tx(view: View) -> Complex:
    """Return the ring's (harmonic, frequency) series, carried outward to the TX's radius."""
    rx_radius_mm = abs(view.rx_mm[0])
    highest = math.ceil(view.k[-1] * rx_radius_mm) + SPARE_ORDERS
    orders = np.arange(-highest, highest + 1)
    with np.errstate(all="ignore"):  # high orders overflow at low frequencies, and carry nothing
        far, near = hankel(np.outer([abs(view.tx_mm), rx_radius_mm], view.k), highest + 1)
        outward = np.nan_to_num(far / near).T[np.abs(orders)]
    basis = np.exp(-1j * np.outer(orders, np.angle(view.rx_mm)))
    return np.asarray(outward * (basis @ (view.data * view.scale)))
