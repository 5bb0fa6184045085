"""`expected_false` keeps its meaning in awkward archives, and the wanted person is still found."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from benchmarks.simulated import ACE, NETWORK, SimulatedScorer, World
from benchmarks.trials import Tally, Voices, search, shelved
from voxseek.scoring.calibration import Scale, among_rivals, chance, odds
from voxseek.scoring.people import SAME_PERSON, people_of

COMPARER = SimulatedScorer()
ABSENT = np.arange(1900, 2000)
either_way = pytest.mark.parametrize("neural", [False, True])
PHONE = {"ace": replace(ACE, shared=0.55), "network": replace(NETWORK, shared=1.5)}


def check(tally, *, recall):
    figures = tally.figures()
    assert figures["wrong_matches"] <= 0.25
    assert figures["absent_matched"] <= 0.2
    assert figures["recall"] >= recall


@either_way
@pytest.mark.parametrize(
    ("voices_of_each", "wanted", "engines"),
    [
        pytest.param([2] * 3, 3, {}, id="three people"),
        pytest.param([1] * 20, 20, {}, id="twenty people"),
        pytest.param([1] * 1500, 20, {}, id="everyone once"),
        pytest.param([8] * 60, 20, PHONE, id="a channel that the cohort does not know"),
        pytest.param([200] + [1] * 200, 1, {}, id="the wanted person is half"),
        pytest.param([50] * 4 + [1] * 200, 4, PHONE, id="regulars are half"),
        pytest.param([150], 1, {}, id="one person is all"),
    ],
)
def test_matches_hold(voices_of_each, wanted, engines, neural):
    world = World(2000, **engines)
    archive = world.voices(np.repeat(np.arange(len(voices_of_each)), voices_of_each))
    queries = world.voices(np.concatenate([np.arange(20) % wanted, ABSENT]))
    check(Tally().add(archive, queries, COMPARER, neural=neural), recall=0.8)


def test_the_cohort_alone_would_not_hold_on_that_channel():
    world = World(100, **PHONE)
    query = COMPARER.query([world.voices([0]).prints.tobytes()])
    assert np.mean(query.chance(query.exact(world.voices(range(1, 100)).prints)) < 0.01) > 0.2


def test_a_person_is_found_across_the_channels_of_a_mixed_archive():
    studio, phone = World(2000), World(2000, network=replace(NETWORK, shared=1.2, noise=0.3))
    archive = Voices.of([studio.voices(range(300)), phone.voices(range(300, 400))])
    queries = phone.voices(np.concatenate([np.arange(20), ABSENT]))
    check(Tally().add(archive, queries, COMPARER, neural=True), recall=0.9)


@either_way
def test_expected_false_counts_other_people(neural):
    world = World(2000)
    archive, queries = world.voices(range(1000)), world.voices(ABSENT)
    with shelved(archive, COMPARER) as scan_index:
        false = np.array(
            [
                search(scan_index, COMPARER, queries[n:], np.ones(1000, bool), neural=neural).expected_false
                for n in range(100)
            ]
        )
    for level, least in (
        (1, 0.1),
        (10, 0.5),
        (100, 0.8),
    ):  # Simulated voices have a lighter tail than the real ones that set the curve.
        assert least < (false <= level).sum(axis=1).mean() / level < 1.3


@pytest.mark.parametrize("shares", [(0.15, 0.5, 0.85), (0, 0.04, 0.16)])
def test_a_scale_finds_a_normal_curve_under_voices_of_no_weight(shares):
    scores = np.concatenate([np.random.default_rng(0).normal(5, 2, 50_000), np.full(50_000, 99)])
    scale = Scale.fit(scores, np.repeat([1, 1e-9], 50_000), shares)
    assert (scale.zero, scale.unit) == pytest.approx((5, 2), abs=0.1)


def test_chance_falls_without_end_and_never_faster_than_the_normal_curves():
    deviates = np.linspace(-10, 100, 1000)
    assert (np.diff(chance(odds(deviates))) < 0).all()
    assert (chance(odds(np.array([2.33, 3.09, 3.72, 5.2]))) >= [1e-2, 1e-3, 1e-4, 1e-7]).all()


@given(seed=st.integers(0, 2**32), count=st.integers(2, 40), level=st.floats(0, 6))
def test_people_are_the_clusters_of_average_linkage(seed, count, level):
    likeness = squareform(np.random.default_rng(seed).normal(level, 1.5, count * (count - 1) // 2))
    expected = fcluster(linkage(100 - squareform(likeness), "average"), 100 - SAME_PERSON, "distance")
    found = people_of(likeness.astype(np.float32))
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@given(st.floats(-2, 3), st.integers(50, 100_000))
def test_runners_up_undo_a_lift_that_they_share_and_never_add_one(lift, searched):
    strangers = np.log10(searched / np.arange(1, 30) - 1)
    scores = np.concatenate([[8], strangers]) + lift
    np.testing.assert_allclose(among_rivals(scores, searched), scores - max(0, lift), atol=1e-6)


def test_one_person_under_a_few_names_keeps_their_score():
    scores = np.concatenate([[9, 9, 8], np.log10(1000 / np.arange(3, 30) - 1)])
    np.testing.assert_allclose(among_rivals(scores, 1000), scores)
    assert among_rivals(scores[:3], 3).tolist() == [9, 9, 8]
