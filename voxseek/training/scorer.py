"""Train the scorer: PQ codebooks, the AS-norm cohort and the tail of impostors' scores."""

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.model.ace import AceScorer, VectorExtractor, compressed
from voxseek.model.codec import fit_codec
from voxseek.model.cohort import Cohort, ImpostorTail, as_norm
from voxseek.model.lookup import Lookup
from voxseek.model.prints import HEAD_BYTES, Head, pack

CODE_BYTES = 1392
COHORT_SIZE = 2900

_CODEC_VECTORS = 8000
_SHORTEST_SECONDS = 2.0
_TAIL_SHARES = (0.9, 0.5, 0.1, 3e-2, 1e-2, 1e-3, 1e-4)
_FEWEST_IN_TAIL = 5

# The cohort mixes corpora and channels, but a whole archive may share the query's, which lifts all of its
# z-scores. Held-out readers of one corpus rose by about 2, and by 4 on one telephone line.
_SHARED_CHANNEL_LIFT = 3.5


def fit_scorer(
    supervector: VectorExtractor, vectors: Floats, speakers: Ints, seconds: Floats, *, seed: int
) -> AceScorer:
    """`vectors` are unit vectors of at least two speakers, in every channel condition."""
    rng = np.random.default_rng(seed)
    sample = np.asarray(vectors[np.sort(rng.permutation(len(vectors))[:_CODEC_VECTORS])], np.float32)
    codec = fit_codec(sample, code_bytes=CODE_BYTES, seed=seed)

    members = _members(speakers, seconds, rng)
    vectors, speakers = np.asarray(vectors[members], np.float32), speakers[members]
    codes, gains = map(np.array, zip(*(compressed(codec, vector) for vector in vectors), strict=True))
    gains = gains.astype(np.float32)
    headless = np.pad(codes, ((0, 0), (HEAD_BYTES, 0)))
    cosines = np.array([Lookup.of(codec.products(vector)).dots(headless) * gains for vector in vectors])
    others = speakers[:, None] != speakers
    weights, offsets = np.array([as_norm(row[mask]) for row, mask in zip(cosines, others, strict=True)]).T
    prints = pack(codes, Head(gains, weights, offsets, seconds[members]))

    scores = (cosines * (weights[:, None] + weights) - offsets[:, None] - offsets) / 2
    tail = _fit_tail([row[mask] for row, mask in zip(scores, others, strict=True)])
    return AceScorer(supervector, codec, Cohort(prints, tail))


def _members(speakers: Ints, seconds: Floats, rng: np.random.Generator) -> Ints:
    """Choose the cohort at random, very short clips last."""
    order = rng.permutation(len(speakers))
    return np.sort(order[np.argsort(seconds[order] < _SHORTEST_SECONDS, kind="stable")][:COHORT_SIZE])


def _fit_tail(rows: list[Floats]) -> ImpostorTail:
    """Pool each member's impostor scores, each row as z-scores like a query's."""
    norms = map(as_norm, rows)
    pooled = np.concatenate([row * own.weight - own.offset for row, own in zip(rows, norms, strict=True)])
    shares = np.array(
        [*_TAIL_SHARES[:2], *(s for s in _TAIL_SHARES[2:] if s * len(pooled) >= _FEWEST_IN_TAIL)]
    )
    # Ties must not flatten the line.
    scores = np.quantile(pooled, 1 - shares) + 1e-3 * np.arange(len(shares))
    return ImpostorTail(scores + _SHARED_CHANNEL_LIFT, np.log(shares / (1 - shares)))
