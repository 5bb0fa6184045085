"""A part of a recording, to listen to."""

from collections.abc import Iterator
from itertools import chain, repeat

from voxseek.audio.decode import Source, open_audio
from voxseek.audio.pcm import pcm_bytes, wav_head
from voxseek.common.units import RATE


def excerpt_wav(source: Source, *, start: float, end: float, channel: int | None = None) -> Iterator[bytes]:
    """A 16 kHz mono WAV file in pieces, padded to the length asked for. Bad input raises at the first."""
    with open_audio(source, start=start, end=end) as stream:
        pieces = chain(map(pcm_bytes, stream.mono(channel)), repeat(bytes(2 * RATE)))
        remaining = 2 * round((end - start) * RATE)
        first = next(pieces)
        yield wav_head(remaining, 1, RATE)
        for piece in chain([first], pieces):
            yield piece[:remaining]
            remaining -= len(piece)
            if remaining <= 0:
                return
