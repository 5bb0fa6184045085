"""Leader clustering with query expansion: an archive's voices into people, by the score of a search.

The longest voice that is still alone is searched for. Its matches join the query for another search.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.model.interfaces import Scorer
from voxseek.scan.slots import Slots
from voxseek.scoring.ranking import embedding_of, rank

# A wrong link spoils a pair with each of a person's voices, so it is tolerated less than a wrong hit.
MAX_FALSE = 0.01
_ROUNDS = 3
_QUERY_VOICES = 64
_FIRST_COUNT = 16


@dataclass(frozen=True)
class Source:
    """Some voices of one model, in ascending slots. A crowd numbers its voices through its sources."""

    index: Slots
    scorer: Scorer
    slots: Ints


@dataclass(frozen=True)
class Names:
    """What users said: voices by their number in the crowd, and speakers by any number."""

    confirmed: dict[int, int] = field(default_factory=dict)  # voice: speaker
    rejected: list[tuple[int, int]] = field(default_factory=list)  # voice, speaker


class Crowd:
    def __init__(self, sources: Sequence[Source], *, neural: bool) -> None:
        self._sources = sources
        self._starts = np.cumsum([0, *(len(source.slots) for source in sources)])
        self.seconds, self.recordings, embedded = (
            np.concatenate([source.index.attribute(name)[source.slots] for source in sources])
            for name in ("seconds", "recording", "embedded")
        )
        self.neural = neural and bool(embedded.any())

    @cached_property
    def people(self) -> Ints:
        """For each voice, a voice that stands for its person, going by the prints alone."""
        return self._grouped(np.arange(len(self.seconds)), np.ones(len(self.seconds), np.bool_))

    def named_people(self, names: Names) -> Ints:
        """`people`, with one name to a person. Only the groups that users contradict are worked out again."""
        people, said, samples = self.people.copy(), dict[int, set[int]](), dict[int, list[int]]()
        for voice, speaker in names.confirmed.items():
            said.setdefault(people[voice], set()).add(speaker)
            samples.setdefault(speaker, []).append(voice)
        wrong = [person for person, speakers in said.items() if len(speakers) > 1]
        wrong += [people[voice] for voice, who in names.rejected if who in said.get(people[voice], ())]
        free = np.isin(people, wrong)
        doubted = {names.confirmed[voice] for voice in names.confirmed if free[voice]}
        people[free] = np.flatnonzero(free)
        free[list(names.confirmed)] = False
        best = np.zeros(len(people))
        for speaker in sorted(doubted):  # A voice goes to the speaker whom it matches best.
            allowed = free.copy()
            allowed[[voice for voice, who in names.rejected if who == speaker]] = False
            found, scores = self._matches(np.array(samples[speaker]), allowed)
            better = scores > best[found]
            people[found[better]], best[found[better]] = people[samples[speaker][0]], scores[better]
        people, merged = self._grouped(people, free & (best == 0)), np.arange(len(people))
        for voices in samples.values():
            merged[people[voices]] = people[voices[0]]
        return merged[people]

    def _grouped(self, people: Ints, alone: Mask) -> Ints:
        for leader in np.argsort(-self.seconds, kind="stable").tolist():
            if alone[leader] and len(members := self._expanded(leader, alone)) > 1:
                people[members], alone[members] = leader, False
        return people

    def _expanded(self, leader: int, allowed: Mask) -> Ints:
        """The leader, and the allowed voices of the same person."""
        members = np.array([leader])
        for _ in range(_ROUNDS):
            before, members = members, np.union1d(members, self._matches(members, allowed)[0])
            if len(members) == len(before):
                break
        return members

    def _matches(self, members: Ints, allowed: Mask) -> tuple[Ints, Floats]:
        """With their scores. Prints of two models never meet, but all embeddings are of one network."""
        longest = members[np.argsort(-self.seconds[members], kind="stable")[:_QUERY_VOICES]]
        spans = list(zip(self._sources, self._starts, self._starts[1:], strict=False))
        stored = [
            one.index.read(one.slots[longest[(a <= longest) & (longest < b)] - a]) for one, a, b in spans
        ]
        embeddings = [embedding_of(rows) for rows in stored if self.neural]
        embedding = next((one for one in embeddings if one is not None), None)
        found, scores = [], []
        for (source, start, stop), rows in zip(spans, stored, strict=True):
            query = source.scorer.query([row.tobytes() for row in rows.prints]) if len(rows.prints) else None
            among = np.zeros(source.slots.max(initial=-1) + 1, np.bool_)
            among[source.slots], count = allowed[start:stop], len(members) + _FIRST_COUNT
            while True:
                ranking = rank(source.index, source.scorer, query, embedding, allowed=among, count=count)
                matched = len(allowed) * ranking.chances <= MAX_FALSE
                if matched.sum() < count:
                    break
                count *= 8
            found.append(start + np.searchsorted(source.slots, ranking.slots[matched]))
            scores.append(ranking.scores[matched])
        return np.concatenate(found), np.concatenate(scores)
