"""Linear score fusion: the one score of search, identification, watches, comparison and linking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Bytes, Doubles, Floats
from voxseek.model.interfaces import Query, Scorer
from voxseek.scoring.ace_norm import AceNorm
from voxseek.scoring.calibration import log_odds
from voxseek.scoring.neural_norm import NeuralNorm, packaged_cohort
from voxseek.scoring.tuning import TUNING, Tuning


@dataclass(frozen=True)
class Fusion:
    """Scores are log10 odds against an impostor scoring as high, so they compare whatever gave them."""

    ace: AceNorm
    neural: NeuralNorm | None
    tuning: Tuning = TUNING

    @classmethod
    def fit(cls, scorer: Scorer, prints: Bytes, embeddings: Floats, tuning: Tuning = TUNING) -> "Fusion":
        """On samples of an archive's prints and unit embeddings."""
        neural = None
        if len(embeddings):
            cohort = packaged_cohort()
            neural = NeuralNorm(embeddings, cohort if cohort.fits(embeddings) else None, tuning)
        return cls(AceNorm(scorer, prints, tuning), neural, tuning)

    @classmethod
    def without_archive(cls, scorer: Scorer, embeddings: Floats | None) -> "Fusion":
        """On the packaged cohorts alone. The network counts if these `embeddings` are the default one's."""
        known = embeddings is not None and packaged_cohort().fits(embeddings)
        neural = NeuralNorm(packaged_cohort().embeddings[:0], packaged_cohort()) if known else None
        return cls(AceNorm(scorer, np.zeros((0, scorer.print_bytes), np.uint8)), neural)

    def all_pairs(
        self, queries: Sequence[Query], wanted: Floats | None, prints: Bytes, embeddings: Floats | None
    ) -> Doubles:
        """[queries, voices] scores. `wanted` are the queries' embeddings."""
        z_scores: Sequence[Floats | None] = [None] * len(queries)
        if (norm := self.neural) and wanted is not None and embeddings is not None:
            z_scores = list(norm.z_scores(norm.normalise(wanted), norm.normalise(embeddings)))
        return np.array([self.scores(query, prints, z) for query, z in zip(queries, z_scores, strict=True)])

    def scores(self, query: Query | None, prints: Bytes, neural_z: Floats | None) -> Doubles:
        """For some voices, by their `prints`, by their z-scores from `neural`, or by both."""
        tuning, nothing = self.tuning, (np.zeros(len(prints), np.float32), 0.0)
        ace_z, sharpness = self.ace.z_scores(query, prints) if query else nothing
        by_ace = log_odds(ace_z, tuning.ace_knee, tuning.ace_decade)
        if neural_z is None or self.neural is None:
            return by_ace
        fused_z = neural_z + tuning.ace_weight * sharpness**2 * ace_z
        fused = log_odds(fused_z, tuning.neural_knee, tuning.neural_decade)
        return by_ace + self.neural.trust * (fused - by_ace)
