"""Score fusion, with the correlation and the oracle that show what two systems add to each other."""

from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Mask


class Oracle(NamedTuple):
    discordance: float  # the share of trials that the systems decide differently
    second_right: float  # the share of those in which the second is right
    error: float  # the mean of the miss and false-accept rates, when the right system is always believed


def mean_fusion(first: Floats, second: Floats) -> Floats:
    """The unweighted mean, once each system's scores have mean 0 and variance 1. It uses no labels."""
    standard = [(scores - scores.mean()) / max(float(scores.std()), 1e-12) for scores in (first, second)]
    return np.asarray((standard[0] + standard[1]) / 2, np.float32)


def correlations(first: Floats, second: Floats, target: Mask) -> tuple[float, float]:
    """Over the target trials, and over the others."""
    targets, others = (float(np.corrcoef(first[kind], second[kind])[0, 1]) for kind in (target, ~target))
    return targets, others


def oracle(first_accepts: Mask, second_accepts: Mask, target: Mask) -> Oracle:
    differ = first_accepts != second_accepts
    both_wrong = ~differ & (first_accepts != target)
    second_right = int(np.sum(differ & (second_accepts == target))) / max(1, int(differ.sum()))
    error = (both_wrong[target].mean() + both_wrong[~target].mean()) / 2
    return Oracle(float(differ.mean()), second_right, float(error))
