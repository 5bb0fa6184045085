"""Online speaker diarization by windows: VAD, block embeddings, clustering, and linking across windows."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.model.interfaces import Alignment, DiarizedVoice, Diarizer, Ubm
from voxseek.voices.blocks import Blocks, concatenated, cut, sliced
from voxseek.voices.cluster_rows import LOUDNESS, SPEECH, WEIGHT, block_rows, centroids, summed
from voxseek.voices.clustering import PIECE, cluster_blocks
from voxseek.voices.embedding import BlockEmbedding
from voxseek.voices.linking import WindowLinker
from voxseek.voices.merge_features import merge_features
from voxseek.voices.perceptron import Perceptron
from voxseek.voices.timeline import Timeline
from voxseek.voices.vad import classify_speech

WINDOW = 12_000  # frames clustered together; the last window holds from a half to one and a half times that


@dataclass(frozen=True)
class SpeechBlocks:
    """The blocks of a window that are speech."""

    kept: Ints  # their positions among all the blocks
    rows: Floats  # see `cluster_rows`
    pauses: Ints  # frames since the one before


@dataclass(frozen=True)
class WindowDiarizer(Diarizer, kind="voices/windows"):
    vad: Perceptron  # on `vad_features`: is this block speech?
    block_embedding: BlockEmbedding
    merge_classifier: Perceptron  # on `merge_features`: are these two clusters one voice?

    def stream(self, ubm: Ubm, channel: int) -> "_WindowStream":
        return _WindowStream(self, ubm, channel)

    def merge_odds(self, rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        return self.merge_classifier.log_odds(merge_features(rows, firsts, seconds))


def find_speech(blocks: Blocks, vad: Perceptron, embedding: BlockEmbedding) -> SpeechBlocks | None:
    kept, odds = classify_speech(blocks, vad)
    return described(blocks, kept, odds, embedding) if len(kept) else None


def described(blocks: Blocks, kept: Ints, odds: Floats, embedding: BlockEmbedding) -> SpeechBlocks:
    """The blocks at the positions `kept`, ready for clustering. All blocks have `odds` of being speech."""
    loudness = np.add.reduceat(blocks.alignment.frames.loudness, blocks.edges[:-1])
    loudness /= blocks.sizes
    rows = block_rows(embedding.embed(blocks)[kept], blocks.sizes[kept], loudness[kept], odds[kept])
    return SpeechBlocks(kept, rows, blocks.starts[kept] - blocks.ends[np.roll(kept, 1)])


class _WindowStream:
    def __init__(self, diarizer: WindowDiarizer, ubm: Ubm, channel: int) -> None:
        self._diarizer, self._ubm, self._channel = diarizer, ubm, channel
        self._waiting: list[Alignment] = []
        self._held = 0
        self._linker = WindowLinker(diarizer.merge_odds)
        self._blocks: list[tuple[Ints, Ints, Ints, Floats]] = []  # each window's part of the timeline

    def feed(self, alignment: Alignment) -> None:
        self._waiting.append(alignment)
        self._held += len(alignment.gaussians)
        if self._held <= 1.5 * WINDOW:
            return
        rest = concatenated(self._waiting)
        while self._held > 1.5 * WINDOW:
            self._diarize_window(sliced(rest, slice(WINDOW)))
            rest, self._held = sliced(rest, slice(WINDOW, None)), self._held - WINDOW
        self._waiting = [rest]

    def finish(self) -> list[DiarizedVoice]:
        if self._held:
            self._diarize_window(concatenated(self._waiting))
        if not self._blocks:
            return []
        entries, statistics = self._linker.finish()
        starts, ends, labels, confidence = (
            np.concatenate(column) for column in zip(*self._blocks, strict=True)
        )
        timeline = Timeline(starts, ends, entries[labels], confidence)
        return [
            DiarizedVoice(self._channel, segments, statistics[voice], timeline.surest(voice, segments))
            for voice, segments in timeline.segments().items()
            if voice in statistics
        ]

    def _diarize_window(self, alignment: Alignment) -> None:
        blocks = cut(alignment)
        speech = find_speech(blocks, self._diarizer.vad, self._diarizer.block_embedding)
        if speech is None:
            return
        labels = cluster_blocks(speech.rows, speech.pauses, self._diarizer.merge_odds)
        clusters = summed(speech.rows, labels)
        block_labels = np.full(len(blocks.sizes), -1)
        block_labels[speech.kept] = labels
        frame_labels = np.repeat(block_labels, blocks.sizes)
        statistics = [
            self._ubm.statistics(alignment, np.flatnonzero(frame_labels == label))
            for label in range(len(clusters))
        ]
        entries = self._linker.add(clusters, statistics)
        confidence = _confidence(speech.rows, centroids(clusters)[labels])
        self._blocks.append(
            (blocks.starts[speech.kept], blocks.ends[speech.kept], entries[labels], confidence)
        )


def _confidence(rows: Floats, voice_centroids: Floats) -> Floats:
    """High for a block that is clearly speech, well above the noise, and near the centroid of its voice."""
    sizes = rows[:, WEIGHT]
    distance = np.mean((centroids(rows) - voice_centroids) ** 2, axis=1) * sizes / PIECE
    return np.asarray(
        rows[:, SPEECH] / sizes / 3 + np.minimum(rows[:, LOUDNESS] / sizes, 30) / 10 - 2 * distance
    )
