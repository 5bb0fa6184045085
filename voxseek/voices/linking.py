"""Speaker linking across windows: each cluster joins a known voice of its channel, or begins a new one."""

from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.model.interfaces import Statistics
from voxseek.voices.cluster_rows import FRAMES, SPEECH, WEIGHT, summed
from voxseek.voices.clustering import MergeScorer, merge_step, prior_adjusted
from voxseek.voices.thresholds import LEAST_SPEECH, SPEECH_SHORTFALL

_SURE_LINK = 2.0  # log-odds; a less certain link waits until the whole recording has been read
_FRAGMENT = 0.6  # how far the prior favours merging a small cluster into a much larger one
_DOMINANCE = 0.5  # and how much more if the larger fills the recording

_LEAST_FRAMES = 80  # about a second of talk
_LEAST_FRAMES_BESIDE_OTHERS = 160


class WindowLinker:
    def __init__(self, merge_odds: MergeScorer) -> None:
        self._merge_odds = merge_odds
        self._rows: list[Floats] = []
        self._statistics: list[Statistics] = []

    def add(self, clusters: Floats, statistics: Sequence[Statistics]) -> Ints:
        """Add a window's clusters, and say which entry took each."""
        entries = self._links(clusters)
        for cluster, entry in enumerate(entries):
            if entry < 0:
                entries[cluster] = len(self._rows)
                self._rows.append(clusters[cluster])
                self._statistics.append(statistics[cluster])
            else:
                self._rows[entry] = self._rows[entry] + clusters[cluster]
                self._statistics[entry] += statistics[cluster]
        return entries

    def finish(self) -> tuple[Ints, dict[int, Statistics]]:
        """Each entry's final voice, and the statistics of those voices that hold enough clear speech."""
        rows, voices = np.array(self._rows), np.arange(len(self._rows))
        while len(rows) > 1 and (targets := merge_step(rows, self._final_odds)).max() < len(rows) - 1:
            rows, voices = summed(rows, targets), targets[voices]
        real = _enough_speech(rows)
        totals: dict[int, Statistics] = {}
        for voice, statistics in zip(voices.tolist(), self._statistics, strict=True):
            if real[voice]:
                totals[voice] = totals[voice] + statistics if voice in totals else statistics
        return voices, totals

    def _links(self, clusters: Floats) -> Ints:
        """For each cluster, the entry that surely is the same voice, or -1."""
        known, links = len(self._rows), np.full(len(clusters), -1)
        if known:
            cluster, entry = np.divmod(np.arange(len(clusters) * known), known)
            odds = self._merge_odds(np.concatenate([self._rows, clusters]), entry, known + cluster)
            odds = prior_adjusted(odds).reshape(len(clusters), known)
            links = np.where(odds.max(axis=1) > _SURE_LINK, odds.argmax(axis=1), links)
        return links

    def _final_odds(self, rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        """Allow for chance: the longer someone talks, the likelier an odd moment of theirs is."""
        frames = rows[:, WEIGHT]
        lopsided = np.abs(np.log(frames[firsts] / frames[seconds]))
        share = np.maximum(frames[firsts], frames[seconds]) / frames.sum()
        prior = _FRAGMENT * np.minimum(lopsided, 2) + _DOMINANCE * share * lopsided
        return np.asarray(self._merge_odds(rows, firsts, seconds) + prior, np.float32)


def _enough_speech(rows: Floats) -> Mask:
    frames, speech = rows[:, FRAMES].round(), rows[:, SPEECH] / rows[:, WEIGHT]
    long_enough = frames >= np.clip(frames.max(), _LEAST_FRAMES, _LEAST_FRAMES_BESIDE_OTHERS)
    clearest = speech.max(where=long_enough, initial=0)
    return np.asarray(long_enough & (speech > max(LEAST_SPEECH, clearest - SPEECH_SHORTFALL)))
