"""The diarizer: keeps the blocks that are speech, clusters them by window, and links the windows."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.model.parts import Alignment, Diarizer, Ubm, Voice
from voxseek.voices.blocks import Blocks, cut, joined, sliced
from voxseek.voices.clustering import PIECE, cluster
from voxseek.voices.cues import speech_cues
from voxseek.voices.groups import LOUDNESS, SPEECH, WEIGHT, centres, evidence, summed, tallies
from voxseek.voices.perceptron import Perceptron
from voxseek.voices.roster import Roster
from voxseek.voices.space import VoiceSpace
from voxseek.voices.timeline import Timeline
from voxseek.voices.viterbi import best_path

WINDOW = 12_000  # frames clustered together; the last window holds from a half to one and a half times that
_SUREST_ODDS = 6.0  # no block's log-odds of speech count for more
_SWITCH = 10.0  # cost of a change between speech and other sound


@dataclass(frozen=True)
class Speech:
    """The blocks of a window that are speech."""

    kept: Ints  # their positions among all the blocks
    rows: Floats  # their tallies
    pauses: Ints  # frames since the one before


@dataclass(frozen=True)
class WindowDiarizer(Diarizer, kind="voices/windows"):
    detector: Perceptron  # on `speech_cues`: is this block speech?
    space: VoiceSpace
    merge_classifier: Perceptron  # on `evidence`: are these two groups one voice?

    def stream(self, ubm: Ubm, channel: int) -> "_Stream":
        return _Stream(self, ubm, channel)

    def judge(self, rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        return self.merge_classifier.log_odds(evidence(rows, firsts, seconds))


def find_speech(blocks: Blocks, detector: Perceptron, space: VoiceSpace) -> Speech | None:
    odds = detector.log_odds(speech_cues(blocks)).clip(-_SUREST_ODDS, _SUREST_ODDS)
    scores = np.zeros((len(odds), 2), np.float32)
    scores[:, 1] = odds * np.minimum(blocks.sizes / 40, 1)
    kept = np.flatnonzero(best_path(scores, np.full(len(odds), _SWITCH, np.float32)))
    if not len(kept):
        return None
    loudness = np.add.reduceat(blocks.alignment.frames.loudness, blocks.edges[:-1])
    loudness /= blocks.sizes
    rows = tallies(space.points(blocks)[kept], blocks.sizes[kept], loudness[kept], odds[kept])
    return Speech(kept, rows, blocks.starts[kept] - blocks.ends[np.roll(kept, 1)])


class _Stream:
    def __init__(self, diarizer: WindowDiarizer, ubm: Ubm, channel: int) -> None:
        self._diarizer, self._ubm, self._channel = diarizer, ubm, channel
        self._waiting: list[Alignment] = []
        self._held = 0
        self._roster = Roster(diarizer.judge)
        self._blocks: list[tuple[Ints, Ints, Ints, Floats]] = []  # each window's part of the timeline

    def feed(self, alignment: Alignment) -> None:
        self._waiting.append(alignment)
        self._held += len(alignment.gaussians)
        if self._held <= 1.5 * WINDOW:
            return
        rest = joined(self._waiting)
        while self._held > 1.5 * WINDOW:
            self._split(sliced(rest, slice(WINDOW)))
            rest, self._held = sliced(rest, slice(WINDOW, None)), self._held - WINDOW
        self._waiting = [rest]

    def finish(self) -> list[Voice]:
        if self._held:
            self._split(joined(self._waiting))
        if not self._blocks:
            return []
        entries, statistics = self._roster.settle()
        starts, ends, labels, sureness = (
            np.concatenate(column) for column in zip(*self._blocks, strict=True)
        )
        timeline = Timeline(starts, ends, entries[labels], sureness)
        return [
            Voice(self._channel, segments, statistics[voice], timeline.surest(voice, segments))
            for voice, segments in timeline.segments().items()
            if voice in statistics
        ]

    def _split(self, alignment: Alignment) -> None:
        blocks = cut(alignment)
        speech = find_speech(blocks, self._diarizer.detector, self._diarizer.space)
        if speech is None:
            return
        labels = cluster(speech.rows, speech.pauses, self._diarizer.judge)
        groups = summed(speech.rows, labels)
        block_labels = np.full(len(blocks.sizes), -1)
        block_labels[speech.kept] = labels
        frame_labels = np.repeat(block_labels, blocks.sizes)
        statistics = [
            self._ubm.statistics(alignment, np.flatnonzero(frame_labels == label))
            for label in range(len(groups))
        ]
        entries = self._roster.enter(groups, statistics)
        sureness = _sureness(speech.rows, centres(groups)[labels])
        self._blocks.append((blocks.starts[speech.kept], blocks.ends[speech.kept], entries[labels], sureness))


def _sureness(rows: Floats, voice_centres: Floats) -> Floats:
    """High for a block that is clearly speech, well above the noise, and near the centre of its voice."""
    sizes = rows[:, WEIGHT]
    strayed = np.mean((centres(rows) - voice_centres) ** 2, axis=1) * sizes / PIECE
    return np.asarray(
        rows[:, SPEECH] / sizes / 3 + np.minimum(rows[:, LOUDNESS] / sizes, 30) / 10 - 2 * strayed
    )
