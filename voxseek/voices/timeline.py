"""From labelled blocks to speaker turns, and to each voice's clearest speech."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.spans import Span, duration, merged
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.voices.turns import BRIDGED

SUREST_SECONDS = 12.0
_MARGIN = 20  # frames around a segment, for soft beginnings and endings
_STRETCH = 300  # frames in one of the surest stretches
_STRETCH_PAUSE = 70


@dataclass(frozen=True)
class Timeline:
    """Blocks of speech in time order."""

    starts: Ints  # frame numbers
    ends: Ints
    voices: Ints
    confidence: Floats  # higher for clear speech that is typical of its voice

    def segments(self) -> dict[int, list[Span]]:
        """Each voice's turns, with their pauses. No two overlap."""
        pauses = self.starts[1:] - self.ends[:-1]
        breaks = np.flatnonzero((pauses > BRIDGED + 2 * _MARGIN) | (self.voices[1:] != self.voices[:-1]))
        margins = np.minimum(pauses[breaks] // 2, _MARGIN)
        starts = [max(0, self.starts[0] - _MARGIN), *(self.starts[breaks + 1] - margins)]
        ends = [*(self.ends[breaks] + margins), self.ends[-1] + _MARGIN]
        segments: dict[int, list[Span]] = {}
        for voice, start, end in zip(self.voices[np.append(breaks, -1)].tolist(), starts, ends, strict=True):
            segments.setdefault(voice, []).append(_span(start, end))
        return segments

    def surest(self, voice: int, segments: list[Span]) -> list[Span]:
        """The best stretch from each part of what a voice says, then the best of the rest."""
        if duration(segments) <= SUREST_SECONDS + 1:
            return segments
        stretches = self._stretches(voice)
        parts = round(SUREST_SECONDS * FRAMES_PER_SECOND / _STRETCH)
        bounds = sorted({len(stretches) * part // parts for part in range(parts + 1)})
        spread = [max(stretches[low:high]) for low, high in pairwise(bounds)]
        chosen: set[Span] = set()
        for _, span in spread + sorted(stretches, reverse=True):
            if duration(chosen) > SUREST_SECONDS - 1:
                break
            chosen.add(span)
        return merged(chosen)

    def _stretches(self, voice: int) -> list[tuple[float, Span]]:
        """A voice's speech in pieces of about `_STRETCH` frames, each with its quality."""
        own = np.flatnonzero(self.voices == voice)
        starts, ends = self.starts[own].tolist(), self.ends[own].tolist()
        totals = [0.0, *np.cumsum(self.confidence[own], dtype=np.float64).tolist()]
        broken = (np.diff(own) > 1) | (self.starts[own[1:]] - self.ends[own[:-1]] > _STRETCH_PAUSE)
        stretches, first = [], 0
        for last, stop in enumerate([*broken.tolist(), True]):
            length = ends[last] - starts[first]
            if stop or length >= _STRETCH - 20:
                shortfall = max(0.0, 1 - length / (0.8 * _STRETCH))
                quality = (totals[last + 1] - totals[first]) / (last + 1 - first) - 10 * shortfall
                stretches.append((quality, _span(starts[first], ends[last])))
                first = last + 1
        return stretches


def _span(start: int, end: int) -> Span:
    return Span(int(start) / FRAMES_PER_SECOND, int(end) / FRAMES_PER_SECOND)
