"""What the writers take: who speaks when in one recording, and what to call everyone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from voxseek.common.escaping import escaped, one_line
from voxseek.common.metadata import Values
from voxseek.common.timecode import Timecode
from voxseek.results import Turn

_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z][A-Za-z0-9]{1,3}$", re.DOTALL)


@dataclass(frozen=True)
class Annotation:
    recording_id: str
    name: str
    title: str  # tells it from the other recordings of the export
    turns: Sequence[Turn]  # in time order
    labels: Mapping[str, str]  # by voice id
    path: str | None = None
    recorded_at: str | None = None  # in ISO 8601, so a year alone stays one
    metadata: Mapping[str, Values] = field(default_factory=dict)
    rebroadcast_of: Mapping[str, str] = field(default_factory=dict)  # voice id -> recording id
    timecode: Timecode | None = None  # None if the audio was not read


def voice_labels(turns: Sequence[Turn], *, distinct: bool = True) -> dict[str, str]:
    """Host, Voice 2, Host (2). If `distinct`, no two voices share a label, even in RTTM."""
    labels: dict[str, str] = {}
    taken: set[str] = set()
    speakers = {turn.voice_id: turn.speaker for turn in turns}
    talk = dict.fromkeys(speakers, 0.0)
    for turn in turns:
        talk[turn.voice_id] += turn.end - turn.start
    numbered = enumerate(sorted(talk, key=lambda voice_id: -talk[voice_id]), 1)  # As on the web page.
    # Names go first, in case somebody is called Voice 2.
    for number, voice_id in sorted(numbered, key=lambda one: speakers[one[1]] is None):
        label = name = one_line(speakers[voice_id] or f"Voice {number}")
        repeats = 1
        while distinct and word(label) in taken:
            label = f"{name} ({(repeats := repeats + 1)})"
        taken.add(word(label))
        labels[voice_id] = label
    return labels


def word(text: str) -> str:
    """RTTM splits at spaces."""
    return escaped(re.sub(r"\s", "_", text))


def stem(name: str) -> str:
    return _EXTENSION.sub("", name)


def rttm_file(name: str) -> str:
    return word(stem(name))


def rttm_spellings(recording_id: str, name: str) -> set[str]:
    """What an RTTM file of several recordings may call this one."""
    return {word(text) for text in (recording_id, name, stem(name), PurePath(name).stem)}
