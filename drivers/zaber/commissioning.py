"""Sets a Zaber stage's travel limits while a rig is being set up."""

from collections.abc import Callable

from rotascan.drivers.clock import Clock
from rotascan.drivers.link import Link
from rotascan.drivers.travel import Mismatch, axes
from rotascan.drivers.zaber.session import Session
from rotascan.drivers.zaber.stage import identify, mismatches, read_settings, required_settings
from rotascan.protocols.rig import Rig


def send_settings(
    link: Link, clock: Clock, rig: Rig, confirm: Callable[[list[Mismatch]], bool]
) -> list[Mismatch]:
    """Correct the limits that disagree with the rig, if `confirm` agrees, and return them."""
    session = Session(link, clock)
    stages = [identify(session, *named) for named in axes(rig).items()]
    wrong = [(s, m) for s in stages for m in mismatches(s, read_settings(session, s))]
    changes = [mismatch for _, mismatch in wrong]
    if not (changes and confirm(changes)):
        return []
    for stage, mismatch in wrong:
        command = f"set {mismatch.setting} {required_settings(stage.axis)[mismatch.setting]}"
        stage.require_accepted(command, *session.ask((stage.address, command)))
    return changes
