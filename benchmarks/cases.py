"""Archives of every make-up, drawn from labelled prints, and the score of each query against each voice."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.trials import MAX_FALSE, Voices
from voxseek.common.arrays import Doubles, Mask, unit
from voxseek.model.interfaces import Query, Scorer
from voxseek.scoring.fusion import Fusion
from voxseek.scoring.neural_norm import NeuralNorm
from voxseek.scoring.sample import SAMPLE
from voxseek.scoring.tuning import Tuning

_DRAWS = 40
_TOLERATED = 0.07  # Settings were chosen on these archives, so the worst must leave room for other speech.
_IN_ONE_STUDIO = (0.25, _TOLERATED)
_APART = 2**20


@dataclass(frozen=True)
class Case:
    name: str
    draws: list[tuple[Voices, Voices]]  # archives, and queries for each
    tolerated: tuple[float, float] = (MAX_FALSE, _TOLERATED)  # wrong matches a search: by ACE, and by both
    binds: bool = True  # whether it sets the threshold
    ablated: bool = False


@dataclass(frozen=True)
class Scored:
    """For each draw, [queries, voices] scores less the score that a match needs there."""

    margins: list[Doubles]
    wanted: list[Mask]  # the query's person, in another session
    impostors: list[Mask]

    def surplus(self, wrong_matches: float) -> float:
        """By how much the bar must rise to leave so many wrong matches a search."""
        margins = np.concatenate([one[mask] for one, mask in zip(self.margins, self.impostors, strict=True)])
        return float(np.sort(margins)[-1 - int(wrong_matches * sum(map(len, self.margins)))])

    def figures(self, surplus: float = 0.0) -> tuple[float, float, float]:
        """Mean average precision, recall, and wrong matches a search."""
        precisions, recalls, wrong = [], [], []
        for rows in zip(self.margins, self.wanted, self.impostors, strict=True):
            for margins, wanted, impostors in zip(*rows, strict=True):
                wrong.append(np.count_nonzero(margins[impostors] > surplus))
                if wanted.any():
                    counted = wanted | impostors
                    ranks = 1 + np.flatnonzero(wanted[counted][np.argsort(-margins[counted])])
                    precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
                    recalls.append(np.mean(margins[wanted] > surplus))
        return float(np.mean(precisions)), float(np.mean(recalls)), float(np.mean(wrong))


_queries: dict[bytes, Query] = {}


def query_of(scorer: Scorer, content: bytes) -> Query:
    """Kept, since the same clips ask in many archives."""
    if content not in _queries:
        _queries[content] = scorer.query([content])
    return _queries[content]


def scored(case: Case, scorer: Scorer, tuning: Tuning, *, neural: bool, known_network: bool = True) -> Scored:
    result = Scored([], [], [])
    for archive, queries in case.draws:
        sample = archive[np.random.default_rng(0).permutation(len(archive))[:SAMPLE]]
        fusion = Fusion.fit(scorer, sample.prints, unit(sample.neural[: SAMPLE * neural]), tuning)
        if not known_network:
            fusion = replace(fusion, neural=NeuralNorm(unit(sample.neural), None, tuning))
        asked = [query_of(scorer, row.tobytes()) for row in queries.prints]
        scores = fusion.all_pairs(asked, unit(queries.neural), archive.prints, unit(archive.neural))
        same = queries.people[:, None] == archive.people
        result.margins.append(scores - np.log10(len(archive) / MAX_FALSE - 1))
        result.wanted.append(same & (queries.sessions[:, None] != archive.sessions))
        result.impostors.append(~same)
    return result


def cases_of(sets: Mapping[str, Voices]) -> Iterator[Case]:
    def present(voices: Voices) -> Voices:
        return voices[voices.people % 8 != 7]  # as the accuracy benchmark chooses, whoever gave no voice

    web, moods, clean, telephone = (sets[name] for name in ("web", "moods", "clean", "telephone"))
    yield Case("web", [(present(web), web)], ablated=True)
    yield Case("moods", [(present(moods), moods)], _IN_ONE_STUDIO, ablated=True)
    for name in ("clean", "noisy", "telephone"):
        yield Case(name, [(present(sets[name]), sets[name][::2])], ablated=name == "telephone")
    yield Case("telephone, clean queries", [(present(telephone), clean[::2])], ablated=True)
    for name in ("clean", "telephone", "web"):
        for people in (2, 5, 10, 20):
            yield Case(f"{people} people of {name}", list(_few(sets[name], people)), ablated=people == 5)
    for people in (2, 5):
        yield Case(f"{people} people of moods", list(_few(moods, people)), _IN_ONE_STUDIO, binds=False)
    for name in ("telephone", "web"):
        yield Case(f"Ten voices of {name}", list(_singles(sets[name], 10)))
    yield Case("One person of clean", list(_few(clean, 1)))
    yield Case("One person of clean is half", list(_hosted(clean)))
    yield Case("Ten callers among web", list(_rare(web, telephone, 10)), ablated=True)
    actors = _renumbered(moods)
    yield Case("moods among web", [(Voices.of([web, present(actors)]), actors)], binds=False, ablated=True)


def _renumbered(voices: Voices) -> Voices:
    """Apart from the people of any other set."""
    return replace(voices, people=_APART + voices.people, sessions=_APART + voices.sessions)


def _regulars(voices: Voices, count: int, rng: np.random.Generator) -> Mask:
    people, sessions = np.unique(np.unique([voices.people, voices.sessions], axis=1)[0], return_counts=True)
    return np.isin(voices.people, rng.choice(people[sessions > 1], count, replace=False))


def _shuffles(voices: Voices, draws: int) -> Iterator[tuple[Voices, np.random.Generator]]:
    rng = np.random.default_rng(0)
    return ((voices[rng.permutation(len(voices))], rng) for _ in range(draws))


def _few(voices: Voices, people: int) -> Iterator[tuple[Voices, Voices]]:
    """All clips of some people, or in every other draw six a head. An eighth of the queries are absent."""
    for draw, (mixed, rng) in enumerate(_shuffles(voices, _DRAWS)):
        inside = _regulars(mixed, people, rng)
        archive = mixed[inside][: 6 * people if draw % 2 else None]
        yield archive, Voices.of([mixed[inside][:21], mixed[~inside][:3]])


def _singles(voices: Voices, people: int) -> Iterator[tuple[Voices, Voices]]:
    """One clip a head, as in a new archive or a list of enrolled speakers."""
    for mixed, rng in _shuffles(voices, _DRAWS):
        inside = mixed[_regulars(mixed, people, rng)]
        yield inside[np.unique(inside.people, return_index=True)[1]], Voices.of([inside[-12:], mixed[:12]])


def _hosted(voices: Voices) -> Iterator[tuple[Voices, Voices]]:
    """A host, and as many guests as the host has clips."""
    for mixed, rng in _shuffles(voices, _DRAWS):
        host = _regulars(mixed, 1, rng)
        guests = np.sort(np.unique(mixed[~host].people, return_index=True)[1])[: host.sum()]
        yield Voices.of([mixed[host], mixed[~host][guests]]), mixed[host][:8]


def _rare(most: Voices, calls: Voices, callers: int) -> Iterator[tuple[Voices, Voices]]:
    """Two clips a head of a few people on another channel, which all the queries share."""
    for mixed, rng in _shuffles(_renumbered(calls), _DRAWS // 8):
        inside = _regulars(mixed, callers, rng)
        yield (
            Voices.of([most, mixed[inside][: 2 * callers]]),
            Voices.of([mixed[inside][:40], mixed[~inside][:20]]),
        )
