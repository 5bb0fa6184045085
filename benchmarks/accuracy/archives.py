"""Build archives from single-speaker clips, by data augmentation and by simulating conversations."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from benchmarks.accuracy.truth import Truth, Turn, absent_speakers, write_truth
from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.training.augmentation import Augmenter
from voxseek.training.lists import Clip
from voxseek.training.sounds import music

Session = Sequence[Clip]
Placed = tuple[int, Floats, Clip | None]  # the first sample, the sound, and the clip if it is speech

_MP3 = {"bitrate_mode": "CONSTANT", "compression_level": 0.84}  # 32 kbit/s
# The condition of `Augmenter`, the file's ending and rate, and options for soundfile.
_CHANNELS: dict[str, tuple[str | None, str, int, dict[str, Any]]] = {
    "clean": (None, "flac", RATE, {}),
    "noisy": ("rough", "mp3", RATE, _MP3),
    "telephone": ("telephone", "wav", 8000, {"subtype": "ULAW"}),
    "programmes": (None, "flac", RATE, {}),
    "conversations": ("mild", "mp3", RATE, _MP3),
}
ARCHIVES = tuple(_CHANNELS)


def build(name: str, sessions: Sequence[Session], folder: Path, seed: int) -> None:
    """Write one of `ARCHIVES` to a new folder, with its truth.csv."""
    rng = np.random.default_rng([seed, ARCHIVES.index(name)])
    condition, ending, rate, options = _CHANNELS[name]
    # Babble from the clips themselves would put the archive's speakers where the truth has none.
    augmenter = Augmenter([utterance(n, 8) for n in range(8)], 12, rng) if condition else None
    folder.mkdir(parents=True)
    truth: Truth = {}
    for number, parts in enumerate(_recordings(name, sessions, rng)):
        samples = np.zeros(max(at + len(sound) for at, sound, _ in parts), np.float32)
        for at, sound, _ in parts:
            samples[at : at + len(sound)] += sound
        if augmenter and condition:
            samples = augmenter.apply(samples, condition)
        samples = soxr.resample(samples, RATE, rate)
        path = folder / f"{number:05}.{ending}"
        soundfile.write(path, 0.7 * samples / (np.abs(samples).max() + 1e-9), rate, **options)
        truth[path] = [
            Turn(clip.speaker, str(clip.occasion[1]), round(at / RATE, 2), round((at + len(sound)) / RATE, 2))
            for at, sound, clip in parts
            if clip
        ]
    write_truth(truth, folder)


def _recordings(name: str, sessions: Sequence[Session], rng: np.random.Generator) -> Iterator[list[Placed]]:
    if name == "programmes":
        return (_programme(group, rng) for group in _groups(sessions, 3, 5, rng))
    if name == "conversations":
        return (_conversation(group, rng) for group in _groups(sessions, 2, 4, rng))
    return ([(0, _levelled(clip), clip)] for session in sessions for clip in session)


def _groups(
    sessions: Sequence[Session], fewest: int, most: int, rng: np.random.Generator
) -> Iterator[list[Session]]:
    """Each session once, among those of other speakers. The last groups may be smaller."""
    absent = absent_speakers(session[0].speaker for session in sessions)
    left = [sessions[at] for at in rng.permutation(len(sessions)) if sessions[at][0].speaker not in absent]
    while left:
        size, group = rng.integers(fewest, most + 1), dict[str, Session]()
        for session in left:
            if len(group) < size:
                group.setdefault(session[0].speaker, session)
        left = [session for session in left if session is not group.get(session[0].speaker)]
        yield list(group.values())


def _programme(group: Sequence[Session], rng: np.random.Generator) -> list[Placed]:
    """Whole clips in turn, with music at both ends and after about one turn in six."""
    clips = [clip for session in group for clip in session]
    sounds: list[tuple[Floats, Clip | None]] = [(music(8, rng), None)]
    for number, at in enumerate(rng.permutation(len(clips)), 1):
        sounds.append((_levelled(clips[at]), clips[at]))
        if rng.random() < 1 / 6 or number == len(clips):
            sounds.append((music(rng.uniform(3, 8), rng), None))
    return _in_turn(sounds, (0.1, 0.6), rng)


def _conversation(group: Sequence[Session], rng: np.random.Generator) -> list[Placed]:
    """Turns of about 1 to 8 s at uneven levels. A third begin before the last has ended."""
    sounds: list[tuple[Floats, Clip | None]] = []
    for session in group:
        gain = np.float32(10 ** (rng.uniform(-4, 4) / 20))
        for clip in session:
            samples = gain * _levelled(clip)
            cuts = np.cumsum(RATE * 8 ** rng.random(len(samples) // RATE + 1)).astype(int)
            edges = [0, *cuts[cuts < len(samples) - RATE], len(samples)]
            sounds += [(samples[start:end], clip) for start, end in pairwise(edges)]
    return _in_turn([sounds[at] for at in rng.permutation(len(sounds))], (-0.4, 0.8), rng)


def _in_turn(
    sounds: Sequence[tuple[Floats, Clip | None]], gaps: tuple[float, float], rng: np.random.Generator
) -> list[Placed]:
    parts, at = [], 0
    for sound, clip in sounds:
        parts.append((at, sound, clip))
        at += max(0, len(sound) + round(RATE * rng.uniform(*gaps)))
    return parts


def _levelled(clip: Clip) -> Floats:
    samples = clip.samples()
    return samples / np.float32(samples.std() + 1e-9)
