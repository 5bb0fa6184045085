import pickle
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.paper.tiny import TINY, tiny_model, write_clips
from voxseek.audio.synthetic import utterance
from voxseek.errors import InvalidInput, Unavailable
from voxseek.paper.recipe import train_paper
from voxseek.training.lists import Clip
from voxseek.voices.find import whole_statistics

SPEAKERS = range(8)


@cache
def statistics(speaker, seed):
    return whole_statistics(utterance(speaker, 12, seed=seed), tiny_model().front_end, tiny_model().ubm)


@cache
def prints():
    encoded = [tiny_model().scorer.encode(statistics(speaker, 1)) for speaker in SPEAKERS]
    return np.array([np.frombuffer(one, np.uint8) for one in encoded])


@pytest.mark.parametrize(("method", "right"), [("ace", 8), ("events", 4), ("fused", 7)])
def test_each_method_finds_the_speaker(method, right):
    scorer = tiny_model().scorer
    assert prints().shape[1] == scorer.print_bytes
    scores = np.array(
        [scorer.query([statistics(speaker, 2)], method).exact(prints()) for speaker in SPEAKERS]
    )
    assert np.count_nonzero(scores.argmax(axis=1) == SPEAKERS) >= right


@pytest.mark.parametrize("method", ["ace", "events", "fused"])
def test_the_first_phase_reads_tiles_with_empty_slots(method):
    scorer = tiny_model().scorer
    query = pickle.loads(pickle.dumps(scorer.query([statistics(3, 2)], method)))
    rows = np.pad(prints()[:, : scorer.scan_bytes], ((0, 2), (0, 0)))
    rough = query.rough(rows.reshape(2, 5, -1).transpose(0, 2, 1).copy())
    assert scorer.scan_bytes < scorer.print_bytes
    assert rough.shape == (10,)
    assert np.isfinite(rough).all()
    assert np.corrcoef(rough[:8], query.exact(prints()))[0, 1] > 0.8
    assert len(query.exact(prints()[:0])) == 0


@pytest.mark.parametrize("speaker", [3, 0], ids=["same voice", "other sex"])
def test_a_print_scores_as_zt_norm_written_out(speaker):
    """The T-norm figures in a print, against plain arithmetic on the decoded GMMs."""
    scorer = tiny_model().scorer
    start = scorer.print_bytes - scorer.codec.size
    cohort, test = (scorer.codec.decode(rows[:, start:]) for rows in (scorer.cohort_prints, prints()[3:4]))
    sexes, weights = scorer.cohort.sexes, scorer.ubm.weights

    def ratio(offsets, own_weights, gmms, n):
        means = gmms.sums[n] / (gmms.counts[n, :, None] + 1)
        terms = (means * offsets - offsets**2 / 2).sum(axis=1) + np.log(own_weights / weights)
        return np.average(terms, weights=gmms.counts[n])

    def score(models, m, gmms, n, sex):
        own = ratio(models.sums[m] / (models.counts[m, :, None] + 16), weights, gmms, n)
        return own - ratio(scorer.sex_models.offsets[sex], scorer.sex_models.weights[sex], gmms, n)

    sex = np.argmax(
        [ratio(scorer.sex_models.offsets[s], scorer.sex_models.weights[s], test, 0) for s in (0, 1)]
    )
    peers = np.flatnonzero(sexes == sex)

    def z_normed(models, m, others):
        impostors = [score(models, m, cohort, n, sex) for n in others]
        return (score(models, m, test, 0, sex) - np.mean(impostors)) / np.std(impostors)

    others = [z_normed(cohort, m, peers[peers != m]) for m in peers]
    target = scorer.codec.decode(prints()[speaker : speaker + 1, start:])
    wanted = (z_normed(target, 0, peers) - np.mean(others)) / np.std(others)
    query = scorer.query([prints()[speaker].tobytes()])
    assert query.exact(prints()[3:4]).item() == pytest.approx(wanted, abs=0.01)


def test_prints_stand_in_for_statistics():
    scorer = tiny_model().scorer
    other = scorer.encode(statistics(5, 2))
    assert len(other) == scorer.print_bytes
    for samples in [other], [other, statistics(5, 3)]:
        assert scorer.query(samples, "fused").exact(prints()).argmax() == 5
    vectors = scorer.vectors(np.vstack([prints(), np.frombuffer(other, np.uint8)]))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    assert (vectors[:-1] @ vectors[-1]).argmax() == 5
    assert scorer.vectors(prints()[:0]).shape == (0, vectors.shape[1])


def test_chance_falls_with_the_score():
    chance = tiny_model().scorer.query([statistics(0, 2)]).chance(np.float32([-99, 0, 3, 10]))
    assert chance[0] == 1
    assert (np.diff(chance) < 0).all()
    assert 0 < chance[-1] < 1e-3


def test_bad_queries_are_refused():
    scorer = tiny_model().scorer
    for samples, method in ([b"short"], "ace"), ([b"\xff" * scorer.print_bytes], "ace"), ([], "ace"):
        with pytest.raises(InvalidInput):
            scorer.query(samples, method)
    with pytest.raises(InvalidInput, match="ace, events, fused"):
        scorer.query([statistics(0, 1)], "other")


def test_a_short_list_without_sexes_gets_a_smaller_model(tmp_path):
    clips = [replace(clip, sex=None) for clip in write_clips(tmp_path, range(8), 1, seconds=5)]
    (tmp_path / "broken.wav").write_bytes(b"not audio")
    messages = []
    recipe = replace(TINY, gaussians=2048, covariance="diagonal", warping=False, event_order=1)
    model = train_paper(
        [*clips, Clip(tmp_path / "broken.wav", "guest")], seed=0, report=messages.append, recipe=recipe
    )
    assert model.ubm.mixtures[0].covariances.shape[0] < 100
    assert len(model.scorer.sex_models) == 1
    assert any("broken.wav" in message for message in messages)
    with pytest.raises(InvalidInput, match="8 speakers, and found 3"):
        train_paper(clips[:3], seed=0, report=messages.append, recipe=recipe)


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.svm", None)
    with pytest.raises(Unavailable, match="the paper extra"):
        train_paper([], seed=0, report=print)
