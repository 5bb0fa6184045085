"""From a query to the best voices: scan, rescore, fuse and calibrate."""

import time
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints, Mask, unit
from voxseek.common.selection import best_of
from voxseek.model.ace import survivor_count
from voxseek.model.interfaces import Query, Scorer
from voxseek.scan.cosine import CosineQuery
from voxseek.scan.slots import EMPTY, Slots
from voxseek.scoring.calibration import chance, odds
from voxseek.scoring.reference import reference

_SHORTLIST = 400  # Where there are two engines, each puts forward at least so many voices.


@dataclass(frozen=True)
class Ranking:
    """The best voices, best first."""

    slots: Ints
    scores: Floats  # log10 of the odds against another person scoring as high
    expected_false: Doubles
    searched: int
    rescored: int
    engines: list[str]
    phases: dict[str, float]  # seconds


def rank(
    slots: Slots,
    scorer: Scorer,
    query: Query,
    direction: Floats | None,
    *,
    allowed: Mask,
    count: int,
    exhaustive: bool = False,
) -> Ranking:
    """Rank the `allowed` voices against `query` and, if the network heard it, its `direction`.

    A voice's score is set against the whole archive, so it does not depend on which others are allowed.
    """
    watch = _Stopwatch()
    searched = int(np.count_nonzero(allowed))
    listed = count if direction is None else max(_SHORTLIST, 2 * count)
    passed = searched if exhaustive else survivor_count(searched, count)
    survivors = np.flatnonzero(allowed) if passed == searched else slots.survivors(query, allowed, passed)
    watch.lap("scan")
    chosen = survivors[best_of(slots.exact(query, survivors), listed)]
    rescored = len(survivors)
    watch.lap("rescore")

    heard_sample = None if direction is None or not searched else reference(slots, scorer, "embedded")
    if direction is not None and heard_sample and searched > listed:
        cosine = CosineQuery(heard_sample.fusion.space.scanned(direction))
        watch.lap("calibrate")
        is_heard = slots.attribute("embedded")[: len(allowed)]
        eligible = allowed[: len(is_heard)] & is_heard
        near = np.flatnonzero(eligible) if passed == searched else slots.survivors(cosine, eligible, passed)
        nearest = near[best_of(slots.exact(cosine, near), listed)]
        watch.lap("neural_scan")
        rescored += int(np.count_nonzero(survivors[np.searchsorted(survivors[:-1], nearest)] != nearest))
        chosen = np.union1d(chosen, nearest)

    rows = slots.read(chosen)
    ace, draws = query.exact(rows.prints), slots.attribute("hash").take(chosen, mode="clip")
    heard = rows.attributes["embedded"] & (heard_sample is not None)
    unheard = ~heard & (rows.attributes["role"] != EMPTY)
    # Each kind of voice is set against its own kind, so a score means the same chance for both.
    deviates = np.full(len(chosen), -np.inf)
    if direction is not None and heard_sample and heard.any():
        vectors = unit(rows.neural[heard])
        deviates[heard] = heard_sample.fused_deviates(query, direction, ace[heard], vectors)
    if unheard.any() and (sample := reference(slots, scorer, "role")):
        deviates[unheard] = sample.ace_deviates(query, ace[unheard])
    best = np.lexsort((draws, -ace, -deviates))[: min(count, np.count_nonzero(np.isfinite(deviates)))]
    scores = odds(deviates[best])
    watch.lap("calibrate")

    engines = ["ace", "neural"] if heard.any() else ["ace"]
    false = searched * chance(scores)
    return Ranking(chosen[best], scores.astype(np.float32), false, searched, rescored, engines, watch.laps)


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self.laps[name] = self.laps.get(name, 0.0) + self._last - before
