"""One connection's questions and answers, kept in step."""

from collections.abc import Callable

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, PassingError
from rotascan.drivers.link import Link
from rotascan.drivers.scpi.codec import Block, Reply, ReplyReader, garbled, parse_error

REPLY_LIMIT_S = 5.0
MAX_ERRORS = 101  # One more than the queue holds.


class Session:
    """Once a reply has gone missing, a late one could answer the wrong question.

    So `in_step` then stays false, and the only way on is a new connection.
    """

    def __init__(self, link: Link, clock: Clock, *, queues_replies: bool) -> None:
        self._link = link
        self._clock = clock
        self._reader = ReplyReader()
        # A raw socket keeps a slow reply for us. Other transports drop it at the next message.
        self._probe_s = 0.2 if queues_replies else 2.0
        self.in_step = True
        self.identity = ""

    def close(self) -> None:
        self.in_step = False
        self._link.close()

    def write(self, *commands: str) -> None:
        for command in commands:
            self._link.send(command.encode("ascii", "replace") + b"\n")

    def request(
        self, query: str, limit_s: float = REPLY_LIMIT_S, cancelled: Callable[[], bool] = bool
    ) -> Reply:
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
        reply = self.request(query, limit_s)
        if isinstance(reply, Block):
            raise garbled(f"binary data came in answer to {query[:60]}")
        return reply

    def probe(self, query: str) -> str | None:
        """Ask what the analyzer may not know, in which case it says nothing at all."""
        self.in_step = False
        self.write(query)
        first = self._read(self._probe_s)
        replies = [] if first is None else [first]
        # Whatever comes before the identity belongs to the query.
        self.write("*IDN?")
        while (reply := self._read(REPLY_LIMIT_S)) != self.identity:
            if reply is None or len(replies) > query.count("?"):
                raise _silent("*IDN?", REPLY_LIMIT_S)
            replies.append(reply)
        self.in_step = True
        refused = self.errors()
        if refused or len(replies) != 1 or isinstance(replies[0], Block):
            return None
        return replies[0]

    def errors(self) -> list[str]:
        """Empty the error queue."""
        entries: list[str] = []
        while len(entries) < MAX_ERRORS and (entry := parse_error(self.ask("SYST:ERR?"))):
            entries.append(entry)
        return entries

    def _read(self, limit_s: float, cancelled: Callable[[], bool] = bool) -> Reply | None:
        deadline = self._clock.now() + limit_s
        while (reply := self._reader.next_reply()) is None:
            left_s = deadline - self._clock.now()
            # A busy host may get here late. Then one more look finds what has been waiting.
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
