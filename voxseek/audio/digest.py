"""A content hash (SHA-256) of a file's coded sound, which its tags, pictures and name leave alone."""

import hashlib
import os
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

from voxseek.audio.formats.recognise import recognise
from voxseek.audio.source import Source, reading
from voxseek.common.digests import SOUND
from voxseek.files.objects import SeekIndex
from voxseek.files.paths import Readable
from voxseek.runtime.sandbox import heartbeat

_BLOCKS, _BLOCK_BYTES = 16, 8192


def sound_digest(source: Source, seek_index: SeekIndex | None = None) -> str:
    """Reads every coded byte and decodes none. Refuses what `probe` refuses, but for length."""
    with reading(), ExitStack() as resources:
        tracks = recognise(source, resources, seek_index).tracks
        digests = [hashlib.sha256(f"{t.codec} {t.rate} {t.channels}:".encode()) for t in tracks]
        # In step, so that one pass over the file serves all the tracks.
        for parts in zip_longest(*(track.coded() for track in tracks), fillvalue=b""):
            for digest, part in zip(digests, parts, strict=True):
                digest.update(part)
            heartbeat(0)
    return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()


def digest_of(source: Source) -> str:
    """As the archive stores it. An object's seek index is filled on the way."""
    return SOUND + sound_digest(source)


def digest_and_seek_index(source: Path) -> tuple[str, SeekIndex]:
    seek_index: SeekIndex = {}
    return SOUND + sound_digest(source, seek_index), seek_index


def sampled_digest(source: Readable) -> str:
    """What format 1 knew a file by: its size, and blocks spread from the first byte to the last."""
    with source.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(b"sampled:%d:" % size)
        for block in range(_BLOCKS):
            file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()
