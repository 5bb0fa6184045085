"""A sample of the archive, on which a search sees how other people score.

The sample is the voices whose prints have the lowest hashes. It depends neither on the order of indexing
nor on what was searched before, and in a large archive it seldom changes.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from voxseek.arrays import Bytes, Doubles, Floats, Ints
from voxseek.model.parts import Comparer, Query
from voxseek.neural.prints import unit
from voxseek.search.calibration import Sample, calibrated, cohort_deviates, person_weights
from voxseek.search.fusion import Fusion
from voxseek.search.people import ace_likeness, people_of
from voxseek.search.slots import Rows, Slots

SAMPLE = 1024


@dataclass(frozen=True)
class Reference:
    comparer: Comparer
    draws: NDArray[np.uint32]  # ascending
    rows: Rows

    @cached_property
    def people(self) -> Ints:
        return people_of(ace_likeness(self.comparer, self.rows.prints))

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion.fit(unit(self.rows.neural), ace_likeness(self.comparer, self.rows.prints))

    def ace_deviates(self, query: Query, scores: Floats) -> Doubles:
        own = query.exact(self.rows.prints)
        sample = Sample(own.astype(np.float64), cohort_deviates(query, own), self.people)
        return calibrated(scores.astype(np.float64), cohort_deviates(query, scores), sample)

    def fused_deviates(
        self, query: Query, direction: Floats, scores: Floats, vectors: Floats, draws: NDArray[np.uint32]
    ) -> Doubles:
        """For voices with these ACE `scores`, neural prints and draws."""
        own, people = query.exact(self.rows.prints), self.fusion.people
        places = np.searchsorted(self.draws[:-1], draws)
        own_weights = person_weights(people)[places] * (self.draws[places] == draws)
        fused, own_fused = self.fusion.scores(direction, vectors, own_weights, scores, own)
        sample = Sample(own_fused, cohort_deviates(query, own), people)
        # The cohort knows only ACE: the n-th best fused score gets what it grants the n-th best ACE score.
        by_cohort = np.interp(fused, np.sort(sample.scores), np.sort(sample.by_cohort))
        beyond = fused > sample.scores.max()
        by_cohort[beyond] = np.maximum(by_cohort, cohort_deviates(query, scores))[beyond]
        return calibrated(fused, by_cohort, sample)


_latest: WeakKeyDictionary[Slots, dict[str, Reference]] = WeakKeyDictionary()


def reference(slots: Slots, comparer: Comparer, fact: str) -> Reference | None:
    """The sample of the voices whose `fact` ("role" or "heard") is set, if there are any."""
    draws, chosen = _lowest_draws(slots.fact("draw"), slots.fact(fact).view(np.uint8))
    if not len(chosen):
        return None
    rows, latest = slots.read(chosen), _latest.setdefault(slots, {})
    known = latest.get(fact)
    if not (
        known
        and known.comparer is comparer
        and np.array_equal(known.rows.prints, rows.prints)
        and (fact != "heard" or np.array_equal(known.rows.neural, rows.neural))
    ):
        known = latest[fact] = Reference(comparer, draws, rows)
    return known


def _lowest_draws(draws: NDArray[np.uint32], members: Bytes) -> tuple[NDArray[np.uint32], Ints]:
    """The lowest draws and their slots. Copies of one print count once."""
    length = min(len(draws), len(members))  # A writer may have added voices in between.
    draws, members = draws[:length], members[:length]
    bound = 2**32 * 5 * SAMPLE // (4 * int(np.count_nonzero(members)) + 1)
    while True:
        low = np.flatnonzero(draws <= min(bound, 2**32 - 1))
        low = low[members[low] != 0]
        lowest, first = np.unique(draws[low], return_index=True)
        if len(lowest) >= SAMPLE or bound >= 2**32:
            return lowest[:SAMPLE], low[first[:SAMPLE]]
        bound *= 4
