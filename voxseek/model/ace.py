"""Cosine scoring of compressed GMM supervectors, with AS-norm: the supervector form of ACE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voxseek.common.arrays import Bytes, Doubles, Floats, Ints, unit
from voxseek.errors import InvalidInput
from voxseek.model.codec import Codec
from voxseek.model.cohort import AsNorm, Cohort, ImpostorTail, as_norm
from voxseek.model.fast_scan import read_only
from voxseek.model.interfaces import Scorer, Statistics
from voxseek.model.lookup import Lookup
from voxseek.model.prints import (
    HEAD_BYTES,
    Head,
    Terms,
    codes_of,
    head_of,
    pack,
    row_scores,
    tile_scores,
)

_SCAN_BYTES = 640  # The strongest columns, which the scan index also keeps in tiles.
_ROUGH_COLUMNS = 52  # Those of them that one query reads in phase 1.
_ROUGH_BOOST = np.float32(1.7)  # The columns left out tend to agree with those read.
_HALF_WEIGHT_SECONDS = 5.0


class VectorExtractor(Protocol):
    def vector(self, statistics: Statistics) -> Floats: ...


def survivor_count(voices: int, wanted: int) -> int:
    """How many of `voices` phase 1 should pass on. Where that is all of them, skip phase 1."""
    return min(voices, max(7_000, 7 * voices // 1000, 20 * wanted))


def compressed(codec: Codec, vector: Floats) -> tuple[Bytes, float]:
    """A unit vector's codes, and the gain with which their dot product with it is 1."""
    codes = codec.encode(vector)
    return codes, 1 / max(float(codec.decode(codes[None])[0] @ vector), 0.25)


@dataclass(frozen=True)
class AceQuery:
    lookup: Lookup
    terms: Terms
    columns: Ints  # those that phase 1 reads
    rough_terms: Terms
    norm: AsNorm  # of its normalised scores in the cohort
    tail: ImpostorTail

    def rough(self, tiles: Bytes) -> Floats:
        return tile_scores(self.lookup.tile_sums(tiles, self.columns), read_only(tiles), self.rough_terms)

    def exact(self, prints: Bytes) -> Floats:
        return row_scores(self.lookup.row_sums(prints), read_only(prints), self.terms)

    def chance(self, scores: Floats) -> Doubles:
        return self.tail.chance(scores, self.norm)


@dataclass(frozen=True)
class AceScorer(Scorer, kind="search/cohort-ace"):
    supervector: VectorExtractor
    codec: Codec
    cohort: Cohort

    @property
    def print_bytes(self) -> int:
        return HEAD_BYTES + self.codec.code_bytes

    @property
    def scan_bytes(self) -> int:
        return min(self.print_bytes, _SCAN_BYTES)

    def encode(self, statistics: Statistics) -> bytes:
        return self.print_of(self.supervector.vector(statistics), statistics.seconds)

    def query(self, samples: Sequence[Statistics | bytes], method: str = "ace") -> AceQuery:
        if method not in self.methods:
            raise InvalidInput(f"This model scores by {', '.join(self.methods)}, not by {method!r}.")
        return self.query_of(self._averaged(samples))

    def vectors(self, prints: Bytes) -> Floats:
        return unit(self.codec.decode(codes_of(prints)))

    def print_of(self, vector: Floats, seconds: float) -> bytes:
        codes, gain = compressed(self.codec, vector)
        own = as_norm(Lookup.of(self.codec.products(vector)).dots(self.cohort.prints) * self.cohort.head.gain)
        numbers = np.array([[gain], [own.weight], [own.offset], [seconds]], np.float32)
        return pack(codes[None], Head(*numbers)).tobytes()

    def query_of(self, vector: Floats) -> AceQuery:
        lookup, others = Lookup.of(self.codec.products(vector)), self.cohort.head
        cosines = lookup.dots(self.cohort.prints) * others.gain
        own = as_norm(cosines)
        scores = (cosines * (others.weight + own.weight) - others.offset - own.offset) / 2
        columns = lookup.strongest(_ROUGH_COLUMNS, self.scan_bytes)
        terms = Terms(lookup.step, lookup.biases.sum(), *own)
        rough_terms = Terms(_ROUGH_BOOST * lookup.step, _ROUGH_BOOST * lookup.biases[columns].sum(), *own)
        return AceQuery(lookup, terms, columns, rough_terms, as_norm(scores), self.cohort.tail)

    def _averaged(self, samples: Sequence[Statistics | bytes]) -> Floats:
        """Average unit vectors, not statistics: each sample has a channel of its own, however long it is."""
        if not samples:
            raise InvalidInput("A query needs at least one sample of the voice.")
        total = np.zeros(self.codec.dimension, np.float32)
        for sample in samples:
            vector, seconds = self._vector_of(sample)
            total += vector * np.float32((seconds + 0.1) / (seconds + _HALF_WEIGHT_SECONDS))
        return unit(total)

    def _vector_of(self, sample: Statistics | bytes) -> tuple[Floats, float]:
        if isinstance(sample, Statistics):
            return self.supervector.vector(sample), sample.seconds
        if len(sample) != self.print_bytes:
            raise InvalidInput(f"This model's prints have {self.print_bytes} bytes, not {len(sample)}.")
        row = np.frombuffer(sample, np.uint8)[None]
        return self.codec.decode(codes_of(row))[0], float(head_of(row).seconds[0])
