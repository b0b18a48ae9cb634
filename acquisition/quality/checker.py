"""The quality checks on one scan, as the sequencer calls them.

Theory of operation. The motors report no position and the gain is not calibrated, so each check
compares measured data with other measured data, or with a model that has a free gain:

- Each sweep (`sweeps`): a wild value (`outliers`), overload, no signal, a repeated trace, or an RX
  that is not turning.
- Each pass, which is the ring of sweeps at one TX position: whether the TX was in its place
  (`tx_position`), the cup empty (`surface`), or the breast moving (`movement`).
- Each revisit, which measures a few stored points again (`revisit`): a lasting shift of the
  breast, a slipped arm, drift or noise.
- Between passes, the RX's own reflection shows where the breast is (`reflections`).
- After the last pass, passes that disagree about the breast's place (`reciprocity`) are revisited,
  and so are points where one pass stands out from the rest, by its movement or its `jumps`.
  Reciprocity also shows a slip that a shift has hidden from the revisits.

A cylinder fitted to the data (`surface`) turns a change into millimetres, so the protocol's one
tolerance serves for any breast. The checks only return findings; the sequencer acts on them.

Numbers that no comment derives were chosen on the simulator, on seeds other than those that
benchmarks/quality.py reports. None has met a real scanner. docs/quality.md has the figures.
"""

import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from rotascan.acquisition.quality import messages, noise, reciprocity
from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.quality.jumps import (
    LEFT_AGAIN,
    Jump,
    Jumps,
    Sweeps,
    find_jumps,
    slow_columns,
    standing_out,
)
from rotascan.acquisition.quality.movement import ApparentMovement, can_find_movement, find_movement
from rotascan.acquisition.quality.outliers import wild_values
from rotascan.acquisition.quality.revisit import LARGE, Change, Sighted, find_change
from rotascan.acquisition.quality.rx_position import LEAST_ARC_DEG, find_slip
from rotascan.acquisition.quality.surface import Surface, fit_surface, is_empty
from rotascan.acquisition.quality.sweeps import SweepWatch
from rotascan.acquisition.quality.tx_position import position_error_deg, stood_still
from rotascan.acquisition.quality.view import (
    View,
    make_view,
    position,
    power,
    spread,
    usable_columns,
    wrap_deg,
)
from rotascan.imaging.measurement import Complex, Real
from rotascan.protocols.protocol import Protocol

ReadPass = Callable[[int], Complex | None]
"""The stored (rx, frequency) data of a pass, or None until it is whole."""
Index = tuple[int, int]
"""A point of the scan, as (tx, rx)."""

PASS_FREQUENCIES, REVISIT_FREQUENCIES = 16, 32
NOISE_SWEEPS = 4  # of a pass, from which its noise is estimated
HARMLESS_NOISE = 10 ** (-40 / 10)  # of the signal's power
NOISE_ALLOWANCE = 4  # twice the noise power in the difference of two sweeps
# Apparent movement is suspect above this share of the tolerance and this many times the median of
# the other passes. At most this many passes are then revisited.
SUSPECT_SHARE, STANDS_OUT, SUSPECT_PASSES = 0.4, 2, 2
SMOOTH_SHARE = 0.55  # in place of SUSPECT_SHARE, for a pass whose sudden movements show as jumps
# Past this many times the others, breathing is not the cause. The limits for suspecting the pass
# and for its revisit then fall to this share, since a movement along the skin shows little.
STANDS_ALONE, ONE_DIRECTION = 10, 0.4
# At an end of a pass, neither a jump nor a revisit can confirm a movement. There it counts from
# this share of the tolerance, if it is this many times that of each of at least so many others.
END_SHARE, END_STANDS_OUT, END_OTHERS = 0.75, 1.9, 5
SAME_PLACE_DEG = 15  # what shows this near to where it did before is the breast's shape
# Skin this close to the RX is rough in every pass, and a shift of it jumps this many times as far.
CLOSE_MM, CLOSE_SENSES = 5, 1.7
CLOSE_READS = 1.4  # and a revisit of it may read this many times too large
CLOSE_JUMPS = 2  # and its roughness may jump this many times as far as is suspect
PLAIN_SENSES = 0.5  # an RX with no pattern hears mostly the direct wave, which does not jump
SUSPECT_JUMPS = 3  # the most that one closing check measures again


def shows_movement(protocol: Protocol) -> bool:
    """Return whether a protocol's passes can show a movement that comes and goes within one."""
    columns, rx = usable_columns(protocol, PASS_FREQUENCIES), np.arange(protocol.shape[1])
    view = make_view(protocol, 0, rx, columns, np.ones((len(rx), len(columns)), complex), 0)
    return can_find_movement(view) or len(slow_columns(protocol, np.sort(protocol.rx.degrees))) > 0


class Checker:
    """Checks one scan. With `replayed` data from another scanner, only revisits are compared."""

    def __init__(
        self, protocol: Protocol, *, cup_mm: float | None, expect_tissue: bool, replayed: bool
    ) -> None:
        # Loading SciPy takes tenths of a second, which must not fall in a timed continuous pass.
        import scipy.optimize
        import scipy.special  # noqa: F401

        self._protocol = protocol
        self._cup_mm = cup_mm
        self._is_close = bool(cup_mm and protocol.rx.radius_mm - cup_mm / 2 < CLOSE_MM)
        self._suspect_mm = protocol.movement_tolerance_mm * (CLOSE_SENSES if self._is_close else 1)
        self._expect_tissue = expect_tissue
        self._replayed = replayed
        self._watch = SweepWatch(protocol)
        self._apparent: dict[int, ApparentMovement] = {}
        self._rings: dict[int, View] = {}
        self._surfaces: dict[int, Surface] = {}
        self._jumps: dict[int, Jumps] = {}
        self._jumps_judged: set[int] = set()
        self._suspected_deg: dict[int, float] = {}
        self._ends_judged: set[int] = set()

    def restart(self) -> None:
        """Note that the next sweep does not follow on from the last."""
        self._watch.restart()

    def check_sweep(self, tx: int, rx: int, s21: Complex) -> Finding | None:
        """Return what is wrong with one sweep, if anything."""
        return None if self._replayed else self._watch.check(tx, rx, s21)

    def check_pass(self, tx: int, read_pass: ReadPass) -> list[Finding]:
        """Return what is wrong with a whole stored pass."""
        if self._replayed or (data := read_pass(tx)) is None:
            return []
        # Between coarse frequencies a wild value may show only against the neighbouring sweeps.
        wild = not noise.is_dense(self._protocol.sweep) and wild_values(data).any()
        return ([messages.wild_value(tx)] if wild else []) + self._check_ring(tx, read_pass)

    def _check_ring(self, tx: int, read_pass: ReadPass) -> list[Finding]:
        view = self._pass_view(tx, read_pass)
        if view is None:
            return []
        self._rings[tx] = view
        for other in self._neighbours(tx):
            before = self._pass_view(other, read_pass)
            if before and stood_still(before, view):
                return [messages.tx_stalled(tx, other)]
        if (turn_deg := position_error_deg(view)) is not None:
            return [messages.out_of_position(tx, turn_deg)]
        if is_empty(view):
            return [messages.empty_cup(tx)] if self._expect_tissue else []
        if not can_find_movement(view):
            return []
        surface = self._surfaces[tx] = fit_surface(view, self._cup_mm)
        tolerance_mm = self._protocol.movement_tolerance_mm
        self._apparent[tx], movement = find_movement(view, surface, tolerance_mm)
        return [messages.moved(tx, movement)] if movement else []

    def fit_breast(self, tx: int, field_at: Callable[[Real], Complex]) -> None:
        """Fit the model by which revisits are sized to a pass that is not stored yet."""
        view = self._pass_view(tx, lambda tx: field_at(self._protocol.rx_deg[tx]))
        if view and can_find_movement(view):
            self._surfaces[tx] = fit_surface(view, self._cup_mm)

    def note_sweeps(self, tx: int, rx_deg: Real, at_s: Real, s21: Sweeps) -> None:
        """Note the sweeps just taken for a pass, by ascending angle, with the clock's times."""
        self._jumps_judged.discard(tx)
        self._jumps.pop(tx, None)
        if not self._replayed and (jumps := find_jumps(self._protocol, rx_deg, at_s, s21)):
            self._jumps[tx] = jumps

    def surely_jumps(self, tx: int) -> bool:
        """Return whether a pass holds a jump that the skin's roughness does not explain."""
        jump = self._jump_in(tx)
        return bool(jump and jump.times_its_limit > (CLOSE_JUMPS if self._is_close else 1))

    def looks_still(self, tx: int) -> bool:
        """Return whether a pass stands out from the rest by neither a jump nor its movement."""
        return not (self._jump_in(tx) or self._stands_out(tx, STANDS_OUT))

    def suspect_jumps(self, passes: Collection[int]) -> list[Jump]:
        """Return the most unusual jumps in those passes that have not been asked about before."""
        found = map(self._jump_in, set(passes) - self._jumps_judged)
        suspects = sorted(filter(None, found), reverse=True)[:SUSPECT_JUMPS]
        self._jumps_judged |= {jump.tx for jump in suspects}
        return suspects

    def was_real(self, jump: Jump, at_s: Real, fresh: Sweeps) -> bool:
        """Return whether a jump is gone from fresh sweeps around it, and so was a movement."""
        again = find_jumps(self._protocol, np.array(jump.rx_deg), at_s, fresh)
        return again is not None and bool(again.sizes_mm.max() < LEFT_AGAIN * jump.size_mm)

    def moved_within_mm(self, tx: int) -> float | None:
        """Return how far the breast moved in a checked pass, or None if its data cannot tell."""
        return self._apparent[tx].trusted_mm if tx in self._apparent else None

    def check_reflection(self, s22: Complex) -> Finding | None:
        """Return what is wrong with one sweep of S22 alone, if anything."""
        return self._watch.check_reflection(s22)

    def disagreeing_passes(
        self, passes: Collection[int], read_pass: ReadPass, groups: set[frozenset[int]] | None
    ) -> set[int]:
        """Return those of the passes between which the breast may have shifted, going by S21.

        If it was sighted as well, `groups` are the passes that lie between the same two sightings.
        """
        views = self._views(passes, read_pass)
        if groups is None:
            return reciprocity.disagreeing_passes(views, self._protocol.movement_tolerance_mm)
        return reciprocity.disagreeing_groups(views, groups, self._suspect_mm)

    def check_alignment(self, passes: Collection[int], read_pass: ReadPass) -> list[Finding]:
        """Return a finding if the arms were out of line in passes that show one place."""
        angle_deg = reciprocity.out_of_line_deg(self._views(passes, read_pass))
        return [messages.out_of_line(angle_deg, tuple(sorted(passes)))] if angle_deg else []

    def moved_at_an_end(self, passes: Collection[int]) -> set[int]:
        """Return the pass, if any, whose first or last sweeps stand out from those of the others.

        Each is named only once. If it stands out when measured again, that is the breast's shape.
        """
        apparent = {tx: one for tx, one in self._apparent.items() if tx in passes}
        ends = sorted((max(one.first_mm, one.last_mm), tx) for tx, one in apparent.items())
        if len(ends) <= END_OTHERS:
            return set()
        (next_mm, _), (most_mm, tx) = ends[-2:]
        limit_mm = max(END_SHARE * self._protocol.movement_tolerance_mm, END_STANDS_OUT * next_mm)
        found = {tx} - self._ends_judged if most_mm > limit_mm else set()
        self._ends_judged |= found
        return found

    def suspect_twitches(self, passes: Collection[int]) -> dict[int, float]:
        """Return those of the passes that stand out from the rest, each with the RX angle of that.

        A short twitch can look like the breast's shape. But shape shows in every pass, and a twitch
        in one. That is no proof, so a second sweep at the same points decides.
        """
        suspects: dict[int, float] = {}
        for tx, one in sorted(self._apparent.items(), key=itemgetter(1), reverse=True):
            least_mm = SUSPECT_SHARE * self._protocol.movement_tolerance_mm
            if tx in self._jumps:
                least_mm = SMOOTH_SHARE * self._suspect_mm
            if self._stands_out(tx, STANDS_ALONE):
                least_mm *= ONE_DIRECTION
            before_deg = self._suspected_deg.get(tx, one.rx_deg + 180)
            is_new = tx in passes and abs(wrap_deg(one.rx_deg - before_deg)) > SAME_PLACE_DEG
            is_large = one.size_mm > least_mm and self._stands_out(tx, STANDS_OUT)
            if is_large and is_new and len(suspects) < SUSPECT_PASSES:
                suspects[tx] = self._suspected_deg[tx] = one.rx_deg
        return suspects

    def check_revisit(
        self,
        points: Sequence[Index],
        stored: Complex,
        fresh: Complex,
        sighted: Sighted = None,
        poses: Sequence[tuple[float, float]] = (),
        twitch: bool = False,
    ) -> list[Finding]:
        """Return what has changed between `stored` and `fresh`, both (point, frequency).

        `poses` gives the TX and RX angles, if they are not quite those of the points. With
        `twitch`, the points are those of a suspected twitch.
        """
        protocol, sweep = self._protocol, self._protocol.sweep
        tx, rx = points[0][0], np.array([rx for _, rx in points])
        every_pass = tuple(range(protocol.shape[0]))
        columns = usable_columns(protocol, REVISIT_FREQUENCIES)
        # Echoes from the room look like noise in one sweep, but cancel between two.
        noise_power = noise.noise_in(sweep, (fresh - stored) / np.sqrt(2))
        if self._replayed or not len(columns):
            differs = (
                power(fresh - stored) > LARGE**2 * power(stored) + NOISE_ALLOWANCE * noise_power
            )
            return [messages.changed(Change("unknown"), tx, every_pass)] if differs else []

        view = make_view(protocol, tx, rx, columns, stored[:, columns], noise_power)
        if poses:
            tx_deg, rx_deg = np.array(poses).T
            tx_mm = complex(position(protocol.tx.radius_mm, tx_deg[0]))
            view = replace(view, tx_mm=tx_mm, rx_mm=position(protocol.rx.radius_mm, rx_deg))
        tolerance_mm = protocol.movement_tolerance_mm
        rx_deg = np.degrees(np.unwrap(np.angle(view.rx_mm)))
        if self._is_close and (sighted == "still" or twitch or np.ptp(rx_deg) < LEAST_ARC_DEG):
            tolerance_mm *= CLOSE_READS
        if twitch and self._stands_out(tx, STANDS_ALONE):
            tolerance_mm *= ONE_DIRECTION
        slip = None
        if sighted != "moved" and (ring := self._rings.get(tx)):
            moved = (fresh - stored)[:, usable_columns(protocol, PASS_FREQUENCIES)] / ring.scale
            slip = find_slip(ring, rx_deg, moved, references=bool(poses))
        fitted = self._surfaces.get(tx) or next(reversed(self._surfaces.values()), None)
        change = find_change(
            view, fresh[:, columns] / view.scale, fitted or self._cup_mm, tolerance_mm, sighted
        )
        if not change or (slip and slip.cause == "slip" and change.cause != "slip"):
            change = slip
        findings = [messages.changed(change, tx, every_pass)] if change else []
        harmless = HARMLESS_NOISE * float(power(stored))
        if noise_power > max(noise.floor(sweep, noise.NOISY_DBM_PER_HZ), harmless):
            findings.append(messages.noisy(every_pass))
        return findings

    def _jump_in(self, tx: int) -> Jump | None:
        """Return a pass's most unusual jump, if it is suspect."""
        if tx not in self._jumps:
            return None
        directive = [surface.directive for surface in self._surfaces.values()]
        is_plain = 2 * sum(directive) < len(directive)
        tolerance_mm = self._suspect_mm * (PLAIN_SENSES if is_plain else 1)
        others = [jumps for i, jumps in self._jumps.items() if i != tx]
        return standing_out(tx, self._jumps[tx], others, tolerance_mm)

    def _stands_out(self, tx: int, times: float) -> bool:
        """Whether a pass's apparent movement is over this many times the median of the others."""
        others = [other.size_mm for i, other in self._apparent.items() if i != tx] or [0]
        own_mm = self._apparent[tx].size_mm if tx in self._apparent else 0
        return own_mm > times * statistics.median_low(others)

    def _neighbours(self, tx: int) -> list[int]:
        """The passes on either side by angle, one of which was measured just before."""
        order = np.argsort(self._protocol.tx_deg % 360).tolist()
        place = order.index(tx)
        return sorted({order[place - 1], order[(place + 1) % len(order)]} - {tx})

    def _views(self, passes: Collection[int], read_pass: ReadPass) -> dict[int, View]:
        views = {} if self._replayed else {tx: self._pass_view(tx, read_pass) for tx in passes}
        return {tx: view for tx, view in views.items() if view}

    def _pass_view(self, tx: int, read_pass: ReadPass) -> View | None:
        columns = usable_columns(self._protocol, PASS_FREQUENCIES)
        data = read_pass(tx) if len(columns) else None
        if data is None:
            return None
        rx = np.argsort(self._protocol.rx_deg[tx] % 360)
        noise_power = noise.noise_in(self._protocol.sweep, data[spread(len(data), NOISE_SWEEPS)])
        return make_view(self._protocol, tx, rx, columns, data[:, columns][rx], noise_power)
