from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulated import NETWORK, SimulatedScorer, World
from benchmarks.trials import Tally, Voices, indexed, search
from tests.paper.tiny import tiny_model
from tests.tiny_network import write_network
from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import unit
from voxseek.model.file import load_model, packaged_model
from voxseek.neural.source import load_network
from voxseek.scoring.ranking import best_matches, rank
from voxseek.voices.find import whole_statistics

SCORER = SimulatedScorer()
either_way = pytest.mark.parametrize("neural", [False, True])


def ranked(archive, wanted, *, neural, allowed=None, count=1000):
    allowed = np.ones(len(archive), bool) if allowed is None else allowed
    with indexed(archive, SCORER) as scan_index:
        return search(scan_index, SCORER, wanted, allowed, neural=neural, count=count)


@pytest.fixture(scope="module")
def large():
    """Enough voices for both scans to prune. Person 0 has the first five."""
    world = World(30_000)
    archive = world.voices([0] * 5 + list(range(1, 30_000)))
    archive.prints[3] = world.voices([1]).prints[0]  # Only the network knows this one,
    archive.neural[4] = 0  # and only ACE this one.
    with indexed(archive, SCORER) as scan_index:
        yield scan_index, world.voices([0, 0, 0]), np.ones(len(archive), bool)


@either_way
def test_a_filter_changes_the_count_but_not_a_voices_chance(large, neural):
    scan_index, samples, everyone = large
    whole = search(scan_index, SCORER, samples, everyone, neural=neural, count=50)
    few = np.isin(np.arange(len(everyone)), whole.slots[[0, 7, 49]])
    part = search(scan_index, SCORER, samples, few, neural=neural)
    assert (part.searched, part.slots.tolist()) == (3, whole.slots[[0, 7, 49]].tolist())
    np.testing.assert_allclose(
        part.expected_false / 3, whole.expected_false[[0, 7, 49]] / len(everyone), rtol=1e-3
    )


@either_way
def test_the_order_of_indexing_changes_nothing(neural):
    world = World(1500)
    archive, wanted = world.voices(range(1500)), world.voices([0])
    order = np.random.default_rng(0).permutation(len(archive))
    first, second = (ranked(voices, wanted, neural=neural, count=20) for voices in (archive, archive[order]))
    assert first.slots.tolist() == order[second.slots].tolist()
    np.testing.assert_allclose(first.scores, second.scores, atol=1e-4)


@either_way
def test_earlier_searches_and_erased_voices_leave_no_trace(neural):
    world = World(100)
    before, wanted = world.voices(range(100)), world.voices([0])
    after = replace(before, neural=world.voices(range(100)).neural)
    kept = np.arange(100) < 60
    with indexed(before, SCORER) as scan_index:
        search(scan_index, SCORER, wanted, kept, neural=neural)
        with scan_index.writing() as writer:
            writer.clear(np.arange(60, 100))
        search(scan_index, SCORER, wanted, kept, neural=neural)
        with scan_index.writing() as writer:
            writer.put(np.arange(60), after[kept].rows())
        changed = search(scan_index, SCORER, wanted, kept, neural=neural)
        stale_filter = search(scan_index, SCORER, wanted, np.ones(100, bool), neural=neural)
    np.testing.assert_array_equal(changed.scores, ranked(after[kept], wanted, neural=neural).scores)
    np.testing.assert_array_equal(stale_filter.slots, changed.slots)


def test_voices_that_the_network_has_not_reached_still_match():
    world = World(700)
    archive, queries = world.voices(np.arange(600) % 300), world.voices([*range(30), *range(600, 630)])
    archive.neural[:300] = 0
    figures = Tally().add(archive, queries, SCORER, neural=True).figures()
    assert figures["recall"] > 0.75 and figures["wrong_matches"] <= 0.25


def test_an_archive_that_was_never_embedded_is_searched_by_ace():
    world = World(50)
    archive, wanted = world.voices(range(50)), world.voices([0])
    archive.neural[:] = 0
    on, off = (ranked(archive, wanted, neural=neural) for neural in (True, False))
    assert (on.engines, on.scores.tolist()) == (["ace"], off.scores.tolist())


@settings(max_examples=40)
@given(
    speakers=st.lists(st.integers(0, 60), max_size=60),
    copies=st.integers(1, 2),
    waiting=st.integers(0, 3),
    count=st.integers(0, 70),
    silent=st.booleans(),
    neural=st.booleans(),
)
def test_any_archive_ranks_in_order_with_finite_figures(speakers, copies, waiting, count, silent, neural):
    world = World(61)
    archive, wanted = Voices.of([world.voices(speakers)] * copies), world.voices([0])
    archive.neural[:waiting] = 0
    wanted.neural[:] *= not silent
    ranking = ranked(archive, wanted, neural=neural, count=count)
    assert len(set(ranking.slots)) == len(ranking.scores) == min(count, len(archive))
    assert np.isfinite(ranking.scores).all()
    assert (np.diff(ranking.scores) <= 0).all()
    np.testing.assert_allclose(ranking.expected_false, len(archive) / (1 + 10.0**ranking.scores), rtol=1e-4)


@pytest.mark.parametrize(
    "make_model", [lambda: load_model(packaged_model()), tiny_model], ids=["default", "paper"]
)
def test_each_recipes_prints_rank_with_a_real_network(make_model, tmp_path):
    model, network = make_model(), load_network(str(write_network(tmp_path / "tiny.onnx")), threads=1)
    speakers = np.arange(9) % 4
    clips = [utterance(int(speaker), 6, seed=n) for n, speaker in enumerate(speakers)]
    prints = [model.scorer.encode(whole_statistics(clip, model.front_end, model.ubm)) for clip in clips]
    neural = np.array([np.frombuffer(network.embed(clip), np.int8) for clip in clips])
    voices = Voices(
        np.array([np.frombuffer(one, np.uint8) for one in prints]), neural, speakers, np.arange(9)
    )
    with indexed(voices[:8], model.scorer) as scan_index:
        ranking = search(scan_index, model.scorer, voices[8:], np.ones(8, bool), neural=True)
    assert set(ranking.slots[:2]) == {0, 4}


def test_a_voice_that_only_one_engine_knows_is_kept(large):
    scan_index, samples, everyone = large
    query = SCORER.query([row.tobytes() for row in samples.prints])
    embedding = unit(unit(samples.neural).sum(axis=0))
    assert 3 not in rank(scan_index, SCORER, query, None, allowed=everyone, count=400).slots

    pruned = rank(scan_index, SCORER, query, embedding, allowed=everyone, count=5)
    assert set(pruned.slots) == {0, 1, 2, 3, 4}
    assert pruned.engines == ["ace", "neural"]
    assert pruned.rescored < pruned.searched == len(everyone)

    exhaustive = rank(scan_index, SCORER, query, embedding, allowed=everyone, count=5, exhaustive=True)
    assert exhaustive.rescored == len(everyone)
    np.testing.assert_allclose(exhaustive.scores, pruned.scores, atol=1e-4)


def test_a_stored_voice_finds_its_best_matches(large):
    scan_index, _, everyone = large
    others = everyone & (np.arange(len(everyone)) > 0)
    found = best_matches(scan_index, SCORER, scan_index.read(np.array([0])), allowed=others, count=10)
    assert {1, 2, 3} <= set(found.slots[found.expected_false <= 0.1]) <= {1, 2, 3, 4}
    np.testing.assert_allclose(found.chances * others.sum(), found.expected_false)


@pytest.mark.parametrize("network", [NETWORK, replace(NETWORK, shared=8)], ids=["centred", "uncentred"])
def test_any_good_network_adds_to_ace(network):
    world = World(80, network=network)
    archive, queries = world.voices(np.arange(480) % 60), world.voices([*range(20), *range(60, 80)])
    alone, both = (Tally().add(archive, queries, SCORER, neural=on).figures() for on in (False, True))
    assert both["recall"] > max(0.9, alone["recall"])
    assert both["wrong_matches"] <= 0.25


@either_way
def test_an_archive_of_one_voice_tells_its_person_from_another(neural):
    world = World(2)
    archive = world.voices([0])
    same, other = (ranked(archive, world.voices([who]), neural=neural).expected_false[0] for who in (0, 1))
    assert same < 0.1 < other
