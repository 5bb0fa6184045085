"""The voices of one channel so far. Each window's groups join a known voice or begin a new one."""

from collections.abc import Sequence

import numpy as np

from voxseek.arrays import Floats, Ints
from voxseek.model.parts import Statistics
from voxseek.voices.clustering import Judge, allowing_for_crowds, joins
from voxseek.voices.groups import FRAMES, SPEECH, summed

_SURE_LINK = 2.0  # log-odds; a less certain link waits until the whole recording has been heard
_LEAST_FRAMES = 80  # about a second of talk
_LEAST_SPEECH = 1.5  # mean log-odds
_SPEECH_SHORTFALL = 2.5  # below the clearest voice; such a group is music that lay next to speech
_DOMINANCE = 0.8  # how far a voice that fills the recording draws small groups to it


class Roster:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._rows: list[Floats] = []
        self._statistics: list[Statistics] = []

    def enter(self, groups: Floats, statistics: Sequence[Statistics]) -> Ints:
        """Add a window's groups, and say which entry took each."""
        known, entries = len(self._rows), []
        rows = np.vstack([*self._rows, groups])
        for group, (row, its_statistics) in enumerate(zip(groups, statistics, strict=True)):
            odds = (
                self._judge(rows, np.arange(known), np.full(known, known + group)) if known else np.zeros(1)
            )
            odds = allowing_for_crowds(odds)
            entry = int(odds.argmax())
            if odds[entry] > _SURE_LINK:
                self._rows[entry] = self._rows[entry] + row
                self._statistics[entry] += its_statistics
            else:
                entry = len(self._rows)
                self._rows.append(row)
                self._statistics.append(its_statistics)
            entries.append(entry)
        return np.array(entries)

    def settle(self) -> tuple[Ints, dict[int, Statistics]]:
        """Each entry's final voice, and the statistics of those voices that hold enough clear speech."""
        rows, voices = np.vstack(self._rows), np.arange(len(self._rows))
        while len(rows) > 1 and (targets := joins(rows, self._judge_whole)).max() < len(rows) - 1:
            rows, voices = summed(rows, targets), targets[voices]
        speech = rows[:, SPEECH] / rows[:, FRAMES]
        real = rows[:, FRAMES] >= _LEAST_FRAMES
        real &= speech > max(_LEAST_SPEECH, speech.max(where=real, initial=0) - _SPEECH_SHORTFALL)
        totals: dict[int, Statistics] = {}
        for voice, statistics in zip(voices.tolist(), self._statistics, strict=True):
            if real[voice]:
                totals[voice] = totals[voice] + statistics if voice in totals else statistics
        return voices, totals

    def _judge_whole(self, rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        """Allow for chance: whoever talks for most of a long recording has odd moments."""
        frames = rows[:, FRAMES]
        large, small = (
            np.maximum(frames[firsts], frames[seconds]),
            np.minimum(frames[firsts], frames[seconds]),
        )
        prior = _DOMINANCE * large / frames.sum() * np.log(large / small)
        return np.asarray(self._judge(rows, firsts, seconds) + prior, np.float32)
