"""Train the supervector: MAP whitening, channel compensation and the embedding layer."""

from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.features.cepstra import CEPSTRA
from voxseek.model.interfaces import Alignment
from voxseek.model.network import FrameNetwork
from voxseek.model.supervector import EmbeddingLayer, MapAdaptation, Supervector, pooled_statistics
from voxseek.training.compensation import fit_compensation
from voxseek.training.examples import Examples

_FEATURES = np.r_[:34, CEPSTRA : CEPSTRA + 18]  # cepstra and deltas
_OWN_SHARE = 0.65  # The rest of a voice's mean spectrum says more of the voice than of its channel.
_RELEVANCE = 2.0
_EMBEDDING_SHARE = 0.3
_EMBEDDING_EXAMPLES = 3000


def fit_adaptation(alignments: Sequence[Alignment], size: int) -> MapAdaptation:
    """The mean and covariance of the describing features under each of `size` Gaussians."""
    described = [alignment.frames.describing[:, _FEATURES] for alignment in alignments]
    overall = np.mean([rows.mean(axis=0) for rows in described], axis=0)
    features = np.concatenate([rows - rows.mean(axis=0) for rows in described])
    gaussians = np.concatenate([alignment.gaussians for alignment in alignments])
    posteriors = np.concatenate([alignment.posteriors for alignment in alignments])
    means, whiteners = [], []
    for g in range(size):
        rows, ranks = np.nonzero(gaussians == g)
        count = posteriors[rows, ranks].sum() + 1e-3
        weights = posteriors[rows, ranks] / count
        mean = weights @ features[rows]
        centred = features[rows] - mean
        covariance = (centred.T * weights) @ centred
        covariance = 0.95 * covariance + np.diag(0.05 * np.diag(covariance) + 1e-3)
        means.append(overall + mean)
        whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)) * (count / len(features)) ** 0.25)
    own_share = np.where(_FEATURES < CEPSTRA, _OWN_SHARE, 0).astype(np.float32)
    return MapAdaptation(
        _FEATURES, np.array(means, np.float32), np.array(whiteners, np.float32), own_share, _RELEVANCE
    )


def fit_supervector(
    adaptation: MapAdaptation,
    examples: Examples,
    network: FrameNetwork,
    projection: Floats,
    rng: np.random.Generator,
) -> Supervector:
    rows = rng.permutation(len(examples.voices))[:_EMBEDDING_EXAMPLES]
    pooled = np.array([network.pooled(examples.restored_patches(row)) for row in rows])
    roots = pooled_statistics(pooled[:, :-1] / pooled[:, -1:])
    embedding = EmbeddingLayer(roots.mean(axis=0), projection / (roots.std(axis=0)[:, None] + 0.005))
    return Supervector(adaptation, fit_compensation(examples, rng), embedding, _EMBEDDING_SHARE)
