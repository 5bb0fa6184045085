"""A content hash (SHA-256) of a file's coded sound, which its tags, pictures and name leave alone."""

import hashlib
from contextlib import ExitStack
from itertools import zip_longest

from voxseek.audio.formats.recognise import recognise
from voxseek.audio.source import Source, reading
from voxseek.runtime.sandbox import heartbeat


def sound_digest(source: Source) -> str:
    """Reads every coded byte and decodes none. Refuses what `probe` refuses, but for length."""
    with reading(), ExitStack() as resources:
        tracks = recognise(source, resources).tracks
        digests = [hashlib.sha256(f"{t.codec} {t.rate} {t.channels}:".encode()) for t in tracks]
        # In step, so that one pass over the file serves all the tracks.
        for parts in zip_longest(*(track.coded() for track in tracks), fillvalue=b""):
            for digest, part in zip(digests, parts, strict=True):
                digest.update(part)
            heartbeat(0)
    return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()
