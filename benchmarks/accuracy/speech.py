"""The single-speaker clips that archives are built from: LibriSpeech as it is published, or a list."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from voxseek.errors import InvalidInput
from voxseek.training.lists import Clip, by_session, read_list

_SHORTEST, _LONGEST = 5, 20  # seconds
_CHAPTER_CLIPS = 6


def read_clips(source: Path, rng: np.random.Generator) -> list[Clip]:
    if not source.is_dir():
        return read_list(source)
    # The packaged model was trained on speakers of LibriSpeech's other subsets.
    subsets = sorted(source.glob("dev-*/")) or [source]
    chapters = [chapter for subset in subsets for chapter in sorted(subset.glob("*/*/"))]
    clips = [clip for chapter in chapters for clip in islice(_chapter(chapter, rng), _CHAPTER_CLIPS)]
    if not clips:
        raise InvalidInput(
            f"{source} holds no truth.csv, and no LibriSpeech clips of {_SHORTEST} to {_LONGEST} s "
            "as SPEAKER/CHAPTER/*.flac, in itself or in dev-clean or dev-other."
        )
    return clips


def sessions_of(clips: Sequence[Clip], speakers: int | None) -> list[list[Clip]]:
    """The clips of the first so many speakers, by session."""
    kept = set(list(dict.fromkeys(clip.speaker for clip in clips))[:speakers])
    return by_session(clip for clip in clips if clip.speaker in kept)


def write_list(sessions: Sequence[Sequence[Clip]], path: Path) -> None:
    """As the other benchmarks and `voxseek evaluate` take it."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "speaker", "session", "sex", "channel", "start", "end"])
        writer.writerows(
            [clip.path.absolute(), clip.speaker, clip.session, clip.sex, clip.channel, clip.start, clip.end]
            for session in sessions
            for clip in session
        )


def _chapter(folder: Path, rng: np.random.Generator) -> Iterator[Clip]:
    files = sorted(folder.glob("*.flac"))
    for at in rng.permutation(len(files)):
        if _SHORTEST <= soundfile.info(files[at]).duration <= _LONGEST:
            yield Clip(files[at], speaker=folder.parent.name, session=folder.name)
