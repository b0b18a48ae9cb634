"""Findings about passes and revisits, worded for the operator. Passes are counted from 1."""

from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.quality.movement import Jolt
from rotascan.acquisition.quality.revisit import Change

_FREE_THE_ARM = "Check that nothing blocks the arms or catches their cables."


def tx_stalled(tx: int, before: int) -> Finding:
    """It may have stopped on its way to the pass before, so that one is doubtful too."""
    message = f"The TX antenna did not turn to its place for pass {tx + 1}. {_FREE_THE_ARM}"
    return Finding("stalled-axis", message, tuple(sorted((before, tx))))


def misaimed(tx: int, turn_deg: float) -> Finding:
    message = (
        f"In pass {tx + 1} an antenna was about {abs(turn_deg):.0f} degrees from its place. "
        f"{_FREE_THE_ARM} If nothing does, have zero_deg and sense in the rig file checked."
    )
    return Finding("stalled-axis", message, (tx,))


def empty_cup(tx: int) -> Finding:
    message = f"The cup was empty in pass {tx + 1}. Position the patient and scan again."
    return Finding("empty-cup", message, (tx,))


def jolted(tx: int, jolt: Jolt) -> Finding:
    where = f"in pass {tx + 1}, with RX near {jolt.rx_deg:.0f} degrees"
    if jolt.cause == "cable":
        message = f"The signal wavered {where}. Check for a loose antenna cable."
        return Finding("no-signal", message, (tx,))
    if jolt.cause == "unknown":
        message = f"The data jumped {where}: the breast, an arm or a cable moved."
        return Finding("movement", message, (tx,))
    message = f"The breast moved by {jolt.size_mm:.1f} mm or more {where}."
    return Finding("movement", message, (tx,), round(jolt.size_mm, 2))


def twitched(tx: int) -> Finding:
    message = f"Part of pass {tx + 1} differs when measured again: the breast moved for a moment."
    return Finding("movement", message, (tx,))


def changed(change: Change, reference: int, every_pass: tuple[int, ...]) -> Finding:
    """A revisit cannot tell when an arm slipped or the gain changed, so it doubts every pass."""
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


def noisy(every_pass: tuple[int, ...]) -> Finding:
    message = (
        "The data is far noisier than its power and IF bandwidth allow for. "
        "Check the cables, and look for a radio transmitter nearby."
    )
    return Finding("noise", message, every_pass)
