"""A file on disk as the archive knows it. Child processes import this, so it imports no store."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

_BLOCKS, _BLOCK_BYTES = 16, 8192


class File(NamedTuple):
    path: bytes
    size: int
    changed: int  # modification time in nanoseconds


def file_at(path: bytes, facts: os.stat_result) -> File:
    return File(path, facts.st_size, max(-(2**63), min(facts.st_mtime_ns, 2**63 - 1)))


def sampled_digest(path: bytes) -> str:
    """Of the size and of blocks spread from the first byte to the last, so a long file costs no more."""
    with Path(os.fsdecode(path)).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(b"sampled:%d:" % size)
        for block in range(_BLOCKS):
            file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()
