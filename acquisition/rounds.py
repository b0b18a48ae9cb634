"""The checks that begin and end a round: is the rig at fault, and which passes has the breast left?

Theory of operation. A round is a run of passes, ended by a closing check.

- A round begins and ends with a few reference sweeps of S21 at the same poses. They show a slipped
  arm, drift or noise, and the sightings (`sightings`) name the displaced passes.
- If the breast has moved between them, the oldest pass that is kept is revisited (`revisits`) in
  their place. That is done before any pass is measured again, since a slip can no longer be seen
  once she has left every pass from before it.
- She may move during these checks too. So before a change counts, she is sighted once more.
- A shift can hide a slip from both. So once the passes show one place again, they must also show
  the arms in line (`quality.reciprocity`). So must those of a scan that took more than one run.
- If two passes lie between the same sightings and the first shows where she moved, the second is
  revisited at its start. If that agrees, it is kept.
- A shift can come just after one sighting and go just before the next, so a pass that disagrees
  with the others (`quality.reciprocity`) is revisited.
- Where the sightings cannot be relied on, S21 must do. A changed revisit, movement within a pass,
  or passes that disagree with each other suggest a shift, and every pass is then revisited. The
  passes measured just before and after a changed one are not trusted either.

This module measures and judges. The sequencer decides what is measured again.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from rotascan.acquisition.events import Revisiting
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.poses import Point, indices
from rotascan.acquisition.quality import messages
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.findings import Finding, doubted, of_the_rig, show_a_change
from rotascan.acquisition.quality.revisit import Sighted
from rotascan.acquisition.revisits import Pass, Revisits
from rotascan.acquisition.sightings import Displaced, Sightings
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.sweep_store import SweepStore
from rotascan.imaging.measurement import Complex

Outcome = tuple[list[Finding], Displaced]
"""What is wrong with the rig or, if nothing is, the passes that were taken elsewhere."""


@dataclass(frozen=True, eq=False)
class _References:
    """The reference sweeps at one end of a round, and the index of the sighting taken with them."""

    points: list[Point]
    s21: Complex
    sighting: int


class Rounds:
    """Opens and closes the rounds of one run."""

    _opening: _References

    def __init__(
        self,
        instruments: Instruments,
        checker: Checker,
        store: SweepStore,
        passes: SteppedPasses,
        sightings: Sightings,
    ) -> None:
        self._instruments, self._checker, self._passes = instruments, checker, passes
        self._plan, self._writer, self._emit = store.plan, store.writer, store.emit
        self._sightings = sightings
        self._revisits = Revisits(instruments, checker, store, passes)
        self._always_agreed = not store.writer.acquired.any()
        """Whether the reference sweeps have shown the arms in place since the scan began."""

    def join(self, leaving_out: Collection[int]) -> Outcome:
        """Open the first round, and check the stored passes before a run adds to them.

        A finding forbids that. If the breast has left every pass, nothing could be kept, and that
        is a finding too.
        """
        self._open()
        stored = self._stored(leaving_out)
        for points in stored.values():
            self._recall(points)
        findings, displaced = self._displaced(stored, agreed=False, closing=False)
        if stored and displaced.passes >= stored.keys():
            findings = self._revisits.at_start(stored[self._by_age(stored)[0]], "moved")
            findings = [finding for finding in findings if finding.kind != "movement"]
        elif not (findings or (self._writer.status == "complete" and self._writer.acquired.all())):
            kept = [points for tx, points in stored.items() if tx not in displaced.passes]
            spoilt = self._revisits.spoilt_at_the_end(kept)
            displaced = replace(displaced, passes=displaced.passes | spoilt)
        return findings, displaced

    def close(self) -> Outcome:
        """End a round. Its closing reference sweeps also open the next one."""
        self._emit(Revisiting())
        stored, opened = self._stored(), self._opening.sighting
        moved, findings = self._compare_references(stored)
        if of_the_rig(findings):
            return of_the_rig(findings), Displaced()
        agreed = not (moved or findings)
        self._always_agreed &= agreed
        rig, displaced = self._displaced(stored, agreed, closing=True)
        # If the oldest pass has not changed too, she only twitched during the opening sweeps.
        still = self._sightings.says_since(opened) == "still"
        if findings and still and self._by_age(stored)[0] in displaced.passes:
            rig = [messages.changed_without_her(tuple(sorted(stored)))]
        if rig:
            return rig, Displaced()
        displaced = self._and_moved_within(stored, displaced)
        if not (self._always_agreed or displaced.passes or doubted(self._writer.findings)):
            return self._checker.check_alignment(stored, self._writer.read_pass), displaced
        return [], displaced

    def _open(self) -> None:
        """Take the reference sweeps, and any sighting, with which a round begins."""
        at = self._instruments.target
        points, sightings = self._plan.reference_points(at.tx_deg if at else None), self._sightings
        sweeps = [sightings.reflection(points[0].pose)] if self._plan.sighting_deg else []
        s21 = self._passes.check_sweeps(points)
        self._opening = _References(points, s21, len(sightings.reflections))
        if sweeps:
            sightings.add([*sweeps, sightings.reflection(points[-1].pose)])

    def _compare_references(self, stored: dict[int, Pass]) -> tuple[bool, list[Finding]]:
        """Open anew. Return whether she may have moved since the last opening, and what changed."""
        opening, sightings = self._opening, self._sightings
        self._open()
        if (seen := sightings.displaced(stored)) and seen.passes >= stored.keys():
            self._open()  # she has only just moved, perhaps halfway through, and may be back by now

        def compare(fresh: Complex) -> tuple[bool, list[Finding]]:
            sighted = sightings.says_since(opening.sighting)
            poses = [point.pose for point in opening.points]
            findings = self._checker.check_revisit(
                indices(opening.points), opening.s21, fresh, sighted, poses
            )
            if sighted != "moved":
                return False, findings
            # A shift towards the TX can pass for a drift in these few sweeps of S21.
            drifted = sightings.reflections.differs_by_a_gain(opening.sighting)
            return True, [f for f in of_the_rig(findings) if drifted or f.kind != "drift"]

        moved, findings = compare(self._opening.s21)
        if not moved and show_a_change(findings):
            # A breath can tip one comparison over its limit, and so can a cable that a whole turn
            # of the TX has bent. So the very poses of the opening decide.
            fresh = self._passes.check_sweeps(opening.points)
            moved, findings = compare(fresh)
            if show_a_change(findings) and self._has_just_moved():
                moved, findings = compare(fresh)
        return moved, findings

    def _and_moved_within(self, stored: dict[int, Pass], displaced: Displaced) -> Displaced:
        """Add the passes in which she moved unnoticed and, with no sightings, their neighbours."""
        kept = stored.keys() - displaced.passes - doubted(self._writer.findings)
        unnoticed = self._revisits.moved_within({tx: stored[tx] for tx in kept})
        gone = displaced.passes | unnoticed
        moving = unnoticed | doubted(self._writer.findings, {"movement"})
        sighted = self._sightings.displaced(stored) is not None
        beside = () if sighted else self._sightings.and_next_to(moving) - gone - moving
        return Displaced(gone, displaced.shift_mm, beside=frozenset(beside))

    def _has_just_moved(self) -> bool:
        """Sight the breast again, since a shift after the last sighting can pass for a slip."""
        at = self._instruments.target
        return bool(at and self._sightings.has_just_moved(at.tx_deg))

    def _displaced(
        self, stored: dict[int, Pass], agreed: bool, closing: bool, sighted_anew: bool = False
    ) -> Outcome:
        """Find the passes that she has left. Unless `agreed`, revisit the oldest of the rest."""
        spared = self._spare_second_passes(stored)
        seen, sure = self._seen_elsewhere(stored)
        rest = {tx: points for tx, points in stored.items() if tx not in seen.passes}
        changed: set[int] = set()
        shift_mm = seen.shift_mm
        for tx in [] if agreed else self._by_age(rest):
            sighted: Sighted = "still" if sure else None
            findings = [] if tx in spared else self._revisits.at_start(rest[tx], sighted)
            if findings and not sighted_anew and self._has_just_moved():
                return self._displaced(stored, agreed, closing, sighted_anew=True)
            if of_the_rig(findings):
                return of_the_rig(findings), Displaced()
            if findings:
                changed.add(tx)
                shift_mm = shift_mm or findings[0].shift_mm
            if not (findings and sure):
                break
        suspected = changed or doubted(self._writer.findings, {"movement"})
        every = bool(suspected) and not (sure or seen.passes)
        # A few passes are poor evidence against each other. The next closing check will have all.
        if every or (closing and (changed or not seen.passes)):
            changed |= self._changed(rest, changed, every, sure)
        return [], Displaced(seen.passes | changed, shift_mm)

    def _spare_second_passes(self, stored: dict[int, Pass]) -> set[int]:
        """Clear the passes that began after she came to her place, though no sighting shows it."""
        spared, moving = set(), doubted(self._writer.findings, {"movement"})
        for first, second in self._sightings.arrivals():
            if (
                second in stored.keys() - doubted(self._writer.findings)
                and (first in moving or self._checker.surely_jumps(first))
                and self._checker.looks_still(second)
                and self._revisits.agrees_at_once(stored[second])
            ):
                self._sightings.count_as_arrived(second)
                spared.add(second)
        return spared

    def _seen_elsewhere(self, stored: dict[int, Pass]) -> tuple[Displaced, bool]:
        """Return the passes that the sightings show displaced, and whether they have a scale.

        A doubtful sighting counts only if S21 confirms it.
        """
        if (seen := self._sightings.displaced(stored)) is None:
            return Displaced(), False
        confirmed = (
            seen.certain
            or seen.passes & doubted(self._writer.findings, {"movement"})
            or self._revisits.any_differs(stored[tx] for tx in seen.passes)
        )
        return seen if confirmed else Displaced(), self._sightings.reflections.has_scale

    def _changed(
        self, passes: dict[int, Pass], known: set[int], every: bool, sure: bool
    ) -> set[int]:
        """Return the passes that differ when revisited, and those measured next to them.

        With `every`, all are revisited. Otherwise only if one that disagrees with others differs.
        """
        sound = passes.keys() - doubted(self._writer.findings)
        first = sound - known
        if not every:
            groups = {frozenset(self._sightings.partners([tx])) for tx in sound} if sure else None
            first &= self._checker.disagreeing_passes(sound, self._writer.read_pass, groups)
        found = known | self._revisits.differing(passes[tx] for tx in first)
        if found:
            found |= self._revisits.differing(passes[tx] for tx in sound - first - known)
        # She may have moved before or after the points that were revisited.
        return self._sightings.and_next_to(found) & sound

    def _recall(self, points: Pass) -> None:
        """Show the checks a pass of an earlier run, for its model of the breast and its jumps."""
        tx, rx = points[0].tx, [point.rx for point in points]
        self._checker.check_pass(tx, self._writer.read_pass)
        if turn := self._writer.read_turn(tx):
            self._checker.note_sweeps(tx, *turn)
        else:
            rx_deg = np.array([point.pose.rx_deg for point in points])
            sweeps = [self._writer.read_sweep(tx, one) for one in rx]
            self._checker.note_sweeps(tx, rx_deg, self._writer.read_times(tx)[rx], sweeps)

    def _stored(self, leaving_out: Collection[int] = ()) -> dict[int, Pass]:
        """Return the stored points of each pass that has any, by TX index, oldest pass first."""
        acquired, passes = self._writer.acquired, {p[0].tx: p for p in self._plan.passes}
        kept = (tx for tx in self._sightings.order if tx not in leaving_out)
        return {tx: tuple(p for p in passes[tx] if acquired[tx, p.rx]) for tx in kept}

    def _by_age(self, stored: dict[int, Pass]) -> list[int]:
        """Return the passes from oldest to newest, but with the doubtful ones last."""
        return sorted(stored, key=doubted(self._writer.findings).__contains__)
