from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import simulated
from benchmarks.recurring import pairwise
from benchmarks.trials import Voices, indexed
from tests.clips import clip
from voxseek import Archive
from voxseek.errors import TooLarge
from voxseek.scoring.grouping import Crowd, Names, Source
from voxseek.services.people import recurring

SCORER = simulated.SimulatedScorer()
CLEAR = simulated.Engine(simulated.ACE.dimension, noise=0.5)
BLURRED = simulated.Engine(simulated.ACE.dimension, noise=1.7)


def voices_of(people, *, ace=CLEAR, embedded=0.0):
    rng, people = np.random.default_rng(1), np.asarray(people)
    traits = simulated.people(people.max() + 1, rng)[people]
    neural = simulated.NETWORK.prints(traits, rng) * (rng.random((len(people), 1)) < embedded)
    return Voices(ace.prints(traits, rng).view(np.uint8), neural, people, np.arange(len(people)))


@contextmanager
def crowd_of(voices, *, neural=True):
    with indexed(voices, SCORER) as scan_index:
        yield Crowd([Source(scan_index, SCORER, np.arange(len(voices)))], neural=neural)


def quality(voices, found):
    figures = pairwise(
        dict(enumerate(zip(voices.people, voices.sessions, strict=True))), dict(enumerate(found))
    )
    return figures["precision"], figures["recall"]


@pytest.mark.parametrize(
    "people",
    [[0], [0, 0], [0, 1], [0] * 30, [0, 1, 2] * 10, [0] * 60 + list(range(60)), list(range(50)) * 3],
    ids=["one voice", "twice", "two people", "one person", "three people", "a host", "fifty people"],
)
def test_archives_of_any_make_up(people):
    with crowd_of(voices_of(people)) as crowd:
        found, true = np.equal.outer(crowd.people, crowd.people), np.equal.outer(people, people)
    assert found[true].all()
    assert found[~true].sum() <= (~true).sum() // 500


def test_a_host_of_hundreds_of_voices_stays_one_person():
    voices = voices_of(np.random.default_rng(0).permutation([0] * 300 + [*range(100)] * 3 + [*range(300)]))
    with crowd_of(voices) as crowd:
        assert min(quality(voices, crowd.people)) > 0.98


@pytest.mark.parametrize("embedded", [1.0, 0.6])
def test_neural_prints_add_recall_even_while_some_are_missing(embedded):
    voices = voices_of(list(range(80)) * 3, ace=BLURRED, embedded=embedded)
    with crowd_of(voices, neural=False) as alone, crowd_of(voices) as both:
        precision, recall = quality(voices, both.people)
        assert precision > 0.95 and recall > quality(voices, alone.people)[1] + 0.2
        assert both.neural and not alone.neural


def test_the_network_joins_people_across_models():
    voices = voices_of(list(range(60)) * 4, embedded=1.0)
    old = voices_of(voices.people, ace=simulated.Engine(CLEAR.dimension, noise=0.5, seed=9), embedded=1.0)[
        120:
    ]
    with indexed(voices[:120], SCORER) as first, indexed(old, SCORER) as second:
        sources = [Source(scan_index, SCORER, np.arange(120)) for scan_index in (first, second)]
        apart, joined = (Crowd(sources, neural=on).people for on in (False, True))
    assert set(apart[:120]).isdisjoint(apart[120:])
    assert min(quality(voices, joined)) > 0.95


@settings(max_examples=25)
@given(
    st.dictionaries(st.integers(0, 19), st.integers(0, 2), max_size=6),
    st.lists(st.tuples(st.integers(0, 19), st.integers(0, 2)), max_size=6),
)
def test_what_users_said_always_holds(confirmed, rejected):
    rejected = [(voice, speaker) for voice, speaker in rejected if confirmed.get(voice) != speaker]
    with crowd_of(voices_of([0, 1, 2, 3] * 5)) as crowd:
        people = crowd.named_people(Names(confirmed, rejected))
    for voice, speaker in confirmed.items():
        assert all((people[other] == people[voice]) == (name == speaker) for other, name in confirmed.items())
        assert all(people[other] != people[voice] for other, name in rejected if name == speaker)


def test_a_rejected_voice_leaves_alone():
    with crowd_of(voices_of([0] * 6 + list(range(1, 50)))) as crowd:
        people = crowd.named_people(Names({0: 0}, [(1, 0)]))
    assert np.flatnonzero(people == people[0]).tolist() == [0, 2, 3, 4, 5]


def talk(archive, **options):
    return [(person.speaker, person.recordings) for person in archive.recurring(**options).people]


def add_regulars(archive):
    """Speaker 0 in three recordings and 1 in two. Returns each one's voice."""
    takes = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]
    added = [archive.add(clip(*take), metadata={"take": str(take[1])}) for take in takes]
    return [recording.voices[0] for recording in added]


def test_the_regulars_of_an_archive(archive):
    assert archive.recurring().total == 0
    voices = add_regulars(archive)
    assert talk(archive) == [(None, 3), (None, 2)]
    assert talk(archive, min_recordings=3) == [(None, 3)]
    assert talk(archive, offset=1) == [(None, 2)]
    assert talk(archive, min_recordings=1, metadata={"take": "1"}) == [(None, 1), (None, 1)]
    result = archive.recurring(limit=1, max_voices=2)
    assert (result.total, len(result.people), len(result.people[0].voices)) == (2, 1, 2)

    archive.add(clip(0, 0), name="repeat")
    host = archive.recurring().people[0]
    assert host.recordings == 4
    assert host.seconds == pytest.approx(sum(voice.seconds for voice in voices[:3]), abs=0.05)
    archive.erase(host.voices[0].recording_id)
    assert talk(archive)[0] == (None, 3)


def test_names_and_rejections_apply_without_grouping_again(archive):
    voices = add_regulars(archive)
    archive.enrol("guest", clip(1, 5))
    assert talk(archive) == [(None, 3), ("guest", 2)]
    census = recurring._latest[archive.services.opener.open()]
    archive.enrol("host", voice=voices[0].id)
    assert talk(archive) == [("host", 3), ("guest", 2)]
    archive.reject("host", voice=voices[1].id)
    assert sorted(talk(archive)) == [("guest", 2), ("host", 2)]
    archive.enrol("guest", voice=voices[1].id)
    assert talk(archive) == [("guest", 3), ("host", 2)]
    assert recurring._latest[archive.services.opener.open()] is census


def test_past_the_limit_a_filter_narrows_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(recurring, "MOST_VOICES", 4)
    with Archive(tmp_path) as archive:
        add_regulars(archive)
        with pytest.raises(TooLarge, match="at most 4 voices, not 5"):
            archive.recurring()
        assert archive.recurring(min_recordings=1, metadata={"take": "0"}).total == 2
