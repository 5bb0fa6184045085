"""Files on disk, by the path that the archive stores. Child processes import this, so it imports no store."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from voxseek.audio.digest import sound_digest
from voxseek.audio.source import Source
from voxseek.common.digests import SOUND

_BLOCKS, _BLOCK_BYTES = 16, 8192


class File(NamedTuple):
    path: bytes
    size: int
    changed: int  # modification time in nanoseconds


def file_from(path: bytes, facts: os.stat_result) -> File:
    return File(path, facts.st_size, max(-(2**63), min(facts.st_mtime_ns, 2**63 - 1)))


def file_at(path: bytes) -> File | None:
    """None unless a file can be read there. It is not opened."""
    try:
        facts = local_path(path).stat()
    except OSError:
        return None
    return file_from(path, facts) if stat.S_ISREG(facts.st_mode) and os.access(path, os.R_OK) else None


def local_path(path: bytes) -> Path:
    """Where a decoder reads the file."""
    return Path(os.fsdecode(path))


def base_name(path: bytes) -> str:
    return path.rpartition(os.fsencode(os.sep))[2].decode(errors="replace")


def digest_of(source: Source) -> str:
    return SOUND + sound_digest(source)


def sampled_digest(path: bytes) -> str:
    """What format 1 knew a file by: its size, and blocks spread from the first byte to the last."""
    with local_path(path).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(b"sampled:%d:" % size)
        for block in range(_BLOCKS):
            file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()
