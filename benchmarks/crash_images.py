"""Record a program's writes and syncs with strace, and build what a power cut could leave of them.

The disk here keeps only what POSIX promises:

- A file's content and size are safe once the file is synced. Until then each 512-byte sector holds
  any one of the contents that it has had since, and the file has any one of the sizes.
- A name is safe once its folder is synced. Until then any of the folder's changes may be missing.
  A rename within a folder is one change. One between folders is two, and either may be missing.
"""

import ast
import json
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SECTOR = 512
Image = dict[Path, bytes | None]
"""Each file's content, and None for each folder, with every folder before what it holds."""
Event = tuple[Any, ...]

_CALLS = (
    "openat,close,read,lseek,write,pwrite64,sendfile,ftruncate,fsync,fdatasync,clone,?clone3,"
    "?mkdir,mkdirat,?rename,?renameat,renameat2,?unlink,unlinkat,?rmdir"
)
_LINE = re.compile(r"(\d+) +(\w+)\((.*)\) += (\w+)(?:<(.*?)>)?")


def record(command: list[str], root: Path, log: Path) -> list[Event]:
    """Run a command, and return what it did under `root`, which must be an empty folder.

    Each line of JSON that it prints becomes a "say" event, in its place among the others.
    """
    options = ["-f", "--seccomp-bpf", "-qq", "-z", "-y", "-xx", "-s", str(2**24), "-e", "raw=read"]
    strace = ["strace", *options, "-e", f"trace={_CALLS}", "-o", str(log)]
    subprocess.run([*strace, *command], check=True, stdout=subprocess.DEVNULL)
    with log.open() as lines:
        calls = [match.groups() for match in map(_LINE.match, lines) if match]
    events = list(_events(calls, root))
    disk = Disk(root)
    for event in events:
        disk.apply(event)
    real = {path: None if path.is_dir() else path.read_bytes() for path in root.rglob("*")}
    assert disk.image(random.Random(), 1) == real, "the record lacks something that was written"
    return events


def _text(escaped: str) -> bytes:
    return ast.literal_eval(f'b"{escaped}"')


def _events(calls: list[tuple[str, ...]], root: Path) -> Iterator[Event]:
    threads = {calls[0][0]}  # other processes have descriptors of their own, and only read
    offsets: dict[int, int] = {}
    for thread, name, arguments, returned, _ in calls:
        if thread in threads and name.startswith("clone") and "CLONE_THREAD" in arguments:
            threads.add(returned)
    for thread, name, arguments, returned, opened in calls:
        if thread not in threads or name.startswith("clone"):
            continue
        words, result = arguments.split(", "), int(returned, 0)
        if name == "openat":
            if (path := Path(_text(opened).decode())).is_relative_to(root):
                offsets[result] = 0
                yield from [("create", path)] * ("O_CREAT" in arguments)
                yield from [("truncate", path, 0)] * ("O_TRUNC" in arguments)
        elif name.startswith(("mkdir", "rename", "unlink", "rmdir")):
            named = re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', arguments)
            paths = [Path(_text(folder).decode(), _text(path).decode()) for folder, path in named]
            if paths[0].is_relative_to(root):
                yield {"mk": "mkdir", "re": "rename"}.get(name[:2], "remove"), *paths
        elif (descriptor := int(words[0].partition("<")[0], 0)) == 1 and name == "write":
            yield "say", json.loads(_text(words[1][1:-1]))
        elif descriptor not in offsets:
            continue
        elif name == "close":
            del offsets[descriptor]
        elif name in ("read", "lseek"):
            offsets[descriptor] = result + offsets[descriptor] * (name == "read")
        else:
            path, offset = _path(words[0]), offsets[descriptor]
            if name.endswith("sync"):
                yield "sync", path
            elif name == "ftruncate":
                yield "truncate", path, int(words[1])
            elif name == "pwrite64":
                yield "write", path, int(words[3]), _text(words[1][1:-1])[:result]
            else:
                offsets[descriptor] += result
                if name == "write":
                    yield "write", path, offset, _text(words[1][1:-1])[:result]
                else:  # shutil's sendfile reads from the offset at which it writes
                    yield "copy", path, offset, _path(words[1]), result


def _path(descriptor: str) -> Path:
    return Path(_text(descriptor.partition("<")[2].partition(">")[0]).decode())


@dataclass
class _File:
    content: bytearray = field(default_factory=bytearray)
    synced: bytes = b""
    sizes: list[int] = field(default_factory=lambda: [0])
    sectors: dict[int, list[bytes]] = field(default_factory=dict)

    def write(self, offset: int, data: bytes) -> None:
        self.content += bytes(max(0, offset - len(self.content)))
        self.content[offset : offset + len(data)] = data
        self._changed(offset, offset + len(data))

    def truncate(self, size: int) -> None:
        before, self.content = len(self.content), self.content[:size].ljust(size, b"\0")
        self._changed(size, before)

    def _changed(self, start: int, stop: int) -> None:
        self.sizes.append(len(self.content))
        for at in range(start - start % SECTOR, stop, SECTOR):
            sector = bytes(self.content[at : at + SECTOR]).ljust(SECTOR, b"\0")
            self.sectors.setdefault(at, []).append(sector)

    def sync(self) -> None:
        self.synced, self.sizes, self.sectors = bytes(self.content), [len(self.content)], {}

    def after_cut(self, chance: random.Random, kept: float) -> bytes:
        content = bytearray(self.synced.ljust(max(self.sizes) + SECTOR, b"\0"))
        for at, versions in self.sectors.items():
            for version in versions:
                if chance.random() < kept:
                    content[at : at + SECTOR] = version
        sizes = [self.sizes[0], *(size for size in self.sizes if chance.random() < kept)]
        return bytes(content[: sizes[-1]])


@dataclass
class _Folder:
    names: dict[str, Any] = field(default_factory=dict)
    synced: dict[str, Any] = field(default_factory=dict)
    changes: list[dict[str, Any]] = field(default_factory=list)

    def change(self, names: dict[str, Any]) -> None:
        self.names |= names
        self.changes.append(names)

    def sync(self) -> None:
        self.synced, self.changes = dict(self.names), []

    def after_cut(self, chance: random.Random, kept: float) -> dict[str, Any]:
        names = dict(self.synced)
        for change in self.changes:
            if chance.random() < kept:
                names |= change
        return {name: node for name, node in names.items() if node is not None}


class Disk:
    """The files under `root`, both as the program sees them and as far as they are safe."""

    def __init__(self, root: Path) -> None:
        self._root, self._top = root, _Folder()

    def apply(self, event: Event) -> None:
        """Carry out one event of a record."""
        match event:
            case "create", path if self._node(path) is None:
                self._node(path.parent).change({path.name: _File()})
            case "mkdir", path:
                self._node(path.parent).change({path.name: _Folder()})
            case "remove", path:
                self._node(path.parent).change({path.name: None})
            case "rename", old, new if old.parent == new.parent:
                self._node(old.parent).change({old.name: None, new.name: self._node(old)})
            case "rename", old, new:
                self._node(new.parent).change({new.name: self._node(old)})
                self._node(old.parent).change({old.name: None})
            case "write", path, offset, data:
                self._node(path).write(offset, data)
            case "copy", path, offset, source, size:
                self._node(path).write(offset, self._node(source).content[offset : offset + size])
            case "truncate", path, size:
                self._node(path).truncate(size)
            case "sync", path:
                self._node(path).sync()

    def image(self, chance: random.Random, kept: float) -> Image:
        """Return what a cut now leaves, if each unsynced change is kept with probability `kept`."""
        image: Image = {}
        waiting = [(self._root, self._top)]
        for path, folder in waiting:
            for name, node in folder.after_cut(chance, kept).items():
                if isinstance(node, _Folder):
                    image[path / name] = None
                    waiting.append((path / name, node))
                else:
                    image[path / name] = node.after_cut(chance, kept)
        return image

    def _node(self, path: Path) -> Any:
        node = self._top
        for name in path.relative_to(self._root).parts:
            node = node.names.get(name)
        return node
