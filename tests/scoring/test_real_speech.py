"""The packaged numbers and cohort on real voices."""

import numpy as np
import pytest

from benchmarks.trials import Tally, Voices
from voxseek.audio.decode import read_audio
from voxseek.common.arrays import unit
from voxseek.common.tables import read_table
from voxseek.scoring.neural_norm import NeuralNorm, packaged_cohort
from voxseek.scoring.tuning import TUNING
from voxseek.scoring.verification import MATCH_CHANCE, pair_scores
from voxseek.voices.find import whole_statistics


@pytest.fixture(scope="module")
def studio(speech_folder, model):
    """Ten actors who say the same sentences into one microphone, with ACE prints alone."""
    rows = list(read_table(speech_folder / "moods" / "truth.csv", required=[["file"], ["speaker"]]))
    clips = (read_audio(speech_folder / "moods" / row.get("file")) for row in rows)
    prints = [model.scorer.encode(whole_statistics(clip, model.front_end, model.ubm)) for clip in clips]
    people, moods = (
        np.unique([row.get(name) for row in rows], return_inverse=True)[1] for name in ("speaker", "session")
    )
    rows = np.array([np.frombuffer(one, np.uint8) for one in prints])
    return Voices(rows, np.zeros((len(rows), 8), np.int8), people, 10 * people + moods)


def test_ace_does_not_take_one_studio_for_one_person(studio, model):
    figures = Tally().add(studio[studio.people != 7], studio, model.scorer, neural=False).figures()
    assert figures["wrong_matches"] <= 0.3


def test_two_clips_allow_for_one_microphone_unless_only_one_is_a_call(studio, model):
    cohort, prints = packaged_cohort(), studio.prints[:6]
    calls = np.arange(6) >= 4
    order = np.argsort(cohort.telephone(cohort.embeddings), kind="stable")
    embeddings = cohort.embeddings[[*order[:4], *order[-2:]]]
    queries = [model.scorer.query([row.tobytes()]) for row in prints]
    apart, together = pair_scores(model.scorer, queries, prints, embeddings)
    mixed = calls[:, None] != calls
    assert together[mixed] == pytest.approx(apart[mixed])
    assert (together < apart)[~mixed & ~np.eye(6, dtype=bool)].all()


def test_what_a_room_adds_to_embeddings_makes_no_match():
    whole = packaged_cohort()
    cohort = type(whole)(whole.embeddings[:400], whole.on_telephone[:400])
    people = whole.embeddings[400:][~whole.on_telephone[400:]]
    room = 0.6 * unit(np.random.default_rng(0).standard_normal(people.shape[1]))
    norm = NeuralNorm(people[:0], cohort)
    side, others = norm.normalise(unit(people + room)), ~np.eye(len(people), dtype=bool)
    apart, together = (norm.z_scores(side, side, one_room=known) for known in (False, True))
    assert np.mean(together[others] > TUNING.neural_knee) <= MATCH_CHANCE
    assert np.mean(apart[others] > TUNING.neural_knee) > 0.2
    np.testing.assert_allclose(together.diagonal(), apart.diagonal(), rtol=1e-3)


def test_the_packaged_cohort_knows_its_network_and_telephones():
    cohort = packaged_cohort()
    turned = cohort.embeddings @ np.linalg.qr(np.random.default_rng(0).standard_normal((192, 192)))[0]
    assert all(cohort.fits(one[None]) for one in cohort.embeddings)
    assert not cohort.fits(turned) and not cohort.fits(cohort.embeddings[:, :64])
    assert np.mean((cohort.telephone(cohort.embeddings) > 0.5) == cohort.on_telephone) > 0.9


def test_a_few_calls_among_wideband_voices_do_not_pass_for_one_caller():
    whole = packaged_cohort()
    cohort = type(whole)(whole.embeddings[::2], whole.on_telephone[::2])
    wide, calls = (whole.embeddings[1::2][whole.on_telephone[1::2] == line] for line in (False, True))
    norm = NeuralNorm(np.concatenate([wide, calls[:4]]), cohort)
    side = norm.normalise(calls)
    assert np.quantile(norm.z_scores(side, side)[~np.eye(len(calls), dtype=bool)], 0.99) < TUNING.neural_knee
