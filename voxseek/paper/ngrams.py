"""Speakers as bags of n-grams of acoustic events, scored by likelihood ratio or by a TFLLR SVM."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from voxseek.common.arrays import Doubles, Ints
from voxseek.paper.extra import imported

Bags = Any  # a SciPy sparse array of counts, [recordings, possible n-grams]

_SVM_COST = 100.0  # so high that the margin is hard


class LinearModel(NamedTuple):
    """A speaker's model: a test scores its n-gram frequencies times `weights`, plus `bias`."""

    weights: Doubles  # over the vocabulary
    bias: float


def ngrams(symbols: Ints, index: Ints, *, order: int, alphabet: int) -> Ints:
    """Number every run of `order` consecutive frames by its symbols. No run spans a pause."""
    count = max(0, len(symbols) - order + 1)
    numbers = np.zeros(count, np.int64)
    for place in range(order):
        numbers = numbers * alphabet + symbols[place : place + count]
    return numbers.compress(index[order - 1 :] - index[:count] == order - 1)


def bags(numbers: Sequence[Ints], possible: int) -> Bags:
    rows = np.repeat(np.arange(len(numbers)), [len(own) for own in numbers])
    entries = np.ones(len(rows)), (rows, np.concatenate(numbers))
    return sparse_array(entries, shape=(len(numbers), possible))


def sparse_array(content: Any, **options: Any) -> Bags:
    from scipy.sparse import csr_array  # It is slow to import, and searches by ACE do without it.

    return csr_array(content, **options)


class NgramScorer:
    """Models speakers against impostors, whose bags together are the background model.

    N-grams that no impostor has are outside the vocabulary: they have no likelihood ratio.
    """

    def __init__(self, impostors: Bags) -> None:
        self.vocabulary: Ints = np.unique(impostors.indices).astype(np.int64)
        self._impostors = self.frequencies(impostors)
        self._counts: Doubles = self._known(impostors).sum(axis=0)
        self._ubm = self._counts / self._counts.sum()

    def frequencies(self, counts: Bags) -> Bags:
        """[recordings, vocabulary]"""
        return self._known(counts).multiply(1 / np.maximum(counts.sum(axis=1), 1e-9)[:, None]).tocsr()

    def likelihood_ratio(self, bag: Bags, alpha: float) -> LinearModel:
        """MAP adds `alpha` times the background's counts. Without it, unseen n-grams score 0."""
        counts = self._known(bag).toarray()[0] + alpha * self._counts
        seen = counts > 0
        weights = np.zeros(len(counts))
        weights[seen] = np.log(counts[seen] / counts.sum() / self._ubm[seen])
        return LinearModel(weights, 0.0)

    def support_vector_machine(self, bag: Bags) -> LinearModel:
        """The widest margin between the speaker and the impostors, with frequencies over root background."""
        svm = imported("sklearn.svm", "Scoring acoustic events")
        own = self.frequencies(bag).toarray()[0]
        across = self._impostors @ (own / self._ubm)
        kernel = np.block([[own @ (own / self._ubm), across], [across[:, None], self._kernel]])
        machine = svm.SVC(C=_SVM_COST, kernel="precomputed").fit(kernel, np.arange(len(kernel)) == 0)
        duals = np.zeros(len(kernel))
        duals[machine.support_] = machine.dual_coef_[0]
        weights = (duals[0] * own + self._impostors.T @ duals[1:]) / self._ubm
        return LinearModel(weights, float(machine.intercept_[0]))

    @cached_property
    def _kernel(self) -> Doubles:
        return np.asarray((self._impostors.multiply(1 / self._ubm).tocsr() @ self._impostors.T).toarray())

    def _known(self, counts: Bags) -> Bags:
        rows, columns = counts.tocoo().coords
        places = np.searchsorted(self.vocabulary, columns).clip(max=len(self.vocabulary) - 1)
        known = self.vocabulary[places] == columns
        entries = counts.data[known], (rows[known], places[known])
        return sparse_array(entries, shape=(counts.shape[0], len(self.vocabulary)))
