"""Whether a file still holds what was written: by its status at once, as in Git, or by a checksum."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Bytes

_WORD = 8
_BYTES_AT_ONCE = 2**18
_COARSEST_CLOCK_SECONDS = 3


class Fingerprint(NamedTuple):
    checksum: int
    status: str


def status_of(path: str | Path) -> str:
    """Any write changes it, but so do harmless things such as a copy. Empty for a missing file."""
    try:
        found = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
    except FileNotFoundError:
        return ""
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def fingerprint(path: Path, checksum: int) -> Fingerprint:
    """Backdates the file, or a write within the same tick of the clock would leave its status alone."""
    os.utime(path, (time.time(), time.time() - _COARSEST_CLOCK_SECONDS))
    return Fingerprint(checksum % 2**64, status_of(path))


def checksum_at(offset: int, content: Bytes) -> int:
    """What these bytes add to their file's checksum: the sum of its 64-bit words times 1, 3, 5 and so on.

    Being a sum, it follows a write at the cost of the bytes written. Zeros add nothing.
    """
    total = 0
    for start in range(0, len(content), _BYTES_AT_ONCE):
        part = content[start : start + _BYTES_AT_ONCE]
        first, lead = divmod(offset + start, _WORD)
        words = np.zeros(-(-(lead + len(part)) // _WORD), "<u8")
        words.view(np.uint8)[lead : lead + len(part)] = part
        total += int(words @ np.arange(2 * first + 1, 2 * (first + len(words)), 2, dtype=np.uint64))
    return total


def holds(path: Path, size: int, checksum: int) -> bool:
    """Reads the whole file."""
    total = offset = 0
    try:
        with path.open("rb") as file:
            while content := file.read(_BYTES_AT_ONCE):
                total += checksum_at(offset, np.frombuffer(content, np.uint8))
                offset += len(content)
    except OSError:
        return False
    return (offset, total % 2**64) == (size, checksum)
