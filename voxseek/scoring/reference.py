"""A sample of the archive, on which a search sees how other people score.

The sample is the voices whose prints have the lowest hashes. It depends neither on the order of indexing
nor on what was searched before, and in a large archive it seldom changes.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Doubles, Floats, Ints, unit
from voxseek.model.interfaces import Query, Scorer
from voxseek.scan.slots import Rows, Slots
from voxseek.scoring.calibration import WANTED_BY_ACE, Sample, Scored, calibrated, person_weights
from voxseek.scoring.fusion import Fusion
from voxseek.scoring.pairs import Pairs
from voxseek.scoring.people import ace_likeness, people_of

SAMPLE = 1024
_ACE_STEEPNESS = 1.15  # Much of a stranger's score by ACE is noise, whose tail is steep.
# In deviates. A channel can be too rare for the sample to show it, while the cohort knows its like.
_MOST_BEYOND_COHORT = 0.8


@dataclass(frozen=True)
class Reference:
    pairs: Pairs  # passed on from each sample to the next
    key: bytes
    rows: Rows

    @cached_property
    def people(self) -> Ints:
        return people_of(self._likeness())

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion.fit(unit(self.rows.neural), self._likeness())

    def ace_deviates(self, query: Query, scores: Floats) -> Doubles:
        own = self._scored(query)
        sample = Sample(
            own.scores, own.by_cohort, self.people, person_weights(self.people), WANTED_BY_ACE, _ACE_STEEPNESS
        )
        voices = Scored.by_ace(query, scores)
        return np.minimum(calibrated(voices, sample), voices.by_cohort + _MOST_BEYOND_COHORT)

    def fused_deviates(self, query: Query, direction: Floats, scores: Floats, vectors: Floats) -> Doubles:
        """For voices with these ACE `scores` and neural `vectors`."""
        return self.fusion.deviates(direction, vectors, Scored.by_ace(query, scores), self._scored(query))

    def _likeness(self) -> Floats:
        return ace_likeness(self.pairs.scorer, self.rows.prints, self.pairs)

    def _scored(self, query: Query) -> Scored:
        return Scored.by_ace(query, query.exact(self.rows.prints))


@dataclass(frozen=True)
class _Drawn:
    sample: Reference
    draws: ref[NDArray[np.uint32]]  # A holder gives out another array once anything has changed.


_latest: WeakKeyDictionary[Slots, dict[str, _Drawn]] = WeakKeyDictionary()


def reference(slots: Slots, scorer: Scorer, attribute: str) -> Reference | None:
    """The sample of the voices whose `fact` ("role" or "embedded") is set, if there are any."""
    draws, latest = slots.attribute("hash"), _latest.setdefault(slots, {})
    drawn = latest.get(attribute)
    known = drawn.sample if drawn and drawn.sample.pairs.scorer is scorer else None
    if drawn and known and drawn.draws() is draws:
        return known
    chosen = _lowest_draws(draws, slots.attribute(attribute).view(np.uint8))
    if not len(chosen):
        return None
    # Draws stand for the ACE prints, but a voice keeps its draw when another network hears it.
    rows = slots.read(chosen) if attribute == "embedded" else None
    key = draws[chosen].tobytes() + (rows.neural.tobytes() if rows else b"")
    if known is None or known.key != key:
        known = Reference(known.pairs if known else Pairs(scorer), key, rows or slots.read(chosen))
    latest[attribute] = _Drawn(known, ref(draws))
    return known


def _lowest_draws(draws: NDArray[np.uint32], members: Bytes) -> Ints:
    """The slots with the lowest draws. Copies of one print count once."""
    length = min(len(draws), len(members))  # A writer may have added voices in between.
    draws, members = draws[:length], members[:length]
    bound = 2**32 * 5 * SAMPLE // (4 * int(np.count_nonzero(members)) + 1)
    while True:
        low = np.flatnonzero(draws <= min(bound, 2**32 - 1))
        low = low[members[low] != 0]
        lowest, first = np.unique(draws[low], return_index=True)
        if len(lowest) >= SAMPLE or bound >= 2**32:
            return np.asarray(low[first[:SAMPLE]])
        bound *= 4
