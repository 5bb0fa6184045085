"""Read the audio of a training list, as much of it as training has use and memory for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.errors import InvalidInput, TooLong, UnreadableAudio
from voxseek.features.cepstra import clip_frames
from voxseek.training.lists import Clip

LEAST_SPEAKERS = 20
LEAST_SECONDS = 120
_CLIP_SECONDS = 120
_TOTAL_SECONDS = 12 * 3600
_LEAST_CLIP_SECONDS = 1.2


@dataclass(frozen=True)
class LoadedClip:
    """One clip with its samples, at unit peak and half precision."""

    clip: Clip
    speaker: int
    samples: NDArray[np.float16]


def read_corpus(
    clips: Sequence[Clip], rng: np.random.Generator, report: Callable[[str], None]
) -> list[LoadedClip]:
    """In random order. Of a list that is too long, every speaker gives a clip before any gives two."""
    speakers = {name: number for number, name in enumerate(dict.fromkeys(clip.speaker for clip in clips))}
    if len(speakers) < LEAST_SPEAKERS:
        raise InvalidInput(
            f"Training needs at least {LEAST_SPEAKERS} speakers, and the list names {len(speakers)}."
        )
    corpus: list[LoadedClip] = []
    speech, total = Counter[str](), 0.0
    for clip in round_robin(clips, rng):
        if total >= _TOTAL_SECONDS:
            report(
                f"Using {len(corpus)} of {len(clips)} clips: {_TOTAL_SECONDS // 3600} hours are the limit."
            )
            break
        clip = replace(clip, end=min(clip.end or np.inf, clip.start + _CLIP_SECONDS))
        try:
            samples = clip.samples()
        except (UnreadableAudio, TooLong, InvalidInput) as error:
            raise type(error)(f"{clip.path}: {error}") from error
        seconds = len(clip_frames(samples).index) / FRAMES_PER_SECOND
        if seconds >= _LEAST_CLIP_SECONDS:
            corpus.append(
                LoadedClip(clip, speakers[clip.speaker], (samples / np.abs(samples).max()).astype(np.float16))
            )
            speech[clip.speaker] += round(seconds)
            total += len(samples) / RATE
        else:
            report(f"Leaving out {clip.path}, which holds only {seconds:.2f} s of speech.")
    if len(speech) < LEAST_SPEAKERS or speech.total() < LEAST_SECONDS:
        raise InvalidInput(
            f"Training needs at least {LEAST_SECONDS} s of speech from {LEAST_SPEAKERS} speakers, "
            f"and the list holds {speech.total()} s from {len(speech)}."
        )
    return [corpus[n] for n in rng.permutation(len(corpus))]


def round_robin(clips: Sequence[Clip], rng: np.random.Generator) -> list[Clip]:
    """At random, but with everyone's first clip before anyone's second."""
    taken = Counter[str]()
    turns: dict[int, list[Clip]] = defaultdict(list)
    for n in rng.permutation(len(clips)):
        turns[taken[clips[n].speaker]].append(clips[n])
        taken[clips[n].speaker] += 1
    return [clip for turn in turns.values() for clip in turn]
