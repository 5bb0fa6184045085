"""The peer's score: cosines of centred embeddings, with adaptive S-norm against a sample of the archive."""

import numpy as np

from voxseek.common.arrays import Floats, Ints, unit

_COHORT, _NEAREST = 2000, 200


class NormalisedCosine:
    def __init__(self, embeddings: Floats) -> None:
        self._mean = embeddings.mean(axis=0)
        self.vectors = self.centred(embeddings)
        self._cohort = self.vectors[np.random.default_rng(0).permutation(len(embeddings))[:_COHORT]]
        blocks = np.array_split(self.vectors, 1 + len(embeddings) // 10_000)
        self._means, self._spreads = np.concatenate([self._impostors(block) for block in blocks], axis=1)

    def centred(self, embeddings: Floats) -> Floats:
        return unit(embeddings - self._mean)

    def ranked(self, query: Floats, among: Ints) -> Ints:
        """Those voices, best first, for a centred query."""
        cosines, (mean, spread) = self.vectors[among] @ query, self._impostors(query[None])
        scores = (cosines - mean) / spread + (cosines - self._means[among]) / self._spreads[among]
        return among[np.argsort(-scores)]

    def _impostors(self, vectors: Floats) -> Floats:
        count = min(_NEAREST, len(self._cohort))
        nearest = np.partition(vectors @ self._cohort.T, -count, axis=1)[:, -count:]
        return np.array([nearest.mean(axis=1), nearest.std(axis=1)])
