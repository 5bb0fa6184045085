"""Groups a whole archive's voices into people.

Each round adds up the evidence of every group so far, and links the groups that are alike. Where they are too
many to compare all with all, short sketches first sort them into neighbourhoods.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from voxseek.common.arrays import Floats, Ints, Mask, unit
from voxseek.scoring.engines import Engine
from voxseek.scoring.neighbourhoods import neighbourhoods
from voxseek.scoring.people import SAME_PERSON, people_of

# In deviates. A link needs more for each tenfold of groups that could reach it by chance.
_BASE, _PER_DECADE, _FEW_GROUPS = 3.35, 0.7, 150
_CAUTION = (1.0, 0.0, 0.0, 0.0)  # more in each round: sure links go first, and inform the others
_SIZE = 1.5  # more between large groups, where one person is far more alike and a mistake costs more
_TOGETHER = 2.0  # more between voices of one recording, which share its sound and were told apart there

_ALL_AT_ONCE = 1024
_NEVER = -1e9


@dataclass(frozen=True)
class Names:
    """What users said: voices by their number in the crowd, and speakers by any number from 0."""

    confirmed: dict[int, int] = field(default_factory=dict)  # voice: speaker
    rejected: list[tuple[int, int]] = field(default_factory=list)  # voice, speaker


@dataclass(frozen=True)
class Crowd:
    engines: Sequence[Engine]
    recordings: Ints  # of each voice

    @cached_property
    def people(self) -> Ints:
        """A number for each voice's person, going by the prints alone."""
        everyone = np.arange(len(self.recordings))
        return _Grouping(self, everyone, Names(), len(everyone)).people()

    def named_people(self, names: Names) -> Ints:
        """`people`, with one name to a person. Only the groups that users contradict are worked out again."""
        people, said = self.people.copy(), dict[int, set[int]]()
        for voice, speaker in names.confirmed.items():
            said.setdefault(people[voice], set()).add(speaker)
        wrong = [person for person, speakers in said.items() if len(speakers) > 1]
        wrong += [
            people[voice] for voice, speaker in names.rejected if speaker in said.get(people[voice], ())
        ]
        if len(again := np.flatnonzero(np.isin(people, wrong))):
            people[again] = len(people) + _Grouping(self, again, names, len(np.unique(people))).people()
        merged = np.arange(2 * len(people))
        first = dict[int, int]()
        for voice, speaker in names.confirmed.items():
            merged[people[voice]] = first.setdefault(speaker, people[voice])
        return _from_zero(merged[people])


class _Grouping:
    def __init__(self, crowd: Crowd, voices: Ints, names: Names, rivals: int) -> None:
        self._engines, self._voices = crowd.engines, voices
        self._absent_rivals = max(0, rivals - len(voices))
        count, place = len(voices), {voice: at for at, voice in enumerate(voices.tolist())}
        self._in_recording = _marks(np.arange(count), _from_zero(crowd.recordings[voices]), count, count)
        confirmed, rejected = (
            np.array([(place[voice], who) for voice, who in said if voice in place], np.int64).reshape(-1, 2)
            for said in (names.confirmed.items(), names.rejected)
        )
        speakers = 1 + max(confirmed[:, 1].max(initial=0), rejected[:, 1].max(initial=0))
        self._is, self._is_not = (
            _marks(said[:, 0], said[:, 1], count, speakers) for said in (confirmed, rejected)
        )
        self._groups = np.arange(count)
        self._groups[confirmed[:, 0]] = count + confirmed[:, 1]
        # Left in from the start, a rejected voice would take its neighbours away from their speaker.
        self._late = np.isin(np.arange(count), np.setdiff1d(rejected[:, 0], confirmed[:, 0]))

    def people(self) -> Ints:
        fresh = ~self._late
        for number, caution in enumerate(_CAUTION):
            last = number == len(_CAUTION) - 1
            fresh = self._round(caution, fresh | (self._late & last), ~self._late | last) | (caution > 0)
        return _from_zero(self._groups)

    def _round(self, caution: float, fresh: Mask, present: Mask) -> Mask:
        """Link groups, looking for partners of the `fresh` voices. Returns the voices whose group grew."""
        before = _from_zero(self._groups)
        members = _marks(before, np.arange(len(before)), before.max() + 1, len(before))
        chosen, linked = np.unique(before[present]), np.arange(before.max() + 1)
        rivals = max(_FEW_GROUPS, len(linked) + self._absent_rivals)
        least = _BASE + _PER_DECADE * np.log10(rivals / _FEW_GROUPS) + caution
        for batch in self._batches(members, chosen, np.isin(chosen, before[fresh])):
            people = people_of(self._likeness(members[batch], least) - np.float32(least - SAME_PERSON))
            linked[batch] = batch[np.unique(people, return_index=True)[1]][people]
        self._groups = linked[before]
        return np.asarray(np.bincount(linked)[self._groups] > 1)

    def _batches(self, members: sparse.csr_array, chosen: Ints, fresh: Mask) -> Iterator[Ints]:
        if not fresh.any():
            return
        if len(chosen) <= _ALL_AT_ONCE:
            yield chosen
            return
        for positions in neighbourhoods(unit(members[chosen] @ self._sketches), fresh):
            yield chosen[positions]

    @cached_property
    def _sketches(self) -> Floats:
        parts = []
        for engine in self._engines:
            held = np.flatnonzero(engine.has[self._voices])
            part = np.zeros((len(self._voices), engine.sketches(self._voices[:0]).shape[1]), np.float32)
            for start in range(0, len(held), engine.at_once):
                some = held[start : start + engine.at_once]
                part[some] = engine.sketches(self._voices[some]) * np.sqrt(engine.weight)
            parts.append(part)
        return np.hstack(parts)

    def _likeness(self, members: sparse.csr_array, least: float) -> Floats:
        """[n, n] deviates between groups, by every engine that knows both."""
        total, weights = np.zeros((2, members.shape[0], members.shape[0]), np.float32)
        for engine in self._engines:
            if len(held := np.flatnonzero(members @ engine.has[self._voices])):
                pairs = np.ix_(held, held)
                total[pairs] += engine.weight * self._by_engine(engine, members[held], least)
                weights[pairs] += engine.weight
        likeness = total / np.maximum(weights, 1e-6)

        places = (members @ self._in_recording).sign()
        occasions = places.sum(axis=1)
        smaller = np.minimum.outer(occasions, occasions)
        likeness -= _SIZE * (1 - 1 / smaller)
        likeness -= _TOGETHER * (places @ places.T).toarray() / smaller

        named, rejected = members @ self._is, members @ self._is_not
        has_name = named.sum(axis=1) > 0
        denied = (named @ rejected.T).toarray() > 0
        likeness[np.outer(has_name, has_name) | denied | denied.T] = _NEVER
        return np.asarray(likeness, np.float32)

    def _by_engine(self, engine: Engine, members: sparse.csr_array, least: float) -> Floats:
        def voices_of(group: int) -> Ints:
            voices = self._voices[members.indices[members.indptr[group] : members.indptr[group + 1]]]
            return np.sort(voices[engine.has[voices]])

        held = np.sort(members.indices[engine.has[self._voices[members.indices]]])
        columns = members[:, held].tocsc()
        sums = np.zeros((members.shape[0], engine.dimension), np.float32)
        for start in range(0, len(held), engine.at_once):
            some = slice(start, start + engine.at_once)
            sums += columns[:, some] @ engine.vectors(self._voices[held[some]])
        return engine.likeness(unit(sums), voices_of, least)


def _marks(rows: Ints, columns: Ints, height: int, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (height, width))


def _from_zero(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]
