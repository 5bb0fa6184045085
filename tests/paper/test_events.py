import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.svm import SVC

from voxseek.paper.dictionary import confusion_matrix, dictionaries
from voxseek.paper.fusion import correlations, mean_fusion, oracle
from voxseek.paper.ngrams import NgramScorer, bags, ngrams, sparse_array
from voxseek.paper.speech import PackedSpeech, Speech


def test_confusion_counts_each_top_gaussian_in_the_row_of_the_best():
    top = np.int32([[0, 1], [0, 2], [0, 1], [2, 1]])
    assert confusion_matrix(top, 3).tolist() == [[3, 2, 1], [0, 0, 0], [0, 1, 1]]


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 1000))
def test_merging_matches_summing_every_pair_of_classes_afresh(seed):
    confusion = np.random.default_rng(seed).integers(11, 10**6, (14, 14))

    def rate(pair):
        first, second = pair
        count = sum(confusion[i, j] + confusion[j, i] for i in first for j in second)
        return count / math.prod(sum(confusion[g, g] for g in members) for members in pair)

    classes = {frozenset([g]) for g in range(14)}
    small, large = dictionaries(confusion, [3, 8], pruning=10)
    for size, symbols in (8, large), (3, small):
        while len(classes) > size:
            first, second = max(combinations(classes, 2), key=rate)
            classes = classes - {first, second} | {first | second}
        assert {frozenset(np.flatnonzero(symbols == symbol)) for symbol in range(size)} == classes


def test_ties_go_to_the_smallest_classes_and_rare_gaussians_leave_the_vocabulary():
    confusion = np.full((5, 5), 4) + np.diag([28, 28, 28, 28, 6])
    confusion[0, 1] = 9
    assert dictionaries(confusion, [2], pruning=10).tolist() == [[0, 0, 1, 1, 2]]
    assert dictionaries(confusion, [2], pruning=99).tolist() == [[2] * 5]


@pytest.mark.parametrize(("order", "wanted"), [(1, [1, 2, 3, 4, 5]), (2, [12, 23, 45]), (3, [123])])
def test_no_ngram_spans_a_pause(order, wanted):
    assert ngrams(np.arange(1, 6), np.array([0, 1, 2, 7, 8]), order=order, alphabet=10).tolist() == wanted
    assert len(ngrams(np.arange(order - 1), np.arange(order - 1), order=order, alphabet=10)) == 0


def test_stored_recordings_keep_their_pauses():
    one = Speech(np.float32([[0.5], [-2], [1]]), np.array([7, 8, 9]), np.array([3, 4, 9]))
    _, restored = PackedSpeech.of([one, one], cepstra=True).recordings()
    assert restored.cepstra == pytest.approx(one.cepstra, abs=0.01)
    assert restored.events.tolist() == [7, 8, 9]
    assert (np.diff(restored.index) > 1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("alpha", "wanted"),
    [
        (0.5, (math.log((3 + 3) / 9 / 0.6) + 2 * math.log((0 + 1) / 9 / 0.2)) / 4),
        (0, math.log(3 / 4 / 0.6) / 4),
    ],
)
def test_the_likelihood_ratio_of_a_worked_example(alpha, wanted):
    """The background has counts 6, 2 and 2, and has never seen the last n-gram."""
    scorer = NgramScorer(bags([np.array([0, 0, 0, 1, 2]), np.array([0, 0, 0, 1, 2])], 4))
    model = scorer.likelihood_ratio(bags([np.array([0, 0, 0, 1])], 4), alpha)
    score = scorer.frequencies(bags([np.array([0, 2, 2, 3])], 4)) @ model.weights + model.bias
    assert score.item() == pytest.approx(wanted)


def test_the_machine_is_a_linear_svm_on_tfllr_vectors():
    counts = np.random.default_rng(0).poisson(4, (26, 40)).astype(float)
    target, impostors, tests = counts[:1], counts[1:21], counts[21:]
    vectors = counts / counts.sum(axis=1, keepdims=True) / np.sqrt(impostors.sum(axis=0) / impostors.sum())
    wanted = SVC(kernel="linear", C=100).fit(vectors[:21], np.arange(21) == 0).decision_function(vectors[21:])
    scorer = NgramScorer(sparse_array(impostors))
    model = scorer.support_vector_machine(sparse_array(target))
    assert scorer.frequencies(sparse_array(tests)) @ model.weights + model.bias == pytest.approx(
        wanted, abs=2e-3
    )


def test_fusion_of_worked_examples():
    assert mean_fusion(np.float32([0, 0, 10, 10]), np.float32([1, 3, 1, 3])).tolist() == [-1, 0, 0, 1]
    target = np.array([1, 1, 0, 0, 0, 0], bool)
    found = oracle(np.array([0, 0, 1, 0, 0, 0], bool), np.array([1, 0, 0, 1, 0, 0], bool), target)
    assert found == pytest.approx((3 / 6, 2 / 3, (1 / 2 + 0) / 2))
    first, second = np.random.default_rng(0).normal(size=(2, 20))
    wanted = [pearsonr(first[half], second[half]).statistic for half in (slice(8), slice(8, None))]
    assert correlations(first, second, np.arange(20) < 8) == pytest.approx(wanted)
