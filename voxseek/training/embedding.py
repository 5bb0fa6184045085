"""Train the diarizer's block embedding by PCA and linear discriminant analysis (LDA)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh

from voxseek.common.arrays import Floats, Ints
from voxseek.model.interfaces import Alignment
from voxseek.voices.blocks import sliced
from voxseek.voices.clustering import PIECE, renumbered
from voxseek.voices.embedding import BlockEmbedding, Pooling

_POOLED = 6144  # classes times features, at most: with `_AXES`, it sets the size and the cost
_CLASSES = 64
_PRINCIPAL = 192
_AXES = 48


@dataclass(frozen=True)
class Pieces:
    """One programme's speech in pieces of `PIECE` frames, each of one speaker."""

    sums: NDArray[np.float16]  # [pieces, C + 1, D], divided by `PIECE`
    speakers: Ints  # from 0, ascending


def fit_pooling(alignments: Sequence[Alignment], gaussians: int) -> Pooling:
    """Put together the Gaussians whose frames sound alike."""
    features = np.concatenate([alignment.frames.describing for alignment in alignments])
    likeliest = np.concatenate([alignment.gaussians[:, 0] for alignment in alignments])
    sums = np.column_stack([np.bincount(likeliest, column, gaussians) for column in features.T])
    means = (sums + 4 * features.mean(axis=0)) / (np.bincount(likeliest, minlength=gaussians)[:, None] + 4)
    count = min(_CLASSES, _POOLED // features.shape[1])
    classes = (
        fcluster(linkage(means, "ward"), count, "maxclust") if gaussians > count else np.arange(gaussians)
    )
    return Pooling(means.astype(np.float32), renumbered(classes))


def pieces_of(alignment: Alignment, talking: Ints, pooling: Pooling) -> Pieces:
    """`talking` holds each aligned frame's speaker, or a negative number."""
    rows = [np.flatnonzero(talking == speaker) for speaker in range(max(0, talking.max()) + 1)]
    counts = [len(own) // PIECE for own in rows]
    chosen = np.concatenate([own[: count * PIECE] for own, count in zip(rows, counts, strict=True)])
    sums = pooling.sums(sliced(alignment, chosen), np.arange(sum(counts) + 1) * PIECE) / PIECE
    return Pieces(sums.astype(np.float16), renumbered(np.repeat(np.arange(len(rows)), counts)))


def fit_embedding(pooling: Pooling, programmes: Sequence[Pieces], rng: np.random.Generator) -> BlockEmbedding:
    """Find where speakers differ, then where they differ most against their own variation."""
    principal = _principal_axes(programmes, rng)
    centres, within, between = [], [], []
    for pieces in programmes:
        points = pieces.sums.reshape(len(pieces.sums), -1).astype(np.float32) @ principal
        own = _speaker_means(points, pieces.speakers)[pieces.speakers]
        centres.append(points.mean(axis=0))
        within.append(points - own)
        between.append(own - centres[-1])  # The channel that a programme's speakers share drops out.
    speakers = sum(int(pieces.speakers[-1]) + 1 for pieces in programmes)
    residuals, apart = (np.concatenate(part, dtype=np.float64) for part in (within, between))
    variation = residuals.T @ residuals / max(1, len(residuals) - speakers)
    variation += 6 * np.diag(np.diag(variation)) * len(variation) / len(residuals) + 1e-9 * np.eye(
        len(variation)
    )
    ratios, directions = eigh(apart.T @ apart / len(apart), variation)
    # An axis counts as far as it tells speakers apart better than the typical one, which is mere noise.
    gains = np.maximum(ratios - np.median(ratios), 1e-3)[::-1][:_AXES]
    directions = directions[:, ::-1][:, :_AXES] * np.sqrt(gains / (gains + 2))
    directions /= np.sqrt(
        np.mean((residuals @ directions) ** 2) * len(residuals) / max(1, len(residuals) - speakers)
    )
    projection = principal @ directions
    scales = np.abs(projection).max(axis=0)
    centre = np.mean(centres, axis=0) @ directions
    return BlockEmbedding(
        pooling,
        (projection / scales).astype(np.float16),
        scales.astype(np.float32),
        centre.astype(np.float32),
    )


def _speaker_means(values: Floats, speakers: Ints) -> Floats:
    members = (speakers == np.arange(speakers[-1] + 1)[:, None]).astype(np.float32)
    return np.asarray(members / members.sum(axis=1, keepdims=True) @ values)


def _principal_axes(programmes: Sequence[Pieces], rng: np.random.Generator) -> Floats:
    """[(C + 1) * D, axes]: the leading directions between speakers, once each class is whitened."""
    _, rows, width = programmes[0].sums.shape
    scatter, voices = np.zeros((rows, width, width), np.float32), []
    for pieces in programmes:
        sums = pieces.sums.reshape(len(pieces.sums), -1).astype(np.float32)
        means = _speaker_means(sums, pieces.speakers)
        residuals = (sums - means[pieces.speakers]).reshape(-1, rows, width).transpose(1, 0, 2)
        scatter += residuals.transpose(0, 2, 1) @ residuals
        counts = np.bincount(pieces.speakers).astype(np.float32)[:, None]
        voices.append((means - sums.mean(axis=0)) * counts / np.sqrt(counts + 4))
    typical = np.diag(np.diag(scatter[:-1].mean(axis=0)) + 1e-6)
    whitening = np.linalg.inv(np.linalg.cholesky(scatter + 0.1 * typical)).transpose(0, 2, 1)
    stacked = np.concatenate(voices).reshape(-1, rows, width).transpose(1, 0, 2)
    whitened = (stacked @ whitening)[:-1].transpose(1, 0, 2).reshape(stacked.shape[1], -1)
    count = min(_PRINCIPAL, len(whitened) // 2, whitened.shape[1])
    basis = rng.standard_normal((whitened.shape[1], count), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(whitened.T @ (whitened @ basis))[0]
    # The residuals' sizes are few, and all of them are passed on.
    axes = np.zeros((rows, width, count + width), np.float32)
    axes[:-1, :, :count] = whitening[:-1] @ basis.reshape(rows - 1, width, count)
    axes[-1, :, count:] = whitening[-1]
    return axes.reshape(rows * width, -1) * np.float32(np.sqrt(len(whitened)))
