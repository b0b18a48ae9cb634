"""Chooses the few points of a pass that a revisit measures again.

Each function takes points of one pass by ascending RX angle, and returns some in the same order.
"""

import bisect
from collections.abc import Sequence

from rotascan.acquisition.poses import Point
from rotascan.acquisition.quality.surface import FEWEST_POINTS, LIT_DEG
from rotascan.acquisition.quality.view import spread, wrap_deg

_POINTS = 4
# Facing the TX, RX sees a shift towards the TX; this far round, a shift across.
_ARC_DEG = 118
# A twitch is looked for at this many points where it showed. It may have lasted longer, and one
# place senses only one direction, so this many more are spread over the lit side.
_NEAR_POINTS, _SPREAD_POINTS = 5, 8


def from_the_start(points: Sequence[Point]) -> list[Point]:
    """Choose from the first point on. Later ones would not show a shift that came before them."""
    along_deg = [point.pose.rx_deg - points[0].pose.rx_deg for point in points]
    within = max(bisect.bisect_left(along_deg, _ARC_DEG), min(FEWEST_POINTS, len(points)))
    return [points[i] for i in spread(within, _POINTS)]


def up_to_the_end(points: Sequence[Point]) -> list[Point]:
    """Choose up to the last point, which is where a backward turn starts."""
    return from_the_start([p for p in points if p.pose.rx_deg > points[-1].pose.rx_deg - _ARC_DEG])


def on_the_lit_side(points: Sequence[Point]) -> list[Point]:
    """Choose from the TX's angle towards the middle of the pass."""
    facing = min(range(len(points)), key=lambda i: _from_tx_deg(points[i]))
    if facing < len(points) / 2:
        return from_the_start(points[facing:])
    first, widest_deg = facing, _from_tx_deg(points[facing]) + _ARC_DEG
    while first and _from_tx_deg(points[first - 1]) <= widest_deg:
        first -= 1
    return from_the_start(points[first:])


def around_a_twitch(points: Sequence[Point], rx_deg: float) -> list[Point]:
    """Choose near the RX angle at which a twitch seemed to show, and over the lit side."""
    near = sorted(points, key=lambda point: abs(wrap_deg(point.pose.rx_deg - rx_deg)))
    lit = lit_side(points)
    chosen = {*near[:_NEAR_POINTS], *(lit[i] for i in spread(len(lit), _SPREAD_POINTS))}
    return [point for point in points if point in chosen]


def lit_side(points: Sequence[Point]) -> list[Point]:
    """Return all the points on the TX's side, where a revisit is most sensitive."""
    return [point for point in points if _from_tx_deg(point) <= LIT_DEG]


def _from_tx_deg(point: Point) -> float:
    return abs(wrap_deg(point.pose.rx_deg - point.pose.tx_deg))
