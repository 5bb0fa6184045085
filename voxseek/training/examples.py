"""Training examples: short chunks of the clips, each with its speed perturbation and augmentation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.features.cepstra import clip_frames
from voxseek.features.frames import Frames
from voxseek.model.gmm import Gmm
from voxseek.model.network import patches_of
from voxseek.model.supervector import MapAdaptation
from voxseek.model.ubm import align, baum_welch
from voxseek.training.augmentation import CONDITIONS, Augmenter, at_speed
from voxseek.training.corpus import LoadedClip

SPEEDS = (1.0, 0.92, 1.08, 0.85, 1.16)
PATCH_STEPS = 24  # patches are held as bytes, with this many steps to a standard deviation

_CHUNK_SECONDS = (5, 13)


class Chunk(NamedTuple):
    voice: int  # each speed of a speaker counts as a voice of its own
    frames: Frames


@dataclass(frozen=True)
class Examples:
    voices: Ints  # [n], numbered from 0
    seconds: Floats  # [n]
    offsets: list[NDArray[np.float16]]  # n of what `MapAdaptation` gives
    patches: list[NDArray[np.int8]]  # n of [groups, PATCH]
    patch_centre: Floats
    patch_step: Floats

    def restored_patches(self, row: int) -> Floats:
        return np.asarray(self.patch_centre + self.patch_step * self.patches[row], np.float32)


def chunks(
    corpus: Iterable[LoadedClip], augmenter: Augmenter, copies: Sequence[int], rng: np.random.Generator
) -> Iterator[Chunk]:
    """Cut each clip anew as many times as `copies` says for each of `SPEEDS`."""
    for loaded in corpus:
        original = loaded.samples.astype(np.float32)
        for speed, times in enumerate(copies):
            samples, turn = at_speed(original, SPEEDS[speed]), rng.integers(len(CONDITIONS))
            for copy in range(times):
                count = max(1, round(len(samples) / RATE / rng.uniform(*_CHUNK_SECONDS)))
                for part, chunk in enumerate(np.array_split(samples, count)):
                    frames = clip_frames(
                        augmenter.apply(chunk, CONDITIONS[(turn + copy + part) % len(CONDITIONS)])
                    )
                    if len(frames.index) >= FRAMES_PER_SECOND:
                        yield Chunk(loaded.speaker * len(SPEEDS) + speed, frames)


def make_examples(
    stream: Iterable[Chunk], gmm: Gmm, adaptation: MapAdaptation, sample: Sequence[Frames]
) -> Examples:
    """Reduce each chunk to its adapted means and its patches. `sample` sets the scale of the patches."""
    typical = np.concatenate([patches_of(frames) for frames in sample])
    centre, step = typical.mean(axis=0), (typical.std(axis=0) + np.float32(1e-3)) / PATCH_STEPS
    voices, seconds, offsets, patches = [], [], [], []
    for voice, frames in stream:
        statistics = baum_welch(gmm, align(gmm, frames))
        voices.append(voice)
        seconds.append(statistics.seconds)
        offsets.append(adaptation.offsets(statistics).astype(np.float16))
        patches.append(np.rint((patches_of(frames) - centre) / step).clip(-127, 127).astype(np.int8))
    numbered = np.unique(voices, return_inverse=True)[1]
    return Examples(numbered, np.array(seconds, np.float32), offsets, patches, centre, step)
