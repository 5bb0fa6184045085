"""Z, T and ZT-norm: a score as a z-score against an impostor cohort."""

from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Mask


class ScoreNorm(NamedTuple):
    """One mean and scale for each row of a matrix of scores."""

    mean: Floats
    scale: Floats  # one over the standard deviation

    @classmethod
    def fit(cls, scores: Floats, usable: Mask) -> "ScoreNorm":
        """From each row's scores against the cohort [n, C], where `usable`.

        Rows are target models for Z-norm, and test recordings for T-norm.
        """
        deviation = np.maximum(scores.std(axis=1, where=usable), 1e-6)
        return cls(scores.mean(axis=1, where=usable), 1 / deviation)

    def apply(self, scores: Floats) -> Floats:
        return (scores - self.mean[:, None]) * self.scale[:, None]
