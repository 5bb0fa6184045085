"""Train the diarizer's merge classifier, on the clusters that clustering really makes.

Clustering picks the halves of one voice that differ most, so one trained on true turns would split it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.training.perceptron import averaged, fit_perceptron
from voxseek.voices.cluster_rows import WEIGHT, centroids, summed
from voxseek.voices.clustering import MergeScorer, candidate_pairs, clusterings
from voxseek.voices.diarizer import SpeechBlocks
from voxseek.voices.merge_features import merge_features
from voxseek.voices.perceptron import Perceptron

_PAIRS = 60  # examples taken from one clustering, at most


@dataclass(frozen=True)
class Conversation:
    speech: SpeechBlocks
    shares: Floats  # [blocks, 1 + speakers], each block's frames of no speech, and of each speaker


def fit_merge_classifier(conversations: Sequence[Conversation], rng: np.random.Generator) -> Perceptron:
    """Cluster by distance and learn from that; then cluster by what was learnt, and learn from both."""
    examples = [example for talk in conversations for example in _examples(talk, _nearness, rng)]
    first = _fitted(examples, rng)

    def eager(rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
        return first.log_odds(merge_features(rows, firsts, seconds)) + 2

    examples += [example for talk in conversations for example in _examples(talk, eager, rng)]
    return averaged([_fitted(examples, rng) for _ in range(3)])


def _nearness(rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
    embeddings, noise = centroids(rows), 1 / rows[:, WEIGHT] + 1 / 500
    return np.asarray(
        (noise[firsts] + noise[seconds]) / np.sum((embeddings[firsts] - embeddings[seconds]) ** 2, axis=1)
    )


def _examples(
    talk: Conversation, merge_odds: MergeScorer, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    for labels in clusterings(talk.speech.rows, talk.speech.pauses, merge_odds):
        rows, shares = summed(talk.speech.rows, labels), summed(talk.shares, labels)
        makeup = shares / (np.linalg.norm(shares, axis=1, keepdims=True) + 1e-6)
        firsts, seconds = candidate_pairs(rows)
        usable = rng.permutation(len(firsts))[:_PAIRS]
        firsts, seconds = firsts[usable], seconds[usable]
        # A mixed cluster is partly like its members. Other sounds are like no speaker, nor each other.
        yield (
            merge_features(rows, firsts, seconds),
            np.sum(makeup[firsts, 1:] * makeup[seconds, 1:], axis=1) ** 2,
        )


def _fitted(examples: Sequence[tuple[Floats, Floats]], rng: np.random.Generator) -> Perceptron:
    inputs, targets = (np.concatenate(column) for column in zip(*examples, strict=True))
    return fit_perceptron(
        inputs, targets, rng, width=24, steps=min(6000, 1000 + len(inputs) // 4), decay=0.1, input_noise=0.05
    )
