"""Store the audit trail so that a change to it can be detected.

The trail is a file of JSON lines that only grows. Each line holds its number and the SHA-256 of the
line before it, so editing, removing or reordering a line breaks the chain at the next one. The last
line has no next one, so its number and hash are kept in a second file, the head.

`append` takes a lock, writes and syncs the line, and then replaces the head. A crash in between
leaves the head behind the trail, which is harmless. It can also leave a torn line: one that stops
short or, after a power cut, has zeros where a sector never reached the disk. The next append
removes that and records a "torn-entry". If the head is missing, a "lost-head" entry records it.

The hashes use no key, so whoever rewrites the whole trail and its head can make them agree. Only an
earlier backup, or a hash that was noted down elsewhere, shows that.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO, NamedTuple

from rotascan.archive.folders import Site, write_atomically

_MOST_NAMED = 20
_END_BYTES = 4096


class _Link(NamedTuple):
    number: int
    digest: str


_START = _Link(0, "0" * 64)


@dataclass(frozen=True)
class AuditCheck:
    """The result of `verify_audit`."""

    entries: int
    """The number of entries in the trail."""
    last_hash: str
    """The last entry's SHA-256. Noted down elsewhere, it proves all entries up to that one."""
    problems: tuple[str, ...]
    """One message for each sign that the trail was changed."""
    notes: tuple[str, ...] = ()
    """Messages about things that are worth knowing, such as a crash, but are not failures."""

    @property
    def ok(self) -> bool:
        """Whether there were no problems."""
        return not self.problems


def append(site: Site, fields: Mapping[str, Any]) -> None:
    """Add an entry with these fields, giving it its number, its time and the previous hash."""
    with site.lock(site.trail):
        site.trail.touch(mode=0o600)
        with site.trail.open("r+b") as file:
            head = _read_head(site)
            last, torn = _repair_end(file, head)
            # Chain the new entry to the head, not to the last line: if that line was edited or
            # lines were cut off, the break then stays in the chain. The exception is a head that
            # is behind the trail, which a crash between the two writes below leaves.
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
    """Return the trail's whole lines and its head, consistent even while it is appended to."""
    if not site.records.is_dir():
        return b"", b""
    # The head is read first, since a trail that has run ahead of its head is still valid.
    head, trail = (p.read_bytes() if p.exists() else b"" for p in (site.head, site.trail))
    return b"".join(line + b"\n" for line in _whole_lines(trail, _parse_head(head))), head


def replace(site: Site, trail: bytes, head: bytes) -> None:
    """Store a copy of a trail and its head, so that a crash leaves a pair that verifies."""
    if not site.head.exists():
        _write_head(site, _START)
    write_atomically(site.trail, trail)
    write_atomically(site.head, head)


def entries(trail: bytes) -> Iterator[dict[str, Any]]:
    """Yield the entries that can be parsed, without checking the chain."""
    return filter(None, map(_parse, trail.split(b"\n")))


def check(trail: bytes, head: bytes) -> AuditCheck:
    """Check the chain of hashes from the first line to the head."""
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


def _whole_lines(content: bytes, head: _Link | None) -> list[bytes]:
    """Return the lines of a trail, or of its end, up to the first that a crash tore.

    All up to the head's entry was on the disk before the head was. Zeros there are damage, and
    those lines are returned for `check` to report.
    """
    *lines, rest = content.split(b"\n")
    lines += [rest] * bool(_parse(rest))
    for place, line in enumerate(lines):
        if head and b"\0" in line:
            before = _link(lines[place - 1]) if place else _START
            if before.number >= head.number:
                return lines[:place]
    return lines


def _repair_end(file: BinaryIO, head: _Link | None) -> tuple[_Link, bool]:
    """Remove a torn end, and go to the end. Return the last link, and whether anything was torn."""
    content = _read_end(file, head)
    lines = _whole_lines(content, head)
    excess = len(content) - sum(len(line) + 1 for line in lines)
    if excess < 0:  # only the line end is missing
        file.write(b"\n")
    elif excess:
        file.truncate(file.seek(-excess, os.SEEK_END))
        os.fsync(file.fileno())  # or another power cut could mix the torn line with the next
    return _link(lines[-1]) if lines else _START, excess > 0


def _read_end(file: BinaryIO, head: _Link | None) -> bytes:
    """Return the trail from the start of a whole line that is no later than the head's."""
    size, wanted = file.seek(0, os.SEEK_END), _END_BYTES
    while head and wanted < size:
        file.seek(size - wanted)
        content = file.read().partition(b"\n")[2]
        if 0 < _link(content.partition(b"\n")[0]).number <= head.number:
            return content
        wanted *= 4
    file.seek(0)
    return file.read()


def _link(line: bytes) -> _Link:
    entry = _parse(line)
    return _Link(entry["number"], _digest(line)) if entry else _START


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
