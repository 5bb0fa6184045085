import pickle

import numpy as np
import pytest

from tests.made_up_voices import DIMENSION, Direct, clips, fitted_scorer, prints_of, statistics_of
from voxseek.errors import InvalidInput
from voxseek.model.ace import survivor_count
from voxseek.model.cohort import as_norm
from voxseek.model.fast_scan import tile_of
from voxseek.model.file import Model, dump_model, load_model
from voxseek.model.prints import Head, codes_of, head_of, pack
from voxseek.training.scorer import fit_scorer


@pytest.fixture(scope="module")
def scorer():
    return fitted_scorer()


@pytest.fixture(scope="module")
def archive():
    vectors, speakers = clips(2, 100, 6)
    return vectors, speakers, prints_of(vectors)


def test_scores_follow_the_formula_in_floating_point(scorer, archive):
    vectors, _, prints = archive
    cohort = scorer.codec.decode(codes_of(scorer.cohort.prints)) * scorer.cohort.head.gain[:, None]
    decoded = scorer.codec.decode(codes_of(prints))
    cosines = decoded @ vectors[0] / np.vecdot(decoded, vectors)
    weights, offsets = np.array([as_norm(cohort @ vector) for vector in vectors]).T
    expected = (cosines * weights - offsets + cosines * weights[0] - offsets[0]) / 2
    scores = scorer.query([statistics_of(vectors[0])]).exact(prints)
    np.testing.assert_allclose(scores, expected, rtol=0.02, atol=0.1)


def test_a_person_outscores_the_others(scorer, archive):
    vectors, speakers, prints = archive
    for sample in (statistics_of(vectors[0]), prints[0].tobytes()):
        best = np.argsort(-scorer.query([sample]).exact(prints))[:5]
        assert (speakers[best] == 0).all()


def test_rough_scores_put_the_best_prints_near_the_top(scorer, archive):
    vectors, _, prints = archive
    tile = tile_of(prints.copy(), scorer.scan_bytes)
    kept = []
    for vector in vectors[::20]:
        query = scorer.query([statistics_of(vector)])
        kept += list(np.isin(np.argsort(-query.exact(prints))[:6], np.argsort(-query.rough(tile))[:60]))
    assert np.mean(kept) > 0.9


@pytest.mark.parametrize("stored", [False, True])
def test_three_samples_find_more_than_one(scorer, stored):
    vectors, speakers = clips(3, 60, 6, noise=2.6)
    prints, later = prints_of(vectors), np.arange(len(vectors)) % 6 >= 3
    samples = [row.tobytes() for row in prints] if stored else [statistics_of(vector) for vector in vectors]

    def found(count):
        scores = np.array(
            [scorer.query(samples[6 * n : 6 * n + count]).exact(prints[later]) for n in range(60)]
        )
        return np.mean(speakers[later][np.argsort(-scores)[:, :3]] == np.arange(60)[:, None])

    assert found(3) > found(1) + 0.15


def test_a_longer_sample_counts_more_but_does_not_drown_the_others(scorer, archive):
    vectors, _, prints = archive
    query = scorer.query([statistics_of(vectors[0], 3600), statistics_of(vectors[6], 4)])
    longer, shorter = query.exact(prints[[0, 6]])
    assert longer > shorter > query.exact(prints[12:]).max()


@pytest.mark.parametrize("samples", [1, 6])
@pytest.mark.parametrize("channel", [None, 0])
def test_chance_bounds_the_share_of_other_people_even_on_a_shared_channel(scorer, samples, channel):
    prints = prints_of(clips(4, 500, 1, channel=channel)[0])
    wanted = clips(5, 60, samples, channel=channel)[0].reshape(60, samples, -1)
    queries = [scorer.query([statistics_of(vector) for vector in person]) for person in wanted]
    chances = np.concatenate([query.chance(query.exact(prints)) for query in queries])
    assert 0.001 < np.mean(chances < 0.1) < 0.1
    assert np.mean(chances < 0.01) < 0.01


def test_chance_falls_strictly_and_far(scorer, archive):
    query = scorer.query([archive[2][0].tobytes()])
    chances = query.chance(np.linspace(-5, 100, 500, dtype=np.float32))
    assert (np.diff(chances) < 0).all()
    assert 0 < chances[-1] < 1e-30
    assert 0.5 < chances[0] <= 1
    assert np.isfinite(query.chance(np.float32([-1e30, 1e30]))).all()


def test_zeros_give_no_nan_and_no_match(scorer, archive):
    _, _, prints = archive
    nothing = statistics_of(np.zeros(DIMENSION, np.float32), 0)
    blank = np.frombuffer(bytes(scorer.print_bytes) + scorer.encode(nothing), np.uint8).reshape(2, -1)
    ordinary, empty = scorer.query([prints[0].tobytes()]), scorer.query([nothing])
    assert (ordinary.chance(ordinary.exact(blank)) > 0.01).all()
    assert np.isfinite(empty.chance(empty.exact(np.vstack([prints, blank])))).all()
    assert ordinary.exact(prints[:0]).shape == (0,)
    assert scorer.vectors(prints[:0]).shape == (0, DIMENSION)


@pytest.mark.parametrize(
    ("samples", "method", "cause"),
    [([], "ace", "at least one"), ([b"abc"], "ace", "not 3"), ([], "svm", "svm")],
)
def test_bad_queries_name_the_cause(scorer, samples, method, cause):
    with pytest.raises(InvalidInput, match=cause):
        scorer.query(samples, method)


def test_the_head_keeps_its_numbers():
    numbers = np.float32([[1, 1.5, 4], [5, 80, 500], [-3, 2.5, 30], [0, 3.3, 86_400]])
    np.testing.assert_allclose(head_of(pack(np.zeros((3, 2), np.uint8), Head(*numbers))), numbers, rtol=1e-3)


def test_queries_and_scorers_survive_being_stored(scorer, archive):
    vectors, _, prints = archive
    loaded = load_model(dump_model(Model("test", None, None, None, scorer))).scorer
    assert loaded.encode(statistics_of(vectors[0])) == prints[0].tobytes()
    query = scorer.query([prints[0].tobytes()])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(query)).exact(prints), query.exact(prints))


def test_two_speakers_are_enough_to_fit():
    vectors, speakers = clips(6, 2, 2)
    scorer = fit_scorer(Direct(), vectors, speakers, np.ones(4, np.float32), seed=0)
    query = scorer.query([statistics_of(vectors[0])])
    chances = query.chance(query.exact(scorer.cohort.prints))
    assert chances[0] < chances[2] <= 1


def test_a_long_vector_still_makes_a_small_print():
    vectors = np.tile(clips(7, 10, 2)[0], 32)
    scorer = fit_scorer(Direct(), vectors, np.arange(20), np.ones(20, np.float32), seed=0)
    assert scorer.print_bytes <= 1400
    assert scorer.print_bytes + scorer.scan_bytes <= 2150


def test_small_archives_skip_phase_1():
    assert survivor_count(3000, 20) == 3000
    assert 1000 <= survivor_count(10**6, 1000) <= 50_000
