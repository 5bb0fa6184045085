"""Sliding-window speaker segmentation: who talks in each frame, by numbers that hold within one window."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.neural.segmentation import HOP, SPEAKERS, Segmenter
from voxseek.voices import thresholds

_WINDOW = 1000  # frames, as the network was trained
_SHARED = 100  # frames that two windows share, which show who talks on across their edge


@dataclass(frozen=True)
class LocalSpeakers:
    """Local speaker `n` is number `n % SPEAKERS` of window `n // SPEAKERS`."""

    active: Mask  # [frames, SPEAKERS]
    windows: Ints  # [frames]
    continuity: Floats  # [windows - 1, SPEAKERS, SPEAKERS], how much of the shared frames both talk in

    @property
    def alone(self) -> Ints:
        """[frames], the only local speaker who talks, or -1."""
        numbers = self.windows * SPEAKERS + self.active.argmax(axis=1)
        return np.where(self.active.sum(axis=1) == 1, numbers, -1)


def local_speakers(samples: Floats, audible: Ints, segmenter: Segmenter) -> LocalSpeakers:
    """A window without any of the `audible` frames is not worth the network's time."""
    frames = len(samples) // HOP
    count = max(1, round((frames - _SHARED) / (_WINDOW - _SHARED)))
    step = -(-(frames - _SHARED) // count)
    edges, length = step * np.arange(count + 1), step + _SHARED
    padded = np.pad(samples, (0, count * HOP))
    chances = np.zeros((count, length, SPEAKERS), np.float32)
    wanted = np.searchsorted(audible, edges[:-1]) < np.searchsorted(audible, edges[:-1] + length)
    if wanted.any():
        chances[wanted] = segmenter.activity(
            [padded[at * HOP : (at + length) * HOP] for at in edges[:-1][wanted]]
        )
    continuity = [before[-_SHARED:].T @ after[:_SHARED] / _SHARED for before, after in pairwise(chances)]
    bounds = np.array([0, *(edges[1:-1] + _SHARED // 2), frames])
    kept = np.concatenate(
        [own[bounds[n] - edges[n] : bounds[n + 1] - edges[n]] for n, own in enumerate(chances)]
    )
    # Doubt about who talks is no doubt that somebody does.
    leads = np.arange(SPEAKERS) == kept.argmax(axis=1)[:, None]
    active = np.where(
        leads, kept.sum(axis=1, keepdims=True) > thresholds.ANYONE_TALKS, kept > thresholds.ANOTHER_TALKS
    )
    windows = np.arange(count).repeat(np.diff(bounds))
    return LocalSpeakers(active, windows, np.array(continuity, np.float32).reshape(-1, SPEAKERS, SPEAKERS))
