"""Writes files that appear whole or not at all and are private to their owner, and locks them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from rotascan.acquisition.errors import BusyError, StorageError
from rotascan.protocols.errors import InputError

MAX_NAME_BYTES = 240  # leaves room for the names of its draft and its lock


def expanded(path: str | Path) -> Path:
    """Return a path with a leading ~ replaced by the home folder.

    `Path.expanduser` would raise for a name such as `
    $findings.csv`.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into a `StorageError` that an operator can act on."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(
            f"Cannot write {path}: {cause}.",
            "Check that the folder is writable and has free space.",
        ) from error


@contextmanager
def locked(lock_path: Path, busy: str) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies.

    If it is taken, raise a `BusyError` with the message `busy`.
    """
    lock = FileLock(lock_path, blocking=False, thread_local=False)
    with writing(lock_path.parent):
        try:
            lock.acquire()
        except Timeout:  # an OSError, so it must be told apart here
            raise BusyError(busy) from None
    try:
        yield
    finally:
        # Removing the file is safe while the lock is held: another process that has opened it
        # sees that it has gone, and does not take that lock.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def sole_writer(path: Path) -> AbstractContextManager[None]:
    """Hold the lock that keeps a second writer out of a scan file."""
    return locked(path.with_name(f".{path.name}.lock"), f"{path} is being written by another scan.")


def check_new(path: Path, size_bytes: int = 0) -> None:
    """Refuse a path that is taken or cannot hold the file. Missing folders are made."""
    if len(os.fsencode(path.name)) > MAX_NAME_BYTES:
        raise InputError(f"A file's name may be at most {MAX_NAME_BYTES} bytes long.")
    if os.path.lexists(path):
        raise InputError(
            f"{path} already exists, and is never overwritten.", "Choose another name."
        )
    with writing(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        free_bytes = shutil.disk_usage(path.parent).free
    if not os.access(path.parent, os.W_OK):
        raise StorageError(f"Cannot write {path}: the folder is not writable.", "Choose another.")
    if free_bytes < size_bytes:
        raise StorageError(
            f"Cannot write {path}: it needs {size_bytes / 1e6:.0f} MB and the disk has "
            f"{free_bytes / 1e6:.0f} MB free.",
            "Make room or choose another folder.",
        )


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a draft to fill. It takes the name `path`, which must be free, once it is whole."""
    check_new(path)
    with _draft(path) as draft:
        yield draft
        check_new(path)


@contextmanager
def changed_file(path: Path) -> Iterator[Path]:
    """Yield a copy to change. It replaces `path` in one step, so a crash loses nothing."""
    with _draft(path) as draft:
        shutil.copyfile(path, draft)
        yield draft


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    # One fixed name, so that the next writer clears away what a killed one left.
    draft = path.with_name(f".{path.name}.draft")
    with writing(path):
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600, exist_ok=False)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
            _sync_folder(path.parent)
        finally:
            draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
