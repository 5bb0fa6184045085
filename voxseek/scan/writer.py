"""Changes to a scan index: data, a flush to disk, then the header. An interrupted one fails its checksums."""

import secrets
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxseek.common.arrays import Ints
from voxseek.scan.contents import FIELDS, HEADER_FILE, LOCK_FILE, WIDTH, Contents
from voxseek.scan.mapped_files import Extent, Files, open_private, runs
from voxseek.scan.slots import ATTRIBUTES, EMPTY, Rows

# Bounds the memory of a bulk write. Large writes also let Linux map large pages, which scan faster.
_TILES_AT_ONCE = 16
_ROWS_AT_ONCE = _TILES_AT_ONCE * WIDTH


class Writer:
    """Made by `ScanIndex.writing`, which holds the lock."""

    def __init__(self, folder: Path, contents: Contents, verified: Sequence[Extent] = ()) -> None:
        """The `verified` files were touched but are intact, and get new fingerprints."""
        self._folder = folder
        self._contents = contents
        self._published = self._header = contents.header
        self._files = Files(folder, contents.header.fingerprints)
        self._stale_tiles: set[int] = set()
        if not self._header.epoch:
            self._header = replace(self._header, epoch=secrets.randbits(62) + 1)
            self._publish()
        self._remove_unused()
        for extent in verified:
            self._files.open(extent)

    def put(self, slots: Ints, rows: Rows) -> None:
        """Where a slot is named twice, its last row counts."""
        header, count = self._header, len(slots)
        shapes = (rows.prints.shape, rows.neural.shape, rows.attributes.shape)
        if shapes != ((count, header.print_bytes), (count, header.neural_bytes), (count,)):
            raise ValueError(f"Rows of shapes {shapes} do not fit {count} slots of this scan index.")
        ascending, from_end = np.unique(np.asarray(slots, np.int64)[::-1], return_index=True)
        self._grow(ascending)
        for first in range(0, len(ascending), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            chosen = count - 1 - from_end[some]
            self._write(
                ascending[some], Rows(rows.prints[chosen], rows.neural[chosen], rows.attributes[chosen])
            )

    def clear(self, slots: Ints) -> None:
        """Zero every byte of these slots."""
        ascending = np.unique(np.asarray(slots, np.int64))
        self._grow(ascending)
        self._zero(ascending)

    def advance(self, revision: int, token: int = 0) -> None:
        """Make the changes so far durable and visible, and record that they reach `revision`."""
        self._header = replace(self._header, revision=int(revision), token=token)
        self.finish()

    def finish(self) -> None:
        if self._files.changed or self._header != self._published:
            self._publish()

    def close(self) -> None:
        self._files.close()

    def _grow(self, ascending: Ints) -> None:
        """Make room for slots that are about to be written, and empty the slots that they skip."""
        before = self._header
        if len(ascending) and ascending[0] < 0:
            raise ValueError("Slots are numbered from 0.")
        if not len(ascending) or ascending[-1] < before.length:
            return
        grown = replace(before, length=int(ascending[-1]) + 1)
        for extent in set(grown.files) - set(before.files):
            self._files.open(extent)
        if grown.attributes != before.attributes:
            for name, values in self._current().attributes.items():
                self._files.write(grown.attributes, grown.attribute_offset(name), values)
        self._header = grown
        skipped = np.ones(grown.length - before.length, np.bool_)
        skipped[ascending[ascending >= before.length] - before.length] = False
        self._zero(np.flatnonzero(skipped) + before.length)

    def _zero(self, ascending: Ints) -> None:
        for first in range(0, len(ascending), _ROWS_AT_ONCE):
            slots = ascending[first : first + _ROWS_AT_ONCE]
            prints = np.zeros((len(slots), self._header.print_bytes), np.uint8)
            neural = np.zeros((len(slots), self._header.neural_bytes), np.int8)
            self._write(slots, Rows(prints, neural, np.zeros(len(slots), ATTRIBUTES)))

    def _write(self, ascending: Ints, rows: Rows) -> None:
        header, stretches = self._header, list(runs(ascending))
        self._stale_tiles.update(np.unique(ascending // WIDTH).tolist())
        self._files.write_items(header.prints, ascending, rows.prints)
        self._files.write_items(header.neural, ascending, rows.neural)
        hashes = np.fromiter(map(zlib.crc32, np.ascontiguousarray(rows.prints)), np.uint32)
        hashes[rows.attributes["role"] == EMPTY] = 0
        for name in reversed(FIELDS):  # The role, which makes a slot searchable, goes last.
            offset, values = (
                header.attribute_offset(name),
                hashes if name == "hash" else rows.attributes[name],
            )
            for run in stretches:
                self._files.write(
                    header.attributes, offset + int(ascending[run.start]) * values.itemsize, values[run]
                )

    def _current(self) -> Contents:
        self._contents = Contents(self._folder, self._header, self._contents)
        return self._contents

    def _write_tiles(self) -> None:
        full = np.array([n for n in sorted(self._stale_tiles) if n < self._header.length // WIDTH], np.int64)
        for first in range(0, len(full), _TILES_AT_ONCE):
            contents, numbers = self._current(), full[first : first + _TILES_AT_ONCE]
            for tiles in (contents.tiles, contents.sketches):
                if tiles.files:
                    self._files.write_items(tiles.files, numbers, np.concatenate([*map(tiles.made, numbers)]))
        self._stale_tiles.clear()

    def _publish(self) -> None:
        self._write_tiles()
        known = self._header.fingerprints | self._files.sync()
        fingerprints = {extent.name: known[extent.name] for extent in self._header.files}
        self._header = replace(self._header, fingerprints=fingerprints, edition=self._header.edition + 1)
        # The header needs no flush: after a power cut, an older one only means a rebuild.
        with open_private(self._folder / HEADER_FILE) as file:
            file.write(self._header.dump())
            file.truncate()
        if self._header.attributes != self._published.attributes:
            self._remove_unused()
        self._published = self._header

    def _remove_unused(self) -> None:
        used = {HEADER_FILE, LOCK_FILE, *self._header.fingerprints}
        for path in self._folder.iterdir():
            if path.name not in used:
                with suppress(PermissionError):  # Windows keeps a file that a reader still maps.
                    path.unlink()
