"""A speaker verification experiment: reads the audio of some trials once, and scores them by any method."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Ints
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.errors import InvalidInput, TooLarge, VoxseekError
from voxseek.evaluation.deployed import Side, neural_print, search_scores
from voxseek.evaluation.methods import Method, parse_method
from voxseek.evaluation.results import MethodResult
from voxseek.evaluation.trials import MOST_PAIRED, Trials, TrialSide
from voxseek.features.frames import Frames
from voxseek.model.file import Model
from voxseek.model.interfaces import Statistics
from voxseek.neural.network import Network
from voxseek.paper.event_system import EventOptions, EventSystem, chosen_dictionary
from voxseek.paper.extra import imported
from voxseek.paper.fusion import mean_fusion
from voxseek.paper.gmm_system import GmmOptions, GmmSystem, RecordingSet, SystemScores, check_options
from voxseek.paper.scorer import PaperScorer
from voxseek.paper.speech import Speech
from voxseek.paper.ubm import PaperUbm, joined

SHORTEST_SECONDS = 0.5  # of speech; a recording with less cannot be scored

Cut = float | None  # the seconds of speech that a test keeps; None keeps all


@dataclass(frozen=True)
class _Prepared:
    statistics: dict[Cut, Statistics]
    speech: Speech | None  # for the papers' methods


def evaluate(
    trials: Trials,
    model: Model,
    methods: Sequence[str] = ("default",),
    *,
    test_seconds: Cut = None,
    network: Network | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> dict[str, MethodResult]:
    """Score the trials by each method. What cannot work is refused before any audio is read."""
    for name in methods:
        _check(name, model, trials)
    network = network if Method() in map(parse_method, methods) else None
    experiment = Experiment(trials, model, cuts=[test_seconds], report=report, network=network)
    results = {}
    for name in dict.fromkeys(methods):
        report(f"Scoring by {name}")
        if parse_method(name) == Method():
            results[name] = experiment.searched(test_seconds)
        else:
            (results[name],) = experiment.results(name, [test_seconds])
    return results


class Experiment:
    def __init__(
        self,
        trials: Trials,
        model: Model,
        *,
        cuts: Sequence[Cut],
        report: Callable[[str], None],
        network: Network | None = None,
    ) -> None:
        trials.require_both_kinds()
        if not all(cut is None or SHORTEST_SECONDS <= cut < np.inf for cut in cuts):
            raise InvalidInput(f"Test audio must keep at least {SHORTEST_SECONDS} s.")
        self._model, self._report, self._network = model, report, network
        self._prepared: dict[int, _Prepared] = {}
        needed = np.union1d(trials.enrolled, trials.tested).tolist()
        for count, position in enumerate(needed):
            if count % 200 == 0:
                report(f"Reading recording {count + 1} of {len(needed)}")
            if pieces := self._read(trials.recordings[position]):
                self._prepared[position] = _prepare(pieces, model, {None, *cuts})

        usable = np.isin(np.arange(len(trials.recordings)), list(self._prepared))
        self.trials = trials.only(usable[trials.enrolled] & usable[trials.tested])
        self.unscored = len(trials.target) - len(self.trials.target)
        if self.unscored:
            report(f"{self.unscored} of {len(trials.target)} trials cannot be scored, and are left out.")
        self.trials.require_both_kinds()
        self._enrolled, self._rows = np.unique(self.trials.enrolled, return_inverse=True)
        self._tested, self._columns = np.unique(self.trials.tested, return_inverse=True)
        self._sides: dict[tuple[bytes, Cut], RecordingSet] = {}
        self._cohort: RecordingSet | None = None
        self._neural_prints: dict[tuple[int, Cut], bytes] = {}

    def searched(self, cut: Cut = None) -> MethodResult:
        """By the calibrated scores of a search, with the network if there is one."""
        scorer, network = self._model.scorer, self._network
        queries, archive = (
            Side(
                [self._prepared[position].statistics[own] for position in positions],
                [self._neural_print(position, own, network) for position in positions] if network else [],
            )
            for positions, own in ((self._enrolled.tolist(), None), (self._tested.tolist(), cut))
        )
        scores, seconds = search_scores(scorer, queries, archive, self._rows, self._columns)
        size, engines = scorer.print_bytes + (network.dimension if network else 0), ("ace", "neural")
        return MethodResult(self.trials, scores, size, seconds, self.unscored, engines[: 1 + bool(network)])

    def results(self, name: str, cuts: Sequence[Cut] = (None,)) -> list[MethodResult]:
        """One method's raw scores for each of some of the experiment's cuts, as the papers compare them."""
        method = _check(name, self._model, self.trials)
        systems = [self._paper_scores(options, cuts) for options in (method.gmm, method.events) if options]
        if not systems:
            systems = [[self._archive_scores(cut) for cut in cuts]]
        return [self._result(*scored) for scored in zip(*systems, strict=True)]

    def tests(self, cut: Cut = None) -> RecordingSet:
        """The tested recordings as a model of the paper recipe takes them."""
        return self._side(self._tested, cut)

    def _result(self, first: SystemScores, second: SystemScores | None = None) -> MethodResult:
        if second is not None:
            scores = mean_fusion(first.scores, second.scores)
            first = SystemScores(scores, first.bytes + second.bytes, first.seconds + second.seconds)
        return MethodResult(self.trials, first.scores, round(first.bytes), first.seconds, self.unscored)

    def _read(self, recording: TrialSide) -> list[Frames]:
        pieces = []
        for clip in recording.clips:
            try:
                pieces += clip.frames(self._model.front_end)
            except VoxseekError as error:
                self._report(f"Cannot read {clip.path}: {error}")
        if pieces and sum(len(piece.index) for piece in pieces) < SHORTEST_SECONDS * FRAMES_PER_SECOND:
            self._report(f"Too little speech in {recording.name}")
            return []
        return pieces

    def _neural_print(self, position: int, cut: Cut, network: Network) -> bytes:
        if (position, cut) not in self._neural_prints:
            if len(self._neural_prints) % 200 == 0:
                self._report(f"Embedding recording {len(self._neural_prints) + 1}")
            pieces = []
            for clip in self.trials.recordings[position].clips:
                with suppress(VoxseekError):  # It was reported when it was first read.
                    pieces.append(clip.samples())
            self._neural_prints[position, cut] = neural_print(
                np.concatenate(pieces), cut, self._model, network
            )
        return self._neural_prints[position, cut]

    def _archive_scores(self, cut: Cut) -> SystemScores:
        """Tests are stored as prints, and each enrolled recording is a query that scores them exactly."""
        scorer = self._model.scorer
        encoded = [scorer.encode(self._prepared[position].statistics[cut]) for position in self._tested]
        prints = np.array([np.frombuffer(one, np.uint8) for one in encoded])
        scores, seconds = np.empty(len(self._rows), np.float32), 0.0
        order = np.argsort(self._rows, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self._rows[order])) + 1)
        for position, members in zip(self._enrolled, groups, strict=True):
            query, wanted = (
                scorer.query([self._prepared[position].statistics[None]]),
                prints[self._columns[members]],
            )
            if position == self._enrolled[0]:
                query.exact(wanted)  # Compiling is not part of the time.
            started = time.process_time()
            scores[members] = query.exact(wanted)
            seconds += time.process_time() - started
        return SystemScores(scores, scorer.print_bytes, seconds / len(scores))

    def _paper_scores(self, options: GmmOptions | EventOptions, cuts: Sequence[Cut]) -> list[SystemScores]:
        ubm, scorer = paper_parts(self._model)
        targets = self._side(self._enrolled, None)
        system: GmmSystem | EventSystem
        if isinstance(options, GmmOptions):
            self._cohort = self._cohort or RecordingSet(scorer.cohort.speech.recordings())
            system = GmmSystem(options, ubm, scorer, targets, self._cohort)
        else:
            system = EventSystem(options, ubm, scorer.cohort, targets)
        matrices = (system.score(self.tests(cut)) for cut in cuts)
        return [scored._replace(scores=scored.scores[self._rows, self._columns]) for scored in matrices]

    def _side(self, positions: Ints, cut: Cut) -> RecordingSet:
        speech = [
            one.first(_frames(cut)) for position in positions if (one := self._prepared[position].speech)
        ]
        return self._sides.setdefault((positions.tobytes(), cut), RecordingSet(speech))


def paper_parts(model: Model, purpose: str = "This") -> tuple[PaperUbm, PaperScorer]:
    if not isinstance(model.ubm, PaperUbm) or not isinstance(model.scorer, PaperScorer):
        raise InvalidInput(
            f"{purpose} needs a model of the paper recipe. "
            "Make one with `voxseek train LIST.csv --recipe paper --out paper.npz`, and pass it as --model."
        )
    return model.ubm, model.scorer


def _check(name: str, model: Model, trials: Trials) -> Method:
    method = parse_method(name)
    if method == Method():
        return method
    ubm, _ = paper_parts(model, f"The method {name}")
    if len(trials.recordings) > MOST_PAIRED:
        raise TooLarge(f"The method {name} takes at most {MOST_PAIRED} recordings.")
    if method.gmm:
        check_options(method.gmm, ubm)
    if method.events:
        chosen_dictionary(method.events, ubm)
        if method.events.scoring == "svm":
            imported("sklearn.svm", f"The method {name}")
    return method


def _prepare(pieces: Sequence[Frames], model: Model, cuts: set[Cut]) -> _Prepared:
    ubm = model.ubm
    statistics: dict[Cut, Statistics] = {}
    done = 0
    for piece in pieces:
        alignment = ubm.align(piece)
        whole = ubm.statistics(alignment)
        for cut in cuts:
            wanted = _frames(cut) - done
            if wanted > 0:
                part = whole if wanted >= len(piece.index) else ubm.statistics(alignment, np.arange(wanted))
                statistics[cut] = statistics[cut] + part if cut in statistics else part
        done += len(piece.index)
    return _Prepared(statistics, ubm.speech(*joined(pieces)) if isinstance(ubm, PaperUbm) else None)


def _frames(cut: Cut) -> int:
    return sys.maxsize if cut is None else round(cut * FRAMES_PER_SECOND)
