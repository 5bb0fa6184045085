"""Trials: which recordings are compared, and whether each pair is one speaker."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxseek.common.arrays import Ints, Mask
from voxseek.errors import InvalidInput, TooLarge
from voxseek.training.lists import Clip, by_session

MOST_PAIRED = 5000  # recordings of a list, which are compared each with each


@dataclass(frozen=True)
class TrialSide:
    """One side of a trial: one or more clips of one person."""

    name: str
    clips: Sequence[Clip]

    @property
    def speaker(self) -> str:
        return self.clips[0].speaker

    @property
    def sex(self) -> str | None:
        return self.clips[0].sex


@dataclass(frozen=True)
class Trials:
    recordings: Sequence[TrialSide]
    enrolled: Ints  # for each trial, positions in `recordings`
    tested: Ints
    target: Mask
    notes: tuple[str, ...] = ()  # what a reader of the figures should know

    @property
    def speakers(self) -> Ints:
        """A number for each recording's speaker."""
        return numbered(recording.speaker for recording in self.recordings)

    def of_sex(self, sex: str) -> Mask:
        """The trials between two people of this sex."""
        has = np.array([recording.sex == sex for recording in self.recordings])
        return np.asarray(has[self.enrolled] & has[self.tested])

    def same_sex(self) -> "Trials":
        kept = self.of_sex("f") | self.of_sex("m")
        if not kept.any():
            raise InvalidInput("No two recordings are known to be of the same sex. Add a sex column.")
        return self.only(kept)

    def only(self, kept: Mask) -> "Trials":
        return replace(self, enrolled=self.enrolled[kept], tested=self.tested[kept], target=self.target[kept])

    def require_both_kinds(self) -> None:
        if not self.target.any():
            raise InvalidInput("There are no trials of the same speaker. One needs speech from two sessions.")
        if self.target.all():
            raise InvalidInput("There are no trials of different speakers. They need speech of two people.")


def list_trials(clips: Sequence[Clip], *, join_sessions: bool = False) -> Trials:
    """Every recording against every other. Pairs from one session share more than the voice: left out."""
    groups = by_session(clips) if join_sessions else [[clip] for clip in clips]
    if len(groups) > MOST_PAIRED:
        raise TooLarge(
            f"The list has {len(groups)} recordings, over the {MOST_PAIRED} that can all be paired."
        )
    recordings = [TrialSide(_name(group), group) for group in groups]
    occasions = numbered(group[0].occasion for group in groups)
    speakers = numbered(recording.speaker for recording in recordings)
    enrolled, tested = np.nonzero(occasions[:, None] != occasions)

    notes = []
    if unknown := sum(clip.session is None for clip in clips):
        which = "The list has no sessions" if unknown == len(clips) else f"{unknown} clips have no session"
        notes.append(f"{which}: each file counts as one. Clips recorded together make the figures too good.")
    if left_out := len(groups) * (len(groups) - 1) - len(enrolled):
        notes.append(f"Left out {left_out} pairs from one session.")
    return Trials(recordings, enrolled, tested, speakers[enrolled] == speakers[tested], tuple(notes))


def numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _name(clips: Sequence[Clip]) -> str:
    clip = clips[0]
    if len(clips) > 1:
        return f"{clip.speaker}/{clip.session or clip.path}"
    channel = "" if clip.channel is None else f" channel {clip.channel}"
    end = "" if clip.end is None else f"{clip.end:.10g}"
    return f"{clip.path}{channel}" + (f" [{clip.start:.10g}-{end}]" if clip.start or end else "")
