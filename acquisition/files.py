"""Make, replace, move, delete and lock files, so that a crash or a power cut undoes nothing.

A file appears whole or not at all, and is private to its owner. Syncing a file makes its content
last, but not its name: that takes a sync of its folder. So each function here that changes a name
syncs the folder before it returns.

On Windows a file that any program has open cannot be renamed or deleted, and a virus scanner opens
every new one for a moment. So these functions wait for such a file to be closed.
"""

import errno
import mmap
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from rotascan.acquisition.errors import BusyError, StorageError
from rotascan.protocols.errors import InputError

if sys.platform == "win32":
    from rotascan.acquisition import windows

MAX_NAME_BYTES = 240  # leaves room for the names of its draft and its lock
HELD_LIMIT_S = 15.0
"""How long to wait on Windows for another program to close a file."""

T = TypeVar("T")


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
        if os.name == "nt" and isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113
            raise StorageError(
                f"Cannot change {path}: it is open in another program, or is read-only.",
                "Close whatever shows it, and try again.",
            ) from error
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
    with drafting(path, move) as draft:
        yield draft
        check_new(path)


@contextmanager
def changed_file(path: Path) -> Iterator[Path]:
    """Yield a copy to change. It replaces `path` in one step, so a crash loses nothing."""
    with drafting(path, move) as draft:
        shutil.copyfile(path, draft)
        yield draft


@contextmanager
def drafting(path: Path, put_in_place: Callable[[Path, Path], None]) -> Iterator[Path]:
    """Yield an empty draft to fill, sync it, and call `put_in_place(draft, path)`."""
    # One fixed name, so that the next writer clears away what a killed one left.
    draft = path.with_name(f".{path.name}.draft")
    with writing(path):
        once_free(lambda: draft.unlink(missing_ok=True))
        draft.touch(mode=0o600, exist_ok=False)
        try:
            with open_in_place(draft):  # so that no virus scanner can bar writing meanwhile
                yield draft
                sync_file(draft)
            put_in_place(draft, path)
        finally:
            with suppress(PermissionError):
                once_free(lambda: draft.unlink(missing_ok=True))


def once_free(action: Callable[[], T], limit_s: float | None = None) -> T:
    """Call `action`, and again while Windows refuses it, up to `limit_s` or `HELD_LIMIT_S`."""
    return Retrying(
        retry=retry_if_exception_type(PermissionError if os.name == "nt" else ()),
        stop=stop_after_delay(limit_s or HELD_LIMIT_S),
        wait=wait_fixed(0.05),
        reraise=True,
    )(action)


def open_in_place(path: Path) -> FileIO:
    """Open a file unbuffered, to read it and to change it with `write_at`."""
    return once_free(lambda: path.open("r+b", buffering=0))


def write_at(file: FileIO, offset: int, data: bytes) -> None:
    """Overwrite bytes of a file, even if a reader has locked it."""
    try:
        file.seek(offset)
        written = 0
        while written < len(data):
            written += file.write(data[written:])
    except PermissionError:
        # On Windows a reader's lock, such as h5py takes, bars all writes but those through a
        # mapping. A mapping is not the rule, since a disk error in one ends the process.
        lead = offset % mmap.ALLOCATIONGRANULARITY
        with mmap.mmap(file.fileno(), lead + len(data), offset=offset - lead) as view:
            view[lead:] = data
            view.flush()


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
    once_free(lambda: source.replace(target))
    sync_folder(target.parent)
    if source.parent != target.parent:
        sync_folder(source.parent)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        once_free(lambda: shutil.rmtree(path))
    else:
        once_free(lambda: path.unlink(missing_ok=True))
    # Even if it had gone already, since whoever deleted it may not have synced.
    with suppress(FileNotFoundError):
        sync_folder(path.parent)


def sync_file(path: Path) -> None:
    """Wait until a file's content is on the disk."""
    with open_in_place(path) as file:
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
