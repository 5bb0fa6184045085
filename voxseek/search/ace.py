"""ACE in its supervector form: the dot product of a query with compressed prints, normalised by a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voxseek.arrays import Bytes, Doubles, Floats
from voxseek.errors import InvalidInput
from voxseek.model.codec import Codec
from voxseek.model.parts import Comparer, Statistics
from voxseek.search.prints import SCANNED_TRAILER_BYTES, TRAILER_BYTES, Trailer, pack, trailer_of


class Vectoriser(Protocol):
    def vector(self, statistics: Statistics) -> Floats: ...


def survivor_count(voices: int, wanted: int) -> int:
    """How many of `voices` phase 1 should pass on. Where that is all of them, skip phase 1."""
    return min(voices, max(20_000, voices // 40, 20 * wanted))


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def dots(products: Floats, codes: Bytes) -> Floats:
    columns = np.arange(len(products))
    codes = codes[:, : len(products)]
    return (products[columns, 0, codes & 15] + products[columns, 1, codes >> 4]).sum(axis=1)


@dataclass(frozen=True)
class AceQuery:
    products: Floats
    weight: float
    offset: float

    def rough(self, tiles: Bytes) -> Floats:
        rows = tiles.transpose(0, 2, 1).reshape(-1, tiles.shape[1])
        return self.exact(np.pad(rows, ((0, 0), (0, 2))))

    def exact(self, prints: Bytes) -> Floats:
        trailer = trailer_of(prints)
        cosines = dots(self.products, prints) * trailer.gain
        return (cosines * (trailer.weight + self.weight) - trailer.offset - self.offset) / 2

    def chance(self, scores: Floats) -> Doubles:
        return np.exp(np.minimum(-3.5 - 1.2 * scores.astype(np.float64), 0))


@dataclass(frozen=True)
class AceComparer(Comparer, kind="search/ace"):
    supervector: Vectoriser
    codec: Codec
    cohort: Bytes

    @property
    def print_bytes(self) -> int:
        return self.codec.code_bytes + TRAILER_BYTES

    @property
    def scan_bytes(self) -> int:
        return self.codec.code_bytes + SCANNED_TRAILER_BYTES

    def encode(self, statistics: Statistics) -> bytes:
        return self.compress(self.supervector.vector(statistics), statistics.seconds)

    def compress(self, vector: Floats, seconds: float) -> bytes:
        codes = self.codec.encode(vector[None])
        decoded = self.codec.decode(codes)[0]
        own = self.query_of(unit(decoded))
        numbers = np.array(
            [[1 / max(np.linalg.norm(decoded), 1e-6), own.weight, own.offset, seconds]], np.float32
        )
        return pack(codes, Trailer(*numbers.T)).tobytes()

    def query(self, samples: Sequence[Statistics | bytes], method: str = "ace") -> AceQuery:
        if method not in self.methods:
            raise InvalidInput(f"This model scores by {', '.join(self.methods)}, not by {method!r}.")
        return self.query_of(self._added(samples))

    def query_of(self, vector: Floats) -> AceQuery:
        products = self.codec.products(vector)
        scores = np.sort(dots(products, self.cohort) * trailer_of(self.cohort).gain)
        best = scores[-max(2, len(scores) // 8) :]
        weight = 1 / max(float(best.std()), 2e-3)
        return AceQuery(products, weight, float(best.mean()) * weight)

    def joined(self, prints: Sequence[bytes]) -> bytes:
        rows = np.stack([np.frombuffer(one, np.uint8) for one in prints])
        return self.compress(self._added(prints), float(trailer_of(rows).seconds.sum()))

    def vectors(self, prints: Bytes) -> Floats:
        return unit(self.codec.decode(prints))

    def _added(self, samples: Sequence[Statistics | bytes]) -> Floats:
        vectors = [
            self.supervector.vector(sample)
            if isinstance(sample, Statistics)
            else self.vectors(np.frombuffer(sample, np.uint8)[None])[0]
            for sample in samples
        ]
        return unit(np.sum(vectors, axis=0))
