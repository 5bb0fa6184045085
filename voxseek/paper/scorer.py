"""The paper recipe's prints: a compressed GMM with its T-norm statistics, and a bag of acoustic events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints, Mask
from voxseek.errors import InvalidInput
from voxseek.model.interfaces import Scorer, Statistics
from voxseek.paper.ace import ace_ratios, kept_gaussians
from voxseek.paper.adaptation import AdaptedGmms, WhitenedStats, expected, map_adapted
from voxseek.paper.compression import GmmCodec
from voxseek.paper.ngrams import NgramScorer, sparse_array
from voxseek.paper.normalisation import ScoreNorm
from voxseek.paper.queries import (
    FIRST,
    SECOND,
    T_NORM_BYTES,
    AceMethod,
    EventMethod,
    ImpostorScores,
    PaperQuery,
    PrintLayout,
    QueryMethod,
    event_code,
    event_frequencies,
    mean_scores,
)
from voxseek.paper.speech import EventDictionary, PaperCohort
from voxseek.paper.top_n import TopNGmm

_NULL_QUERIES = 100


@dataclass(frozen=True)
class PaperScorer(Scorer, kind="paper/comparer"):
    methods: ClassVar[tuple[str, ...]] = ("ace", "events", "fused")

    ubm: TopNGmm
    codec: GmmCodec
    relevance: float  # of a query; a print's is the codec's
    pruning: int  # the first phase reads one Gaussian in so many
    dictionary: EventDictionary
    event_order: int
    cohort: PaperCohort
    sex_models: AdaptedGmms  # the background model adapted to each sex of the cohort

    # Filled in by `with_cohort`
    cohort_prints: Bytes = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    # [phase, mean or scale, C]
    cohort_z_norms: Floats = field(default_factory=lambda: np.zeros((2, 2, 0), np.float32))
    nulls: tuple[ImpostorScores, ...] = ()  # by method

    @property
    def print_bytes(self) -> int:
        return self._layout.event_bytes + T_NORM_BYTES + self.codec.size

    @property
    def scan_bytes(self) -> int:
        return self._layout.event_bytes + T_NORM_BYTES + self.codec.leading_bytes(self._kept[FIRST])

    def encode(self, statistics: Statistics) -> bytes:
        return self._print(*self._pooled([statistics]))

    def query(self, samples: Sequence[Statistics | bytes], method: str = "ace") -> PaperQuery:
        if method not in self.methods:
            raise InvalidInput(f'There is no method "{method}". This model has {", ".join(self.methods)}.')
        everyone = np.ones(len(self.cohort_prints), bool)
        scorers = self._scorers(*self._pooled(samples), method, everyone)
        return PaperQuery(scorers, self.nulls[self.methods.index(method)])

    def vectors(self, prints: Bytes) -> Floats:
        offsets = self.codec.decode(prints[:, self._layout.gmm]).offsets(self.relevance)
        vectors = (offsets * np.sqrt(self.ubm.weights)[:, None]).reshape(len(prints), self.ubm.means.size)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))

    def with_cohort(self, stats: WhitenedStats, bags: Floats) -> "PaperScorer":
        """Index the cohort itself and learn how its members score, each against the other speakers."""
        each = [stats[n : n + 1] for n in range(len(bags))]
        codes = [self.codec.encode(one) for one in each]
        drafts = [event_code(bag) + bytes(T_NORM_BYTES) + code for bag, code in zip(bags, codes, strict=True)]
        scorer = replace(self, cohort_prints=_rows(drafts))

        usable = self.cohort.peers(self.cohort.sexes) & self.cohort.different_speakers
        prints, z_norms = scorer.cohort_prints.copy(), []
        t_norm = np.empty((len(prints), 2, 4), "<f4")
        t_norm[:, :, 0] = self.cohort.sexes[:, None]
        for phase in FIRST, SECOND:
            references, ratios = scorer._against_cohort(prints[:, self._layout.gmm], phase)
            t_norm[:, phase, 1] = references[self.cohort.sexes, np.arange(len(prints))]
            ratios -= t_norm[:, phase, 1]
            z_norms.append(ScoreNorm.fit(ratios, usable))
            t_norm[:, phase, 2], t_norm[:, phase, 3] = ScoreNorm.fit(z_norms[-1].apply(ratios).T, usable)
        prints[:, self._layout.t_norm] = t_norm.view(np.uint8).reshape(len(prints), -1)
        scorer = replace(self, cohort_prints=prints, cohort_z_norms=np.array(z_norms, np.float32))

        null_scores: dict[str, list[Floats]] = {method: [] for method in self.methods}
        for n in np.flatnonzero(self.cohort.held_out)[:_NULL_QUERIES]:
            others = self.cohort.different_speakers[n]
            for method, scores in null_scores.items():
                scorers = scorer._scorers(each[n], bags[n], method, others)
                scores.append(mean_scores(scorers, prints[others & self.cohort.held_out], SECOND))
        return replace(
            scorer, nulls=tuple(ImpostorScores.fit(np.concatenate(s)) for s in null_scores.values())
        )

    @property
    def _layout(self) -> PrintLayout:
        return PrintLayout(self.dictionary.possible(self.event_order))

    @property
    def _kept(self) -> tuple[int, int]:
        return kept_gaussians(self.codec.gaussians, self.pruning), self.codec.gaussians

    @cached_property
    def _cohort_models(self) -> tuple[Floats, Floats]:
        """The offsets and biases of the sexes' models, then of the cohort's."""
        stats = self.codec.decode(self.cohort_prints[:, self._layout.gmm])
        parts = self.sex_models, map_adapted(self.ubm, stats, self.relevance, weights=False)
        biases = np.concatenate([part.biases(self.ubm) for part in parts])
        return np.concatenate([part.offsets for part in parts]), biases

    @cached_property
    def _ngram_scorer(self) -> NgramScorer:
        return NgramScorer(self.dictionary.bags(self.cohort.impostors.recordings(), self.event_order))

    def _pooled(self, samples: Sequence[Statistics | bytes]) -> tuple[WhitenedStats, Floats]:
        stats, bags = [], []
        for sample in samples:
            if isinstance(sample, Statistics):
                stats.append(WhitenedStats.of(self.ubm, sample.counts[None], sample.sums[None]))
                bags.append(sample.extra)
            elif len(sample) == self.print_bytes:
                row = _rows([sample])
                stats.append(self.codec.decode(row[:, self._layout.gmm]))
                bags.append(event_frequencies(row[:, self._layout.events])[0] * stats[-1].counts.sum())
            else:
                raise InvalidInput(f"A print of this model has {self.print_bytes} bytes, not {len(sample)}.")
        if not stats:
            raise InvalidInput("There is no sample of the voice.")
        return WhitenedStats.stacked(stats).pooled(), np.sum(bags, axis=0)

    def _print(self, stats: WhitenedStats, bag: Floats) -> bytes:
        code = self.codec.encode(stats)
        sex = likeliest_sexes(self.ubm, self.sex_models, stats, self.codec.relevance)
        t_norm = []
        for phase in FIRST, SECOND:
            references, ratios = self._against_cohort(_rows([code]), phase)
            reference = references[sex[0]]
            z_normed = ScoreNorm(*self.cohort_z_norms[phase]).apply(ratios - reference)
            t_norm += [sex, reference, *ScoreNorm.fit(z_normed.T, self.cohort.peers(sex))]
        return event_code(bag) + np.array(t_norm, "<f4").tobytes() + code

    def _against_cohort(self, codes: Bytes, phase: int) -> tuple[Floats, Floats]:
        """The ratios of compressed GMMs under the sexes' models [S, n] and under the cohort's [C, n]."""
        models = zip(*self._cohort_models, strict=True)
        ratios = np.array([self.codec.ratios(codes, *model, self._kept[phase]) for model in models])
        return ratios[: len(self.sex_models)], ratios[len(self.sex_models) :]

    def _scorers(
        self, stats: WhitenedStats, bag: Floats, method: str, others: Mask
    ) -> tuple[QueryMethod, ...]:
        scorers: list[QueryMethod] = []
        if method != "events":
            scorers.append(self._ace_scorer(stats, others))
        if method != "ace":
            scorers.append(self._event_scorer(bag, others))
        return tuple(scorers)

    def _ace_scorer(self, stats: WhitenedStats, others: Mask) -> AceMethod:
        model = map_adapted(self.ubm, stats, self.relevance, weights=False)
        biases = model.biases(self.ubm)[0]
        scorer = AceMethod(self._layout, self.codec, self._kept, model.offsets[0], biases)
        groups = self.cohort.peers(np.arange(len(self.sex_models))) & others
        ratios = (scorer.ratios(self.cohort_prints, phase) for phase in (FIRST, SECOND))
        z_norms = tuple(ScoreNorm.fit(np.broadcast_to(own, groups.shape), groups) for own in ratios)
        return replace(scorer, z_norms=z_norms)

    def _event_scorer(self, bag: Floats, others: Mask) -> EventMethod:
        """The machine's bias is left out, since Z-norm would take it off again."""
        weights = np.zeros(len(bag), np.float32)
        machine = self._ngram_scorer.support_vector_machine(sparse_array(bag[None].astype(np.float64)))
        weights[self._ngram_scorer.vocabulary] = machine.weights
        scores = EventMethod(self._layout, weights, 0.0).scores(self.cohort_prints, SECOND)
        (mean,), (scale,) = ScoreNorm.fit(scores[None], (self.cohort.held_out & others)[None])
        return EventMethod(self._layout, weights * scale, float(-mean * scale))


def likeliest_sexes(ubm: TopNGmm, sex_models: AdaptedGmms, stats: WhitenedStats, relevance: float) -> Ints:
    return np.asarray(ace_ratios(ubm, sex_models, expected(stats, relevance)).argmax(axis=0))


def _rows(prints: Sequence[bytes]) -> Bytes:
    return np.frombuffer(b"".join(prints), np.uint8).reshape(len(prints), -1)
