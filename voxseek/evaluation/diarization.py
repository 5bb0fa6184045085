"""The diarization error rate (DER), with a collar of 0.25 s and overlapping speech counted."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from voxseek.audio.decode import open_audio
from voxseek.common.arrays import Doubles, Mask
from voxseek.common.spans import Span, merged
from voxseek.errors import InvalidInput, VoxseekError, error_from
from voxseek.model.file import Model
from voxseek.neural.network import Network
from voxseek.neural.segmentation import Segmenter
from voxseek.voices.find import find_voices

COLLAR_SECONDS = 0.25  # on each side of a true turn's ends, where labels are unsure

Talk = Collection[Sequence[Span]]  # the turns of each person, or of each voice

_NOT_AUDIO = {".rttm", ".uem", ".txt", ".lab", ".csv", ".json", ".xml", ".textgrid", ".srt", ".vtt", ".eaf"}


class DiarizationErrors(NamedTuple):
    """In seconds. Two people who talk at once count twice."""

    speech: float
    missed: float
    false_alarm: float
    confusion: float
    people: int
    voices: int

    def summary(self) -> dict[str, float]:
        parts = {"missed": self.missed, "false_alarm": self.false_alarm, "confusion": self.confusion}
        errors = {"der": sum(parts.values())} | parts
        rates = {
            name: error / self.speech if self.speech else float(error > 0) for name, error in errors.items()
        }
        counts = {"speech_seconds": round(self.speech, 2), "people": self.people, "voices": self.voices}
        return {name: round(rate, 5) for name, rate in rates.items()} | counts


def diarization_errors(true: Talk, found: Talk) -> DiarizationErrors:
    """Voices are mapped to people one to one, so that they agree for as long as possible."""
    true = [merged(spans) for spans in true]
    ends = [end for spans in true for span in spans for end in span]
    collars = [Span(end - COLLAR_SECONDS, end + COLLAR_SECONDS) for end in ends]
    edges = np.unique([end for spans in (*true, *found, collars) for span in spans for end in span])
    seconds = np.diff(edges) * ~_talking([collars], edges)[0]
    people, voices = _talking(true, edges), _talking(found, edges)
    shared = people * seconds @ voices.T
    agreed = shared[linear_sum_assignment(shared, maximize=True)].sum()
    due, said = people.sum(axis=0), voices.sum(axis=0)
    speech, missed, false_alarm, both = (
        float(seconds @ np.maximum(count, 0))
        for count in (due, due - said, said - due, np.minimum(due, said))
    )
    return DiarizationErrors(speech, missed, false_alarm, max(0.0, both - agreed), len(true), len(found))


def _talking(talk: Talk, edges: Doubles) -> Mask:
    """[people, stretches between the edges]"""
    talking = np.zeros((len(talk), max(0, len(edges) - 1)), np.bool_)
    for row, spans in zip(talking, talk, strict=True):
        for start, stop in np.searchsorted(edges, np.reshape(spans, (-1, 2))).tolist():
            row[start:stop] = True
    return talking


def audio_named(folder: Path, *stems: str) -> Path:
    """The file in `folder` that has one of these names, with or without its suffix."""
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() not in _NOT_AUDIO)
    for stem in stems:
        if found := [path for path in files if stem in (path.stem, path.name) and path.is_file()]:
            return found[0]
    raise InvalidInput(f'{folder} has no audio named "{stems[0]}". Set the audio\'s folder with --audio.')


def evaluate_diarization(
    truth: Mapping[Path, Talk],
    model: Model,
    segmenter: Segmenter | None = None,
    network: Network | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> tuple[DiarizationErrors, dict[Path, DiarizationErrors]]:
    """Find each recording's voices as an archive does. Returns the total, and each recording's share."""
    errors = {}
    for number, (path, true) in enumerate(truth.items(), 1):
        report(f"Diarizing recording {number} of {len(truth)}")
        try:
            with open_audio(path) as audio:
                voices = find_voices(audio, model, segmenter=segmenter, network=network)
        except VoxseekError as error:
            raise error_from(error.code, f"{path}: {error}") from error
        errors[path] = diarization_errors(true, [voice.segments for voice in voices])
    return DiarizationErrors._make(map(sum, zip(*errors.values(), strict=True))), errors
