"""The one path from audio to voices, for recordings and queries of every recipe."""

from collections.abc import Iterable
from dataclasses import replace

from voxseek.audio.channels import distinct_channels
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span, duration
from voxseek.common.units import RATE
from voxseek.features.frames import Frames, FrontEnd
from voxseek.model.file import Model
from voxseek.model.interfaces import DiarizedVoice, Statistics, Ubm
from voxseek.neural.network import Network
from voxseek.neural.segmentation import Segmenter
from voxseek.voices.known_count import merged_down
from voxseek.voices.second_pass import SecondPass

_SPARE_VOICES = 2  # beyond a known number, so that a laugh or a cough cannot take a person's place


def find_voices(
    blocks: Iterable[Floats],
    model: Model,
    *,
    offset: float = 0.0,
    segmenter: Segmenter | None = None,
    network: Network | None = None,
    people: int | None = None,
    force: bool = False,
) -> list[DiarizedVoice]:
    """The voices in consecutive [channels, n] blocks that begin at `offset` seconds, most talk first.

    With a `segmenter` this is the second pass, which also uses a `network` and gives each voice its print.
    `people` is the number who talk, where it is known. The first pass can only merge down to it.
    The second leaves fewer voices where they clearly are one person, unless it has to `force` the number.
    """
    channels: list[_FirstPass | SecondPass] = []
    length, fewest = 0, people + (0 if force else _SPARE_VOICES) if people else 1
    for block in distinct_channels(blocks):
        channels = channels or [
            SecondPass(model, number, segmenter, network, fewest, force=force)
            if segmenter
            else _FirstPass(model, number)
            for number in range(len(block))
        ]
        for channel, samples in zip(channels, block, strict=True):
            channel.feed(samples)
        length += block.shape[1]
    voices = [_placed(voice, offset, length / RATE) for channel in channels for voice in channel.finish()]
    if people:
        voices = merged_down(voices, people, model.scorer)
    return sorted(voices, key=lambda voice: -duration(voice.segments))


def whole_statistics(samples: Floats, front_end: FrontEnd, ubm: Ubm) -> Statistics:
    """The statistics of a clip that is known to hold one person."""
    stream = front_end.stream()
    first, last = (ubm.align(frames) for frames in (stream.feed(samples), stream.finish()))
    return ubm.statistics(first) + ubm.statistics(last)


class _FirstPass:
    """One channel on its way from samples to voices."""

    def __init__(self, model: Model, number: int) -> None:
        self._ubm = model.ubm
        self._frames = model.front_end.stream()
        self._voices = model.diarizer.stream(model.ubm, number)

    def feed(self, samples: Floats) -> None:
        self._pass_on(self._frames.feed(samples))

    def finish(self) -> list[DiarizedVoice]:
        self._pass_on(self._frames.finish())
        return self._voices.finish()

    def _pass_on(self, frames: Frames) -> None:
        if len(frames.index):
            self._voices.feed(self._ubm.align(frames))


def _placed(voice: DiarizedVoice, offset: float, seconds: float) -> DiarizedVoice:
    """Cut a voice's spans to the audio's length and move them to the recording's clock."""

    def moved(spans: list[Span]) -> list[Span]:
        return [
            Span(round(offset + start, 3), round(offset + min(end, seconds), 3))
            for start, end in spans
            if start < seconds
        ]

    return replace(voice, segments=moved(voice.segments), surest=moved(voice.surest))
