"""A content hash (SHA-256) of a file's coded sound, which its tags, pictures and name leave alone."""

import hashlib
from contextlib import ExitStack

from voxseek.audio.formats.recognise import recognise
from voxseek.audio.source import Source, reading
from voxseek.runtime.sandbox import heartbeat


def sound_digest(source: Source) -> str:
    """Reads every coded byte and decodes none. Refuses what `probe` refuses, but for length."""
    digest = hashlib.sha256()
    with reading(), ExitStack() as resources:
        for track in recognise(source, resources).tracks:
            digest.update(f"{track.codec} {track.rate} {track.channels}:".encode())
            for data in track.coded():
                digest.update(data)
                heartbeat(0)
    return digest.hexdigest()
