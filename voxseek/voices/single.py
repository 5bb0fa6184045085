"""A splitter that takes all the speech on a channel for one person."""

from dataclasses import dataclass

import numpy as np

from voxseek.model.parts import FRAMES_PER_SECOND, Alignment, Background, Splitter, Statistics, Voice
from voxseek.spans import Span, merged


@dataclass(frozen=True)
class SingleVoice(Splitter, kind="voices/single"):
    def stream(self, background: Background, channel: int) -> "_Stream":
        return _Stream(background, channel)


class _Stream:
    def __init__(self, background: Background, channel: int) -> None:
        self._background, self._channel = background, channel
        self._total: Statistics | None = None
        self._spans: list[Span] = []

    def feed(self, alignment: Alignment) -> None:
        statistics = self._background.statistics(alignment)
        self._total = statistics if self._total is None else self._total + statistics
        index = alignment.frames.index
        for run in np.split(index, np.flatnonzero(np.diff(index) > 1) + 1):
            self._spans.append(Span(int(run[0]) / FRAMES_PER_SECOND, int(run[-1] + 1) / FRAMES_PER_SECOND))

    def finish(self) -> list[Voice]:
        if self._total is None or self._total.seconds < 0.7:
            return []
        segments = merged(self._spans, gap=1.0)
        ends = np.cumsum([end - start for start, end in segments])
        surest = [
            Span(start, min(end, end - float(total) + 12))
            for (start, end), total in zip(segments, ends, strict=True)
            if total - (end - start) < 12
        ]
        return [Voice(self._channel, segments, self._total, surest)]
