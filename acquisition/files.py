"""Make, replace, move, delete and lock files, so that a crash or a power cut undoes nothing.

A file appears whole or not at all, and is private to its owner. Syncing a file makes its content
last, but not its name: that takes a sync of its folder. So each function here that changes a name
syncs the folder before it returns.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from rotascan.acquisition.errors import BusyError, StorageError
from rotascan.protocols.errors import InputError

if sys.platform == "win32":
    from rotascan.acquisition import windows

MAX_NAME_BYTES = 240  # leaves room for the names of its draft and its lock


def expanded(path: str | Path) -> Path:
    """Return a path with a leading ~ replaced by the home folder.

    `Path.expanduser` would raise for a name such as `~$findings.csv`.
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
def locked(lock_path: Path, busy: str, mode: int = 0o600) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies.

    If it is taken, raise a `BusyError` with the message `busy`.
    """
    lock = FileLock(lock_path, mode=mode, blocking=False, thread_local=False)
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
        make_folder(path.parent)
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
            sync_file(draft)
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    """Make a folder and its missing parents, open to their owner alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_folder(folder.parent)
        if sys.platform == "win32":
            windows.make_private_folder(folder)
        else:
            folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def move(source: Path, target: Path) -> None:
    """Rename a file or folder within one disk, replacing any file at `target`."""
    make_folder(target.parent)
    source.replace(target)
    sync_folder(target.parent)
    if source.parent != target.parent:
        sync_folder(source.parent)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    # Even if it had gone already, since whoever deleted it may not have synced.
    with suppress(FileNotFoundError):
        sync_folder(path.parent)


def sync_file(path: Path) -> None:
    """Wait until a file's content is on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Wait until a folder's list of names is on the disk. Windows has no call for this."""
    if os.name != "posix":
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder, and some folders may only be written to.
        if error.errno not in (errno.EINVAL, errno.EACCES):
            raise
