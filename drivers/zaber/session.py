"""One connection to a chain of Zaber devices, where each reply is matched by its message ID."""

import re
from collections.abc import Callable, Sequence

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import PassingError
from rotascan.drivers.lines import LineReader
from rotascan.drivers.link import Link
from rotascan.drivers.zaber import codec
from rotascan.drivers.zaber.codec import Address, Reply

REPLY_LIMIT_S = 0.5
TRIES = 3

Request = tuple[Address, str]
Ticket = tuple[Address, int]


class Session:
    """One connection to a chain of devices, which matches replies to requests by message ID."""

    def __init__(self, link: Link, clock: Clock) -> None:
        self.link = link
        self._clock = clock
        self._reader = LineReader()
        self._last_id = -1
        self.checksummed: set[int] = set()
        """The devices whose replies count only with a checksum."""

    def send(self, requests: Sequence[Request]) -> list[Ticket]:
        """Send requests, and return the address and ID by which to collect each reply.

        They go in one write, so that both axes are asked at nearly the same moment.
        """
        tickets, data = [], b""
        for address, command in requests:
            self._last_id = (self._last_id + 1) % codec.MESSAGE_IDS
            tickets.append((address, self._last_id))
            data += codec.encode(address, self._last_id, command)
        self.link.send(data)
        return tickets

    def collect(self, tickets: Sequence[Ticket]) -> list[Reply] | None:
        """Return the replies in order, or None if one is missing. Other replies are dropped."""
        deadline = self._clock.now() + REPLY_LIMIT_S
        replies: dict[Ticket, Reply] = {}
        while not all(ticket in replies for ticket in tickets):
            left_s = deadline - self._clock.now()
            # Read on briefly past the deadline, for a busy host, but give up on endless noise.
            data = self.link.receive(max(left_s, 0)) if left_s > -REPLY_LIMIT_S else b""
            if not data:
                return None
            for reply in filter(None, map(codec.parse, self._reader.feed(data))):
                if reply.checked or reply.address.device not in self.checksummed:
                    replies[reply.address, reply.message_id] = reply
        return [replies[ticket] for ticket in tickets]

    def ask(self, *requests: Request) -> list[Reply]:
        """Return the replies to requests, with retries. They must be safe to send twice."""
        for _ in range(TRIES):
            if (replies := self.collect(self.send(requests))) is not None:
                return replies
        raise silent()

    def get(self, address: Address, setting: str) -> str | None:
        """Return the value of a setting, or None if the device has no such setting."""
        [reply] = self.ask((address, f"get {setting}"))
        return reply.data if reply.accepted else None

    def pause(self, seconds: float, cancelled: Callable[[], bool] = bool) -> None:
        """Wait on the port, so that a halt or an unplugged cable ends the wait."""
        self._reader.feed(self.link.receive(seconds, cancelled))


def integer(data: str | None) -> int:
    """Return the whole number in a reply's data. Anything else counts as damage."""
    if data is None or not re.fullmatch(r"-?\d{1,18}", data):
        raise silent()
    return int(data)


def silent() -> PassingError:
    """Return the error for an answer that is missing or damaged."""
    return PassingError(
        "A Zaber stage did not answer, or its answer was damaged.",
        "Check its power and the cables along the chain.",
    )
