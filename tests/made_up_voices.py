"""Made-up voices as vectors, for testing all that comes after the supervector."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from voxseek.common.arrays import unit
from voxseek.common.component import Component
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.model.interfaces import Statistics
from voxseek.scan.slots import ATTRIBUTES, RECORDED, Rows
from voxseek.training.scorer import fit_scorer

DIMENSION = 384
_CHANNELS = unit(np.random.default_rng(0).standard_normal((3, DIMENSION), np.float32))


@dataclass(frozen=True)
class Direct(Component, kind="test/direct"):
    """Takes the sums of the statistics for the vector."""

    def vector(self, statistics):
        return unit(statistics.sums[0])


def statistics_of(vector, seconds=8.0):
    return Statistics(np.float32([seconds * FRAMES_PER_SECOND]), vector[None], np.zeros(0, np.float32))


def clips(seed, people, each, *, noise=1.5, channel=None):
    """Unit vectors and their speakers. Each clip mixes a person, one of three channels and noise."""
    rng = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(people), each)
    voices = unit(rng.standard_normal((people, DIMENSION), np.float32))
    channels = rng.integers(3, size=len(speakers)) if channel is None else channel
    noises = unit(rng.standard_normal((len(speakers), DIMENSION), np.float32))
    return unit(voices[speakers] + 0.6 * _CHANNELS[channels] + noise * noises), speakers


@cache
def fitted_scorer():
    vectors, speakers = clips(1, 300, 3)
    return fit_scorer(Direct(), vectors, speakers, np.full(len(vectors), 8, np.float32), seed=0)


def prints_of(vectors):
    encoded = b"".join(fitted_scorer().encode(statistics_of(vector)) for vector in vectors)
    return np.frombuffer(encoded, np.uint8).reshape(len(vectors), -1)


def random_rows(seed, count, print_bytes, neural_bytes):
    rng = np.random.default_rng(seed)
    attributes = np.zeros(count, ATTRIBUTES)
    attributes["role"], attributes["embedded"] = RECORDED, rng.random(count) < 0.8
    attributes["recording"], attributes["seconds"] = rng.integers(2**40, size=count), rng.random(count)
    neural = rng.integers(-128, 128, (count, neural_bytes), np.int8)
    return Rows(rng.integers(0, 256, (count, print_bytes), np.uint8), neural, attributes)
