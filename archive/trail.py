"""A file of JSON lines that only grows. Each line holds the SHA-256 of the line before it.

No line vouches for the last one, so its number and hash are kept in a second file, the head.
"""

import hashlib
import json
import mmap
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO, NamedTuple

from rotascan.archive.folders import Site, write_atomically

_MOST_NAMED = 20


class _Link(NamedTuple):
    number: int
    digest: str


_START = _Link(0, "0" * 64)


@dataclass(frozen=True)
class AuditCheck:
    entries: int
    last_hash: str
    """Noted down elsewhere, it vouches for every entry up to this one."""
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems


def append(site: Site, fields: Mapping[str, Any]) -> None:
    with site.lock(site.trail):
        site.trail.touch(mode=0o600)
        with site.trail.open("r+b") as file:
            last, torn = _repair_end(file)
            head = _read_head(site)
            # Going on from the head keeps a changed or cut end on show for good. Only a crash
            # between the two writes below leaves the head behind.
            link = head if head and head.number >= last.number else last
            damage = {"torn-entry": torn, "lost-head": head is None and last != _START}
            if head is None:
                _write_head(site, link)
            for entry in [*({"action": name} for name, met in damage.items() if met), fields]:
                link = _write_line(file, link, entry)
            file.flush()
            os.fsync(file.fileno())
        _write_head(site, link)


def snapshot(site: Site) -> tuple[bytes, bytes]:
    """The whole lines of the trail, and the head, as they stood at one instant."""
    if not site.records.is_dir():
        return b"", b""
    # The head is read first, since a trail that has run ahead of its head is still sound.
    head, trail = (p.read_bytes() if p.exists() else b"" for p in (site.head, site.trail))
    whole, _, rest = trail.rpartition(b"\n")
    return trail + b"\n" if _parse(rest) else whole + b"\n" * bool(whole), head


def entries(trail: bytes) -> Iterator[dict[str, Any]]:
    """Those that can be read. Whether they can be trusted is for `check` to say."""
    return filter(None, map(_parse, trail.split(b"\n")))


def check(trail: bytes, head: bytes) -> AuditCheck:
    expected, link, matches_head = _parse_head(head), _START, False
    problems, notes = [], []
    lines = trail.split(b"\n")[:-1]
    for place, line in enumerate(lines, 1):
        entry = _parse(line)
        if entry is None:
            problems.append(f"line {place} is not an entry")
        elif entry["number"] != link.number + 1:
            problems.append(
                f"entry {entry['number']} follows entry {link.number}: "
                "entries were removed, added or reordered"
            )
        elif entry.get("previous") != link.digest:
            problems.append(f"entry {max(link.number, 1)} was changed, or the link to it")
        elif entry.get("action") == "lost-head":
            problems.append(f"the head was lost after entry {link.number}; more may be missing")
        elif entry.get("action") == "torn-entry":
            notes.append(f"A crash cut off the entry after entry {link.number}.")
        link = _Link(entry["number"] if entry else link.number + 1, _digest(line))
        matches_head |= link == expected
    if expected is None:
        problems += ["the head is missing or damaged, so the end cannot be checked"] * bool(lines)
    elif expected.number > link.number:
        problems.append(f"it ends at entry {link.number} but had {expected.number} entries")
    elif not matches_head and expected != _START:
        problems.append(f"entry {expected.number} was changed")
    if len(problems) > _MOST_NAMED:
        problems[_MOST_NAMED:] = [f"and {len(problems) - _MOST_NAMED} more"]
    return AuditCheck(len(lines), link.digest, tuple(problems), tuple(notes))


def _repair_end(file: BinaryIO) -> tuple[_Link, bool]:
    """Leave the file at the end of a line. Gives its last link, and whether one was torn."""
    if not file.seek(0, os.SEEK_END):
        return _START, False
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = content.rfind(b"\n") + 1
        line = content[content.rfind(b"\n", 0, max(end - 1, 0)) + 1 : max(end - 1, 0)]
        rest = content[end:]
    if _parse(rest):
        file.write(b"\n")
        line, rest = rest, b""
    elif rest:
        file.truncate(file.seek(end))
    entry = _parse(line)
    return _Link(entry["number"], _digest(line)) if entry else _START, bool(rest)


def _write_line(file: BinaryIO, link: _Link, fields: Mapping[str, Any]) -> _Link:
    number, time = link.number + 1, datetime.now(UTC).isoformat(timespec="seconds")
    line = json.dumps({"number": number, "time": time, **fields, "previous": link.digest}).encode()
    file.write(line + b"\n")
    return _Link(number, _digest(line))


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) and type(entry.get("number")) is int else None


def _digest(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()


def _read_head(site: Site) -> _Link | None:
    return _parse_head(site.head.read_bytes()) if site.head.exists() else None


def _parse_head(head: bytes) -> _Link | None:
    fields = _parse(head)
    return _Link(fields["number"], str(fields.get("digest"))) if fields else None


def _write_head(site: Site, link: _Link) -> None:
    write_atomically(site.head, json.dumps(link._asdict()).encode() + b"\n")
