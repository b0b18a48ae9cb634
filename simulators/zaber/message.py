"""Commands in and replies out: addresses, message IDs and checksums."""

import re
from dataclasses import dataclass

PACKET_BYTES = 80


@dataclass(frozen=True)
class Command:
    """One parsed command."""

    device: int
    """0 is every device."""
    axis: int
    """0 is the whole device."""
    message_id: int | None
    words: tuple[str, ...]
    checksummed: bool


class Rejected(Exception):
    """Raised to answer a command with RJ and this reason."""


def checksum(body: str) -> str:
    """Return the checksum of a message's body, as two hexadecimal digits."""
    return f"{-sum(body.encode('latin-1')) % 256:02X}"


def with_checksum(message: str) -> str:
    """Return the message with its checksum appended."""
    return f"{message}:{checksum(message[1:])}"


def parse(line: str) -> Command | None:
    """Return the command, or None for a line that devices ignore, as with a bad checksum."""
    if not line.startswith("/") or len(line) >= PACKET_BYTES:
        return None
    body, colon, given = line[1:].partition(":")
    if colon and given.upper() != checksum(body):
        return None
    words = body.split()
    numbers: list[int] = []
    while words and len(numbers) < 3 and re.fullmatch("[0-9]+", words[0]):
        numbers.append(int(words.pop(0)))
    device, axis, *_ = *numbers, 0, 0
    message_id = numbers[2] if len(numbers) == 3 else None
    return Command(device, axis, message_id, tuple(words), checksummed=bool(colon))


def integer(word: str) -> int:
    """Parse a whole number, or reject the command."""
    if not re.fullmatch("[+-]?[0-9]{1,10}", word):
        raise Rejected("BADDATA")
    return int(word)
