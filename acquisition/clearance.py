"""Keeps two antennas that share a ring from meeting, or from passing through each other.

Angles are unwrapped, so the RX's lead over the TX tells on which side of it the RX is: the antennas
meet at every whole turn of lead, and a move that crosses one drives them through each other.
"""

import math

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Rig

CLEARANCE_MM = 10.0
"""The least distance between the antennas' centres. No antenna for this band is narrower."""

Angles = tuple[float, float]
"""The TX's and the RX's, unwrapped, in the patient frame."""


def least_lead_deg(rig: Rig) -> float:
    """Return the angle that the antennas must keep between them, or 0 if they can pass."""
    tx_mm, rx_mm = rig.tx.radius_mm, rig.rx.radius_mm
    # A replayed scan was measured on another scanner, whose way round is not known.
    if abs(tx_mm - rx_mm) >= CLEARANCE_MM or (rig.simulation and rig.simulation.replay):
        return 0.0
    cosine = (tx_mm**2 + rx_mm**2 - CLEARANCE_MM**2) / (2 * tx_mm * rx_mm)
    return math.degrees(math.acos(max(cosine, -1)))


def clear_legs(rig: Rig, start: Angles, end: Angles) -> list[Angles]:
    """Return the stops, `end` last, of a move that keeps the antennas apart.

    Each axis may turn at its own speed, so where one could catch up with the other the move is cut
    into short legs. Raise `InputError` if there is no way to `end`.
    """
    least_deg = least_lead_deg(rig)
    if not least_deg:
        return [end]
    (start_turn, start_lead), (end_turn, end_lead) = (
        divmod(rx - tx, 360) for tx, rx in (start, end)
    )
    where = f"TX {end[0]:g} and RX {end[1]:g} degrees"
    if min(end_lead, 360 - end_lead) < least_deg:
        raise InputError(
            f"The antennas share a ring, and would meet at {where}.",
            f"Keep them over {least_deg + max(rig.tx.run_up_deg, rig.rx.run_up_deg):.1f} degrees "
            "apart, or mount them at different radii.",
        )
    if start_turn != end_turn:
        raise InputError(
            f"The antennas share a ring, and would pass through each other on the way from "
            f"TX {start[0]:g} and RX {start[1]:g} to {where}.",
            "Choose angles that keep the RX on one side of the TX within the axes' travel, "
            "or mount the antennas at different radii.",
        )
    # In one leg, the lead strays beyond its values at the ends by at most the shorter arm's turn,
    # and only if both turn the same way.
    tx_turn, rx_turn = end[0] - start[0], end[1] - start[1]
    stray_deg = min(abs(tx_turn), abs(rx_turn)) if tx_turn * rx_turn > 0 else 0
    apart_deg = max(min(start_lead, end_lead, 360 - start_lead, 360 - end_lead), least_deg)
    legs = max(math.ceil(stray_deg / max(apart_deg - least_deg, least_deg / 10)), 1)
    shares = (leg / legs for leg in range(1, legs))
    return [*((start[0] + s * tx_turn, start[1] + s * rx_turn) for s in shares), end]
