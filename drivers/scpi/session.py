"""Queries and replies on one connection to an analyzer."""

from collections.abc import Callable

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, InstrumentError, PassingError
from rotascan.drivers.link import Link
from rotascan.drivers.scpi.codec import Block, Reply, ReplyReader, garbled, parse_error

REPLY_LIMIT_S = 5.0
MAX_ERRORS = 101  # One more than the queue holds.


class Session:
    """One connection to an analyzer, on which each reply is matched to its query by order.

    Once a reply has gone missing, a late one could be taken for the answer to the next query. So
    `in_step` then stays false, and the only way on is a new connection.
    """

    def __init__(self, link: Link, clock: Clock, *, queues_replies: bool) -> None:
        self._link = link
        self._clock = clock
        self._reader = ReplyReader()
        # A raw socket keeps a slow reply for us. Other transports drop it at the next message.
        self._try_limit_s = 0.2 if queues_replies else 2.0
        self.in_step = True
        self.identity = ""

    def close(self) -> None:
        """Close the connection."""
        self.in_step = False
        self._link.close()

    def write(self, *commands: str) -> None:
        """Send commands that have no reply."""
        for command in commands:
            self._link.send(command.encode("ascii", "replace") + b"\n")

    def command(self, *commands: str) -> None:
        """Send commands that must all be accepted."""
        for text in commands:
            if errors := self.attempt(text):
                raise InstrumentError(
                    "The analyzer refused a setting.",
                    "Check the protocol against its limits, and that it is in its ordinary "
                    f"S-parameter mode. ({text[:60]} gave {errors[0]})",
                )

    def attempt(self, *commands: str) -> list[str]:
        """Send commands that some models refuse, and return the errors that they cause."""
        self.write(*commands)
        return self.errors()

    def request(
        self, query: str, limit_s: float = REPLY_LIMIT_S, cancelled: Callable[[], bool] = bool
    ) -> Reply:
        """Send a query, and return its reply as text or as a binary block."""
        if not self.in_step or self._reader.next_reply() is not None:
            self.in_step = False
            raise garbled("its answers are out of step with the questions")
        self.in_step = False
        self.write(query)
        reply = self._read(limit_s, cancelled)
        if reply is None:
            if cancelled():
                raise HaltedError("The sweep was stopped on request.")
            raise _silent(query, limit_s)
        self.in_step = True
        return reply

    def ask(self, query: str, limit_s: float = REPLY_LIMIT_S) -> str:
        """Send a query, and return its reply, which must be text."""
        reply = self.request(query, limit_s)
        if isinstance(reply, Block):
            raise garbled(f"binary data came in answer to {query[:60]}")
        return reply

    def try_ask(self, query: str) -> str | None:
        """Send a query that the analyzer may not know, and return its text or None."""
        reply = self.try_request(query)
        return None if isinstance(reply, Block) else reply

    def try_request(self, query: str) -> Reply | None:
        """Send a query that the analyzer may not know, and return its reply or None.

        An analyzer sends nothing at all in answer to an unknown query. So `*IDN?` follows it, and
        the identity marks the end of whatever reply there is.
        """
        self.in_step = False
        self.write(query)
        first = self._read(self._try_limit_s)
        replies = [] if first is None else [first]
        # Whatever comes before the identity belongs to the query.
        self.write("*IDN?")
        while (reply := self._read(REPLY_LIMIT_S)) != self.identity:
            if reply is None or len(replies) > query.count("?"):
                raise _silent("*IDN?", REPLY_LIMIT_S)
            replies.append(reply)
        self.in_step = True
        return None if self.errors() or len(replies) != 1 else replies[0]

    def errors(self) -> list[str]:
        """Empty the error queue, and return its entries."""
        entries: list[str] = []
        while len(entries) < MAX_ERRORS and (entry := parse_error(self.ask("SYST:ERR?"))):
            entries.append(entry)
        return entries

    def _read(self, limit_s: float, cancelled: Callable[[], bool] = bool) -> Reply | None:
        deadline = self._clock.now() + limit_s
        while (reply := self._reader.next_reply()) is None:
            left_s = deadline - self._clock.now()
            # A busy host may get here after the deadline. It still reads what has already arrived.
            data = self._link.receive(max(left_s, 0), cancelled)
            if not data:
                return None
            self._reader.feed(data)
        return reply


def _silent(query: str, limit_s: float) -> PassingError:
    return PassingError(
        "The analyzer did not answer.",
        "Check that its program is running with no dialog open, and that no other program is "
        f"using it. (No whole reply to {query[:60]} in {limit_s:.0f} s.)",
    )
