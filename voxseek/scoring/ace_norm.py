"""Z-norm of ACE scores on an archive's impostors, after the model's own AS-norm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Bytes, Floats
from voxseek.model.ace import AceScorer
from voxseek.model.interfaces import Query, Scorer
from voxseek.scoring.calibration import KNEE_ODDS
from voxseek.scoring.neural_norm import upper_spread
from voxseek.scoring.tuning import TUNING, Tuning

_PROBES = 8  # voices that are searched for, to see how the sample's pairs score


@dataclass(frozen=True)
class AceNorm:
    scorer: Scorer
    sample: Bytes  # prints of the archive; there may be none
    tuning: Tuning = TUNING

    @cached_property
    def homogeneous(self) -> bool:
        """Whether the voices are so alike that ACE cannot tell one person from many in one studio.

        Half of all impostor pairs score below the median. Here, fewer than a quarter of the pairs do.
        """
        probes = [self.scorer.query([row.tobytes()]) for row in self.sample[:_PROBES]]
        below = sum(np.count_nonzero(self.odds(probe, self.sample) < 0) for probe in probes)
        prior = 2 * self.tuning.spread_prior
        return bool((below / max(1, len(probes)) + prior / 2) / (len(self.sample) + prior) < 1 / 4)

    def z_scores(self, query: Query, odds: Floats) -> Floats:
        mean, spread, _ = self._impostors(query)
        return (odds - mean) / spread

    def undecided(self, query: Query) -> bool:
        """Whether voices that seem the wanted person's had to count as impostors."""
        return self.homogeneous and self._impostors(query)[2] >= self.tuning.ace_same_person

    def _impostors(self, query: Query) -> tuple[float, float, float]:
        """The mean, spread and highest of their odds."""
        sample, tuning = self.odds(query, self.sample), self.tuning
        # The best voice is the one in question, and must not raise its own bar.
        impostors = sample < min(tuning.ace_same_person, sample.max(initial=0))
        gap = tuning.ace_knee + (tuning.ace_same_person - KNEE_ODDS) * tuning.decade
        while True:
            weights = impostors.astype(np.float32)
            mean = float(weights @ sample / (weights.sum() + tuning.spread_prior))
            spread = float(upper_spread(sample - mean, weights, tuning.ace_spread, tuning))
            spread = max(spread, 1 / tuning.decade)  # The tail never falls faster than the model's own.
            # Where all sound alike, a high score is the wanted person's only if a gap sets it apart.
            near = sample < mean + spread * gap
            if not (near & ~impostors).any() or not self.homogeneous:
                return mean, spread, float(sample.max(where=impostors, initial=0))
            impostors |= near

    def odds(self, query: Query, prints: Bytes) -> Floats:
        """Log10 odds by the model's cohort, which are on one scale for every recipe. The median is 0."""
        if not len(prints):
            return np.zeros(0, np.float32)
        share = np.clip(query.chance(query.exact(prints)), 1e-300, 1 - 1e-12)
        # This recipe's odds leave room for a shared channel, which the archive's sample shows better.
        median = self.tuning.ace_median if isinstance(self.scorer, AceScorer) else 0
        return np.asarray(np.log10((1 - share) / share) - median, np.float32)
