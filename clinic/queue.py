"""The send queue on disk: one small file for each scan, which holds no identity and no image.

The image is made from the scan file when it is sent, so a correction is never overtaken.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from rotascan.acquisition.files import writing
from rotascan.acquisition.scanfile.header import Header
from rotascan.archive.folders import PATIENT_WAITING_S, Site, site, write_atomically
from rotascan.archive.names import scan_key
from rotascan.clinic.settings import clinic_settings
from rotascan.protocols.errors import InputError, RotascanError

_log = logging.getLogger("rotascan")


class Send(BaseModel):
    """One scan's way to the PACS."""

    model_config = ConfigDict(frozen=True)

    scan_id: str
    path: Path | None
    queued_at: AwareDatetime
    state: Literal["waiting", "held", "sent"] = "waiting"
    """`waiting` for the PACS, or `held` by something about the scan."""
    message: str = "Not tried yet."
    attempts: int = 0
    tried_at: AwareDatetime | None = None
    allow_flagged: bool = False
    instance_uid: str | None = None
    """Of the image that the PACS accepted."""


def add(site: Site, scan_id: str, path: Path, allow_flagged: bool = False) -> Send:
    send = Send(
        scan_id=scan_key(scan_id),
        path=path.absolute(),
        queued_at=datetime.now(UTC),
        allow_flagged=allow_flagged,
    )
    with _lock(site):
        write_atomically(_entry(site, scan_id), send.model_dump_json().encode())
    return send


def add_if_automatic(header: Header, path: Path) -> None:
    """For a scan that begins or ends. Nothing here may hold the scan up or fail it."""
    try:
        if header.exam.patient and _automatic(header):
            add(site(PATIENT_WAITING_S), header.scan_id, path)
    except (RotascanError, OSError, ValueError) as error:
        _log.warning("The scan is not queued for the PACS: use `rotascan pacs send`. %s", error)


def add_again(site: Site, scan_id: str, path: Path) -> None:
    """For a corrected scan: if it was meant for the PACS, so is what it has become."""
    if earlier := _read(_entry(site, scan_id)) or receipt(site, scan_id):
        add(site, scan_id, path, earlier.allow_flagged)


def entries(site: Site) -> list[Send]:
    """What has not been sent, oldest first."""
    found = filter(None, map(_read, site.outbox.glob("[!.]*.json")))
    return sorted(found, key=lambda send: send.queued_at)


def receipt(site: Site, scan_id: str) -> Send | None:
    """The latest send of this scan that the PACS accepted."""
    return _read(_receipt(site, scan_id))


def record_attempt(site: Site, send: Send) -> None:
    """Record how an attempt ended, unless its entry was erased or renewed meanwhile."""
    entry, content = _entry(site, send.scan_id), send.model_dump_json().encode()
    with _lock(site):
        if (now := _read(entry)) is None:
            return
        if send.state == "sent":
            write_atomically(_receipt(site, send.scan_id), content)
            if now.queued_at == send.queued_at:
                entry.unlink()
        elif now.queued_at == send.queued_at and now != send:
            write_atomically(entry, content)


def remove(site: Site, scan_id: str) -> None:
    with _lock(site):
        _entry(site, scan_id).unlink(missing_ok=True)


def _automatic(header: Header) -> bool:
    try:
        pacs = clinic_settings().pacs
    except InputError:  # a slip in the file must not lose the day's images
        return not header.simulated
    return pacs is not None and pacs.automatic and (pacs.accept_simulated or not header.simulated)


@contextmanager
def _lock(site: Site) -> Iterator[None]:
    with writing(site.outbox):
        site.outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
    with site.lock(site.outbox / "entries"):
        yield


def _entry(site: Site, scan_id: str) -> Path:
    return site.outbox / f"{scan_key(scan_id)}.json"


def _receipt(site: Site, scan_id: str) -> Path:
    return site.outbox / "sent" / f"{scan_key(scan_id)}.json"


def _read(path: Path) -> Send | None:
    try:
        return Send.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValidationError):  # its name is enough for the archive to find the scan
        return Send(scan_id=path.stem, path=None, queued_at=datetime.fromtimestamp(0, UTC))
