import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from voxseek.errors import InvalidInput
from voxseek.paper.adaptation import WhitenedStats
from voxseek.paper.compression import GmmCodec, fit_codebook
from voxseek.paper.queries import T_NORM_BYTES
from voxseek.paper.recipe import PAPERS

CODEC = GmmCodec(np.random.default_rng(5000).normal(size=(700, 6)).astype(np.float32), 80, 8, 1.0)


def random_gmm(seed):
    rng = np.random.default_rng(seed)
    counts = rng.uniform(1, 30, 80).astype(np.float32)
    counts[:5] = 0
    offsets = rng.normal(size=(80, 6)).astype(np.float32) * (counts > 0)[:, None]
    code = CODEC.encode(WhitenedStats(counts[None], (offsets * (counts[:, None] + 1))[None]))
    return counts, offsets, np.frombuffer(code, np.uint8)[None]


def test_the_papers_sizes_fit_in_7700_bytes():
    codec = GmmCodec(
        np.zeros((PAPERS.words, 26)), PAPERS.gaussians, int(PAPERS.gaussians * PAPERS.fine_share), 1
    )
    assert codec.size == 8 + 2048 // 2 + 2048 // 8 + 204 * 13 + (2048 - 204) * 2
    assert codec.size + T_NORM_BYTES <= 7700


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 1000))
def test_means_become_their_nearest_word_but_for_the_worst_tenth(seed):
    counts, offsets, code = random_gmm(seed)
    assert code.shape == (1, CODEC.size)
    decoded = CODEC.decode(code)
    restored = decoded.offsets(1)[0]
    distances = cdist(offsets, CODEC.words, "sqeuclidean")
    worst = np.argsort(-counts * distances.min(axis=1))[:8]
    coarse = np.setdiff1d(np.arange(5, 80), worst)
    assert restored[coarse] == pytest.approx(CODEC.words[distances.argmin(axis=1)][coarse], abs=1e-5)

    step = 0.335 * float(np.sqrt(np.mean(offsets[worst] ** 2)))
    assert restored[worst] == pytest.approx(offsets[worst].clip(-7.5 * step, 7.5 * step), abs=0.501 * step)
    assert decoded.counts.sum() == pytest.approx(counts.sum(), rel=1e-5)
    assert decoded.counts[0] == pytest.approx(counts, rel=0.25)


@pytest.mark.parametrize("count", [3, 27, 80])
def test_pruned_scoring_reads_only_the_leading_bytes(count):
    rng = np.random.default_rng(1)
    *_, code = random_gmm(1)
    target, biases = rng.normal(size=(80, 6)).astype(np.float32), rng.normal(size=80).astype(np.float32)
    decoded = CODEC.decode(code)
    heavy = np.argsort(-decoded.counts[0], kind="stable")[:count]
    terms = (decoded.offsets(1)[0] * target).sum(axis=1) + biases
    ratio = CODEC.ratios(code[:, : CODEC.leading_bytes(count)], target, biases, count)
    assert ratio.item() == pytest.approx(np.average(terms[heavy], weights=decoded.counts[0, heavy]), abs=1e-4)


@settings(max_examples=50, deadline=None)
@given(st.binary(min_size=CODEC.size, max_size=CODEC.size))
def test_any_bytes_decode_to_numbers_or_are_refused(content):
    try:
        decoded = CODEC.decode(np.frombuffer(content, np.uint8)[None])
    except InvalidInput:
        return
    assert np.isfinite(decoded.sums).all()


def test_the_codebook_finds_the_clusters():
    rng = np.random.default_rng(2)
    centres = rng.normal(0, 10, (8, 4))
    points = (np.repeat(centres, 100, axis=0) + rng.normal(0, 0.1, (800, 4))).astype(np.float32)
    assert cdist(centres, fit_codebook(points, 8, rng)).min(axis=1).max() < 0.05
