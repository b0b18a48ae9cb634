"""Findings about passes and revisits, worded for the operator. Passes are counted from 1."""

from collections.abc import Collection

from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.quality.movement import Movement
from rotascan.acquisition.quality.revisit import Change

_FREE_THE_ARM = "Check that nothing blocks the arms or catches their cables."


def tx_stalled(tx: int, before: int) -> Finding:
    """Report a TX that did not turn. It may have stopped a pass earlier, so both are doubtful."""
    message = f"The TX antenna did not turn to its place for pass {tx + 1}. {_FREE_THE_ARM}"
    return Finding("stalled-axis", message, tuple(sorted((before, tx))))


def out_of_position(tx: int, turn_deg: float) -> Finding:
    """Report an antenna that was `turn_deg` from its place."""
    message = (
        f"In pass {tx + 1} an antenna was about {abs(turn_deg):.0f} degrees from its place. "
        f"{_FREE_THE_ARM} If nothing does, have zero_deg and sense in the rig file checked."
    )
    return Finding("stalled-axis", message, (tx,))


def out_of_line(angle_deg: float, passes: tuple[int, ...]) -> Finding:
    """Report an error in the angle between the antennas, which these passes share."""
    message = (
        f"The antennas are about {angle_deg:.1f} degrees out of line: an arm may have slipped. "
        f"{_FREE_THE_ARM} If nothing does, have zero_deg in the rig file checked."
    )
    return Finding("stalled-axis", message, passes)


def empty_cup(tx: int) -> Finding:
    """Report an empty cup in a patient's scan."""
    message = f"The cup was empty in pass {tx + 1}. Position the patient and scan again."
    return Finding("empty-cup", message, (tx,))


def wild_value(tx: int) -> Finding:
    """Report a value that fits neither its trace nor the neighbouring sweeps."""
    message = f"Pass {tx + 1} holds a wild value, as a damaged transfer or interference leaves."
    return Finding("wild-value", message, (tx,))


def moved(tx: int, movement: Movement) -> Finding:
    """Report movement, or a loose cable, during a pass."""
    where = f"in pass {tx + 1}, with RX near {movement.rx_deg:.0f} degrees"
    if movement.cause == "cable":
        message = f"The signal wavered {where}. Check for a loose antenna cable."
        return Finding("no-signal", message, (tx,))
    if movement.cause == "unknown":
        message = f"The data jumped {where}: the breast, an arm or a cable moved."
        return Finding("movement", message, (tx,))
    message = f"The breast moved by {movement.size_mm:.1f} mm or more {where}."
    return Finding("movement", message, (tx,), round(movement.size_mm, 2))


def moved_beside(passes: Collection[int]) -> Finding:
    """Report passes whose first or last sweeps may share a movement in the pass next to them."""
    message = f"The breast may have moved at one end of {named(passes)}."
    return Finding("movement", message, tuple(sorted(passes)))


def named(passes: Collection[int]) -> str:
    """Name passes by their TX indices, as in "passes 1, 2, 5"."""
    return f"pass{'es' if len(passes) > 1 else ''} {', '.join(str(i + 1) for i in sorted(passes))}"


def mending(passes: Collection[int], shift_mm: float | None, extra_s: float, when: str) -> str:
    """Say that passes are measured again because the breast moved, and how long that takes."""
    minutes, seconds = divmod(5 * max(round(extra_s / 5), 1), 60)
    longer = f"{minutes} min " * bool(minutes) + f"{seconds} s" * bool(seconds)
    return (
        f"The breast moved{_by(shift_mm)}, so {named(passes)} will be measured again {when}. "
        f"That takes about {longer.strip()} longer. Ask her to stay as she is."
    )


def beyond_mending(passes: Collection[int], shift_mm: float | None) -> str:
    """Say that the breast has moved, and that the budget would not cover these passes."""
    return (
        f"The breast moved{_by(shift_mm)}, and measuring {named(passes)} again would take too "
        "long. Unless she moves back, this scan will not pass."
    )


BLIND = (
    "This protocol has too few RX positions or frequencies to show a movement that comes and goes "
    "within a pass."
)


def moved_and_stayed(shift_mm: float | None) -> Finding:
    """Report a lasting shift that there is no time to mend."""
    message = (
        f"The breast has moved{_by(shift_mm)}, and mending the scan would take too long. "
        "Scan this breast again."
    )
    return Finding("shift", message, shift_mm=shift_mm and round(shift_mm, 2))


def lay_elsewhere(passes: Collection[int]) -> Finding:
    """Report passes that there is no time to mend, although the oldest is in place."""
    message = f"The breast lay elsewhere in {named(passes)}, and there was no time to mend that."
    return Finding("movement", message, tuple(sorted(passes)))


def _by(shift_mm: float | None) -> str:
    return f" by about {shift_mm:.1f} mm" if shift_mm else ""


def changed(change: Change, reference: int, every_pass: tuple[int, ...]) -> Finding:
    """Report a revisit's change. A slip or a drift cannot be dated, so it doubts every pass."""
    since = f"since pass {reference + 1}"
    match change.cause:
        case "shift":
            message = (
                f"The breast has moved by about {change.size:.1f} mm {since} and stayed there. "
                "Scan this breast again."
            )
            return Finding("shift", message, shift_mm=round(change.size, 2))
        case "unknown":
            message = (
                f"The data has changed throughout {since}: the breast has moved a long way, "
                "or the set-up has changed. Scan this breast again."
            )
            return Finding("shift", message)
        case "some-points":
            message = (
                f"Some points of pass {reference + 1} differ when measured again: the breast "
                "moved during that pass, or is moving now."
            )
            return Finding("movement", message, (reference,))
        case "slip":
            message = f"An arm has slipped by about {change.size:.1f} degrees {since}."
            return Finding("stalled-axis", f"{message} {_FREE_THE_ARM}", every_pass)
        case "drift":
            message = (
                f"The signal has drifted by {change.size:.0%} {since}. "
                "Check the antenna cables' connectors, and let the analyzer warm up."
            )
            return Finding("drift", message, every_pass)


def changed_without_her(every_pass: tuple[int, ...]) -> Finding:
    """Report a lasting change of S21 that the sightings show not to be the breast's."""
    message = (
        "The data has changed although the breast has not moved: an arm may have slipped. "
        f"{_FREE_THE_ARM}"
    )
    return Finding("stalled-axis", message, every_pass)


def noisy(every_pass: tuple[int, ...]) -> Finding:
    """Report more noise than the sweep's settings account for."""
    message = (
        "The data is far noisier than its power and IF bandwidth allow for. "
        "Check the cables, and look for a radio transmitter nearby."
    )
    return Finding("noise", message, every_pass)
