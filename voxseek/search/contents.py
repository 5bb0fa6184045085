"""What a shelf's folder holds: a header, and the files that the header implies."""

import struct
import zlib
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxseek.arrays import Bytes, Ints
from voxseek.search.blocks import Block, blocks, mapped
from voxseek.search.slots import FACTS

FORMAT = 1
HEADER_FILE = "header"
WIDTH = 2048  # prints in a tile

# The facts, and a hash of each print by which a search samples the archive whatever the order of its slots.
FIELDS = {name: FACTS[name] for name in FACTS.names or ()} | {"draw": np.dtype(np.uint32)}

_NUMBERS = struct.Struct("<7q")


@dataclass(frozen=True)
class Header:
    print_bytes: int
    scan_bytes: int
    neural_bytes: int
    epoch: int = 0  # names the files; drawn anew when the shelf is rebuilt
    length: int = 0
    revision: int = 0

    def dump(self) -> bytes:
        fields = _NUMBERS.pack(FORMAT, *astuple(self))
        return fields + zlib.crc32(fields).to_bytes(4)

    def load(self, content: bytes) -> "Header | None":
        """The header in `content`, if it is whole and for rows of the same sizes as this one."""
        if len(content) != _NUMBERS.size + 4:
            return None
        header = Header(*_NUMBERS.unpack_from(content)[1:])
        return header if header.dump() == content and astuple(header)[:3] == astuple(self)[:3] else None

    @property
    def tiled(self) -> int:
        """How many slots lie in full tiles. The rest are kept by row alone, so adding one is cheap."""
        return self.length // WIDTH * WIDTH

    def prints(self) -> list[Block]:
        return blocks(f"{self.epoch:x}-prints", self.print_bytes, self.length)

    def neural(self) -> list[Block]:
        return blocks(f"{self.epoch:x}-neural", self.neural_bytes, self.length)

    def tiles(self) -> list[Block]:
        return blocks(f"{self.epoch:x}-tiles", self.scan_bytes * WIDTH, self.length // WIDTH)

    def facts(self) -> Block:
        """One file, field after field, so that each field is contiguous. A larger one replaces it."""
        capacity = 1 << max(10, (self.length - 1).bit_length())
        return Block(
            f"{self.epoch:x}-facts-{capacity}", 0, capacity, sum(t.itemsize for t in FIELDS.values())
        )

    def fact_offset(self, name: str) -> int:
        earlier = list(FIELDS.values())[: list(FIELDS).index(name)]
        return self.facts().stop * sum(field.itemsize for field in earlier)

    def files(self) -> list[Block]:
        return [*self.prints(), *self.neural(), *self.tiles(), self.facts()] if self.length else []


class Table:
    """Rows that lie in several arrays."""

    def __init__(self, parts: list[tuple[int, Bytes]], item_bytes: int) -> None:
        self.parts = parts  # each array with the number of its first row
        self.item_bytes = item_bytes

    def take(self, slots: Ints) -> Bytes:
        rows = np.zeros((len(slots), self.item_bytes), np.uint8)
        for start, part in self.parts:
            inside = np.flatnonzero((slots >= start) & (slots < start + len(part)))
            rows[inside] = part[slots[inside] - start]
        return rows


class Contents:
    """Read-only views of a shelf as one header describes it. Raises OSError or ValueError if it cannot."""

    def __init__(self, folder: Path, header: Header, earlier: "Contents | None" = None) -> None:
        known = earlier._maps if earlier else {}
        self._maps: dict[str, Bytes] = {
            block.name: known[block.name] if block.name in known else mapped(folder / block.name, block.size)
            for block in header.files()
        }
        self.header = header
        self.prints = Table(self._parts(header.prints(), header.length), header.print_bytes)
        self.neural = Table(self._parts(header.neural(), header.length), header.neural_bytes)
        self.tiles = [
            (start * WIDTH, part.reshape(-1, header.scan_bytes, WIDTH))
            for start, part in self._parts(header.tiles(), header.length // WIDTH)
        ]
        self.facts = {name: self._fact(name) for name in FIELDS}

    def _parts(self, files: list[Block], length: int) -> list[tuple[int, Bytes]]:
        return [
            (block.start, self._maps[block.name].reshape(-1, block.item_bytes)[: length - block.start])
            for block in files
        ]

    def _fact(self, name: str) -> NDArray[Any]:
        header = self.header
        if not header.length:
            return np.frombuffer(b"", FIELDS[name])
        return np.frombuffer(
            self._maps[header.facts().name], FIELDS[name], header.length, header.fact_offset(name)
        )
