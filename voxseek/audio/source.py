"""The bytes of a file, wherever they lie."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Self

import av

from voxseek.common import limits
from voxseek.errors import TooLarge, UnreadableAudio, VoxseekError
from voxseek.files.objects import S3Object, SeekIndex

Source = Path | S3Object | bytes


class NotAudio(UnreadableAudio):
    """A file of another kind, as opposed to audio that is damaged."""


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise UnreadableAudio(f"The file cannot be read: {error.strerror}.") from error


class Content:
    """Random access to a file. It has no name, so an extension cannot mislead a demuxer."""

    def __init__(self, source: Source, seek_index: SeekIndex | None = None) -> None:
        if isinstance(source, Path) and not source.is_file():
            raise UnreadableAudio(f"There is no file at {source}.")
        self._file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        self._first = 0
        self.seek_index = source.seek_index if isinstance(source, S3Object) else seek_index
        self.size = self._file.seek(0, os.SEEK_END)

    def check_size(self) -> None:
        if self.size == 0:
            raise NotAudio("The file is empty.")
        if self.size > limits.RECORDING_BYTES:
            raise TooLarge(f"The file is larger than the limit of {limits.RECORDING_BYTES >> 30} GB.")

    def read(self, offset: int, count: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        self._file.seek(self._first + offset)
        return self._file.read(min(count, self.size - offset))

    def find(self, pattern: re.Pattern[bytes], first: int, last: int) -> Iterator[int]:
        """The offsets between two others at which a short pattern starts."""
        last, count = min(last, self.size), 2**12
        while first < last:
            count = min(2 * count, 2**18, last - first)
            for found in pattern.finditer(self.read(first, count + 32)):
                if found.start() < count:
                    yield first + found.start()
            first += count

    def part(self, first: int, last: int) -> Self:
        part = copy(self)
        part._first, part.size = self._first + first, last - first
        return part

    def recall(self, name: str) -> Any:
        """What the seek index has on this part of the file, or None."""
        return (self.seek_index or {}).get(f"{name} {self._first} {self.size}")

    def note(self, name: str, value: Any) -> None:
        if self.seek_index is not None:
            self.seek_index[f"{name} {self._first} {self.size}"] = value

    def close(self) -> None:
        self._file.close()


class Cursor:
    """A file object with a place of its own, so that several demuxers can share one `Content`."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._offset, self._failed = 0, False

    def read(self, count: int) -> bytes:
        if self._failed:  # FFmpeg may ask again before PyAV has raised the error, and PyAV prints a second.
            return b""
        try:
            data = self._content.read(self._offset, count)
        except VoxseekError:
            self._failed = True
            raise
        self._offset += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._content.size)[whence]
        return self._offset

    def tell(self) -> int:
        return self._offset
