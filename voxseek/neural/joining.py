"""Which voices of one recording are one person, by the network's account."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from voxseek.arrays import Floats
from voxseek.model.parts import RATE
from voxseek.neural.prints import stacked

_LEAST_COSINE = 0.6
_TOLERANCE = 2.0


def same_voice_groups(
    embed: Callable[[Floats], bytes],
    samples: Sequence[Floats],
    prints: Sequence[bytes],
    channels: Sequence[int],
) -> list[list[int]]:
    """Group the positions of voices, given the `samples` that each print was made from."""
    if not prints:
        return []
    vectors = stacked(prints)
    distances = 1 - vectors @ vectors.T
    seconds = [len(heard) / RATE for heard in samples]

    @cache
    def scatter(voice: int) -> float:
        first, second = stacked([embed(half) for half in np.array_split(samples[voice], 2)])
        return float(1 - first @ second) * seconds[voice] / 4

    def same(one: int, other: int) -> bool:
        if channels[one] != channels[other] or distances[one, other] > 1 - _LEAST_COSINE:
            return False
        expected = scatter(one) / seconds[one] + scatter(other) / seconds[other]
        return bool(distances[one, other] <= _TOLERANCE * expected)

    groups = {voice: [voice] for voice in range(len(prints))}
    for one, other in sorted(combinations(groups, 2), key=lambda pair: distances[pair]):
        if groups[one] is not groups[other] and all(same(a, b) for a in groups[one] for b in groups[other]):
            both = sorted(groups[one] + groups[other])
            groups.update(dict.fromkeys(both, both))
    return [group for voice, group in groups.items() if voice == group[0]]
