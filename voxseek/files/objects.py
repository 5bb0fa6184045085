"""An object as a file: ranged reads through an LRU cache of blocks, with read-ahead that doubles."""

import os
import threading
from collections import OrderedDict
from concurrent.futures import Future, wait
from typing import Any, Literal, Self

from voxseek.errors import VoxseekError
from voxseek.files import s3
from voxseek.runtime.sandbox import heartbeat

# What a pass over a whole file has shown of its layout, as JSON. It spares later readers that pass.
SeekIndex = dict[str, Any]

_BLOCK_BYTES = 2**16
_READ_WHOLE, _MOST_AHEAD, _MOST_KEPT = 4, 128, 1024  # blocks
_PREFETCHED_BYTES = 2**20
_TICK_SECONDS = 0.1


class S3Object:
    """One state of an object. It stands where a `Path` does, and can be sent to another process."""

    def __init__(self, listed: s3.Listed, seek_index: SeekIndex | None = None) -> None:
        self.listed, self.seek_index = listed, seek_index or {}
        self.name = listed.url.rpartition("/")[2]
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self._whole: Future[bytes] | None = None
        self._next, self._in_a_row = 0, _READ_WHOLE if listed.size <= _READ_WHOLE * _BLOCK_BYTES else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, S3Object) and other.listed == self.listed

    def __hash__(self) -> int:
        return hash(self.listed)

    def __reduce__(self) -> tuple[Any, ...]:
        return S3Object, (self.listed, self.seek_index)

    def open(self, mode: Literal["rb"]) -> "ObjectReader":
        return ObjectReader(self)

    def prefetch(self) -> None:
        """Start to fetch a small object whole. If that fails, reading it does."""
        if 0 < self.listed.size <= _PREFETCHED_BYTES:
            self._whole = _requested(self.listed, 0, self.listed.size)

    def read(self, start: int, end: int) -> bytes:
        if self._whole:
            return _awaited(self._whole)[start:end]
        first, last = start // _BLOCK_BYTES, -(-end // _BLOCK_BYTES)
        blocks = [self._block(number, last) for number in range(first, last)]
        return b"".join(blocks)[start - first * _BLOCK_BYTES : end - first * _BLOCK_BYTES]

    def _block(self, number: int, needed_until: int) -> bytes:
        if number not in self._blocks:
            self._in_a_row = self._in_a_row if number == self._next else 0
            ahead = range(number, number + min(max(needed_until - number, self._in_a_row), _MOST_AHEAD))
            self._next = next((one for one in ahead if one in self._blocks), ahead.stop)
            self._in_a_row += self._next - number
            end = min(self._next * _BLOCK_BYTES, self.listed.size)
            content = _awaited(_requested(self.listed, number * _BLOCK_BYTES, end))
            for one, at in enumerate(range(0, len(content), _BLOCK_BYTES), number):
                self._blocks[one] = content[at : at + _BLOCK_BYTES]
            while len(self._blocks) > _MOST_KEPT:
                self._blocks.popitem(last=False)
        self._blocks.move_to_end(number)
        return self._blocks[number]


class ObjectReader:
    """A read that failed is raised again on closing, lest a demuxer has taken it for damage or the end."""

    def __init__(self, source: S3Object) -> None:
        self._source, self._size, self._offset = source, source.listed.size, 0
        self._failure: VoxseekError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def read(self, count: int = -1, /) -> bytes:
        if self._failure:
            raise self._failure
        end = self._size if count < 0 else min(self._offset + count, self._size)
        try:
            content = self._source.read(self._offset, end) if self._offset < end else b""
        except VoxseekError as error:
            self._failure = error
            raise
        self._offset += len(content)
        return content

    def close(self) -> None:
        if self._failure:
            raise self._failure


def _requested(listed: s3.Listed, start: int, end: int) -> Future[bytes]:
    reply: Future[bytes] = Future()

    def ask() -> None:
        try:
            reply.set_result(s3.read(listed, start, end))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return reply


def _awaited(reply: Future[bytes]) -> bytes:
    """With heartbeats, since a slow store must not count as a hung decoder. Requests time out anyway."""
    while not wait([reply], _TICK_SECONDS).done:
        heartbeat(0)
    return reply.result()
