"""Linear score fusion: the one score of search, identification, watches, comparison and linking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Bytes, Doubles, Floats
from voxseek.model.interfaces import Query, Scorer
from voxseek.scoring.ace_norm import AceNorm
from voxseek.scoring.calibration import log_odds
from voxseek.scoring.neural_norm import NeuralNorm, Normalised, packaged_cohort
from voxseek.scoring.tuning import TUNING, Tuning


@dataclass(frozen=True)
class Fusion:
    """Scores are log10 odds against an impostor scoring as high, so they compare whatever gave them."""

    ace: AceNorm
    neural: NeuralNorm | None
    tuning: Tuning = TUNING
    one_room: float = 0  # how much of a session any impostor counts as sharing with the query

    @classmethod
    def fit(cls, scorer: Scorer, prints: Bytes, embeddings: Floats, tuning: Tuning = TUNING) -> "Fusion":
        """On samples of an archive's prints and unit embeddings."""
        neural = None
        if len(embeddings):
            cohort = packaged_cohort()
            neural = NeuralNorm(embeddings, cohort if cohort.fits(embeddings) else None, tuning)
        return cls(AceNorm(scorer, prints, tuning), neural, tuning)

    @classmethod
    def without_archive(cls, scorer: Scorer, embeddings: Floats | None, tuning: Tuning = TUNING) -> "Fusion":
        """On the packaged cohorts alone. The network counts if these `embeddings` are the default one's."""
        known = embeddings is not None and packaged_cohort().fits(embeddings)
        neural = NeuralNorm(packaged_cohort().embeddings[:0], packaged_cohort(), tuning) if known else None
        return cls(AceNorm(scorer, np.zeros((0, scorer.print_bytes), np.uint8), tuning), neural, tuning)

    def all_pairs(
        self, queries: Sequence[Query], wanted: Floats | None, prints: Bytes, embeddings: Floats | None
    ) -> Doubles:
        """[queries, voices] scores. `wanted` are the queries' embeddings."""
        if not self.neural or wanted is None or embeddings is None:
            return np.array([self.scores(query, prints) for query in queries])
        asked, voices = self.neural.normalise(wanted), self.neural.normalise(embeddings)
        return np.array(
            [self.scores(one, prints, (asked[n : n + 1], voices)) for n, one in enumerate(queries)]
        )

    def scores(
        self, query: Query | None, prints: Bytes, embeddings: tuple[Normalised, Normalised] | None = None
    ) -> Doubles:
        """For some voices, by their `prints`, by the query's and their `embeddings`, or by both."""
        tuning, sure = self.tuning, self.tuning.ace_same_person
        odds = ace_z = np.zeros(len(prints), np.float32)
        if query:
            odds = self.ace.odds(query, prints)
            ace_z = self.ace.z_scores(query, odds)
        by_ace = log_odds(ace_z, tuning.ace_knee, tuning.decade)
        if embeddings is None or self.neural is None:
            return by_ace
        # Odds beyond those of one person come from one room and the same words, which impostors share too.
        # Calls are exempt, and only the packaged cohort tells them.
        one_session = np.clip(odds / sure - 1, 0, 1) if self.neural.packaged else 0
        (neural_z,) = self.neural.z_scores(*embeddings, one_session, self.one_room)
        fused_z = neural_z + tuning.ace_weight * np.minimum(ace_z, sure / tuning.ace_spread)
        return by_ace + self.neural.trust * (log_odds(fused_z, tuning.neural_knee, tuning.decade) - by_ace)
