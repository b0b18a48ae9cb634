"""Store the site's DICOM settings, and test them."""

import shutil
from datetime import UTC, datetime

from rotascan.acquisition.files import new_file
from rotascan.archive import audit
from rotascan.archive.folders import site, write_atomically
from rotascan.clinic.errors import PeerError
from rotascan.clinic.settings import ClinicSettings, clinic_settings_path


def save_clinic_settings(settings: ClinicSettings, *, operator: str | None = None) -> None:
    """Write clinic.toml, on record under `operator`. The earlier file is kept beside it."""
    path = clinic_settings_path()
    peers = {"worklist": settings.worklist is not None, "pacs": settings.pacs is not None}
    audit.record(site(), "settings", operator, details=peers)
    if path.exists():
        with new_file(path.with_stem(f"clinic-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}")) as copy:
            shutil.copyfile(path, copy)
    write_atomically(path, settings.to_toml().encode())


def check_peers(settings: ClinicSettings) -> tuple[bool, list[str]]:
    """Ask each server for an echo. Return whether all answered, and a sentence about each."""
    from rotascan.clinic.association import echo  # pynetdicom is slow to import

    answered, lines = True, []
    for name, peer in {"Worklist": settings.worklist, "PACS": settings.pacs}.items():
        try:
            if peer:
                echo(settings.ae_title, peer)
            lines.append(f"{name}: {f'{peer} answers' if peer else 'not configured'}.")
        except PeerError as error:
            answered = False
            lines.append(f"{name}: {error}")
    return answered, lines
