"""A small x-vector network: dense layers on 40 ms patches, with statistics pooling that adds across clips."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component
from voxseek.features.cepstra import CEPSTRA, DELTAS
from voxseek.features.frames import Frames
from voxseek.features.vad import GROUP
from voxseek.runtime.jit import kernel

_LOCAL = 12  # aligning cepstra, which say how a frame differs from the seconds around it
PATCH = 2 * CEPSTRA + 2 * DELTAS + _LOCAL + GROUP

_PLENTY = 250  # patches; neighbours are much alike, so more say little more of a voice


@dataclass(frozen=True)
class FrameNetwork(Component, kind="default/network-with-squares"):
    """Layers of rectified linear units."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def pooled(self, patches: Floats) -> Floats:
        """The sums over `patches` of the last layer's outputs, then of their squares, then their count.

        For a long stretch, the sums are estimated from evenly spaced patches.
        """
        units = patches[:: max(1, len(patches) // _PLENTY)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            units = units @ weights
            rectify(units, biases)
        shares = np.full(len(units), len(patches) / max(1, len(units)), np.float32)
        return np.concatenate(
            [shares @ units, shares @ np.square(units), np.array([len(patches)], np.float32)]
        )


def patches_of(frames: Frames, chosen: Ints | None = None) -> Floats:
    """[n, PATCH]: a row for each whole group of frames among `chosen`. The mean cepstra come first."""
    chosen = np.arange(len(frames.index)) if chosen is None else chosen
    index = frames.index[chosen]
    firsts = np.flatnonzero(index[: 1 - GROUP] % GROUP == 0)
    rows = chosen[firsts[index[firsts + GROUP - 1] == index[firsts] + GROUP - 1]]
    return _patches(frames.describing, frames.aligning, frames.loudness, rows)


@kernel
def rectify(units: Floats, biases: Floats) -> None:
    for n in range(len(units)):
        for u in range(len(biases)):
            units[n, u] = max(units[n, u] + biases[u], np.float32(0))


@kernel
def _patches(describing: Floats, aligning: Floats, loudness: Floats, rows: Ints) -> Floats:
    patches = np.empty((len(rows), PATCH), np.float32)
    for n, t in enumerate(rows):
        for c in range(CEPSTRA):
            early = describing[t, c] + describing[t + 1, c]
            late = describing[t + 2, c] + describing[t + 3, c]
            patches[n, c] = (late + early) * np.float32(0.25)
            patches[n, CEPSTRA + c] = late - early
        rest = patches[n, 2 * CEPSTRA :]
        for c in range(DELTAS):
            rest[c] = describing[t, CEPSTRA + c]
            rest[DELTAS + c] = describing[t + 3, CEPSTRA + c]
        for c in range(_LOCAL):
            rest[2 * DELTAS + c] = aligning[t + 1, c] + aligning[t + 2, c]
        for step in range(GROUP):
            rest[2 * DELTAS + _LOCAL + step] = loudness[t + step]
    return patches
