"""Trials scored as by a search: the tested recordings are the archive, and the enrolled its queries."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.model.file import Model
from voxseek.model.interfaces import Scorer, Statistics
from voxseek.neural.network import Network
from voxseek.neural.prints import EMBEDDED_SECONDS, stacked
from voxseek.scoring.fusion import Fusion
from voxseek.scoring.sample import SAMPLE
from voxseek.voices.find import find_voices


@dataclass(frozen=True)
class Side:
    """Some recordings, with a neural print of each or of none."""

    statistics: Sequence[Statistics]
    neural_prints: Sequence[bytes]


def neural_print(samples: Floats, seconds: float | None, model: Model, network: Network) -> bytes:
    """Of the speech that an archive would embed, within the first `seconds` of speech."""
    if seconds is not None:
        stream = model.front_end.stream()
        frames = np.concatenate([stream.feed(samples).index, stream.finish().index])
        if len(frames) > (kept := round(seconds * FRAMES_PER_SECOND)):
            samples = samples[: frames[kept] * RATE // FRAMES_PER_SECOND]
    voices = find_voices([samples[None]], model)
    spans = voices[0].surest if voices else [(0, EMBEDDED_SECONDS)]
    return network.embed(np.concatenate([samples[round(a * RATE) : round(b * RATE)] for a, b in spans]))


def search_scores(
    scorer: Scorer, queries: Side, archive: Side, rows: Ints, columns: Ints
) -> tuple[Floats, float]:
    """The score of each trial of a query in `rows` and a voice in `columns`, and the CPU seconds for one."""
    prints = np.array([np.frombuffer(scorer.encode(one), np.uint8) for one in archive.statistics])
    embeddings = stacked(archive.neural_prints) if archive.neural_prints else np.zeros((0, 0), np.float32)
    sample = np.random.default_rng(0).permutation(len(prints))[:SAMPLE]
    fusion = Fusion.fit(scorer, prints[sample], embeddings[sample[: len(embeddings)]])
    if norm := fusion.neural:
        wanted, stored = norm.normalise(stacked(queries.neural_prints)), norm.normalise(embeddings)

    scores, seconds, order = np.empty(len(rows), np.float32), 0.0, np.argsort(rows, kind="stable")
    for number, trials in enumerate(np.split(order, np.flatnonzero(np.diff(rows[order])) + 1)):
        query, tested = scorer.query([queries.statistics[number]]), columns[trials]
        if not number:
            fusion.scores(query, prints[:1])  # Compiling is not part of the time.
        started = time.process_time()
        sides = (wanted[rows[trials[:1]]], stored[tested]) if norm else None
        scores[trials] = fusion.scores(query, prints[tested], sides)
        seconds += time.process_time() - started
    return scores, seconds / len(scores)
