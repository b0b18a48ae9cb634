"""Zaber ASCII messages: text in, replies out, no I/O."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from rotascan.drivers.errors import InstrumentError

MESSAGE_IDS = 100

_REPLY = re.compile(
    r"@(?P<body>(?P<device>\d\d) (?P<axis>\d) (?P<id>\d\d) (?P<verdict>OK|RJ) (?P<state>IDLE|BUSY)"
    r" +(?P<flag>--|[A-Z]{2}) (?P<data>[ -9;-~]+))(?::(?P<checksum>[0-9A-Fa-f]{2}))?",
    re.ASCII,
)


class Address(NamedTuple):
    """A device's number on the chain, and the number of one of its axes."""

    device: int
    axis: int
    """0 means the device as a whole."""


@dataclass(frozen=True)
class Reply:
    """One reply from a device."""

    address: Address
    message_id: int
    accepted: bool
    busy: bool
    flag: str
    """The most serious warning flag, or nothing."""
    data: str
    checked: bool
    """Whether it carried a checksum."""


def parse_address(channel: str) -> Address:
    """Return the address in a rig file's channel, such as "1 2"."""
    match = re.fullmatch(r" *0?([1-9]\d?) +([1-9]) *", channel)
    if not match:
        raise InstrumentError(
            f"The channel {channel!r} is not a Zaber axis.",
            "In the rig file, give the device's number and the axis's, such as \"1 2\".",
        )
    return Address(int(match[1]), int(match[2]))


def checksum(body: str) -> int:
    """Return the checksum of a message: the byte that brings its sum to zero."""
    return -sum(body.encode("ascii")) % 256


def encode(address: Address, message_id: int | None, command: str) -> bytes:
    """Return a command as the bytes to send, with its checksum."""
    number = "" if message_id is None else f" {message_id:02d}"
    body = f"{address.device} {address.axis}{number} {command}".rstrip()
    return f"/{body}:{checksum(body):02X}\n".encode("ascii")


def parse(line: str) -> Reply | None:
    """Return the reply in a line, or None for an alert, an info line, damage or a missing ID."""
    match = _REPLY.fullmatch(line)
    if not match or (match["checksum"] and int(match["checksum"], 16) != checksum(match["body"])):
        return None
    return Reply(
        Address(int(match["device"]), int(match["axis"])),
        int(match["id"]),
        accepted=match["verdict"] == "OK",
        busy=match["state"] == "BUSY",
        flag=match["flag"].strip("-"),
        data=match["data"],
        checked=bool(match["checksum"]),
    )
