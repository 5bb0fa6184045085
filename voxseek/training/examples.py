"""Turn labelled clips into training examples: short pieces, each at some speed and in its own condition."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxseek.arrays import Floats, Ints
from voxseek.audio.features import clip_frames
from voxseek.model.background import Mixture
from voxseek.model.network import Network, patches_of
from voxseek.model.parts import FRAMES_PER_SECOND, RATE, Frames, Statistics
from voxseek.training.conditions import KINDS, Conditions, at_speed
from voxseek.training.talks import Talk

SPEEDS = (1.0, 0.9, 1.1)
PATCH_STEPS = 24  # patches are held as bytes, with this many steps to a standard deviation

_PIECE_SECONDS = (5, 13)


@dataclass(frozen=True)
class Examples:
    speakers: Ints  # [n]
    speeds: Ints  # [n], positions in SPEEDS
    counts: Floats  # [n, G]
    sums: list[NDArray[np.float16]]  # n of [G, D]
    patches: list[NDArray[np.int8]]  # n of [groups, PATCH]
    patch_centre: Floats
    patch_step: Floats  # a patch is patch_centre + patch_step * its bytes

    @property
    def voices(self) -> Ints:
        """[n] labels from 0, under which each speed of a speaker is a voice of its own."""
        return np.unique(self.speakers * len(SPEEDS) + self.speeds, return_inverse=True)[1]

    @property
    def seconds(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1) / FRAMES_PER_SECOND)

    def pooled(self, row: int, network: Network) -> Floats:
        return network.pooled(self.patch_centre + self.patch_step * self.patches[row])

    def statistics(self, row: int, network: Network) -> Statistics:
        return Statistics(self.counts[row], self.sums[row].astype(np.float32), self.pooled(row, network))


def pieces(
    talks: Iterable[Talk], conditions: Conditions, copies: Sequence[int], rng: np.random.Generator
) -> Iterator[tuple[int, int, Frames]]:
    """Speaker, speed and frames of every piece. At each speed a talk is cut anew so many `copies` times."""
    for talk in talks:
        original = talk.samples.astype(np.float32)
        for speed, times in enumerate(copies):
            samples, turn = at_speed(original, SPEEDS[speed]), rng.integers(len(KINDS))
            for copy in range(times):
                count = max(1, round(len(samples) / RATE / rng.uniform(*_PIECE_SECONDS)))
                for part, piece in enumerate(np.array_split(samples, count)):
                    frames = clip_frames(conditions.apply(piece, KINDS[(turn + copy + part) % len(KINDS)]))
                    if len(frames.index) >= FRAMES_PER_SECOND:
                        yield talk.speaker, speed, frames


def make_examples(
    stream: Iterator[tuple[int, int, Frames]], mixture: Mixture, sample: Sequence[Frames]
) -> Examples:
    """Reduce each piece to its statistics and patches. `sample` sets the scale of the patches."""
    typical = np.concatenate([patches_of(frames) for frames in sample])
    centre, step = typical.mean(axis=0), (typical.std(axis=0) + np.float32(1e-3)) / PATCH_STEPS
    speakers, speeds, counts, sums, patches = [], [], [], [], []
    for speaker, speed, frames in stream:
        statistics = mixture.statistics(mixture.align(frames))
        speakers.append(speaker)
        speeds.append(speed)
        counts.append(statistics.counts)
        sums.append(statistics.sums.astype(np.float16))
        patches.append(np.rint((patches_of(frames) - centre) / step).clip(-127, 127).astype(np.int8))
    return Examples(np.array(speakers), np.array(speeds), np.array(counts), sums, patches, centre, step)
