"""WAV and raw telephone codecs, in which time is a count of bytes."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from voxseek.audio.formats.track import RUN_UP_SECONDS, Track, decoded, new_decoder, stamped
from voxseek.audio.source import Content

_PACKET_BYTES = 640_000  # one whole block of 16-bit mono at 16 kHz, which then needs no joining
_MOST_CHUNKS = 1000
_EXTENSIBLE = 0xFFFE
_CODECS = {  # by format tag and bytes a sample
    (1, 1): "pcm_u8",
    (1, 2): "pcm_s16le",
    (1, 3): "pcm_s24le",
    (1, 4): "pcm_s32le",
    (3, 4): "pcm_f32le",
    (3, 8): "pcm_f64le",
    (6, 1): "pcm_alaw",
    (7, 1): "pcm_mulaw",
    (0x10, 1): "adpcm_ima_oki",
    (0x28F, 1): "g722",
}
_SAMPLES_A_STEP = {"adpcm_ima_oki": 2, "g722": 2, "gsm": 160}


@dataclass
class PlainTrack(Track):
    content: Content
    codec: str
    rate: int
    channels: int
    offset: int
    size: int
    step_bytes: int  # the fewest bytes that decode alone

    def __post_init__(self) -> None:
        self.tick = 1 / self.rate
        self._step_samples = _SAMPLES_A_STEP.get(self.codec, 1)
        self._bytes_per_second = self.rate * self.step_bytes // self._step_samples
        self.seconds = self.size / self._bytes_per_second
        self._present = min(self.size, self.content.size - self.offset) // self.step_bytes * self.step_bytes

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | None]:
        first = int(max(0.0, start - RUN_UP_SECONDS)) * self._bytes_per_second if self.can_seek() else 0
        last = int(min(self._present, (end + RUN_UP_SECONDS) * self._bytes_per_second))
        last -= last % self.step_bytes
        size = _PACKET_BYTES - _PACKET_BYTES % self.step_bytes
        packets = (
            stamped(
                self.content.read(self.offset + at, min(size, last - at)),
                at // self.step_bytes * self._step_samples,
            )
            for at in range(first, last, size)
        )
        return decoded(new_decoder(self.codec, rate=self.rate, channels=self.channels), packets)

    def coded(self) -> Iterator[bytes]:
        for at in range(0, self._present, _PACKET_BYTES):
            yield self.content.read(self.offset + at, min(_PACKET_BYTES, self._present - at))

    def length(self) -> float:
        return self._present / self._bytes_per_second

    def can_seek(self) -> bool:
        return self.codec != "adpcm_ima_oki"  # Its step size depends on all that came before.

    def lasts_beyond(self, seconds: float) -> bool:
        return self.length() > seconds


@dataclass(frozen=True)
class WavHeader:
    codec: str | None  # None for the compressed kinds
    rate: int
    channels: int
    step_bytes: int
    offset: int
    size: int  # of the samples; more than the file holds if it was cut short
    size_was_wrong: bool = False
    dated: bool = False


def wav_header(content: Content) -> WavHeader | None:
    """Read a WAV or RF64 header. FFmpeg believes a wrong length, and is slow to open a short clip."""
    head = content.read(0, 36)
    if len(head) < 36 or head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:12] != b"WAVE":
        return None
    layout, dated = b"", False
    for name, offset, stated in _chunks(content, 12):
        if name == b"fmt ":
            layout = content.read(offset, min(stated, 26))
        elif name == b"data":
            break
        dated |= _may_hold_date(content, name, offset, stated)
    else:
        return None
    if len(layout) < 16:
        return None
    tag, channels, rate, _, step = struct.unpack_from("<HHIIH", layout)
    if not (channels and rate and step):
        return None
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(layout[24:], "little")
    if head[12:16] == b"ds64":
        stated = int.from_bytes(head[28:36], "little")
    size = _true_size(content, offset, stated)
    dated |= any(_may_hold_date(content, *chunk) for chunk in _chunks(content, offset + size + size % 2))
    codec = None if step % channels else _CODECS.get((tag, step // channels))
    return WavHeader(codec, rate, channels, step, offset, size, size != stated, dated)


def _chunks(content: Content, offset: int) -> Iterator[tuple[bytes, int, int]]:
    for _ in range(_MOST_CHUNKS):
        head = content.read(offset, 8)
        if len(head) < 8:
            return
        size = int.from_bytes(head[4:], "little")
        yield head[:4], offset + 8, size
        offset += 8 + size + size % 2


def _may_hold_date(content: Content, name: bytes, offset: int, size: int) -> bool:
    if name == b"LIST":
        return b"ICRD" in content.read(offset, min(size, 65536))
    return name in (b"bext", b"id3 ", b"ID3 ")


def _true_size(content: Content, offset: int, stated: int) -> int:
    present = content.size - offset
    if stated >= present:
        # A program that writes to a pipe states the largest length that it can think of.
        endless = any(abs(stated - 2**bits) <= 2**17 for bits in (30, 31, 32)) or stated > 2**40
        return present if endless else stated
    for after in {offset + stated, offset + stated + stated % 2}:
        head = content.read(after, 8)
        named = head[:4].replace(b" ", b"").replace(b"_", b"").isalnum()
        fits = int.from_bytes(head[4:], "little") <= max(content.size - after, 2**20)
        if len(head) < 8 or (named and fits) or head.startswith((b"ID3", b"TAG")):
            return stated
    return present


def is_gsm(content: Content) -> bool:
    """Each 33-byte frame of raw GSM starts with the same four bits."""
    data = content.read(0, 33 * 100)
    return len(data) >= 33 * 10 and all(first >> 4 == 0xD for first in data[::33]) and min(data) < 0xD0


def is_g722(content: Content) -> bool:
    """Raw G.722 has no header, but its encoder never writes 0 to 3 in the low six bits of a byte.

    Other binary data breaks that rule at once. Text may keep it, but has too few different bytes.
    """

    def keeps_rule(data: bytes) -> bool:
        return bool((np.frombuffer(data, np.uint8) & 63).min() > 3)

    if not keeps_rule(content.read(0, 256)):
        return False
    samples = [content.read(at, 2048) for at in range(0, content.size, max(2048, content.size // 64))]
    kept = [sample for sample in samples if keeps_rule(sample)]
    return 2 * len(kept) > len(samples) and len(set(b"".join(kept))) > 170
