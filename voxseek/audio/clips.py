"""Parts of a recording as WAV files, at its own sample rate and depth."""

import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import inf

import av
import numpy as np

from voxseek.audio.decode import AudioStream, Source
from voxseek.audio.formats.track import Track
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span

_MOST_BYTES = 2 * 10**9  # Many programs take the sizes in a WAV or ZIP file as signed.
_NEVER = 2**62
_PCM, _FLOAT = 1, 3
_BEXT_BYTES, _TIME_REFERENCE_AT = 602, 338  # EBU Tech 3285


def wav_clips(
    source: Source, spans: Sequence[Span], channel: int | None, origin: Fraction | None
) -> Iterator[Span | bytes]:
    """Each span, and after it its file in pieces. The spans are in order, and do not overlap.

    With the `origin` of the source's timecode, the clips are Broadcast WAV files that carry it on.
    """
    with AudioStream(source, 0, inf, inf) as stream:  # Apart, since it moves the decoders on.
        width = max(map(_sample_bytes, stream.tracks))
    with AudioStream(source, 0, inf, inf, own_rate=True) as stream:
        rate, channels = stream.rate, stream.channels if channel is None else 1
        rows = slice(None) if channel is None else slice(channel, channel + 1)
        most = _MOST_BYTES // (width * channels)
        bounds = (
            (first, min(first + most, round(end * rate)))
            for start, end in spans
            for first in range(round(start * rate), round(end * rate), most)
        )
        blocks, position, block = stream.blocks_over(spans), 0, np.zeros((channels, 0), np.float32)
        for first, last in bounds:
            yield Span(first / rate, last / rate)
            reference = None if origin is None else round(origin * rate) + first
            size = (last - first) * width * channels
            yield _head(size, channels, rate, width, reference)
            while first < last:
                while position + block.shape[1] <= first:
                    position, block = next(blocks, (_NEVER, block))
                if position > first:  # The sound stops short of the length that was indexed.
                    part = np.zeros((channels, min(position - first, last - first, rate)), np.float32)
                else:
                    part = block[rows, first - position : last - position]
                first += part.shape[1]
                yield _encoded(part, width)
            yield bytes(size % 2)


def _sample_bytes(track: Track) -> int:
    """What holds a sample without loss: integers of 2 or 3 bytes, or floats."""
    if track.codec.startswith(("pcm_f", "pcm_s32", "pcm_u32", "pcm_s64")):
        return 4
    first = next((frame for frame in track.frames(0, 1) if isinstance(frame, av.AudioFrame)), None)
    return 2 if first and first.format.bits <= 16 else 3


def _head(size: int, channels: int, rate: int, width: int, time_reference: int | None) -> bytes:
    step, kind = channels * width, _FLOAT if width == 4 else _PCM
    chunks = struct.pack("<4sIHHIIHH", b"fmt ", 16, kind, channels, rate, rate * step, step, 8 * width)
    if time_reference is not None:
        bext = bytes(_TIME_REFERENCE_AT) + struct.pack("<Q", time_reference % 2**64)
        chunks += struct.pack(f"<4sI{_BEXT_BYTES}s", b"bext", _BEXT_BYTES, bext)
    chunks += struct.pack("<4sI", b"data", size)
    return struct.pack("<4sI4s", b"RIFF", 4 + len(chunks) + size + size % 2, b"WAVE") + chunks


def _encoded(samples: Floats, width: int) -> bytes:
    if width == 4:
        return samples.T.astype("<f4").tobytes()
    scale = 2 ** (8 * width - 1)
    whole = np.rint(samples.T * scale).clip(-scale, scale - 1).astype("<i4", order="C")
    return np.frombuffer(whole, np.uint8).reshape(-1, 4)[:, :width].tobytes()
