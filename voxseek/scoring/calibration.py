"""Calibration by an exponential tail: from z-scores to the log10 odds against an impostor scoring as high."""

import numpy as np

from voxseek.common.arrays import Doubles, Floats

KNEE_ODDS = 2.0


def log_odds(z_scores: Doubles | Floats, knee: float, decade: float) -> Doubles:
    """A straight line from the median impostor to the `knee`, and from there one more for each `decade`."""
    return np.where(z_scores < knee, z_scores * (KNEE_ODDS / knee), KNEE_ODDS + (z_scores - knee) / decade)


def chance(scores: Doubles | Floats) -> Doubles:
    """The share of impostors who score as high. It is never 0, which is kept for what users confirmed."""
    return np.asarray(1 / (1 + 10 ** np.minimum(scores.astype(np.float64), 300)))
