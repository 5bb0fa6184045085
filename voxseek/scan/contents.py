"""What a scan index's folder holds: a header, and the files that the header implies."""

import json
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Ints, Mask
from voxseek.model.fast_scan import WIDEST, gather, read_only, tile_of
from voxseek.scan.cosine import sketch_bytes, sketches_of
from voxseek.scan.integrity import Fingerprint, holds, status_of
from voxseek.scan.mapped_files import Extent, extents, mapped, runs
from voxseek.scan.slots import ATTRIBUTES

FORMAT = 4
HEADER_FILE, LOCK_FILE = "header", "lock"
WIDTH = 2048  # prints in a tile

# By the hash of each print, a search samples the archive whatever the order of its slots.
FIELDS = {name: ATTRIBUTES[name] for name in ATTRIBUTES.names or ()} | {"hash": np.dtype(np.uint32)}

_LAYOUT = ("format", "print_bytes", "scan_bytes", "neural_bytes")
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Header:
    print_bytes: int
    scan_bytes: int
    neural_bytes: int
    epoch: int = 0  # names the files; chosen anew when the scan index is rebuilt
    length: int = 0
    revision: int = 0
    token: int = 0  # tells the revision from those of the same number in other histories
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)  # of the files, by name
    edition: int = 0  # counts the headers written, so that readers notice any change
    format: int = FORMAT

    def dump(self) -> bytes:
        text = json.dumps(asdict(self)).encode()
        return text + zlib.crc32(text).to_bytes(_CHECKSUM_BYTES)

    def load(self, content: bytes) -> "Header":
        """Raises ValueError unless `content` is a whole header for rows of the same sizes as this one's."""
        text, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
        if zlib.crc32(text).to_bytes(_CHECKSUM_BYTES) != checksum:
            raise ValueError("The header is damaged.")
        values = json.loads(text)
        if any(values[name] != getattr(self, name) for name in _LAYOUT):
            raise ValueError("The header is for another layout.")
        fingerprints = {name: Fingerprint(*known) for name, known in values.pop("fingerprints").items()}
        return Header(**values, fingerprints=fingerprints)

    @cached_property
    def prints(self) -> list[Extent]:
        return extents(f"{self.epoch:x}-prints", self.print_bytes, self.length)

    @cached_property
    def neural(self) -> list[Extent]:
        return extents(f"{self.epoch:x}-neural", self.neural_bytes, self.length)

    @cached_property
    def tiles(self) -> list[Extent]:
        """Only full tiles are stored, so adding a voice writes one row, not a byte in every column."""
        return extents(f"{self.epoch:x}-tiles", self.scan_bytes * WIDTH, self.length // WIDTH)

    @cached_property
    def sketches(self) -> list[Extent]:
        """Tiles of the neural prints' sketches."""
        tile_bytes = sketch_bytes(self.neural_bytes) * WIDTH
        return extents(f"{self.epoch:x}-sketches", tile_bytes, self.length // WIDTH)

    @cached_property
    def attributes(self) -> Extent:
        """One file, field after field, so that each field is contiguous. One twice as large replaces it."""
        capacity = 1 << max(10, (self.length - 1).bit_length())
        slot_bytes = sum(kind.itemsize for kind in FIELDS.values())
        return Extent(f"{self.epoch:x}-attributes-{capacity}", 0, capacity, slot_bytes)

    @property
    def files(self) -> list[Extent]:
        return (
            [*self.prints, *self.neural, *self.tiles, *self.sketches, self.attributes] if self.length else []
        )

    def attribute_offset(self, name: str) -> int:
        earlier = list(FIELDS.values())[: list(FIELDS).index(name)]
        return self.attributes.stop * sum(kind.itemsize for kind in earlier)


class Table:
    """Rows of bytes that lie in several maps."""

    def __init__(self, files: list[Extent], maps: dict[str, Bytes], length: int, row_bytes: int) -> None:
        self._starts = [extent.start for extent in files]
        self._parts = [maps[extent.name].reshape(-1, row_bytes)[: length - extent.start] for extent in files]
        self._length, self._row_bytes = length, row_bytes

    def take(self, numbers: Ints) -> Bytes:
        """Copy some rows. Those that do not exist are zero."""
        numbers = read_only(np.asarray(numbers, np.int64))
        if not len(numbers):
            return np.zeros((0, self._row_bytes), np.uint8)
        lowest, highest = int(numbers.min()), int(numbers.max())
        allocate = np.empty if lowest >= 0 and highest < self._length else np.zeros
        rows = allocate((len(numbers), self._row_bytes), np.uint8)
        for n in range(max(0, bisect_right(self._starts, lowest) - 1), bisect_right(self._starts, highest)):
            gather(self._parts[n], self._starts[n], numbers, rows)
        return rows

    def slices(self, stop: int, most: int) -> Iterator[tuple[int, Bytes]]:
        """Views of the rows before `stop`, each with the number of its first row."""
        for start, part in zip(self._starts, self._parts, strict=True):
            part = part[: max(0, stop - start)]
            for first in range(0, len(part), most):
                yield start + first, part[first : first + most]


class Tiles:
    """The first bytes of every slot's row, column by column: [tiles, columns, WIDTH]."""

    def __init__(
        self,
        files: list[Extent],
        maps: dict[str, Bytes],
        length: int,
        columns: int,
        rows_of: Callable[[Ints], Bytes],
    ) -> None:
        self.files, self._length, self._columns, self._rows_of = files, length, columns, rows_of
        self._stored = Table(files, maps, length // WIDTH, columns * WIDTH)

    def made(self, number: int, width: int = WIDTH) -> Bytes:
        """One tile, made afresh from the rows."""
        return tile_of(self._rows_of(number * WIDTH + np.arange(width)), self._columns)

    def runs(self, needed: Mask, most: int) -> Iterator[tuple[int, Bytes]]:
        """Runs of the needed tiles, each with the number of its first."""
        for first, tiles in self._stored.slices(len(needed), most):
            tiles = tiles.reshape(len(tiles), self._columns, WIDTH)
            if needed[first : first + len(tiles)].all():
                yield first, tiles
                continue
            numbers = np.flatnonzero(needed[first : first + len(tiles)])
            for run in runs(numbers):
                yield first + int(numbers[run.start]), tiles[numbers[run.start] : numbers[run.stop - 1] + 1]
        if needed[self._length // WIDTH :].any():
            yield self._length // WIDTH, self._last

    @cached_property
    def _last(self) -> Bytes:
        """The slots after the last full tile, padded to whole vectors."""
        number, rest = divmod(self._length, WIDTH)
        return self.made(number, rest + -rest % WIDEST)


class Contents:
    """Read-only views of a scan index as one header describes it.

    Raises FileNotFoundError if a file is missing, and ValueError if it is too short.
    """

    def __init__(self, folder: Path, header: Header, earlier: "Contents | None" = None) -> None:
        known = earlier._by_inode if earlier else {}
        self._folder = folder
        self._by_inode: dict[tuple[str, int], Bytes] = {}  # A file may have been replaced by a copy.
        for extent in header.files:
            key = (extent.name, (folder / extent.name).stat().st_ino)
            self._by_inode[key] = known[key] if key in known else mapped(folder / extent.name, extent.size)
        self._maps = {name: content for (name, _), content in self._by_inode.items()}
        self.header = header
        self.prints = Table(header.prints, self._maps, header.length, header.print_bytes)
        self.neural = neural = Table(header.neural, self._maps, header.length, header.neural_bytes)
        self.tiles = Tiles(header.tiles, self._maps, header.length, header.scan_bytes, self.prints.take)
        self.sketches = Tiles(
            header.sketches,
            self._maps,
            header.length,
            sketch_bytes(header.neural_bytes),
            lambda slots: sketches_of(neural.take(slots)),
        )
        self.attributes = {name: self._attribute(name) for name in FIELDS}

    def touched(self) -> list[Extent]:
        """The files whose status is not as their last writer left it."""
        known = self.header.fingerprints
        return [
            extent
            for extent in self.header.files
            if status_of(f"{self._folder}/{extent.name}") != known[extent.name].status
        ]

    def intact(self, extent: Extent) -> bool:
        return holds(self._folder / extent.name, extent.size, self.header.fingerprints[extent.name].checksum)

    def _attribute(self, name: str) -> NDArray[Any]:
        header = self.header
        if not header.length:
            return np.frombuffer(b"", FIELDS[name])
        return np.frombuffer(
            self._maps[header.attributes.name], FIELDS[name], header.length, header.attribute_offset(name)
        )
