"""A recording's cepstra and acoustic events, and the impostor cohort that a model keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.common.component import Component
from voxseek.paper.ngrams import Bags, bags, ngrams


@dataclass(frozen=True)
class Speech:
    cepstra: Floats  # [T, 26], normalised
    events: Ints  # [T], each frame's best Gaussian of the event model
    index: Ints  # [T], frame numbers; a step of more than 1 is a pause

    def first(self, frames: int) -> "Speech":
        return Speech(self.cepstra[:frames], self.events[:frames], self.index[:frames])


@dataclass(frozen=True)
class EventDictionary(Component, kind="paper/dictionary"):
    size: int  # symbols, not counting the one for all that is out of vocabulary
    symbols: Ints  # [G]

    def possible(self, order: int) -> int:
        return int((self.size + 1) ** order)

    def ngrams(self, events: Ints, index: Ints, order: int) -> Ints:
        return ngrams(self.symbols[events], index, order=order, alphabet=self.size + 1)

    def bags(self, recordings: Sequence[Speech], order: int) -> Bags:
        return bags([self.ngrams(one.events, one.index, order) for one in recordings], self.possible(order))


@dataclass(frozen=True)
class PackedSpeech(Component, kind="paper/stored"):
    """Recordings end to end, at a byte a feature."""

    cepstra: NDArray[np.int8]
    step: float
    events: NDArray[np.uint16]
    pauses: Mask  # whether a pause comes before a frame
    bounds: Ints

    @classmethod
    def of(cls, recordings: Sequence[Speech], *, cepstra: bool) -> "PackedSpeech":
        features = np.concatenate([one.cepstra[:, : None if cepstra else 0] for one in recordings])
        step = float(np.abs(features).max(initial=1)) / 127
        return cls(
            np.rint(features / step).astype(np.int8),
            step,
            np.concatenate([one.events for one in recordings]).astype(np.uint16),
            np.concatenate([np.diff(one.index, prepend=one.index[0]) > 1 for one in recordings]),
            np.cumsum([0, *(len(one.index) for one in recordings)]),
        )

    def recordings(self) -> list[Speech]:
        index = np.cumsum(1 + self.pauses)
        return [
            Speech(self.cepstra[a:b] * np.float32(self.step), self.events[a:b].astype(np.int64), index[a:b])
            for a, b in pairwise(self.bounds)
        ]


@dataclass(frozen=True)
class PaperCohort(Component, kind="paper/cohort"):
    """The impostors against whom scores are normalised."""

    speech: PackedSpeech
    speakers: Ints  # [C]
    sexes: Ints  # [C], 0 or 1; all 0 when the training list did not tell
    held_out: Mask  # [C], those who are not among the impostors of the event models
    impostors: PackedSpeech  # events alone

    def peers(self, sexes: Ints) -> Mask:
        """[n, C]: the members of each of these sexes."""
        return np.asarray(sexes[:, None] == self.sexes)

    @property
    def different_speakers(self) -> Mask:
        """[C, C]: pairs of two speakers."""
        return np.asarray(self.speakers[:, None] != self.speakers)
