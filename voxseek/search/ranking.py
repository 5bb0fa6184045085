"""From a query to the best voices: scan, rescore, fuse and calibrate."""

import time
from dataclasses import dataclass

import numpy as np

from voxseek.arrays import Doubles, Floats, Ints, Mask
from voxseek.model.parts import Comparer, Query
from voxseek.neural.prints import unit
from voxseek.search.slots import Slots


@dataclass(frozen=True)
class Ranking:
    """The best voices, best first."""

    slots: Ints
    scores: Floats
    expected_false: Doubles
    searched: int
    rescored: int
    engines: list[str]
    phases: dict[str, float]  # seconds


def rank(
    slots: Slots,
    comparer: Comparer,
    query: Query,
    direction: Floats | None,
    *,
    allowed: Mask,
    count: int,
    exhaustive: bool = False,
) -> Ranking:
    """Rank the `allowed` voices against `query` and, if the network heard it, its `direction`."""
    started = time.perf_counter()
    searched = int(np.count_nonzero(allowed))
    wanted = max(2000, 4 * count)
    if exhaustive or searched <= wanted:
        chosen = np.flatnonzero(allowed)
    else:
        chosen = slots.survivors(query, allowed, wanted)
        if direction is not None:
            chosen = np.union1d(chosen, slots.nearest(direction, allowed, wanted))
    scanned = time.perf_counter()
    rows = slots.read(chosen)
    scores = query.exact(rows.prints) if len(chosen) else np.zeros(0, np.float32)
    false = query.chance(scores) * searched
    engines = ["ace"]
    if direction is not None and rows.facts["heard"].any():
        scores = scores + 10 * (unit(rows.neural) @ direction)
        engines.append("neural")
    best = np.argsort(-scores, kind="stable")[:count]
    phases = {"scan": scanned - started, "rescore": time.perf_counter() - scanned}
    return Ranking(chosen[best], scores[best], np.sort(false)[:count], searched, len(chosen), engines, phases)
