import numpy as np
import pytest
from scipy.special import softmax

from voxseek.audio.synthetic import utterance
from voxseek.common.units import RATE
from voxseek.features.cepstra import clip_frames
from voxseek.model.network import FrameNetwork, patches_of
from voxseek.model.supervector import ROOT_FLOOR, ChannelCompensation, EmbeddingLayer
from voxseek.voices.find import whole_statistics

SPEECH = utterance(3, 8)


def vector_of(samples, model):
    return model.scorer.supervector.vector(whole_statistics(samples, model.front_end, model.ubm))


@pytest.fixture(scope="module")
def alignment(model):
    return model.ubm.align(clip_frames(SPEECH))


def test_alignment_keeps_the_likeliest_gaussians(model, alignment):
    scores = model.ubm.gmm.log_joint(alignment.frames.aligning).T
    kept = np.take_along_axis(scores, alignment.gaussians, axis=1)
    np.testing.assert_allclose(kept, -np.sort(-scores)[:, : kept.shape[1]], atol=1e-3)
    np.testing.assert_allclose(alignment.posteriors, softmax(kept / 2, axis=1), atol=1e-4)


def test_statistics_are_posterior_weighted_sums(model, alignment):
    statistics = model.ubm.statistics(alignment)
    dense = np.zeros((len(alignment.gaussians), len(statistics.counts)))
    np.put_along_axis(dense, alignment.gaussians, alignment.posteriors, axis=1)
    np.testing.assert_allclose(statistics.counts, dense.sum(axis=0), atol=1e-3)
    np.testing.assert_allclose(statistics.sums, dense.T @ alignment.frames.describing, atol=1e-2)


def test_statistics_add(model, alignment):
    rows = np.arange(len(alignment.gaussians))
    some = rows // 40 % 3 == 0
    parts = [model.ubm.statistics(alignment, rows[mask]) for mask in (some, ~some)]
    total, whole = parts[0] + parts[1], model.ubm.statistics(alignment)
    for name in ("counts", "sums", "extra"):
        np.testing.assert_allclose(getattr(total, name), getattr(whole, name), rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("rows", [[], [1], [1, 2, 3, 4], [0, 1, 3, 4, 5]])
def test_a_few_stray_frames_give_a_unit_vector(model, alignment, rows):
    statistics = model.ubm.statistics(alignment, np.array(rows, np.int64))
    assert not statistics.extra.any()
    assert np.linalg.norm(model.scorer.supervector.vector(statistics)) == pytest.approx(1, abs=1e-4)


def test_compensation_rescales_only_its_directions():
    directions = np.array([[3, 4, 0]], np.int8)
    compensation = ChannelCompensation(np.ones(3, np.float32), directions, np.array([-0.5 / 25], np.float32))
    np.testing.assert_allclose(compensation.applied(np.array([7, 9, 3], np.float32)), [3, 4, 2], rtol=1e-6)


@pytest.mark.parametrize("count", range(10))
def test_compensation_uses_each_direction_once(count):
    rng = np.random.default_rng(count)
    directions = rng.integers(-127, 128, (count, 37), np.int8)
    vector, changes = rng.random(37, np.float32), rng.random(count, np.float32) * 1e-5
    applied = ChannelCompensation(np.zeros(37, np.float32), directions, changes).applied(vector)
    np.testing.assert_allclose(applied, vector + (directions @ vector * changes) @ directions, atol=1e-5)


def test_the_embedding_holds_the_means_and_spreads_of_all_its_clips():
    rng = np.random.default_rng(0)
    patches, weights = rng.standard_normal((50, 7), np.float32), rng.standard_normal((7, 3), np.float32)
    network = FrameNetwork((weights,), (np.zeros(3, np.float32),))
    embedding = EmbeddingLayer(np.zeros(6, np.float32), np.eye(6, dtype=np.float32))
    outputs = np.maximum(patches @ weights, 0)
    wanted = np.sqrt(np.concatenate([outputs.mean(axis=0), outputs.var(axis=0)]) + ROOT_FLOOR)
    pooled = network.pooled(patches[:15]) + network.pooled(patches[15:])
    np.testing.assert_allclose(embedding.of(pooled), wanted, rtol=1e-4)


def test_a_long_stretch_is_pooled_from_all_over(model):
    network = model.ubm.network
    parts = [patches_of(clip_frames(utterance(voice, 10))) for voice in range(12)]
    exact, estimate = sum(map(network.pooled, parts)), network.pooled(np.concatenate(parts))
    assert estimate[-1] == exact[-1] > 1500
    assert np.linalg.norm(estimate[:-1] - exact[:-1]) < 0.1 * np.linalg.norm(exact[:-1])


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (lambda samples: samples * 1e-4, 0.999),
        (lambda samples: samples + 0.4, 0.999),
        (lambda samples: np.pad(samples, 64 * RATE), 0.97),
        (lambda samples: np.clip(samples, *np.quantile(samples, [0.01, 0.99])), 0.8),
    ],
    ids=["quiet", "offset", "silence", "clipped"],
)
def test_a_careless_recording_gives_much_the_same_vector(model, change, least):
    assert vector_of(change(SPEECH).astype(np.float32), model) @ vector_of(SPEECH, model) > least


def test_each_voice_is_nearest_to_itself(model):
    first, second = (
        np.array([vector_of(utterance(n, 6, seed=seed), model) for n in range(8)]) for seed in (1, 2)
    )
    assert (first @ second.T).argmax(axis=1).tolist() == list(range(8))
