"""Read an HDF5 file without the HDF5 library, so that a damaged one can only raise an exception.

The library trusts the addresses and sizes in a file. One wrong bit can make it crash the process,
loop for ever or ask for terabytes. It also shares one cached view among all who have a file open
in a process, so that a notebook's handle would hide a running scan's progress from us.

Here every read is checked against the file's length, and no block is followed twice. Only what
is asked for is read. The code follows the HDF5 File Format Specification, version 3, as far as
h5py uses it for groups, attributes and contiguous datasets. All else raises `UnusualError`, and
is left to the library in a process of its own (see `isolated.py`).

A file is a tree of objects. Each has a header, which is a list of typed messages. A group lists
its members in a symbol table (format 1 of the scan file), or as link messages (format 2). More
than eight links or attributes move from the header to a fractal heap, with a B-tree as its index.
"""

import math
import os
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.scanfile.hdf5_types import (
    TEXT_POINTER,
    DamageError,
    UnusualError,
    decode_shape,
    decode_type,
)

SIGNATURE = b"\x89HDF\r\n\x1a\n"
_NOWHERE = 2**64 - 1
_SHAPE, _LINK_INFO, _TYPE, _LINK, _LAYOUT, _ATTRIBUTE = 1, 2, 3, 6, 8, 12
_CONTINUATION, _SYMBOL_TABLE, _ATTRIBUTE_INFO = 16, 17, 21
_CONTIGUOUS, _CHUNKED = 1, 2


def _number(data: bytes, start: int, size: int = 8) -> int:
    if start + size > len(data):
        raise DamageError("a block is cut short")
    return int.from_bytes(data[start : start + size], "little")


def beginnings(size: int) -> list[int]:
    """Return the offsets at which an HDF5 file may begin, within `size` bytes."""
    return [0, *(2**power for power in range(9, (size - 1).bit_length()))]


class Hdf5File:
    """The objects in an open, unbuffered HDF5 file, by their paths from the root."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._heaps: dict[int, dict[int, bytes]] = {}
        for base in beginnings(os.fstat(file.fileno()).st_size):
            file.seek(base)
            if (block := file.read(96)).startswith(SIGNATURE) and len(block) == 96:
                break
        else:
            raise DamageError("its structure is broken at byte 0")
        self.base = base
        """The offset from which all addresses count: 0, unless `replacing.py` has appended."""
        self.size = os.fstat(file.fileno()).st_size - base
        end, root = {0: (40, 64), 1: (44, 68)}.get(block[8], (28, 36))
        if _number(block, end) > self.size:
            raise DamageError("its end is missing")
        self._nodes = {"": Node(self, _number(block, root))}

    def __getitem__(self, path: str) -> "Node":
        if path not in self._nodes:
            if path not in self:
                raise DamageError(f"/{path} is missing")
            parent, _, name = path.rpartition("/")
            self._nodes[path] = Node(self, self[parent].links[name])
        return self._nodes[path]

    def __contains__(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        return path in self._nodes or (parent in self and name in self[parent].links)

    def walk(self) -> Iterator[tuple[str, "Node | None"]]:
        """Yield each object, parents first. A soft link or a group's second name gives None."""
        groups, paths = {_NOWHERE}, [("", self[""].address)]
        for path, address in paths:
            node = None if address in groups else self[path]
            yield path, node
            if node and node.is_group:
                groups.add(address)
                paths += [(f"{path}/{name}".lstrip("/"), at) for name, at in node.links.items()]

    def block(self, address: int, size: int, signature: bytes = b"") -> bytes:
        """Return bytes of the file, which must begin with `signature`."""
        self._seek(address, size)
        data = self._file.read(size)
        if len(data) != size or not data.startswith(signature):
            raise DamageError(f"its structure is broken at byte {address}")
        return data

    def array(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return the array that is stored at an address."""
        size = math.prod(shape) * dtype.itemsize
        self._seek(address, size)
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._file.readinto(rest)):  # type: ignore[attr-defined]
                raise DamageError("its end is missing")
            rest = rest[count:]
        return self.values(data, shape, dtype)

    def values(self, data: bytearray, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return stored bytes as a little-endian array. Variable-length text becomes `str`."""
        array = np.frombuffer(data, dtype, math.prod(shape))
        if dtype is TEXT_POINTER:
            array = np.array([self._text(*pointer) for pointer in array.tolist()], object)
        elif dtype.byteorder == ">":
            array = array.astype(dtype.newbyteorder("<"))
        return array.reshape(shape)

    def _seek(self, address: int, size: int) -> None:
        if not 0 <= size <= self.size - address:
            raise DamageError("it points beyond its own end")
        self._file.seek(self.base + address)

    def _text(self, length: int, heap: int, number: int) -> str:
        if not length:
            return ""
        if heap not in self._heaps:
            data = self.block(heap, _number(self.block(heap, 16, b"GCOL"), 8))
            at, self._heaps[heap] = 16, {}
            while at + 16 <= len(data) and (key := _number(data, at, 2)):
                size = _number(data, at + 8)
                self._heaps[heap][key] = data[at + 16 : at + 16 + size]
                at += 16 + size + -size % 8
        if len(text := self._heaps[heap].get(number, b"")) != length or b"\0" in text:
            raise DamageError("some of its text is lost")
        return text.decode(errors="surrogateescape")


class Node:
    """A group or a dataset."""

    def __init__(self, file: Hdf5File, address: int) -> None:
        self._file = file
        self.address = address
        self._messages = _messages(file, address)
        self.is_group = _SYMBOL_TABLE in self._messages or _LINK_INFO in self._messages

    @cached_property
    def links(self) -> dict[str, int]:
        """The address of each member of a group, by name."""
        if _SYMBOL_TABLE in self._messages:
            links = dict(_symbols(self._file, self._message(_SYMBOL_TABLE)))
        else:
            links = dict(map(_link, self._all(_LINK, _LINK_INFO)))
        if any(not name or "/" in name for name in links):
            raise DamageError("a name in it is lost")
        return links

    @cached_property
    def attributes(self) -> dict[str, tuple[bytes, bytes, bytes]]:
        """The undecoded type, shape and value of each attribute, by name."""
        found = {}
        for message in self._all(_ATTRIBUTE, _ATTRIBUTE_INFO):
            version, *sizes = struct.unpack_from("<BxHHH", message)
            at, parts = 9 if version == 3 else 8, []
            for size in sizes:
                parts.append(message[at : at + size])
                at += size + (-size % 8 if version == 1 else 0)
            found[parts[0].rstrip(b"\0").decode()] = parts[1], parts[2], message[at:]
        return found

    def attribute(self, name: str) -> NDArray[Any]:
        """Return an attribute's value."""
        dtype, shape, data = self.attributes[name]
        return self._file.values(bytearray(data), decode_shape(shape), decode_type(dtype))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """A dataset's shape."""
        return decode_shape(self._message(_SHAPE))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The type of a dataset's stored bytes."""
        return decode_type(self._message(_TYPE))

    @property
    def chunked(self) -> bool:
        """Whether a dataset is stored in pieces, as a compressed one is."""
        return self._message(_LAYOUT)[1] == _CHUNKED

    @property
    def offset(self) -> int:
        """The address at which a contiguous dataset's bytes begin."""
        layout = self._message(_LAYOUT)
        if layout[0] < 3 or layout[1] != _CONTIGUOUS:
            raise UnusualError("a dataset is not stored in one piece")
        address, size = struct.unpack_from("<QQ", layout, 2)
        if size and address == _NOWHERE:
            raise UnusualError("a dataset has no storage")
        if size != math.prod(self.shape) * self.dtype.itemsize:
            raise DamageError("a dataset does not fit its storage")
        if size and address + size > self._file.size:
            raise DamageError("it points beyond its own end")
        return int(address) if size else 0

    def read(self, rows: slice | None = None) -> NDArray[Any]:
        """Return a contiguous dataset, or consecutive rows of it."""
        offset, shape, dtype = self.offset, self.shape, self.dtype
        if rows is not None:
            wanted = range(shape[0])[rows]
            offset += wanted.start * math.prod(shape[1:]) * dtype.itemsize
            shape = len(wanted), *shape[1:]
        return self._file.array(offset, shape, dtype)

    def _message(self, kind: int) -> bytes:
        if kind not in self._messages:
            raise UnusualError("a dataset lacks its description")
        return self._messages[kind][0]

    def _all(self, kind: int, info_kind: int) -> Iterator[bytes]:
        """Yield the link or attribute messages, from the header and from its fractal heap."""
        yield from self._messages.get(kind, ())
        for info in self._messages.get(info_kind, ()):
            counter_bytes, heap_id = (8, slice(4, 11)) if kind == _LINK else (2, slice(8))
            heap, tree = struct.unpack_from("<QQ", info, 2 + counter_bytes * (info[1] & 1))
            if heap != _NOWHERE:
                ids = [record[heap_id] for record in _records(self._file, tree)]
                yield from _heap_objects(self._file, heap, ids)


def _messages(file: Hdf5File, address: int) -> dict[int, list[bytes]]:
    """Return the messages in an object's header, by type. Shared ones are left out."""
    head = file.block(address, min(40, file.size - address))
    if new := head.startswith(b"OHDR"):
        flags = head[5]
        at, width = 6 + (16 if flags & 32 else 0) + (4 if flags & 16 else 0), 1 << (flags & 3)
        blocks = [file.block(address + at + width, _number(head, at, width))]
        prefix = struct.Struct("<BHBxx" if flags & 4 else "<BHB")
    elif head.startswith(b"\1"):
        blocks, prefix = [file.block(address + 16, _number(head, 8, 4))], struct.Struct("<HHB3x")
    else:
        raise DamageError(f"its structure is broken at byte {address}")
    messages: dict[int, list[bytes]] = {}
    for block in blocks:
        at = 0
        while at + prefix.size <= len(block):
            kind, size, message_flags = prefix.unpack_from(block, at)
            at += prefix.size + size
            if at > len(block):
                raise DamageError(f"its structure is broken at byte {address}")
            message = block[at - size : at]
            if kind == _CONTINUATION:
                if message in messages.get(kind, ()):
                    raise DamageError("its structure runs in a circle")
                more = file.block(_number(message, 0), _number(message, 8), b"OCHK" * new)
                blocks.append(more[4:-4] if new else more)
            if kind == _CONTINUATION or not message_flags & 2:
                messages.setdefault(kind, []).append(message)
    return messages


def _symbols(file: Hdf5File, table: bytes) -> Iterator[tuple[str, int]]:
    """Yield the names and addresses in a symbol table, a B-tree whose names lie in a heap."""
    tree, heap = struct.unpack_from("<QQ", table)
    size, _, address = struct.unpack_from("<QQQ", file.block(heap, 32, b"HEAP"), 8)
    names, nodes, seen = file.block(address, size), [tree], set()
    for node in nodes:
        if node in seen:
            raise DamageError("its structure runs in a circle")
        seen.add(node)
        signature, count = struct.unpack("<4s2xH", file.block(node, 8))
        if signature == b"TREE":
            nodes += [at for (at,) in struct.iter_unpack("<8xQ", file.block(node + 24, 16 * count))]
        else:
            entries = file.block(node, 8 + 40 * count, b"SNOD")[8:]
            for name, at in struct.iter_unpack("<QQ24x", entries):
                yield names[name : names.index(0, name)].decode(), at


def _link(message: bytes) -> tuple[str, int]:
    """Return the name and address in a link message. A soft link has no address."""
    flags = message[1]
    soft = flags & 8 and message[2]
    at = 2 + bool(flags & 8) + 8 * bool(flags & 4) + bool(flags & 16)
    start = at + (1 << (flags & 3))
    end = start + _number(message, at, start - at)
    return message[start:end].decode(), _NOWHERE if soft else _number(message, end)


def _records(file: Hdf5File, address: int) -> list[bytes]:
    """Return the records of a version 2 B-tree. Two levels hold about 2,000 links."""
    size, depth, root, count = struct.unpack("<10xHH2xQH", file.block(address, 26, b"BTHD"))
    if depth > 1 or size > 32:
        raise UnusualError("a group has too many members")
    data, leaves = b"", [(root, count)] if count else []
    if depth:
        node = file.block(root, 6 + count * size + 9 * (count + 1), b"BTIN")[6:]
        data, leaves = node[: count * size], list(struct.iter_unpack("<QB", node[count * size :]))
    data += b"".join(file.block(at, 6 + count * size, b"BTLF")[6:] for at, count in leaves)
    return [data[at : at + size] for at in range(0, len(data), size)]


def _heap_objects(file: Hdf5File, address: int, ids: list[bytes]) -> Iterator[bytes]:
    """Yield objects of a fractal heap: rows of blocks, which double in size from the third on."""
    header = file.block(address, 142, b"FRHP")
    width, first_size, bits, root, rows = struct.unpack_from("<HQ8xH2xQH", header, 110)
    offset_bytes = (bits + 7) // 8
    blocks: dict[int, bytes] = {}
    for heap_id in ids:
        if heap_id[0]:
            raise UnusualError("a link or an attribute is too large")
        offset = _number(heap_id, 1, offset_bytes)
        row = (offset // (width * first_size)).bit_length()
        size = first_size << max(row - 1, 0)
        column, offset = divmod(offset - (width * size if row else 0), size)
        if (number := row * width + column) not in blocks:
            entry = root + 13 + offset_bytes + 8 * number
            block = _number(file.block(entry, 8), 0) if rows else root
            blocks[number] = file.block(block, size, b"FHDB")
        yield blocks[number][offset : offset + _number(heap_id, 1 + offset_bytes, 2)]
