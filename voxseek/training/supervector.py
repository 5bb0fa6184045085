"""Fit the steps from statistics to a vector: whitening, channel compensation and the embedding."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ortho_group

from voxseek.arrays import Floats, Ints
from voxseek.audio.features import CEPSTRA, DESCRIBING
from voxseek.model.network import Network
from voxseek.model.parts import Alignment
from voxseek.model.supervector import Adaptation, Compensation, Embedding, Supervector, pooled_roots
from voxseek.training.examples import Examples

_FEATURES = np.r_[:36, CEPSTRA : CEPSTRA + 16]
_SPREAD = 1024
_DIRECTIONS = 50


def fit_adaptation(alignments: Sequence[Alignment], examples: Examples) -> Adaptation:
    counts = examples.counts.sum(axis=0)
    means = sum(sums.astype(np.float32) for sums in examples.sums) / (counts[:, None] + 1e-3)
    described = [alignment.frames.describing[:, _FEATURES] for alignment in alignments]
    features = np.concatenate([rows - rows.mean(axis=0) for rows in described])
    gaussians = np.concatenate([alignment.gaussians[:, :3] for alignment in alignments])
    posteriors = np.concatenate([alignment.posteriors[:, :3] for alignment in alignments])
    whiteners = np.zeros((len(counts), len(_FEATURES), DESCRIBING), np.float32)
    for g, whitener in enumerate(whiteners):
        rows, ranks = np.nonzero(gaussians == g)
        weights = posteriors[rows, ranks] / (posteriors[rows, ranks].sum() + 1e-3)
        centred = features[rows] - weights @ features[rows]
        covariance = (centred.T * weights) @ centred
        covariance = 0.95 * covariance + np.diag(0.05 * np.diag(covariance) + 1e-3)
        whitener[:, _FEATURES] = np.linalg.inv(np.linalg.cholesky(covariance)) * counts[g] ** 0.25
    return Adaptation(means, whiteners, np.float32(0.4) * (np.arange(DESCRIBING) < CEPSTRA), 2.0)


def fit_supervector(
    adaptation: Adaptation, examples: Examples, network: Network, projection: Floats, rng: np.random.Generator
) -> Supervector:
    rows = np.flatnonzero(examples.speeds == 0)[:8000]
    offsets = np.array(
        [adaptation.offsets(examples.counts[n], examples.sums[n].astype(np.float32)) for n in rows]
    )
    roots = np.array([pooled_roots(examples.pooled(n, network)) for n in rows])
    spreading = ortho_group.rvs(_SPREAD, random_state=rng)[: projection.shape[1]].astype(np.float32)
    embedding = Embedding(roots.mean(axis=0), projection / (roots.std(axis=0)[:, None] + 0.005), spreading)
    return Supervector(adaptation, _compensation(offsets, examples.voices[rows], rng), embedding, 0.3)


def _compensation(offsets: Floats, voices: Ints, rng: np.random.Generator) -> Compensation:
    centre = offsets.mean(axis=0)
    for voice in np.unique(voices):
        offsets[voices == voice] -= offsets[voices == voice].mean(axis=0)
    basis = rng.standard_normal((len(centre), 2 * _DIRECTIONS), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(offsets.T @ (offsets @ basis))[0]
    _, spreads, axes = np.linalg.svd(offsets @ basis, full_matrices=False)
    spreads, directions = spreads[:_DIRECTIONS], axes[:_DIRECTIONS] @ basis.T
    directions = np.rint(127 * directions / np.abs(directions).max(axis=1, keepdims=True))
    return Compensation(
        centre, directions.astype(np.int8), (spreads[-1] / spreads - 1) / (directions**2).sum(axis=1)
    )
