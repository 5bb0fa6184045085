"""Parts of a recording, to listen to and to look at."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from voxseek.audio.decode import Source, open_audio
from voxseek.audio.pcm import pcm_bytes, wav_head
from voxseek.errors import InvalidInput
from voxseek.model.parts import RATE

_BLOCKS_HELD = 15  # five minutes
_ENDLESS = 2**32 - 2**12
_STEPS_A_PEAK = 8


def excerpt_wav(
    source: Source, *, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Iterator[bytes]:
    """A 16 kHz mono WAV file in pieces. Bad input raises at the first.

    One of five minutes or more is streamed, under a header that leaves its length open.
    """
    with open_audio(source, start=start, end=end) as stream:
        pieces = map(pcm_bytes, stream.mono(channel))
        held = list(islice(pieces, _BLOCKS_HELD + 1))
        yield wav_head(sum(map(len, held)) if len(held) <= _BLOCKS_HELD else _ENDLESS, 1, RATE)
        yield from held
        yield from pieces


def peaks(source: Source, *, start: float = 0.0, end: float | None = None, count: int) -> list[float]:
    """The loudest sample in each of `count` equal parts, as a share of the loudest of all."""
    if count < 1:
        raise InvalidInput("The number of peaks must be at least 1.")
    outline = np.zeros(0, np.float32)
    step, position = 1, 0
    with open_audio(source, start=start, end=end) as stream:
        for block in stream:
            # The length is not known ahead, so the outline coarsens as it grows.
            while position + block.shape[1] > 2 * _STEPS_A_PEAK * count * step:
                outline = np.pad(outline, (0, len(outline) % 2)).reshape(-1, 2).max(axis=1)
                step *= 2
            edges = np.arange(-(position % step), block.shape[1], step).clip(0)
            added = np.maximum.reduceat(np.abs(block).max(axis=0), edges)
            if position % step:
                added[0] = max(added[0], outline[-1])
            outline = np.concatenate([outline[: position // step], added])
            position += block.shape[1]
    parts = np.maximum.reduceat(outline, np.arange(count) * len(outline) // count)
    return [round(float(part), 3) for part in parts / (parts.max() or 1)]
