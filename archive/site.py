"""The places in a site's data folder. A backup has the same layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from rotascan.acquisition.errors import BusyError
from rotascan.acquisition.files import changed_file, new_file, writing


@dataclass(frozen=True)
class Site:
    folder: Path
    lock_timeout_s: float = 30.0
    """How long to wait for another program that is using the archive."""

    @property
    def scans(self) -> Path:
        return self.folder / "scans"

    @property
    def outbox(self) -> Path:
        """The send queue. Each name begins with a scan's ID, so that erasure can find it."""
        return self.folder / "outbox"

    @property
    def records(self) -> Path:
        return self.folder / "archive"

    @property
    def index(self) -> Path:
        return self.records / "index.sqlite"

    @property
    def elsewhere(self) -> Path:
        return self.records / "elsewhere.json"

    @property
    def trail(self) -> Path:
        return self.records / "audit.jsonl"

    @property
    def head(self) -> Path:
        return self.records / "audit.head"

    @property
    def secret(self) -> Path:
        return self.records / "site-secret"

    def make_folders(self) -> None:
        for folder in (self.folder, self.records, self.scans):
            with writing(folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def turn_at(self, path: Path) -> Iterator[None]:
        """Wait until no other thread or program is changing one of the records."""
        self.make_folders()
        lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=self.lock_timeout_s)
        with writing(path):
            try:
                lock.acquire(poll_interval=0.01)
            except Timeout:
                raise BusyError(f"Another program is holding {path}. Try again.") from None
            try:
                yield
            finally:
                lock.release()


def put(path: Path, content: bytes) -> None:
    """Make or replace a small file in one step."""
    with (changed_file if path.exists() else new_file)(path) as draft:
        draft.write_bytes(content)
