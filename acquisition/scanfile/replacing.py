"""Put a new version of a scan file in place in one step, even while other programs have it open.

Ordinarily the new version is renamed over the old. Windows refuses that for as long as anyone has
the file open, and a notebook may never close it. Then the new version is appended to the file
instead. HDF5 allows a file to begin at byte 512, 1024, 2048 and so on, and readers take the first
signature that they find at such a place. So wiping the old version's signature, a write of eight
bytes, switches every later reader to the new one.

Either way a crash leaves one version whole, and a program that has the file open keeps the version
that it opened. An appended-to file is larger, until the next change that can rename.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rotascan.acquisition.files import drafting, once_free, open_in_place, sync_folder, write_at
from rotascan.acquisition.scanfile.hdf5 import SIGNATURE, Hdf5File, beginnings

_BLOCK_BYTES = 2**24
_RENAME_LIMIT_S = 0.5  # enough for a search to pass, and a patient may be waiting


@contextmanager
def changed_scan(path: Path) -> Iterator[Path]:
    """Yield a copy of a scan file to change, which then takes its place.

    The old version may stay in the file's bytes, so erasing something takes `files.changed_file`.
    """
    with drafting(path, _put_in_place) as draft:
        with path.open("rb", buffering=0) as source, draft.open("wb") as copy:
            source.seek(Hdf5File(source).base)
            shutil.copyfileobj(source, copy)
        yield draft


def _put_in_place(draft: Path, path: Path) -> None:
    try:
        once_free(lambda: draft.replace(path), _RENAME_LIMIT_S)
    except PermissionError:
        _append(draft, path)
    else:
        sync_folder(path.parent)


def _append(draft: Path, path: Path) -> None:
    with open_in_place(path) as file, draft.open("rb") as source:
        size = os.fstat(file.fileno()).st_size
        *earlier, base = beginnings(2 * size)
        file.truncate(base + draft.stat().st_size)
        while block := source.read(_BLOCK_BYTES):
            write_at(file, base + source.tell() - len(block), block)
        os.fsync(file.fileno())
        # From the end, so that a version left unfinished by a crash is never the first.
        for beginning in reversed(earlier):
            file.seek(beginning)
            if file.read(len(SIGNATURE)) == SIGNATURE:
                write_at(file, beginning, bytes(len(SIGNATURE)))
                os.fsync(file.fileno())
