"""Simulated people and engines, for archives of any size and make-up.

People differ along axes of falling variance and crowd into groups of unequal size, as they do by sex and
language. Each engine sees a person through its own projection, with its own blind spots and noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchmarks.trials import Voices
from voxseek.common.arrays import Bytes, Doubles, Floats, Ints, unit
from voxseek.model.interfaces import Scorer, Statistics
from voxseek.neural.prints import direction
from voxseek.runtime.jit import kernel

_TRAITS = 160
_GROUP_SHARES = np.array([8, 8, 4, 4, 2, 2, 1, 1]) / 30
_ACE_BYTES = 192


def people(count: int, rng: np.random.Generator) -> Floats:
    centres = np.random.default_rng(0).standard_normal((len(_GROUP_SHARES), _TRAITS), np.float32)
    own = rng.standard_normal((count, _TRAITS), np.float32) / np.sqrt(1 + np.arange(_TRAITS) / 15)
    return unit(unit(own) + 0.3 * unit(centres)[rng.choice(len(centres), count, p=_GROUP_SHARES)])


@dataclass(frozen=True)
class Engine:
    """`noise` and `shared`, which is in every print alike, are lengths relative to a person's own."""

    dimension: int
    noise: float
    shared: float = 0.0
    seed: int = 1

    def prints(self, traits: Floats, rng: np.random.Generator) -> NDArray[np.int8]:
        fixed = np.random.default_rng(self.seed).standard_normal((_TRAITS + 1, self.dimension), np.float32)
        noise = unit(rng.standard_normal((len(traits), self.dimension), np.float32))
        noise *= self.noise * rng.lognormal(0, 0.2, (len(traits), 1))
        vectors = unit(traits @ fixed[1:]) + noise + self.shared * unit(fixed[0])
        return np.asarray(np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)), np.int8)


ACE = Engine(_ACE_BYTES, noise=1.0)
NETWORK = Engine(128, noise=0.55, shared=0.3, seed=2)


class World:
    """So many people, numbered from 0, and the engines that make their prints."""

    def __init__(self, count: int, *, seed: int = 0, ace: Engine = ACE, network: Engine = NETWORK) -> None:
        self._rng = np.random.default_rng([seed, 1])
        self._traits, self._engines = people(count, self._rng), (ace, network)

    def voices(self, speakers: Ints | Sequence[int]) -> Voices:
        """A new voice, from a session of its own, for each of `speakers`."""
        speakers = np.asarray(speakers, np.int64)
        prints, neural = (engine.prints(self._traits[speakers], self._rng) for engine in self._engines)
        return Voices(prints.view(np.uint8), neural, speakers, self._rng.integers(2**62, size=len(speakers)))


@dataclass(frozen=True)
class SimulatedQuery:
    vector: Floats
    impostors: Floats  # the cohort's scores against itself, ascending

    def rough(self, tiles: Bytes) -> Floats:
        return _cosines(tiles.view(np.int8), self.vector)

    def exact(self, prints: Bytes) -> Floats:
        return unit(prints.view(np.int8)) @ self.vector

    def chance(self, scores: Floats) -> Doubles:
        """As in the cohort, with an exponential tail beyond its best thousandth."""
        shares = np.geomspace(1, 1e-3, 60)
        knots = self.impostors[((1 - shares) * len(self.impostors)).astype(int)]
        decay = (self.impostors[self.impostors > knots[-1]] - knots[-1]).mean()
        return np.asarray(
            np.exp(np.interp(scores, knots, np.log(shares)) - (scores - knots[-1]).clip(0) / decay)
        )


@kernel
def _cosines(tiles: NDArray[np.int8], vector: Floats) -> Floats:
    dots = np.zeros((len(tiles), tiles.shape[2]), np.float32)
    squares = np.ones_like(dots)
    for tile in range(len(tiles)):
        for axis in range(len(vector)):
            for slot in range(tiles.shape[2]):
                value = np.float32(tiles[tile, axis, slot])
                dots[tile, slot] += value * vector[axis]
                squares[tile, slot] += value * value
    return (dots / np.sqrt(squares)).astype(np.float32).ravel()


class SimulatedScorer(Scorer):
    """Compares the prints of `ACE` by their cosine. There is no audio, so there are no statistics."""

    print_bytes = scan_bytes = _ACE_BYTES

    @cached_property
    def _impostors(self) -> Floats:
        rng = np.random.default_rng(0)
        cohort = unit(ACE.prints(people(600, rng), rng))
        return np.sort(cohort[:200] @ cohort[200:].T, axis=None)

    def encode(self, statistics: Statistics) -> bytes:
        raise TypeError("Simulated prints come from `Engine.prints`.")

    def query(self, samples: Sequence[Statistics | bytes], method: str = "ace") -> SimulatedQuery:
        prints = [sample if isinstance(sample, bytes) else self.encode(sample) for sample in samples]
        return SimulatedQuery(direction(prints, [1.0] * len(prints)), self._impostors)

    def vectors(self, prints: Bytes) -> Floats:
        return unit(prints.view(np.int8))
