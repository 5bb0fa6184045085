"""Voice activity detection (VAD) by a classifier on blocks, smoothed by Viterbi decoding.

How much and how fast the features move tells speech from music, tones and noise.
"""

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel
from voxseek.voices.blocks import Blocks
from voxseek.voices.perceptron import Perceptron
from voxseek.voices.viterbi import best_path

_REACH = 70  # frames on each side of a block in which its neighbours lie
_QUICK, _SLOW = 2, 7  # lags in frames: within a phone, and from one to the next
_ALIGNMENT_FEATURES = 6
_MOST_ODDS = 6.0  # no block's log-odds of speech count for more
_SWITCH_PENALTY = 10.0  # for a change between speech and other sound
_SWITCH_PENALTY_IN_PAUSE = 3.0
_LONG_PAUSE = 50  # frames
_PER_DECIBEL = 0.3  # log-odds, up to `_MOST_ODDS`


def classify_speech(blocks: Blocks, classifier: Perceptron) -> tuple[Ints, Floats]:
    """The positions of the blocks that are speech, and their log-odds."""
    raw = classifier.log_odds(vad_features(blocks))
    odds = raw.clip(-_MOST_ODDS, _MOST_ODDS)
    scores = np.zeros((len(odds), 2), np.float32)
    scores[:, 1] = (raw - _faintness(blocks, raw)).clip(-_MOST_ODDS, _MOST_ODDS) * np.minimum(
        blocks.sizes / 40, 1
    )
    pauses = blocks.starts - np.roll(blocks.ends, 1)
    penalties = np.where(pauses > _LONG_PAUSE, _SWITCH_PENALTY_IN_PAUSE, _SWITCH_PENALTY)
    return np.flatnonzero(best_path(scores, penalties.astype(np.float32))), odds


def _faintness(blocks: Blocks, odds: Floats) -> Floats:
    """Log-odds against a block that rises far less above the noise than the window's clear speech does.

    Breaths, paper and chairs move much as speech does. Someone who is merely quiet has odds to spare.
    """
    peaks = np.maximum.reduceat(blocks.alignment.frames.loudness, blocks.edges[:-1])
    clear = np.sort(peaks[odds >= _MOST_ODDS])
    usual = clear[len(clear) // 2] if len(clear) else 0
    return np.asarray(np.clip(_PER_DECIBEL * (usual - peaks), 0, _MOST_ODDS))


def vad_features(blocks: Blocks) -> Floats:
    """[B, features]: each block's own features, and then those of the two seconds around it."""
    alignment = blocks.alignment
    frames = alignment.frames
    others = _alignment_features(frames.index, frames.loudness, alignment.gaussians, alignment.posteriors)
    moments = np.concatenate(
        [_moments(frames.describing, blocks.edges), _moments(others, blocks.edges)], axis=2
    )
    first = np.searchsorted(blocks.ends, blocks.starts - _REACH)
    last = np.searchsorted(blocks.starts, blocks.ends + _REACH)
    features = _pooled(moments, blocks.edges, first, last)
    return np.asarray(np.log(features, out=features))


@kernel
def _alignment_features(
    index: Ints, loudness: Floats, gaussians: NDArray[np.int32], posteriors: Floats
) -> Floats:
    """Positive features of each frame, beside those that describe the voice."""
    others = np.empty((len(index), _ALIGNMENT_FEATURES), np.float32)
    for t in range(len(index)):
        others[t, 0] = max(loudness[t], 0) / 4
        others[t, 1] = posteriors[t, 0]
        others[t, 2] = gaussians[t, 0] != gaussians[max(t - 1, 0), 0]
        others[t, 3] = gaussians[t, 0] == gaussians[max(t - _SLOW, 0), 0]
        others[t, 4] = index[t] - index[max(t - 1, 0)] > 1
        others[t, 5] = min(index[t] - index[max(t - 1, 0)], 30)
    return others


@kernel
def _moments(features: Floats, edges: Ints) -> Floats:
    """[B, 4, D]: sums of each feature, its square, and its quick and slow changes."""
    moments = np.zeros((len(edges) - 1, 4, features.shape[1]), np.float32)
    for block in range(len(moments)):
        sums, squares, quick, slow = (
            moments[block, 0],
            moments[block, 1],
            moments[block, 2],
            moments[block, 3],
        )
        for t in range(edges[block], edges[block + 1]):
            now, recent, earlier = features[t], features[max(t - _QUICK, 0)], features[max(t - _SLOW, 0)]
            for d in range(len(now)):
                sums[d] += now[d]
                squares[d] += now[d] * now[d]
            for d in range(len(now)):
                quick[d] += abs(now[d] - recent[d])
                slow[d] += abs(now[d] - earlier[d])
    return moments


@kernel
def _pooled(moments: Floats, edges: Ints, first: Ints, last: Ints) -> Floats:
    """Spreads and changes, which a microphone's colour leaves alone; means only of the other features."""
    count, _, width = moments.shape
    pooled = np.empty((count, 2, 3 * width + _ALIGNMENT_FEATURES + 1), np.float32)
    floor = np.float32(0.02)
    for block in range(count):
        for scale in range(2):
            low, high = (first[block], last[block]) if scale else (block, block + 1)
            size = np.float32(edges[high] - edges[low])
            total = np.zeros((4, width), np.float32)
            for other in range(low, high):
                for moment in range(4):
                    for d in range(width):
                        total[moment, d] += moments[other, moment, d] / size
            out = pooled[block, scale]
            for d in range(width):
                out[d] = np.sqrt(max(total[1, d] - total[0, d] ** 2, np.float32(0))) + floor
                out[width + d] = total[2, d] + floor
                out[2 * width + d] = total[3, d] + floor
            for d in range(_ALIGNMENT_FEATURES):
                out[3 * width + d] = total[0, width - _ALIGNMENT_FEATURES + d] + floor
            out[-1] = size
    return pooled.reshape(count, -1)
