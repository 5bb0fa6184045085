"""Train the channel compensation by PCA, then a blend of LDA and nuisance attribute projection (NAP)."""

import numpy as np
from scipy.linalg import eigh

from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.model.supervector import ChannelCompensation
from voxseek.training.examples import Examples

_DIRECTIONS = 800
_EXAMPLES_PER_DIRECTION = 12
_PRINCIPAL_EXAMPLES = 16_000
_LEAST_SECONDS = 2.0
_NUISANCE_SHARE = 0.25  # of the directions, which the plain metric shrinks
_PLAIN_WEIGHT, _DISCRIMINANT_WEIGHT = 0.5, 10.0
_BATCH = 1000


def fit_compensation(examples: Examples, rng: np.random.Generator) -> ChannelCompensation:
    rows = np.flatnonzero(examples.seconds >= min(_LEAST_SECONDS, float(np.median(examples.seconds))))
    sample = np.array(
        [examples.offsets[row] for row in rng.permutation(rows)[:_PRINCIPAL_EXAMPLES]], np.float32
    )
    centre = sample.mean(axis=0)
    count = min(_DIRECTIONS, len(sample) // _EXAMPLES_PER_DIRECTION)
    axes = _principal_axes(_centred_units(sample, centre), count, rng)

    batches = np.array_split(rows, len(rows) // _BATCH + 1)
    offsets = (np.array([examples.offsets[row] for row in batch], np.float32) for batch in batches)
    points = np.concatenate([_centred_units(batch, centre) @ axes for batch in offsets])
    outside = max(1 - float(np.square(points).sum(axis=1).mean()), 1e-3) / (len(centre) - count)

    squares, turn = np.linalg.eigh(_metric(*_scatters(points, examples.voices[rows]), outside))
    directions = (axes @ turn).T
    directions = np.rint(127 * directions / np.abs(directions).max(axis=1, keepdims=True))
    changes = (np.sqrt(np.maximum(squares, 0)) - 1) / np.square(directions).sum(axis=1)
    return ChannelCompensation(centre, np.ascontiguousarray(directions, np.int8), changes.astype(np.float32))


def _metric(within: Doubles, between: Doubles, outside: float) -> Doubles:
    """The inner product along the principal axes, where a direction outside them has weight 1.

    The discriminant trusts whatever set the training voices apart, their own microphones included. The plain
    metric, which only shrinks the strongest nuisances, keeps that trust in check.
    """
    within = within + 0.01 * outside * np.eye(len(within))
    ratios, discriminants = eigh(between, within)
    reliability = np.maximum(ratios, 0) / (1 + np.maximum(ratios, 0))
    discriminant = (discriminants * reliability**2) @ discriminants.T
    variances, axes = np.linalg.eigh(within)
    ceiling = np.quantile(variances, 1 - _NUISANCE_SHARE)
    plain = (axes * np.minimum(1, ceiling / variances)) @ axes.T
    return np.asarray(_PLAIN_WEIGHT * plain + _DISCRIMINANT_WEIGHT * outside * discriminant)


def _scatters(points: Floats, voices: Ints) -> tuple[Doubles, Doubles]:
    """The covariances within and between voices."""
    _, voices, sizes = np.unique(voices, return_inverse=True, return_counts=True)
    means = np.zeros((len(sizes), points.shape[1]), np.float32)
    np.add.at(means, voices, points)
    means /= sizes[:, None]
    residuals = points - means[voices]
    within = (residuals.T @ residuals).astype(np.float64) / max(len(points) - len(sizes), 1)
    means -= points.mean(axis=0)
    return within, ((means.T * sizes) @ means - len(sizes) * within) / len(points)


def _principal_axes(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """[dimensions, count], by two rounds of subspace iteration."""
    basis = rng.standard_normal((points.shape[1], count + count // 8), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(points.T @ (points @ basis))[0]
    projected = points @ basis
    return np.asarray(basis @ np.linalg.eigh(projected.T @ projected)[1][:, -count:], np.float32)


def _centred_units(offsets: Floats, centre: Floats) -> Floats:
    offsets -= centre
    offsets /= np.sqrt(np.einsum("nd,nd->n", offsets, offsets) + 1e-20)[:, None]
    return offsets
