"""The protocols and motions that a rig can run, and how long each takes."""

from contextlib import suppress
from dataclasses import dataclass, field

from rotascan.acquisition import Motion
from rotascan.protocols import protocol_names

import rotascan
from rotascan import InputError, Plan, Protocol, Scanner


@dataclass(frozen=True)
class ProtocolChoices:
    protocols: dict[str, Protocol] = field(default_factory=dict)
    """By name. The first is the default."""
    durations_s: dict[tuple[str, Motion], float] = field(default_factory=dict)

    def motions(self, protocol: str) -> list[Motion]:
        return [motion for name, motion in self.durations_s if name == protocol]

    def resolve(self, protocol: str | None, motion: Motion) -> tuple[str, Motion]:
        """A choice, or the default in place of whatever is not on the menu."""
        name = protocol if protocol in self.protocols else next(iter(self.protocols), "")
        return name or "", motion if motion in self.motions(name or "") else "stepped"


def protocol_choices(scanner: Scanner, default: Protocol) -> ProtocolChoices:
    """The default must fit the rig. Any other that does not is left out."""
    plans: list[Plan] = [rotascan.plan(default, scanner.rig)]
    others = [name for name in protocol_names() if name != default.name]
    for protocol in (default, *map(rotascan.load_protocol, others)):
        for motion in scanner.motions(protocol):
            with suppress(InputError):
                plans.append(rotascan.plan(protocol, scanner.rig, motion))
    return ProtocolChoices(
        {plan.protocol.name: plan.protocol for plan in plans},
        {(plan.protocol.name, plan.motion): plan.duration_s for plan in plans},
    )
