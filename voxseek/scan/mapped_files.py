"""Files that are written with ordinary writes and read through read-only maps.

A write to a map on a full disk kills the process, where an ordinary write raises OSError. Windows cannot
resize a mapped file, so each is made at its final size.
"""

import mmap
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Ints
from voxseek.runtime.durable import sync_file
from voxseek.scan.integrity import Fingerprint, checksum_at, fingerprint

_FIRST_BYTES = 2**16
_LARGEST_BYTES = 2**27


class Extent(NamedTuple):
    """One file of a growing array: its items `start` to `stop`."""

    name: str
    start: int
    stop: int
    item_bytes: int

    @property
    def size(self) -> int:
        return (self.stop - self.start) * self.item_bytes


def extents(name: str, item_bytes: int, length: int) -> list[Extent]:
    """The files that hold `length` items. They start small and grow fourfold, up to a limit."""
    result: list[Extent] = []
    start = 0
    for number in count():
        if start >= length or not item_bytes:
            break
        stop = start + max(1, min(_FIRST_BYTES * 4**number, _LARGEST_BYTES) // item_bytes)
        result.append(Extent(f"{name}-{number}", start, stop, item_bytes))
        start = stop
    return result


def mapped(path: Path, size: int) -> Bytes:
    """Raises ValueError if the file is too short. The map lasts as long as any array that views it."""
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    if sys.platform == "linux":
        with suppress(OSError):  # Not every kernel has large pages, which speed up scattered reads.
            content.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(content, np.uint8)


def open_private(path: Path) -> BinaryIO:
    """Open for update, making the file for its owner alone if it is missing."""
    return open(path, "r+b", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))


def runs(ascending: Ints) -> Iterator[slice]:
    """The stretches of consecutive numbers."""
    edges = [0, *(np.flatnonzero(np.diff(ascending) != 1) + 1).tolist(), len(ascending)]
    return map(slice, edges[:-1], edges[1:]) if len(ascending) else iter(())


class Files:
    """The files that one writer has changed and not yet made durable, with their checksums."""

    def __init__(self, folder: Path, fingerprints: Mapping[str, Fingerprint]) -> None:
        self._folder = folder
        self._checksums = {name: known.checksum for name, known in fingerprints.items()}
        self._open: dict[str, BinaryIO] = {}
        self._zero_from: dict[str, int] = {}

    @property
    def changed(self) -> bool:
        return bool(self._open)

    def open(self, extent: Extent) -> BinaryIO:
        """Make the file if it is missing."""
        if extent.name not in self._open:
            file = self._open[extent.name] = open_private(self._folder / extent.name)
            self._checksums.setdefault(extent.name, 0)
            self._zero_from[extent.name] = size = file.seek(0, os.SEEK_END)
            if size != extent.size:
                file.truncate(extent.size)
        return self._open[extent.name]

    def write(self, extent: Extent, offset: int, content: NDArray[Any]) -> None:
        file, name = self.open(extent), extent.name
        new = np.ascontiguousarray(content).reshape(-1).view(np.uint8)
        file.seek(offset)
        old = np.frombuffer(file.read(len(new)) if offset < self._zero_from[name] else b"", np.uint8)
        self._checksums[name] += checksum_at(offset, new) - checksum_at(offset, old)
        self._zero_from[name] = max(self._zero_from[name], offset + len(new))
        file.seek(offset)
        file.write(new.data)
        file.flush()

    def write_items(self, parts: list[Extent], ascending: Ints, items: NDArray[Any]) -> None:
        edges = np.searchsorted(ascending, [0, *(extent.stop for extent in parts)])
        for extent, first, last in zip(parts, edges, edges[1:], strict=False):
            for run in runs(ascending[first:last]):
                offset = (int(ascending[first + run.start]) - extent.start) * extent.item_bytes
                self.write(extent, offset, items[first:last][run])

    def sync(self) -> dict[str, Fingerprint]:
        """Flush the changed files to disk, and return their new fingerprints."""
        names = list(self._open)
        for file in self._open.values():
            sync_file(file.fileno())
        self.close()
        return {name: fingerprint(self._folder / name, self._checksums[name]) for name in names}

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
