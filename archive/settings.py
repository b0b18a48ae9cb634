"""What a site needs besides its scans to go on working: settings, daily checks, the send queue."""

from pathlib import Path

from rotascan.archive.folders import Site

NAMES = ("rig.toml", "clinic.toml", "console.ini", "rigs", "simulated-rigs", "outbox")
_EARLIER_RIGS = "rig-*.toml"


def files(site: Site) -> list[Path]:
    """Relative to the data folder. Locks and drafts, whose names begin with a dot, are left out."""
    tops = [*(site.folder / name for name in NAMES), *site.folder.glob(_EARLIER_RIGS)]
    paths = (path for top in tops for path in (top.rglob("*") if top.is_dir() else [top]))
    found = (path for path in paths if path.is_file() and not path.name.startswith("."))
    return sorted(path.relative_to(site.folder) for path in found)
