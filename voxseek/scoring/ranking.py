"""Two-phase retrieval: scan for a shortlist, then give it calibrated scores."""

import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints, Mask, unit
from voxseek.common.selection import best_of
from voxseek.model.ace import survivor_count
from voxseek.model.interfaces import Query, Scorer
from voxseek.neural.prints import direction
from voxseek.scan.cosine import CosineQuery
from voxseek.scan.slots import EMPTY, Rows, Scanned, Slots
from voxseek.scoring.calibration import chance
from voxseek.scoring.sample import fusion_of

_SPARE = 100  # The network's shortlist is so much longer than wanted, since normalisation reorders it.


@dataclass(frozen=True)
class Ranking:
    """The best voices, best first."""

    slots: Ints
    scores: Floats  # log10 of the odds against an impostor scoring as high
    searched: int
    rescored: int
    engines: list[str]
    undecided: bool  # The archive may be the wanted person alone, or several people in one studio.
    phases: dict[str, float]  # seconds

    @property
    def chances(self) -> Doubles:
        """The share of impostors who would score as high."""
        return chance(self.scores)

    @property
    def expected_false(self) -> Doubles:
        return self.searched * self.chances


def best_matches(
    slots: Slots, scorer: Scorer, stored: Rows, *, allowed: Mask, count: int, neural: bool = True
) -> Ranking:
    """Rank the `allowed` voices against stored voices of one person, from `slots.read`. It needs no audio."""
    query = scorer.query([row.tobytes() for row in stored.prints])
    return rank(slots, scorer, query, embedding_of(stored) if neural else None, allowed=allowed, count=count)


def embedding_of(stored: Rows) -> Floats | None:
    has = stored.attributes["embedded"]
    prints = [row.tobytes() for row in stored.neural[has]]
    return direction(prints, stored.attributes["seconds"][has].tolist()) if prints else None


def rank(
    slots: Slots,
    scorer: Scorer,
    query: Query | None,
    embedding: Floats | None,
    *,
    allowed: Mask,
    count: int,
    exhaustive: bool = False,
) -> Ranking:
    """Rank the `allowed` voices against one person's ACE `query`, unit `embedding`, or both.

    A voice's score is set against the whole archive, so it does not depend on which others are allowed.
    """
    watch, rescored = _Stopwatch(), []

    def shortlist(scanned: Scanned, among: Mask, length: int, phases: tuple[str, str]) -> Ints:
        voices = int(np.count_nonzero(among))
        passed = voices if exhaustive else survivor_count(voices, count)
        survivors = np.flatnonzero(among) if passed == voices else slots.survivors(scanned, among, passed)
        watch.lap(phases[0])
        rescored.append(len(survivors))
        best = survivors[best_of(slots.exact(scanned, survivors), length)] if voices else survivors
        watch.lap(phases[1])
        return best

    fusion, found, left, engines = fusion_of(slots, scorer), [], allowed, ["ace"]
    if embedding is not None and (norm := fusion.neural):
        wanted, embedded = norm.normalise(embedding[None]), slots.attribute("embedded")[: len(allowed)]
        embedded = allowed & np.pad(embedded, (0, len(allowed) - len(embedded)))
        left, cosine = allowed & ~embedded, CosineQuery(norm.scan_direction(wanted))
        watch.lap("calibrate")
        chosen, rows = _held(slots, shortlist(cosine, embedded, count + _SPARE, ("neural_scan",) * 2))
        found.append((chosen, fusion.scores(query, rows.prints, (wanted, norm.normalise(unit(rows.neural))))))
        engines += ["neural"] * bool(len(chosen))
    watch.lap("calibrate")
    chosen = np.zeros(0, np.int64)
    if query:  # The voices that the network has not reached yet.
        chosen, rows = _held(slots, shortlist(query, left, count, ("scan", "rescore")))
    found.append((chosen, fusion.scores(query, rows.prints) if len(chosen) else np.zeros(0)))
    known_network = "neural" in engines and fusion.neural and fusion.neural.packaged
    undecided = query is not None and not known_network and fusion.ace.undecided(query)

    chosen, scores = (np.concatenate(parts) for parts in zip(*found, strict=True))
    best = np.lexsort((slots.attribute("hash").take(chosen, mode="clip"), -scores))[:count]
    watch.lap("calibrate")
    searched, scores = int(np.count_nonzero(allowed)), scores[best].astype(np.float32)
    return Ranking(chosen[best], scores, searched, sum(rescored), engines, undecided, watch.laps)


def _held(slots: Slots, chosen: Ints) -> tuple[Ints, Rows]:
    """Without the voices that were erased since the filter was made."""
    rows = slots.read(chosen)
    kept = rows.attributes["role"] != EMPTY
    return chosen[kept], Rows(rows.prints[kept], rows.neural[kept], rows.attributes[kept])


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = defaultdict(float)
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self.laps[name] += self._last - before
