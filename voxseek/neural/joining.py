"""Which voices of one recording are one person, by the network's account.

No cosine means "the same person" to every network. So the yardstick comes from the voices themselves:
how far apart the network puts the two halves of each.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.neural.prints import stacked

_LEAST_COSINE = 0.7  # Spares the halves of most voices from being embedded.
_LEAST_SECONDS = 1.0
_TOLERANCE = 1.6  # Strict, since a wrong join hides a person and a missed one only lists them twice.


def same_voice_groups(
    embed: Callable[[Floats], bytes],
    samples: Sequence[Floats],
    prints: Sequence[bytes],
    channels: Sequence[int],
) -> list[list[int]]:
    """Group the positions of all voices, given the `samples` that each print was made from."""
    if not prints:
        return []
    vectors = stacked(prints)
    distances = 1 - vectors @ vectors.T
    long_enough = np.array([len(heard) >= _LEAST_SECONDS * RATE for heard in samples])
    close = (distances <= 1 - _LEAST_COSINE) & np.equal.outer(channels, channels)
    close &= np.outer(long_enough, long_enough)

    @cache
    def noise(voice: int) -> float:
        """What chance adds to a print's distances: a quarter of that between two prints of half as much."""
        first, second = stacked([embed(half) for half in np.array_split(samples[voice], 2)])
        return float(1 - first @ second) / 4

    def same(one: int, other: int) -> bool:
        return bool(close[one, other] and distances[one, other] <= _TOLERANCE * (noise(one) + noise(other)))

    groups = {voice: [voice] for voice in range(len(prints))}
    for one, other in sorted(np.argwhere(np.triu(close, 1)).tolist(), key=lambda pair: distances[*pair]):
        if groups[one] is not groups[other] and all(same(a, b) for a in groups[one] for b in groups[other]):
            both = sorted(groups[one] + groups[other])
            groups.update(dict.fromkeys(both, both))
    return [group for voice, group in groups.items() if voice == group[0]]
