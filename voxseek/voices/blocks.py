"""Uniform segmentation into blocks of about 0.4 s, the unit of VAD and of clustering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Ints, Mask
from voxseek.features.frames import Frames
from voxseek.model.interfaces import Alignment

_FRAMES = 40
_PAUSE_FRAMES = 16  # no block spans a longer gap, since turns change in pauses
_GROUP = 4  # a UBM may work on groups of frames, which must stay whole


@dataclass(frozen=True)
class Blocks:
    alignment: Alignment
    edges: Ints  # [B + 1], block b holds the frames at positions edges[b] to edges[b + 1]
    sizes: Ints  # [B], frames held
    starts: Ints  # [B], frame numbers from the start of the audio
    ends: Ints


def cut(alignment: Alignment, changes: Mask | bool = False) -> Blocks:
    """Cut at every pause and known change, and evenly in between. There must be a frame."""
    index = alignment.frames.index
    pauses = np.diff(index, prepend=-1 - _PAUSE_FRAMES) > _PAUSE_FRAMES
    bounds = np.append(np.flatnonzero(pauses | changes), len(index))
    lengths = np.diff(bounds)
    pieces = np.maximum(1, (lengths + _FRAMES // 2) // _FRAMES)
    run = np.repeat(np.arange(len(pieces)), pieces)
    within = np.arange(len(run)) - (np.cumsum(pieces) - pieces)[run]
    edges = np.append(bounds[run] + within * lengths[run] // pieces[run] // _GROUP * _GROUP, len(index))
    return Blocks(alignment, edges, np.diff(edges), index[edges[:-1]], index[edges[1:] - 1] + 1)


def concatenated(parts: Sequence[Alignment]) -> Alignment:
    frames = Frames(
        np.concatenate([part.frames.index for part in parts]),
        np.concatenate([part.frames.aligning for part in parts]),
        np.concatenate([part.frames.describing for part in parts]),
        np.concatenate([part.frames.loudness for part in parts]),
    )
    gaussians = np.concatenate([part.gaussians for part in parts])
    return Alignment(frames, gaussians, np.concatenate([part.posteriors for part in parts]))


def sliced(alignment: Alignment, rows: slice | Ints) -> Alignment:
    frames = alignment.frames
    kept = Frames(frames.index[rows], frames.aligning[rows], frames.describing[rows], frames.loudness[rows])
    return Alignment(kept, alignment.gaussians[rows], alignment.posteriors[rows])
