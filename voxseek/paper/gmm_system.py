"""The systems that the ACE paper compares: the same models and normalisation around four ways to score."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.errors import InvalidInput
from voxseek.paper.ace import ace_ratios, kept_gaussians, pruned, two_phase
from voxseek.paper.adaptation import AdaptedGmms, WhitenedStats, expected, map_adapted
from voxseek.paper.frame_scoring import FrameScorer, sampled
from voxseek.paper.normalisation import ScoreNorm
from voxseek.paper.scorer import PaperScorer, likeliest_sexes
from voxseek.paper.speech import Speech
from voxseek.paper.top_n import Top
from voxseek.paper.ubm import PaperUbm, whitened_stats


@dataclass(frozen=True)
class GmmOptions:
    scoring: str  # gmm, monte-carlo, map-ace or e-ace
    covariance: str | None = None  # None is the kind that archives use
    weights: str = "test"  # whose weights are adapted: none, test or both
    top: int | None = None  # Gaussians scored for each frame or Gaussian; None is the paper's choice
    prune: int = 1
    threshold: float | None = None  # a pruned score above it is replaced by the unpruned one
    tree: bool = False
    shortlist: int | None = None  # cuts the tree's lists
    compressed: str = "off"  # on, or words: codewords alone, even for the worst Gaussians
    norm: str = "zt"
    reference: str = "sex"  # ratios are against the background model of the test's sex, or the shared one
    draws: int = 10_000


class SystemScores(NamedTuple):
    scores: Floats
    bytes: float  # kept of a test recording
    seconds: float  # CPU time to compare one pair


@dataclass
class RecordingSet:
    """Some recordings, with those of their statistics that systems have asked for."""

    speech: Sequence[Speech]
    stats: dict[tuple[object, ...], WhitenedStats] = field(default_factory=dict)


class GmmSystem:
    def __init__(
        self,
        options: GmmOptions,
        ubm: PaperUbm,
        scorer: PaperScorer,
        targets: RecordingSet,
        cohort: RecordingSet,
    ) -> None:
        check_options(options, ubm)
        self._options, self._scorer, self._top = options, scorer, ubm.top
        self._mixture = next(m for m in ubm.mixtures if options.covariance in (None, m.covariance))
        shortlists = ubm.shortlists.cut(options.shortlist or len(self._mixture.weights))
        self._shortlists = shortlists if options.tree or options.shortlist else None
        self._codec = replace(scorer.codec, fine=0) if options.compressed == "words" else scorer.codec
        self._cohort = cohort

        sexes = self._stats(cohort).pooled(scorer.cohort.sexes)
        self._sex_models = map_adapted(self._mixture, sexes, scorer.relevance, weights=True)
        speakers = WhitenedStats.stacked([self._stats(cohort), self._stats(targets)])
        adapted = map_adapted(self._mixture, speakers, scorer.relevance, weights=options.weights == "both")
        self._models = AdaptedGmms.stacked([self._sex_models, adapted])
        self._z_norms: dict[int, list[ScoreNorm]] = {}  # by pruning, then by sex
        self._pair_seconds = 0.0

    def score(self, tests: RecordingSet) -> SystemScores:
        """[targets, tests]"""
        options, sexes = self._options, self._sexes(tests)
        scores, seconds = self._normalised(tests, sexes, options.prune), self._pair_seconds
        if options.threshold is not None:
            passed = float(np.mean(scores > options.threshold))
            scores = two_phase(scores, self._normalised(tests, sexes, 1), options.threshold)
            seconds += passed * self._pair_seconds
        return SystemScores(scores, self._bytes(tests), seconds)

    def _normalised(self, tests: RecordingSet, sexes: Ints, prune: int) -> Floats:
        """Both norms take the cohort of the test's sex, as its ratios are against that sex's model."""
        cohort, members = self._scorer.cohort, len(self._cohort.speech)
        if "z" in self._options.norm and prune not in self._z_norms:
            ratios = self._ratios(self._cohort, cohort.sexes, prune)
            different_speakers = np.pad(
                cohort.different_speakers, ((0, len(ratios) - members), (0, 0)), constant_values=True
            )
            groups = cohort.peers(np.arange(len(self._sex_models)))
            self._z_norms[prune] = [ScoreNorm.fit(ratios, different_speakers & group) for group in groups]
        scores = self._ratios(tests, sexes, prune)
        for sex, z_norm in enumerate(self._z_norms.get(prune, [])):
            scores[:, sexes == sex] = z_norm.apply(scores[:, sexes == sex])
        if "t" in self._options.norm:
            return ScoreNorm.fit(scores[:members].T, cohort.peers(sexes)).apply(scores[members:].T).T
        return scores[members:]

    def _ratios(self, tests: RecordingSet, sexes: Ints, prune: int) -> Floats:
        """[cohort and targets, tests]"""
        options = self._options
        test_models = None if options.scoring == "gmm" else self._test_models(tests)
        if test_models is not None and prune > 1:
            test_models = pruned(test_models, prune)
        started = time.process_time()
        if test_models is None:
            ratios = self._frame_ratios([one.cepstra for one in tests.speech])
        elif options.scoring == "monte-carlo":
            rng = np.random.default_rng(0)
            each = (test_models[n : n + 1] for n in range(len(test_models)))
            ratios = self._frame_ratios(sampled(self._mixture, model, options.draws, rng) for model in each)
        else:
            ratios = ace_ratios(self._mixture, self._models, test_models, top=options.top or 1)
        self._pair_seconds = (time.process_time() - started) / ratios.size
        references = ratios[sexes, np.arange(len(sexes))] if options.reference == "sex" else 0
        return np.asarray(ratios[len(self._sex_models) :] - references)

    def _frame_ratios(self, recordings: Iterable[Floats]) -> Floats:
        scorer = FrameScorer(self._mixture, self._models)
        return np.column_stack([scorer.ratios(points, self._top_of(points)) for points in recordings])

    def _top_of(self, points: Floats) -> Top:
        count = self._options.top or self._top
        if self._shortlists:
            return self._shortlists.top(self._mixture, points, count)
        return self._mixture.top(points, count)

    def _test_models(self, tests: RecordingSet) -> AdaptedGmms:
        options, relevance = self._options, self._scorer.codec.relevance
        stats = self._compressed(tests) if options.compressed != "off" else self._stats(tests)
        if options.scoring == "e-ace":
            return expected(stats, relevance)
        return map_adapted(self._mixture, stats, relevance, weights=options.weights != "none")

    def _stats(self, recordings: RecordingSet) -> WhitenedStats:
        if self._key not in recordings.stats:
            stats = whitened_stats(recordings.speech, self._mixture, self._top, self._shortlists)
            recordings.stats[self._key] = stats
        return recordings.stats[self._key]

    def _compressed(self, recordings: RecordingSet) -> WhitenedStats:
        key, codec = (*self._key, self._options.compressed), self._codec
        if key not in recordings.stats:
            stats = self._stats(recordings)
            codes = [
                np.frombuffer(codec.encode(stats[n : n + 1]), np.uint8) for n in range(len(recordings.speech))
            ]
            recordings.stats[key] = codec.decode(np.array(codes))
        return recordings.stats[key]

    @property
    def _key(self) -> tuple[object, ...]:
        return self._mixture.covariance, self._options.tree, self._options.shortlist

    def _sexes(self, recordings: RecordingSet) -> Ints:
        relevance = self._scorer.codec.relevance
        return likeliest_sexes(self._mixture, self._sex_models, self._stats(recordings), relevance)

    def _bytes(self, tests: RecordingSet) -> float:
        options, (size, dimension) = self._options, self._mixture.means.shape
        if options.scoring == "gmm":
            return float(np.mean([one.cepstra.nbytes for one in tests.speech]))
        kept = kept_gaussians(size, options.prune if options.threshold is None else 1)
        return kept * (dimension + 1) * 4 if options.compressed == "off" else self._codec.leading_bytes(kept)


def check_options(options: GmmOptions, ubm: PaperUbm) -> None:
    served = ubm.mixtures[0].covariance
    through_tree = options.tree or options.shortlist is not None
    if (through_tree or options.compressed != "off") and options.covariance not in (None, served):
        raise InvalidInput(f"This model's tree and codebook were fitted for {served} covariance alone.")
    if through_tree and options.scoring in ("gmm", "monte-carlo") and (options.top or 0) > ubm.top:
        raise InvalidInput(f"This model's tree finds at most the top {ubm.top} Gaussians.")
    if options.shortlist is not None and options.shortlist < ubm.top:
        raise InvalidInput(f"A short-list must hold the top {ubm.top} Gaussians at least.")
