"""Changes to a shelf, in an order that is safe to interrupt: data, then a flush to disk, then the header."""

import secrets
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxseek.arrays import Ints
from voxseek.search.blocks import Files, open_private, runs
from voxseek.search.contents import FIELDS, HEADER_FILE, WIDTH, Contents, Header
from voxseek.search.kernels import tile_of
from voxseek.search.slots import EMPTY, FACTS, Rows

_BATCH = 8 * WIDTH


class Writer:
    """Made by `Shelf.writing`, which holds the lock."""

    def __init__(self, folder: Path, contents: Contents) -> None:
        self._folder = folder
        self._contents = contents
        self._published = self._header = contents.header
        self._files = Files(folder)
        self._stale_tiles: set[int] = set()
        self._changed = False
        if not self._header.epoch:
            self._header = replace(self._header, epoch=secrets.randbits(62) + 1)
            self._publish()

    def put(self, slots: Ints, rows: Rows) -> None:
        """Where a slot is named twice, its last row counts."""
        header, count = self._header, len(slots)
        shapes = (rows.prints.shape, rows.neural.shape, rows.facts.shape)
        if shapes != ((count, header.print_bytes), (count, header.neural_bytes), (count,)):
            raise ValueError(f"Rows of shapes {shapes} do not fit {count} slots of this shelf.")
        if not count:
            return
        ascending, last = np.unique(np.asarray(slots, np.int64)[::-1], return_index=True)
        if ascending[0] < 0:
            raise ValueError("Slots are numbered from 0.")
        self._grow(ascending)
        for first in range(0, len(ascending), _BATCH):
            chosen = count - 1 - last[first : first + _BATCH]
            batch = Rows(rows.prints[chosen], rows.neural[chosen], rows.facts[chosen])
            self._write(ascending[first : first + _BATCH], batch)

    def clear(self, slots: Ints) -> None:
        """Zero every byte of these slots. Those past the end are empty already."""
        ascending = np.unique(np.asarray(slots, np.int64))
        self._zero(ascending[(ascending >= 0) & (ascending < self._header.length)])

    def advance(self, revision: int) -> None:
        """Make the changes so far durable and visible, and record that they reach `revision`."""
        self._header = replace(self._header, revision=revision)
        self._publish()

    def finish(self) -> None:
        if self._changed:
            self._publish()

    def close(self) -> None:
        self._files.close()

    def _grow(self, ascending: Ints) -> None:
        before = self._header
        if ascending[-1] < before.length:
            return
        grown = replace(before, length=int(ascending[-1]) + 1)
        for block in set(grown.files()) - set(before.files()):
            self._files.open(block)
        if grown.facts() != before.facts() and before.length:
            for name, values in self._current().facts.items():
                self._files.write(grown.facts(), grown.fact_offset(name), values)
        self._header = grown
        # An interrupted writer may have left rows past the end.
        skipped = np.ones(grown.length - before.length, np.bool_)
        skipped[ascending[ascending >= before.length] - before.length] = False
        self._zero(np.flatnonzero(skipped) + before.length)

    def _zero(self, ascending: Ints) -> None:
        for first in range(0, len(ascending), _BATCH):
            slots = ascending[first : first + _BATCH]
            prints = np.zeros((len(slots), self._header.print_bytes), np.uint8)
            neural = np.zeros((len(slots), self._header.neural_bytes), np.int8)
            self._write(slots, Rows(prints, neural, np.zeros(len(slots), FACTS)))

    def _write(self, ascending: Ints, rows: Rows) -> None:
        header, facts = self._header, self._header.facts()
        self._changed = True
        self._stale_tiles.update(np.unique(ascending // WIDTH).tolist())
        self._files.write_items(header.prints(), ascending, rows.prints)
        self._files.write_items(header.neural(), ascending, rows.neural)
        draws = np.fromiter(map(zlib.crc32, np.ascontiguousarray(rows.prints)), np.uint32)
        draws[rows.facts["role"] == EMPTY] = 0
        for name in reversed(FIELDS):  # The role, which makes a slot searchable, goes last.
            offset, values = header.fact_offset(name), draws if name == "draw" else rows.facts[name]
            for run in runs(ascending):
                self._files.write(facts, offset + int(ascending[run.start]) * values.itemsize, values[run])

    def _current(self) -> Contents:
        self._contents = Contents(self._folder, self._header, self._contents)
        return self._contents

    def _write_tiles(self) -> None:
        header = self._header
        numbers = [n for n in sorted(self._stale_tiles) if n * WIDTH < header.tiled and header.scan_bytes]
        if numbers:
            prints, files = self._current().prints, header.tiles()
            for number in numbers:
                tile = tile_of(
                    prints.take(np.arange(number * WIDTH, (number + 1) * WIDTH)), header.scan_bytes
                )
                self._files.write_items(files, np.array([number]), tile)
        self._stale_tiles.clear()

    def _publish(self) -> None:
        self._write_tiles()
        self._files.sync()
        # The header needs no flush: after a power cut, an older one only means replaying more.
        with open_private(self._folder / HEADER_FILE) as file:
            file.write(self._header.dump())
            file.truncate()
        if self._header.facts() != self._published.facts():
            self._remove_unused()
        self._published, self._changed = self._header, False

    def _remove_unused(self) -> None:
        used = {block.name for block in self._header.files()}
        for kind in ("prints", "neural", "tiles", "facts"):
            for path in self._folder.glob(f"*-{kind}-*"):
                if path.name not in used:
                    with suppress(PermissionError):  # Windows keeps a file that a reader still maps.
                        path.unlink()
