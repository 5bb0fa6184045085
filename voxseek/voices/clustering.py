"""Agglomerative clustering with Viterbi resegmentation, on the speech blocks of one window.

Ward's linkage makes too many clusters. Resegmentation and merging then alternate, until the merge classifier
finds no two clusters of one voice.
"""

from collections.abc import Callable, Iterator

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel
from voxseek.voices.cluster_rows import EMBEDDING, UNIQUE, WEIGHT, centroids, summed
from voxseek.voices.viterbi import best_path

# Log-odds that clusters, given by their rows and two arrays of row numbers, are pairwise one voice.
MergeScorer = Callable[[Floats, Ints, Ints], Floats]

PIECE = 120  # frames; the embeddings of such pieces of one voice have a variance of about 1 on each axis
_FIRST_CLUSTER = 300  # frames in a cluster of Ward's linkage
_LEAST_CLUSTER = 100
_ACOUSTIC_SCALE = 0.5  # scales log-likelihoods, since neighbouring blocks are not independent
_CHANGE_PENALTY = 9.0  # cost of a change of voice in the flow of speech
_CHANGE_PENALTY_IN_PAUSE = 5.0
_PRIOR_SHARE = 0.33  # of pairs of clusters, that are one voice
_PRIOR_PAIRS = 20  # the weight of that belief
_LEAST_FACTOR = 0.07
_NEIGHBOURS = 48  # a cluster is scored against so many of the nearest, which bounds the work


def cluster_blocks(rows: Floats, pauses: Ints, merge_odds: MergeScorer) -> Ints:
    """A label from 0 up for each block. `pauses` holds the frames of pause before each."""
    *_, labels = clusterings(rows, pauses, merge_odds)
    return labels


def clusterings(rows: Floats, pauses: Ints, merge_odds: MergeScorer) -> Iterator[Ints]:
    """Ever coarser labellings, until no two clusters are likely to be one voice."""
    costs = np.interp(pauses, (5, 40), (_CHANGE_PENALTY, _CHANGE_PENALTY_IN_PAUSE)).astype(np.float32)
    elapsed = np.cumsum(rows[:, WEIGHT])
    pieces = renumbered((elapsed - rows[:, WEIGHT] / 2).astype(np.int64) // PIECE)
    piece_rows = summed(rows, pieces)
    count = 2 + int(rows[:, UNIQUE].sum()) // _FIRST_CLUSTER
    labels = renumbered(_ward(centroids(piece_rows), piece_rows[:, WEIGHT].copy(), count))[pieces]
    while labels.any():
        for _ in range(2):
            labels = renumbered(best_path(_log_likelihoods(rows, labels, summed(rows, labels)), costs))
        yield labels
        targets = merge_step(summed(rows, labels), merge_odds)
        if targets.max() == labels.max():
            return
        labels = targets[labels]
    yield labels


def merge_step(rows: Floats, merge_odds: MergeScorer) -> Ints:
    """New labels for clusters, after merging the likeliest few pairs. No cluster merges twice."""
    numbers = np.arange(len(rows))
    firsts, seconds = candidate_pairs(rows)
    odds = prior_adjusted(merge_odds(rows, firsts, seconds))
    likely = np.flatnonzero(odds > 0)
    taken: set[int] = set()
    for pair in likely[np.argsort(-odds[likely])[: max(1, len(rows) // 3, len(likely) // 8)]]:
        first, second = int(firsts[pair]), int(seconds[pair])
        if first not in taken and second not in taken:
            taken |= {first, second}
            numbers[second] = first
    return renumbered(numbers)


def prior_adjusted(odds: Floats) -> Floats:
    """Lower the log-odds where few of many pairs look alike: among many people, some do by chance.

    The share of pairs that are one voice is estimated by EM, starting from the share usual in training.
    """
    ratios, factor = np.exp(odds.clip(-20, 20)), 1.0
    for _ in range(3):
        alike = float(np.sum(factor * ratios / (1 + factor * ratios)))
        share = (alike + _PRIOR_SHARE * _PRIOR_PAIRS) / (len(odds) + _PRIOR_PAIRS)
        factor = min(1.0, max(_LEAST_FACTOR, share / _PRIOR_SHARE))
    return odds + np.float32(np.log(factor))


def candidate_pairs(rows: Floats) -> tuple[Ints, Ints]:
    """Each cluster with the nearest of the clusters before it."""
    numbers = np.arange(len(rows))
    seconds, firsts = np.nonzero(numbers[: _NEIGHBOURS + 1, None] > numbers)
    embeddings, later = centroids(rows), numbers[_NEIGHBOURS + 1 :]
    halves = np.sum(embeddings**2, axis=1) / 2
    nearest = [
        np.argpartition(halves[:n] - embeddings[:n] @ embeddings[n], _NEIGHBOURS)[:_NEIGHBOURS] for n in later
    ]
    return np.concatenate([firsts, *nearest]), np.concatenate([seconds, later.repeat(_NEIGHBOURS)])


def renumbered(labels: Ints) -> Ints:
    """Close the gaps between the numbers in use."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


@kernel
def _ward(embeddings: Floats, sizes: Floats, count: int) -> Ints:
    """Ward's linkage of weighted points, down to `count` clusters. Overwrites `sizes`.

    SciPy's takes no weights, and importing it would add a third to the start-up of a command.
    """
    total = len(embeddings)
    costs = np.full((total, total), np.inf, np.float32)
    for a in range(total):
        for b in range(a):
            distance = np.float32(0)
            for axis in range(embeddings.shape[1]):
                distance += (embeddings[a, axis] - embeddings[b, axis]) ** 2
            costs[a, b] = costs[b, a] = distance * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
    labels = np.arange(total)
    for _ in range(total - count):
        kept, gone, least = 0, 0, np.inf
        for a in range(total):
            if labels[a] == a:
                for b in range(a):
                    if costs[a, b] < least:
                        kept, gone, least = b, a, costs[a, b]
        for a in range(total):
            cost = (sizes[a] + sizes[kept]) * costs[a, kept] + (sizes[a] + sizes[gone]) * costs[a, gone]
            cost = (cost - sizes[a] * least) / (sizes[a] + sizes[kept] + sizes[gone])
            costs[a, kept] = costs[kept, a] = cost
            costs[a, gone] = costs[gone, a] = np.inf
            if labels[a] == gone:
                labels[a] = kept
        sizes[kept] += sizes[gone]
    return labels


@kernel
def _log_likelihoods(rows: Floats, labels: Ints, clusters: Floats) -> Floats:
    """[blocks, clusters] log-likelihoods. A block is left out of its own cluster, or it would never move."""
    fits = np.empty((len(rows), len(clusters)), np.float32)
    for block in range(len(rows)):
        size, embedding = rows[block, WEIGHT], rows[block, EMBEDDING:]
        for cluster in range(len(clusters)):
            own = np.float32(cluster == labels[block])
            rest, total = clusters[cluster, WEIGHT] - own * size, clusters[cluster, EMBEDDING:]
            if clusters[cluster, UNIQUE] < _LEAST_CLUSTER or rest < 1:
                fits[block, cluster] = -1e4
                continue
            from_total, from_block = 1 / rest, 1 / size + own / rest
            distance = np.float32(0)
            for axis in range(len(embedding)):
                distance += (from_block * embedding[axis] - from_total * total[axis]) ** 2
            fits[block, cluster] = -_ACOUSTIC_SCALE / 2 * distance / (PIECE / size + PIECE / rest)
    return fits
