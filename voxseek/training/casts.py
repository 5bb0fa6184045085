"""Who takes part in the programmes that the diarizer learns from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.training.lists import Clip

_CLIPS = 3000  # read at most
_CAST = 6
_SHORT, _LONG = 20, 100  # seconds used of a clip for the space, and for the merge classifier
_RESERVED = 300  # speakers that the space does not see, at most
_CONVERSATIONS = 450
_SYNTHETIC = 1000  # the first of the made-up voices that join in, so that they too are split well


class Casting:
    """Reads each clip once, and reserves some speakers for the merge classifier."""

    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        self._rng = rng
        self._room = min(_RESERVED, len({clip.speaker for clip in clips}) // 3)
        self._reserved: dict[str, NDArray[np.float16]] = {}
        self._weights: dict[str, float] = {}
        self._clips = _fairly_ordered(clips, rng)[:_CLIPS]

    def casts(self) -> Iterator[list[Floats]]:
        for first in range(_SYNTHETIC, _SYNTHETIC + 6 * _CAST, _CAST):
            yield [utterance(speaker, 8) for speaker in range(first, first + _CAST)]
        cast: dict[str, Floats] = {}
        for clip in self._clips:
            samples = self._read(clip)
            if len(samples) >= 3 * RATE and not self._reserve(clip, samples):
                cast[clip.speaker] = samples[: _SHORT * RATE]
            if len(cast) == _CAST:
                yield list(cast.values())
                cast = {}

    def reserved_casts(self) -> Iterator[list[Floats]]:
        """Monologues, talks and crowds. Call it after `casts`."""
        rng = self._rng
        speakers = [utterance(2 * _SYNTHETIC + n, 14).astype(np.float16) for n in range(20)]
        weights = np.array([14.0] * len(speakers) + list(self._weights.values()))
        speakers += self._reserved.values()
        for _ in range(min(_CONVERSATIONS, 2 * len(speakers))):
            size = rng.choice([1, 2, 3, 4, 6, 10], p=(0.35, 0.27, 0.15, 0.12, 0.07, 0.04))
            cast = []
            for speaker in rng.choice(len(speakers), size, replace=False, p=weights / weights.sum()):
                length = int(RATE * np.exp(rng.uniform(np.log(6), np.log(200 / np.sqrt(size)))))
                start = rng.integers(max(1, len(speakers[speaker]) - length))
                cast.append(speakers[speaker][start : start + length].astype(np.float32))
            yield cast

    def _read(self, clip: Clip) -> Floats:
        wanted = _LONG if len(self._reserved) < self._room else _SHORT
        return replace(clip, end=min(clip.end or np.inf, clip.start + wanted)).samples()

    def _reserve(self, clip: Clip, samples: Floats) -> bool:
        # Audio of no known session may be joined from several, which would pass for one voice's variation.
        weight = len(samples) / RATE * (1 if clip.session is None else 2)
        drawn = len(self._reserved) < self._room and self._rng.random() < (weight - 8) / 60
        if not drawn and clip.speaker not in self._reserved:
            return False
        if weight > self._weights.get(clip.speaker, 0):
            self._reserved[clip.speaker], self._weights[clip.speaker] = samples.astype(np.float16), weight
        return True


def _fairly_ordered(clips: Sequence[Clip], rng: np.random.Generator) -> list[Clip]:
    """At random, but with everyone's first clip before anyone's second."""
    seen: Counter[str] = Counter()
    ranked = []
    for at in rng.permutation(len(clips)):
        ranked.append((seen[clips[at].speaker], clips[at]))
        seen[clips[at].speaker] += 1
    return [clip for _, clip in sorted(ranked, key=lambda pair: pair[0])]
