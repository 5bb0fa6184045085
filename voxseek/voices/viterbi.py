"""Viterbi decoding with a penalty for each change of label."""

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel


@kernel
def best_path(scores: Floats, costs: Floats) -> Ints:
    """Viterbi over [steps, labels] scores. A step whose label differs from the last one's pays its cost."""
    steps, count = scores.shape
    totals = np.zeros(count)
    stayed = np.empty((steps, count), np.bool_)
    leaders = np.empty(steps, np.int64)
    leader = 0
    for step in range(steps):
        leaders[step] = leader
        changed = totals[leader] - costs[step]
        for label in range(count):
            stayed[step, label] = totals[label] >= changed
            totals[label] = max(totals[label], changed) + scores[step, label]
        for label in range(count):
            if totals[label] > totals[leader]:
                leader = label
    path = np.empty(steps, np.int64)
    for step in range(steps - 1, -1, -1):
        path[step] = leader
        if not stayed[step, leader]:
            leader = leaders[step]
    return path
