"""`expected_false` keeps its meaning in awkward archives, and the wanted person is still found."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulated import ACE, NETWORK, SimulatedScorer, World
from benchmarks.trials import Tally, Voices, indexed, search
from voxseek.scoring.calibration import chance, log_odds
from voxseek.scoring.tuning import TUNING

SCORER = SimulatedScorer()
ABSENT = np.arange(1940, 2000)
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
    ],
)
def test_matches_hold(voices_of_each, wanted, engines, neural):
    world = World(2000, **engines)
    archive = world.voices(np.repeat(np.arange(len(voices_of_each)), voices_of_each))
    queries = world.voices(np.concatenate([np.arange(20) % wanted, ABSENT]))
    check(Tally().add(archive, queries, SCORER, neural=neural), recall=0.8 if neural else 0.4)


def test_the_cohort_alone_would_not_hold_on_that_channel():
    world = World(100, **PHONE)
    query = SCORER.query([world.voices([0]).prints.tobytes()])
    assert np.mean(query.chance(query.exact(world.voices(range(1, 100)).prints)) < 0.01) > 0.2


def test_a_person_is_found_across_the_channels_of_a_mixed_archive():
    studio, phone = World(2000), World(2000, network=replace(NETWORK, shared=1.2, noise=0.3))
    archive = Voices.of([studio.voices(range(300)), phone.voices(range(300, 400))])
    queries = phone.voices(np.concatenate([np.arange(20), ABSENT]))
    check(Tally().add(archive, queries, SCORER, neural=True), recall=0.9)


@either_way
def test_expected_false_bounds_the_impostors_who_score_as_high(neural):
    world = World(2000)
    archive, queries = world.voices(range(1000)), world.voices(ABSENT)
    with indexed(archive, SCORER) as scan_index:
        false = np.array(
            [
                search(scan_index, SCORER, queries[n:], np.ones(1000, bool), neural=neural).expected_false
                for n in range(len(ABSENT))
            ]
        )
    # Simulated voices have a lighter tail than the real ones that set the curve.
    counts = [(false <= level).sum(axis=1).mean() / level for level in (1, 10, 100)]
    assert max(counts) < 1.3 and counts[-1] > 0.2


@either_way
def test_one_voice_throughout_is_not_claimed_without_the_default_network(neural):
    world = World(2)
    with indexed(world.voices([0] * 100), SCORER) as scan_index:
        own, other = (
            search(scan_index, SCORER, world.voices([who]), np.ones(100, bool), neural=neural)
            for who in (0, 1)
        )
    assert own.undecided and not other.undecided
    assert other.expected_false.min() > 0.1


@given(st.floats(-50, 50), st.floats(0.01, 50))
def test_a_higher_z_score_is_always_rarer(low, step):
    first, second = log_odds(np.array([low, low + step]), TUNING.neural_knee, TUNING.decade)
    assert first < second
    assert 1 >= chance(first) >= chance(second) > 0


def test_the_method_stays_small():
    assert len(fields(TUNING)) <= 15
