"""Plays a wire recording back through the real drivers, with no instruments and no waiting."""

import contextlib
import inspect
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from drivers import errors
from drivers.link import Instrument
from drivers.recording import FORMAT, failure, summary
from drivers.registry import ANALYZERS, TURNTABLES
from protocols.errors import InputError, RotascanError
from protocols.protocol import Sweep
from protocols.rig import Rig

_METHODS = {
    "analyzer": ("connect", "configure", "set_rf", "sweep", "fetch", "close"),
    "turntable": ("connect", "home", "start_move", "wait", "position", "stop", "close"),
}
# No driver waits this often without a byte passing, unless it is waiting for ever.
MAX_SILENCES = 1000


class PlaybackError(RotascanError):
    """The drivers no longer do what they did in the recording."""


@dataclass(frozen=True)
class Call:
    """One call to a driver, and how it ended when played back."""

    line: int
    instrument: Instrument
    method: str
    result: Any = None
    error: RotascanError | None = None


class _Header(BaseModel):
    format: str
    rig: str


class _Entry(BaseModel):
    at: float
    on: Instrument
    event: str
    value: Any
    line: int = 0


class _Interrupted(BaseException):
    """Stands for Ctrl-C, or for whatever else cut a call short from outside."""


class _Over(BaseException):
    """Ends the playback. It must get past drivers that swallow errors while they close."""


def play_recording(path: str | Path) -> Iterator[Call]:
    """Repeat the analyzer's calls and then the turntable's, yielding each as it ends.

    Raises `PlaybackError` where a driver sends other bytes, or comes to another result.
    """
    rig = _read_rig(Path(path))
    for instrument, drivers, name in (
        ("analyzer", ANALYZERS, rig.analyzer.driver),
        ("turntable", TURNTABLES, rig.turntable.driver),
    ):
        # A lab's own driver does its own I/O, so there are no bytes to play.
        if name in drivers:
            with contextlib.closing(_read_entries(Path(path), instrument)) as entries:
                tape = _Tape(entries)
                yield from tape.play(drivers[name](rig, tape, tape.open))


def _read_rig(path: Path) -> Rig:
    try:
        with path.open(encoding="utf-8-sig") as file:
            header = _Header.model_validate_json(file.readline(100_000))
        if header.format == FORMAT:
            return Rig.from_toml(header.rig)
    except OSError as error:
        raise InputError(f"Cannot read the recording {path}: {error.strerror}.") from None
    except ValueError:
        pass
    raise InputError(f"{path} is not a rotascan wire recording.")


def _read_entries(path: Path, instrument: str) -> Generator[_Entry, None, None]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            # A crash may have cut the last line short.
            if number == 1 or not line.strip() or not line.endswith(b"\n"):
                continue
            try:
                entry = _Entry.model_validate_json(line)
            except ValidationError:
                raise _damaged(number) from None
            if entry.on == instrument:
                entry.line = number
                yield entry


def _damaged(line: int) -> InputError:
    return InputError(f"Line {line} of the recording is damaged.")


class _Tape:
    """One instrument's entries, standing in for both its link and the clock."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries
        self._next: _Entry | None = None
        self._now = 0.0
        self._silences = 0
        self._driver: Any = None
        self._verdict: RotascanError | None = None

    def play(self, driver: Any) -> Iterator[Call]:
        self._driver = driver
        try:
            self._advance()
            while True:
                yield self._repeat(self._take("call"))
        except _Over:
            if self._verdict:
                raise self._verdict from None

    def _repeat(self, call: _Entry) -> Call:
        try:
            method, *arguments = call.value
            if method not in _METHODS[call.on]:
                raise ValueError
            if method == "configure":
                arguments = [Sweep(**arguments[0])]
            elif method == "sweep":
                arguments = [self._was_cancelled]
            inspect.signature(getattr(self._driver, method)).bind(*arguments)
        except (TypeError, ValueError, IndexError):
            raise _damaged(call.line) from None
        try:
            result = getattr(self._driver, method)(*arguments)
        except _Interrupted:
            self._take("raise")
            return Call(call.line, call.on, method)
        except RotascanError as error:
            # The wording of a message may improve. Its class decides what a scan does.
            raised = failure(error)
            self._take("raise", raised, lambda value: value[:1] == raised[:1])
            return Call(call.line, call.on, method, error=error)
        self._take("return", summary(result), lambda value: value == summary(result))
        return Call(call.line, call.on, method, result)

    def _was_cancelled(self) -> bool:
        entry = self._peek()
        return entry.event == "raise" and entry.value[:1] == ["HaltedError"]

    # The link.

    def open(self) -> Self:
        self._take("open")
        self._fail_if("failed")
        return self

    def send(self, data: bytes) -> None:
        text = data.decode("latin-1")
        self._take("send", text, lambda value: value == text)
        self._fail_if("failed")

    def receive(self, limit_s: float, cancelled: Callable[[], bool] = bool) -> bytes:
        self._fail_if("receive failed")
        if self._peek().event == "receive":
            return str(self._take("receive").value).encode("latin-1", "replace")
        self.sleep(limit_s)
        return b""

    def close(self) -> None:
        self._take("close")

    # The clock.

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += seconds
        self._silences += 1
        if self._silences > MAX_SILENCES:
            self._take("wait")

    def wait_for_input(self, instrument: str, limit_s: float, poll: object) -> bool:
        self.sleep(limit_s)
        return False

    def _fail_if(self, event: str) -> None:
        if self._next and self._next.event == event:
            name, message = self._take(event).value
            raise getattr(errors, name, _Interrupted)(message)

    def _peek(self) -> _Entry:
        if self._next is None:
            raise _Over
        return self._next

    def _take(
        self, event: str, value: Any = None, agrees: Callable[[Any], bool] = lambda _: True
    ) -> _Entry:
        entry = self._peek()
        if entry.event != event or not agrees(entry.value):
            self._verdict = PlaybackError(
                f"The {entry.on} driver departs from the recording at line {entry.line}. Recorded: "
                f"{entry.event} {entry.value!r:.300}. Now: {event} {value!r:.300}."
            )
            self._next = None
            raise _Over
        self._now, self._silences = entry.at, 0
        self._advance()
        return entry

    def _advance(self) -> None:
        try:
            self._next = next(self._entries, None)
        except InputError as error:
            self._next, self._verdict = None, error
        # A halt came from another thread, in between two of this one's steps.
        if self._next and (self._next.on, self._next.event) == ("turntable", "halt"):
            self._advance()
            self._driver.halt()
