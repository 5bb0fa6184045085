"""A part of some audio as a WAV file, to read in order or from any byte."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from voxseek.audio.excerpt import excerpt_wav
from voxseek.audio.pcm import wav_head
from voxseek.audio.source import Source
from voxseek.common.units import RATE
from voxseek.runtime.sandbox import Decoder

_HEAD_BYTES = len(wav_head(0, 1, RATE))
_BLOCK_SECONDS = 60
_BLOCK_BYTES = 2 * RATE * _BLOCK_SECONDS


@dataclass(frozen=True)
class Excerpt:
    decoder: Decoder
    source: Source
    start: float
    end: float
    channel: int | None = None

    @property
    def size(self) -> int:
        return _HEAD_BYTES + 2 * round((self.end - self.start) * RATE)

    def __iter__(self) -> Iterator[bytes]:
        decode = partial(excerpt_wav, start=self.start, end=self.end, channel=self.channel)
        return self.decoder.stream(decode, self.source)

    def read(self, first: int, end: int) -> bytes:
        """The bytes from `first` to `end`, or to the end of their block. Fixed blocks make ranges agree."""
        last = max(0, round((self.end - self.start) / _BLOCK_SECONDS) - 1)  # It takes in any short rest.
        number = min(last, max(0, first - _HEAD_BYTES) // _BLOCK_BYTES)
        start, offset = self.start + number * _BLOCK_SECONDS, number * _BLOCK_BYTES
        part = replace(self, start=start, end=self.end if number == last else start + _BLOCK_SECONDS)
        block = wav_head(self.size - _HEAD_BYTES, 1, RATE) + b"".join(part)[_HEAD_BYTES:]
        if number == last:  # Rounding may differ by a sample.
            block = block.ljust(self.size - offset, b"\0")
        return block[first - offset : end - offset]
