"""The voices of one channel so far. Each window's groups join a known voice or begin a new one."""

from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.model.parts import Statistics
from voxseek.voices.clustering import Judge, allowing_for_crowds, joins
from voxseek.voices.groups import FRAMES, SPEECH, WEIGHT, summed

_SURE_LINK = 2.0  # log-odds; a less certain link waits until the whole recording has been heard
_FRAGMENT = 0.6  # how far a large group draws a much smaller one to it
_DOMINANCE = 0.5  # and how much further if it fills the recording

_LEAST_FRAMES = 80  # about a second of talk
_LEAST_FRAMES_BESIDE_OTHERS = 160
_LEAST_SPEECH = 1.5  # mean log-odds
_SPEECH_SHORTFALL = 2.8  # a group this far below the clearest voice is music that lay next to speech


class Roster:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._rows: list[Floats] = []
        self._statistics: list[Statistics] = []

    def enter(self, groups: Floats, statistics: Sequence[Statistics]) -> Ints:
        """Add a window's groups, and say which entry took each."""
        entries = self._links(groups)
        for group, entry in enumerate(entries):
            if entry < 0:
                entries[group] = len(self._rows)
                self._rows.append(groups[group])
                self._statistics.append(statistics[group])
            else:
                self._rows[entry] = self._rows[entry] + groups[group]
                self._statistics[entry] += statistics[group]
        return entries

    def settle(self) -> tuple[Ints, dict[int, Statistics]]:
        """Each entry's final voice, and the statistics of those voices that hold enough clear speech."""
        rows, voices = np.array(self._rows), np.arange(len(self._rows))
        while len(rows) > 1 and (targets := joins(rows, self._judge_whole)).max() < len(rows) - 1:
            rows, voices = summed(rows, targets), targets[voices]
        real = _real(rows)
        totals: dict[int, Statistics] = {}
        for voice, statistics in zip(voices.tolist(), self._statistics, strict=True):
            if real[voice]:
                totals[voice] = totals[voice] + statistics if voice in totals else statistics
        return voices, totals

    def _links(self, groups: Floats) -> Ints:
        """For each group, the entry that surely is the same voice, or -1."""
        known, links = len(self._rows), np.full(len(groups), -1)
        if known:
            group, entry = np.divmod(np.arange(len(groups) * known), known)
            odds = self._judge(np.concatenate([self._rows, groups]), entry, known + group)
            odds = allowing_for_crowds(odds).reshape(len(groups), known)
            links = np.where(odds.max(axis=1) > _SURE_LINK, odds.argmax(axis=1), links)
        return links

    def _judge_whole(self, rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        """Allow for chance: the longer someone talks, the likelier an odd moment of theirs is."""
        frames = rows[:, WEIGHT]
        lopsided = np.abs(np.log(frames[firsts] / frames[seconds]))
        share = np.maximum(frames[firsts], frames[seconds]) / frames.sum()
        prior = _FRAGMENT * np.minimum(lopsided, 2) + _DOMINANCE * share * lopsided
        return np.asarray(self._judge(rows, firsts, seconds) + prior, np.float32)


def _real(rows: Floats) -> Mask:
    frames, speech = rows[:, FRAMES].round(), rows[:, SPEECH] / rows[:, WEIGHT]
    long_enough = frames >= np.clip(frames.max(), _LEAST_FRAMES, _LEAST_FRAMES_BESIDE_OTHERS)
    clearest = speech.max(where=long_enough, initial=0)
    return np.asarray(long_enough & (speech > max(_LEAST_SPEECH, clearest - _SPEECH_SHORTFALL)))
