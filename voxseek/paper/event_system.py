"""The systems of the paper on acoustic events, with its control of frames in random order."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxseek.errors import InvalidInput
from voxseek.paper.gmm_system import RecordingSet, SystemScores
from voxseek.paper.ngrams import Bags, NgramScorer
from voxseek.paper.speech import EventDictionary, PaperCohort, Speech
from voxseek.paper.ubm import PaperUbm


@dataclass(frozen=True)
class EventOptions:
    scoring: str  # llr or svm
    symbols: int | None = None  # None is the dictionary that archives use
    order: int = 2
    alpha: float = 0.01
    shuffle: str = "none"  # whose frames are put in random order: none, test or both


class EventSystem:
    def __init__(
        self, options: EventOptions, ubm: PaperUbm, cohort: PaperCohort, targets: RecordingSet
    ) -> None:
        self._options, self._dictionary = options, chosen_dictionary(options, ubm)
        self._rng = np.random.default_rng(0)
        self._scorer = NgramScorer(self._bags(cohort.impostors.recordings(), options.shuffle == "both"))
        self._targets = self._bags(targets.speech, options.shuffle == "both")

    def score(self, tests: RecordingSet) -> SystemScores:
        """[targets, tests]"""
        options, scorer = self._options, self._scorer
        frequencies = scorer.frequencies(self._bags(tests.speech, options.shuffle != "none"))
        scores = np.empty((self._targets.shape[0], len(tests.speech)), np.float32)
        seconds = 0.0
        for n in range(len(scores)):
            bag = self._targets[n : n + 1]
            if options.scoring == "svm":
                model = scorer.support_vector_machine(bag)
            else:
                model = scorer.likelihood_ratio(bag, options.alpha)
            started = time.process_time()
            scores[n] = frequencies @ model.weights + model.bias
            seconds += time.process_time() - started
        # A sparse bag takes four bytes to name an n-gram and four to count it.
        return SystemScores(scores, 8 * frequencies.nnz / len(tests.speech), seconds / scores.size)

    def _bags(self, recordings: Sequence[Speech], shuffled: bool) -> Bags:
        if shuffled:
            recordings = [replace(one, events=self._rng.permutation(one.events)) for one in recordings]
        return self._dictionary.bags(recordings, self._options.order)


def chosen_dictionary(options: EventOptions, ubm: PaperUbm) -> EventDictionary:
    for dictionary in ubm.dictionaries:
        if options.symbols in (None, dictionary.size):
            return dictionary
    sizes = " and ".join(str(dictionary.size) for dictionary in ubm.dictionaries)
    raise InvalidInput(f"This model has dictionaries of {sizes} symbols, not of {options.symbols}.")
