"""The scan cache: every voice's print, in memory-mapped files that processes share."""

import itertools
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Floats, Ints, Mask
from voxseek.common.selection import best_of
from voxseek.runtime.threads import Pool
from voxseek.scan.contents import HEADER_FILE, LOCK_FILE, WIDTH, Contents, Header
from voxseek.scan.cosine import CosineQuery
from voxseek.scan.mapped_files import Extent
from voxseek.scan.slots import ATTRIBUTES, Rows, Scanned
from voxseek.scan.writer import Writer

# The work that a thread takes at a time: enough to dwarf a Python call, little enough to stay in its cache.
_TILES_AT_ONCE = 64
_PRINTS_AT_ONCE = 1792

_HEADER_READS = 3


class ScanIndex:
    """Implements `Slots`. Readers take no lock. A missing or damaged folder is at revision 0."""

    def __init__(
        self,
        folder: Path,
        *,
        print_bytes: int,
        scan_bytes: int,
        neural_bytes: int,
        threads: int | None = None,
    ) -> None:
        self._folder = folder
        self._header_path = folder / HEADER_FILE
        self._empty = Contents(folder, Header(print_bytes, scan_bytes, neural_bytes))
        self._seen = (b"", self._empty)
        self._last_filled = self._empty
        self._turns = itertools.count(secrets.randbits(16))  # Processes verify different files.
        self._writing = threading.Lock()
        self._threads = threads
        self._pool = Pool(threads)

    @property
    def header(self) -> Header:
        """As last written by any process. The index holds the database as it was at its revision."""
        return self._on_disk().header

    @property
    def revision(self) -> int:
        return self.header.revision

    def untouched(self) -> bool:
        """False while a writer is at work, or once anything else has changed a file. It reads no file."""
        return not self._on_disk().touched()

    def verify_next(self) -> None:
        """Read one file, each in turn, and empty the index if it is damaged in spite of its status."""
        contents = self._on_disk()
        if files := contents.header.files:
            extent = files[next(self._turns) % len(files)]
            if not contents.intact(extent):  # Or a writer was at work.
                with self.writing([extent]):
                    pass

    @contextmanager
    def writing(self, suspect: Sequence[Extent] = ()) -> Iterator[Writer]:
        """Exclude other writers, and empty the index if it is damaged. Read `revision` again inside."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._writing, FileLock(self._folder / LOCK_FILE, mode=0o600):
            contents = self._on_disk()
            doubtful = [*contents.touched(), *set(suspect).intersection(contents.header.files)]
            if not all(map(contents.intact, doubtful)):
                contents, doubtful = self._empty, []
            with closing(Writer(self._folder, contents, doubtful)) as writer:
                yield writer
                writer.finish()

    def close(self) -> None:
        """Let go of the files and threads. A search that is under way still finishes."""
        self._pool = Pool(self._threads)
        self._seen, self._last_filled = (b"", self._empty), self._empty

    def attribute(self, name: str) -> NDArray[Any]:
        return self._contents().attributes[name]

    def read(self, slots: Ints) -> Rows:
        """Slots past the end read as empty."""
        contents, slots = self._contents(), np.asarray(slots, np.int64)
        attributes = np.zeros(len(slots), ATTRIBUTES)
        inside = (slots >= 0) & (slots < contents.header.length)
        for name in ATTRIBUTES.names or ():
            attributes[name][inside] = contents.attributes[name][slots[inside]]
        return Rows(contents.prints.take(slots), contents.neural.take(slots).view(np.int8), attributes)

    def exact(self, query: Scanned, slots: Ints) -> Floats:
        """Phase 2: the exact scores of these slots."""
        contents, scores = self._contents(), np.empty(len(slots), np.float32)
        prints = contents.neural if isinstance(query, CosineQuery) else contents.prints

        def score(first: int) -> None:
            some = slice(first, first + _PRINTS_AT_ONCE)
            scores[some] = query.exact(prints.take(slots[some]))

        self._pool.each(score, range(0, len(slots), _PRINTS_AT_ONCE))
        return scores

    def survivors(self, query: Scanned, allowed: Mask, count: int) -> Ints:
        contents = self._contents()
        allowed = allowed[: contents.header.length]
        if np.count_nonzero(allowed) <= count:
            return np.flatnonzero(allowed)
        return best_of(self._rough(contents, query, allowed), count, allowed)

    def best_rough(self, query: Scanned, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        """`survivors` with their scores, for merging with another scan index's."""
        contents = self._contents()
        allowed = allowed[: contents.header.length]
        scores = self._rough(contents, query, allowed)
        slots = best_of(scores, count, allowed)
        return slots, scores[slots]

    def _rough(self, contents: Contents, query: Scanned, allowed: Mask) -> Floats:
        """Scores for the slots that `allowed` covers. A tile in which it allows none is not read."""
        starts = np.arange(0, len(allowed), WIDTH)
        needed = np.logical_or.reduceat(allowed, starts)
        scores = np.empty(len(starts) * WIDTH, np.float32)

        def score(task: tuple[int, Bytes]) -> None:
            first, run = task
            rough = query.rough(run)
            scores[first * WIDTH : first * WIDTH + len(rough)] = rough

        tiles = contents.sketches if isinstance(query, CosineQuery) else contents.tiles
        self._pool.each(score, tiles.runs(needed, _TILES_AT_ONCE))
        return scores[: len(allowed)]

    def _contents(self) -> Contents:
        """A search that is under way when the folder is emptied or removed goes on with the files it had."""
        contents = self._on_disk()
        return contents if contents.header.revision or contents.header.length else self._last_filled

    def _on_disk(self) -> Contents:
        for _ in range(_HEADER_READS):  # A writer may be halfway through the header, or replacing a file.
            with suppress(FileNotFoundError, ValueError):
                content = self._header_path.read_bytes()
                seen, contents = self._seen
                if content != seen:
                    contents = Contents(self._folder, contents.header.load(content), contents)
                    self._seen = (content, contents)
                    if contents.header.length:
                        self._last_filled = contents
                return contents
        return self._empty
