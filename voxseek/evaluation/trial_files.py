"""Reads what is to be evaluated: a list of labelled audio, or a trial file of Kaldi or VoxCeleb."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csgraph

from voxseek.common.tables import line_error, read_text
from voxseek.errors import InvalidInput, TooLarge
from voxseek.evaluation.trials import Trials, TrialSide, list_trials
from voxseek.training.lists import Clip, audio_path, read_list

MOST_RECORDINGS = 20_000

_KALDI_LABELS = {"target": True, "nontarget": False, "non-target": False}
_VOXCELEB_LABELS = {"1": True, "0": False}
_FORMS = '"1 a.wav b.wav" (or 0), or "a b target" (or nontarget)'


def read_trials(path: Path, *, audio: Path | None = None, join_sessions: bool = False) -> Trials:
    """A file that starts with a trial is a trial file, whose relative paths start from `audio`."""
    lines = list(_lines(path))
    if not lines or _trial(lines[0][1]) is None:
        listed = read_list(path)
        if audio is not None:
            raise InvalidInput(f"{path} is a list, whose paths start from its own folder. Leave out --audio.")
        return list_trials(listed, join_sessions=join_sessions)
    if join_sessions:
        raise InvalidInput(f"{path} is a trial file, which has no sessions to join.")

    finder = _Finder(path, audio or path.parent)
    positions: dict[str, int] = {}
    clips: list[list[Clip]] = []
    labels: dict[tuple[int, int], bool] = {}
    for line, text in lines:
        trial = _trial(text)
        if trial is None:
            raise line_error(
                path, line, f'"{text[:100]}" is not a trial. Write {_FORMS}, or start it with #.'
            )
        enrolled, tested, target = trial
        for name in enrolled, tested:
            if positions.setdefault(name, len(clips)) == len(clips):
                clips.append(finder.clips(name, line))
        if labels.setdefault((positions[enrolled], positions[tested]), target) != target:
            raise line_error(path, line, "an earlier line gives this trial the opposite label.")
        if len(clips) > MOST_RECORDINGS:
            raise TooLarge(f"{path} names over {MOST_RECORDINGS} recordings. Evaluate a part of it.")

    speakers = _speakers(len(clips), [pair for pair, target in labels.items() if target])
    recordings = [
        TrialSide(name, [replace(clip, speaker=str(speaker)) for clip in own])
        for name, own, speaker in zip(positions, clips, speakers, strict=True)
    ]
    pairs = np.array(list(labels), np.int64)
    note = "A trial file has no sessions: its trials are scored as given."
    return Trials(recordings, pairs[:, 0], pairs[:, 1], np.array(list(labels.values())), (note,))


class _Finder:
    """Looks a name up in the Kaldi tables beside a trial file, or else takes it for a path."""

    def __init__(self, trials: Path, audio: Path) -> None:
        self._trials, self._audio = trials, audio
        self._files, self._segments, self._speakers, self._sexes = (
            _table(trials.with_name(name)) for name in ("wav.scp", "segments", "utt2spk", "spk2gender")
        )
        self._utterances: dict[str, list[str]] = {}
        for utterance, speaker in self._speakers.items():
            self._utterances.setdefault(speaker, []).append(utterance)

    def clips(self, name: str, line: int) -> list[Clip]:
        """An enrolled name may be a speaker, who brings all their utterances."""
        utterances = [name] if name in self._speakers else self._utterances.get(name, [name])
        return [self._clip(utterance, line) for utterance in utterances]

    def _clip(self, utterance: str, line: int) -> Clip:
        recording, start, end = utterance, 0.0, None
        if utterance in self._segments:
            match = re.fullmatch(r"(\S+)\s+(\d+\.?\d*)\s+(-1|\d+\.?\d*)", self._segments[utterance])
            if match is None or 0 <= float(match[3]) <= float(match[2]):
                raise self._error(
                    line, f'the segments file gives "{utterance}" no recording, start and later end.'
                )
            recording, start, end = match[1], float(match[2]), None if match[3] == "-1" else float(match[3])
        source = self._files.get(recording, recording)
        if source.endswith("|"):
            raise self._error(
                line, f'wav.scp gives a command for "{recording}". Commands are not run: give its file.'
            )
        file = audio_path(self._audio, source)
        if not file.is_file():
            where = (
                "" if recording in self._files else f', nor a "{recording}" in a wav.scp beside the trials'
            )
            raise self._error(line, f"there is no file {file}{where}. Set the audio's folder with --audio.")
        sex = self._sexes.get(self._speakers.get(utterance, ""), "").lower()
        return Clip(file, utterance, sex=sex if sex in ("f", "m") else None, start=start, end=end)

    def _error(self, line: int, cause: str) -> InvalidInput:
        return line_error(self._trials, line, cause)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip() and not text.lstrip().startswith("#"):
            yield number, text.strip()


def _table(path: Path) -> dict[str, str]:
    rows = [text.split(maxsplit=1) for _, text in _lines(path)] if path.is_file() else []
    return {row[0]: row[-1] for row in rows}


def _trial(text: str) -> tuple[str, str, bool] | None:
    """Tabs between the fields let names hold spaces."""
    fields = [field.strip() for field in text.split("\t") if field.strip()]
    if len(fields) != 3:
        fields = text.split()
    if len(fields) == 3 and fields[2].lower() in _KALDI_LABELS:
        return fields[0], fields[1], _KALDI_LABELS[fields[2].lower()]
    if len(fields) == 3 and fields[0] in _VOXCELEB_LABELS:
        return fields[1], fields[2], _VOXCELEB_LABELS[fields[0]]
    return None


def _speakers(count: int, same: list[tuple[int, int]]) -> list[int]:
    """Recordings that a chain of target trials links are one speaker."""
    firsts, seconds = np.array(same, np.int64).reshape(-1, 2).T
    links = coo_array((np.ones(len(same)), (firsts, seconds)), shape=(count, count))
    return list(csgraph.connected_components(links, directed=False)[1])
