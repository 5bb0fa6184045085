"""Fit the codebooks and the cohort of the default recipe."""

import numpy as np

from voxseek.arrays import Floats, Ints
from voxseek.model.codec import fit_codec
from voxseek.search.ace import AceComparer, Vectoriser
from voxseek.search.prints import Trailer, pack


def fit_comparer(
    supervector: Vectoriser, vectors: Floats, speakers: Ints, seconds: Floats, *, seed: int
) -> AceComparer:
    chosen = np.random.default_rng(seed).permutation(len(vectors))[:4000]
    codec = fit_codec(vectors[chosen], seed=seed, rounds=10)
    codes = codec.encode(vectors[chosen])
    gain = 1 / np.linalg.norm(codec.decode(codes), axis=1)
    return AceComparer(supervector, codec, pack(codes, Trailer(gain, gain * 0, gain * 0, seconds[chosen])))
