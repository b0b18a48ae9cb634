"""Where a user's scans and settings live."""

import os
import secrets
from datetime import UTC, datetime
from pathlib import Path

import platformdirs
from rotascan.acquisition.files import writing
from rotascan.archive.site import Site

PATIENT_WAITING_S = 2.0
"""The longest that the archive may take over one step while a patient waits."""


def home() -> Path:
    """The per-user data folder, or the one that ROTASCAN_HOME names. Only its owner may enter."""
    default = platformdirs.user_data_path("rotascan", appauthor=False)
    return _private(Path(os.environ.get("ROTASCAN_HOME") or default).absolute())


def site(lock_timeout_s: float = Site.lock_timeout_s) -> Site:
    """Return the places in this user's data folder."""
    return Site(home(), lock_timeout_s)


def scans_folder() -> Path:
    return _private(home() / "scans")


def new_scan_path() -> Path:
    """A fresh name in the scans folder, which identifies nobody."""
    return scans_folder() / f"scan-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}.h5"


def _private(folder: Path) -> Path:
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
