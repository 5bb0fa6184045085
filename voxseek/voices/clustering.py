"""Group the speech blocks of a few minutes by voice: too finely at first, then joining and reassigning."""

from collections.abc import Callable, Iterator

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel
from voxseek.voices.groups import FRESH, POINT, WEIGHT, centres, summed
from voxseek.voices.viterbi import best_path

# Log-odds that groups, given by their rows and two arrays of row numbers, are pairwise one voice.
Judge = Callable[[Floats, Ints, Ints], Floats]

PIECE = 120  # frames; the points of such pieces of one voice have a variance of about 1 on each axis
_FIRST_GROUP = 300  # frames in a group of the first, fine grouping
_LEAST_GROUP = 100
_TRUST = 0.5  # scales log-likelihoods, since neighbouring blocks are not independent
_CHANGE = 9.0  # cost of a change of voice in the flow of speech
_CHANGE_IN_PAUSE = 5.0
_USUAL_SHARE = 0.33  # of pairs of groups, that are one voice
_USUAL_PAIRS = 20  # the weight of that belief
_LEAST_FACTOR = 0.07
_NEIGHBOURS = 48  # a group is judged against so many of the nearest, which bounds the work


def cluster(rows: Floats, pauses: Ints, judge: Judge) -> Ints:
    """A label from 0 up for each block. `pauses` holds the frames of pause before each."""
    *_, labels = groupings(rows, pauses, judge)
    return labels


def groupings(rows: Floats, pauses: Ints, judge: Judge) -> Iterator[Ints]:
    """Ever coarser labellings, until the judge finds no more groups to join."""
    costs = np.interp(pauses, (5, 40), (_CHANGE, _CHANGE_IN_PAUSE)).astype(np.float32)
    elapsed = np.cumsum(rows[:, WEIGHT])
    pieces = renumbered((elapsed - rows[:, WEIGHT] / 2).astype(np.int64) // PIECE)
    piece_rows = summed(rows, pieces)
    count = 2 + int(rows[:, FRESH].sum()) // _FIRST_GROUP
    labels = renumbered(_ward(centres(piece_rows), piece_rows[:, WEIGHT].copy(), count))[pieces]
    while labels.any():
        for _ in range(2):
            labels = renumbered(best_path(_fits(rows, labels, summed(rows, labels)), costs))
        yield labels
        targets = joins(summed(rows, labels), judge)
        if targets.max() == labels.max():
            return
        labels = targets[labels]
    yield labels


def joins(rows: Floats, judge: Judge) -> Ints:
    """New labels for groups, after joining the likeliest few pairs. No group joins twice."""
    numbers = np.arange(len(rows))
    firsts, seconds = candidate_pairs(rows)
    odds = allowing_for_crowds(judge(rows, firsts, seconds))
    likely = np.flatnonzero(odds > 0)
    taken: set[int] = set()
    for pair in likely[np.argsort(-odds[likely])[: max(1, len(rows) // 3, len(likely) // 8)]]:
        first, second = int(firsts[pair]), int(seconds[pair])
        if first not in taken and second not in taken:
            taken |= {first, second}
            numbers[second] = first
    return renumbered(numbers)


def allowing_for_crowds(odds: Floats) -> Floats:
    """Lower the log-odds where few of many pairs look alike: among many people, some do by chance.

    The share of pairs that are one voice is estimated by EM, starting from the share usual in training.
    """
    ratios, factor = np.exp(odds.clip(-20, 20)), 1.0
    for _ in range(3):
        alike = float(np.sum(factor * ratios / (1 + factor * ratios)))
        share = (alike + _USUAL_SHARE * _USUAL_PAIRS) / (len(odds) + _USUAL_PAIRS)
        factor = min(1.0, max(_LEAST_FACTOR, share / _USUAL_SHARE))
    return odds + np.float32(np.log(factor))


def candidate_pairs(rows: Floats) -> tuple[Ints, Ints]:
    """Each group with the nearest of the groups before it."""
    numbers = np.arange(len(rows))
    seconds, firsts = np.nonzero(numbers[: _NEIGHBOURS + 1, None] > numbers)
    points, later = centres(rows), numbers[_NEIGHBOURS + 1 :]
    halves = np.sum(points**2, axis=1) / 2
    nearest = [np.argpartition(halves[:n] - points[:n] @ points[n], _NEIGHBOURS)[:_NEIGHBOURS] for n in later]
    return np.concatenate([firsts, *nearest]), np.concatenate([seconds, later.repeat(_NEIGHBOURS)])


def renumbered(labels: Ints) -> Ints:
    """Close the gaps between the numbers in use."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


@kernel
def _ward(points: Floats, sizes: Floats, count: int) -> Ints:
    """Join the pair that adds least scatter until `count` groups are left. Overwrites `sizes`."""
    total = len(points)
    costs = np.full((total, total), np.inf, np.float32)
    for a in range(total):
        for b in range(a):
            distance = np.float32(0)
            for axis in range(points.shape[1]):
                distance += (points[a, axis] - points[b, axis]) ** 2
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
def _fits(rows: Floats, labels: Ints, groups: Floats) -> Floats:
    """[blocks, groups] log-likelihoods. A block is left out of its own group, or it would never move."""
    fits = np.empty((len(rows), len(groups)), np.float32)
    for block in range(len(rows)):
        size, point = rows[block, WEIGHT], rows[block, POINT:]
        for group in range(len(groups)):
            own = np.float32(group == labels[block])
            rest, total = groups[group, WEIGHT] - own * size, groups[group, POINT:]
            if groups[group, FRESH] < _LEAST_GROUP or rest < 1:
                fits[block, group] = -1e4
                continue
            from_total, from_point = 1 / rest, 1 / size + own / rest
            distance = np.float32(0)
            for axis in range(len(point)):
                distance += (from_point * point[axis] - from_total * total[axis]) ** 2
            fits[block, group] = -_TRUST / 2 * distance / (PIECE / size + PIECE / rest)
    return fits
