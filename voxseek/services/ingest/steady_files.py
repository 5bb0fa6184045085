"""Holding back files that are still being written, for a run that nobody timed to follow the copying."""

import re
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

from voxseek.files.paths import File, exists, file_at, is_object, split

# What rsync, browsers, and FTP and sync clients call a file until it is whole.
_TEMPORARY = re.compile(
    rb"\..+\.[a-z0-9]{6}|.+\.(part|partial|filepart|crdownload|download|tmp)", re.IGNORECASE | re.DOTALL
)


class Stopped(Exception):
    """The process is stopping, so the run ends here. The next one does the rest."""


class SteadyFiles:
    """A file is steady if two looks, `seconds` apart, find the same size and modification time.

    Its age would not tell: copying may keep a file's date, and a file server has its own clock.
    """

    def __init__(self, seconds: float, stopping: threading.Event) -> None:
        self._seconds, self._stopping = seconds, stopping
        self.unsteady: set[bytes] = set()

    def among(self, batches: Iterable[list[File]]) -> Iterator[list[File]]:
        """The walk goes on while files wait for their second look."""
        seen: deque[tuple[float, list[File]]] = deque()
        for batch in batches:
            must_wait = any(not is_object(file.path) for file in batch)  # An object appears whole.
            seen.append((time.monotonic() + must_wait * self._seconds, batch))
            while seen and seen[0][0] <= time.monotonic():
                yield self._look_again(*seen.popleft())
        while seen:
            yield self._look_again(*seen.popleft())

    def _look_again(self, due: float, batch: list[File]) -> list[File]:
        if self._stopping.wait(due - time.monotonic()):
            raise Stopped
        self.unsteady |= {file.path for file in batch if not (is_object(file.path) or _is_steady(file))}
        return [file for file in batch if file.path not in self.unsteady]


def _is_steady(file: File) -> bool:
    if _TEMPORARY.fullmatch(split(file.path)[1]):
        return False
    now = file_at(file.path)
    return now == file or (now is None and exists(file.path))  # One that cannot be read is to be reported.
