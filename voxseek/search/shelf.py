"""The scan cache: every voice's print in memory-mapped files that processes share."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from voxseek.arrays import Floats, Ints, Mask
from voxseek.model.parts import Query
from voxseek.search.contents import HEADER_FILE, Contents, Header
from voxseek.search.kernels import tile_of
from voxseek.search.slots import FACTS, Rows
from voxseek.search.writer import Writer


class Shelf:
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
        self._empty = Contents(folder, Header(print_bytes, scan_bytes, neural_bytes))
        self._seen = (b"", self._empty)
        self._writing = threading.Lock()

    @property
    def revision(self) -> int:
        return self._contents().header.revision

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._writing, FileLock(self._folder / "lock", mode=0o600):
            with closing(Writer(self._folder, self._contents())) as writer:
                yield writer
                writer.finish()

    def close(self) -> None:
        self._seen = (b"", self._empty)

    def fact(self, name: str) -> NDArray[Any]:
        return self._contents().facts[name]

    def read(self, slots: Ints) -> Rows:
        contents = self._contents()
        facts = np.zeros(len(slots), FACTS)
        for name in FACTS.names or ():
            facts[name] = contents.facts[name][slots]
        return Rows(contents.prints.take(slots), contents.neural.take(slots).view(np.int8), facts)

    def exact(self, query: Query, slots: Ints) -> Floats:
        return query.exact(self._contents().prints.take(slots))

    def survivors(self, query: Query, allowed: Mask, count: int) -> Ints:
        contents, slots = self._contents(), np.flatnonzero(allowed)
        scores = query.rough(tile_of(contents.prints.take(slots), contents.header.scan_bytes))
        return np.sort(slots[np.argsort(-scores, kind="stable")[:count]])

    def nearest(self, direction: Floats, allowed: Mask, count: int) -> Ints:
        slots = np.flatnonzero(allowed & self.fact("heard")[: len(allowed)])
        rows = self.read(slots).neural.astype(np.float32)
        scores = rows @ direction / np.maximum(np.linalg.norm(rows, axis=1), 1)
        return np.sort(slots[np.argsort(-scores, kind="stable")[:count]])

    def _contents(self) -> Contents:
        for _ in range(3):
            with suppress(OSError, ValueError):
                content = (self._folder / HEADER_FILE).read_bytes()
                seen, contents = self._seen
                if content == seen:
                    return contents
                if header := contents.header.load(content):
                    contents = Contents(self._folder, header, contents)
                    self._seen = (content, contents)
                    return contents
        return self._empty
