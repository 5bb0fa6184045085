import math

import pytest

from tests.clips import clip, programme
from voxseek.errors import NotFound
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs import linking
from voxseek.store import jobs, people, recordings, state, tables, voices


def talk(archive, **options):
    return [(person.speaker, person.recordings) for person in archive.recurring(**options).people]


def add_regulars(archive):
    """Speaker 0 in three recordings and 1 in two."""
    takes = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]
    return [archive.add(clip(*take), metadata={"take": str(take[1])}) for take in takes]


def names(archive, added):
    """Each one's name, with a question mark where it is only suggested."""
    firsts = [archive.recording(recording.id).voices[0] for recording in added]
    return [voice.speaker or (voice.suggested and f"{voice.suggested}?") for voice in firsts]


def test_the_regulars_of_an_archive(archive):
    assert archive.recurring().total == 0
    added = add_regulars(archive)
    assert talk(archive) == [(None, 3), (None, 2)]
    assert talk(archive, min_recordings=3) == [(None, 3)]
    assert talk(archive, offset=1) == [(None, 2)]
    assert talk(archive, min_recordings=1, metadata={"take": "1"}) == [(None, 1), (None, 1)]
    assert talk(archive, min_recordings=10**30) == talk(archive, offset=10**30) == []
    result = archive.recurring(limit=1, max_voices=2)
    assert (result.total, len(result.people), len(result.people[0].voices)) == (2, 1, 2)

    archive.add(clip(0, 0), name="repeat", metadata={"take": "0"})
    host, seconds = archive.person(result.people[0].id), [one.voices[0].seconds for one in added[:3]]
    assert (host.recordings, host.seconds) == (4, pytest.approx(sum(seconds), abs=0.05))
    (aired_twice,) = archive.recurring(metadata={"take": "0"}).people
    assert (len(aired_twice.voices), aired_twice.seconds) == (2, pytest.approx(seconds[0], abs=0.05))
    archive.erase(added[0].id)
    after = archive.person(host.id)
    assert (after.recordings, after.seconds) == (3, pytest.approx(host.seconds, abs=0.05))


def test_a_name_follows_what_users_say(archive):
    added = add_regulars(archive)
    ids, host = [one.voices[0].id for one in added], archive.recurring().people[0].id
    archive.enrol("guest", clip(1, 5))
    archive.enrol("host", voice=ids[0])
    assert names(archive, added) == ["host", "host?", "host?", "guest?", "guest?"]
    assert archive.person(host).speaker == "host"
    assert len(archive.speaker("host").samples) == 1

    added.append(archive.add(clip(0, 3)))
    assert added[-1].voices[0].suggested == "host"
    turn = archive.turns(added[-1].id).turns[0]
    assert (turn.speaker, turn.confirmed) == ("host", False)

    added.append(archive.add(clip(0, 1), name="repeat"))
    rejection = archive.reject("host", voice=ids[1]).rejections[0]
    assert names(archive, added) == ["host", None, "host?", "guest?", "guest?", "host?", None]
    assert archive.add(clip(0, 1), name="later repeat").voices[0].suggested is None
    archive.remove_sample("host", rejection.id)
    archive.update_speaker("host", new_name="anchor")
    assert names(archive, added[:4]) == ["anchor", "anchor?", "anchor?", "guest?"]

    guest = archive.recurring().people[1].id
    archive.merge_speakers("guest", into="anchor")
    assert names(archive, added[:4]) == ["anchor", "anchor?", "anchor?", "anchor?"]
    assert archive.person(guest).id == host
    archive.forget("anchor")
    assert names(archive, added) == [None] * 7
    assert talk(archive) == [(None, 6), (None, 2)]


def test_a_wrong_sample_takes_its_voices_along_when_it_goes(archive):
    added = add_regulars(archive)
    archive.enrol("host", voice=added[0].voices[0].id)
    archive.enrol("host", voice=added[3].voices[0].id)
    assert talk(archive) == [("host", 5)]
    archive.enrol("guest", voice=added[3].voices[0].id)
    assert names(archive, added) == ["host", "host?", "host?", "guest", "guest?"]
    archive.erase(added[0].id)
    assert names(archive, added[1:]) == [None, None, "guest", "guest?"]


def test_suggestions_follow_a_sample_that_turns_out_to_hold_two_people(archive):
    added = add_regulars(archive)
    both = archive.add(programme((0, 17), (1, 20)))
    archive.change_turns(both.id, people=1)
    archive.enrol("guest", voice=archive.recording(both.id).voices[0].id)
    assert names(archive, added[:3]) == ["guest?"] * 3
    archive.change_turns(both.id, people=2)
    assert names(archive, added) == [None, None, None, "guest?", "guest?"]


def test_all_matches_are_confirmed_at_once(archive):
    added = add_regulars(archive)
    archive.enrol("host", voice=added[0].voices[0].id)
    archive.reject("host", voice=added[1].voices[0].id)
    assert [archive.confirm_matches("host").voices for _ in range(2)] == [1, 0]
    assert names(archive, added) == ["host", None, "host", None, None]


def test_two_voices_of_one_channel_are_two_people(archive):
    first, halved = archive.add(clip(0, 0)), archive.add(clip(0, 1, seconds=24))
    archive.enrol("host", voice=first.voices[0].id)
    archive.replace_turns(halved.id, b"0\t12\tone\n12\t24\tother\n")
    assert sorted(voice.suggested or "" for voice in archive.recording(halved.id).voices) == ["", "host"]
    (doubtful,) = archive.review().voices
    assert (doubtful.recording_id, doubtful.candidate, doubtful.suggested) == (halved.id, "host", None)
    assert doubtful.segments[0].start <= doubtful.clearest[0].start < doubtful.segments[-1].end
    archive.reject("host", voice=doubtful.voice_id)
    assert archive.review(speaker="host").voices == []


def test_erasure_leaves_no_person(archive):
    added = add_regulars(archive)
    ids = [person.id for person in archive.recurring().people]
    archive.enrol("host", voice=[added[0].voices[0].id, added[3].voices[0].id])
    for recording in added:
        archive.erase(recording.id)
    with archive.services.opener.open().database.read() as connection:
        assert connection.execute(tables.people.select()).all() == []
    for wrong in (*ids, "x", "9" * 30, "²"):
        with pytest.raises(NotFound):
            archive.person(wrong)


def test_an_arrival_merges_two_people_and_both_ids_last(archive):
    added = [archive.add(clip(0, take)).voices[0].id for take in range(3)]
    with archive.services.opener.open().database.write() as connection:  # As a small archive may leave them.
        apart = voices.get(connection, added[2])
        people.assign(connection, [apart.key], key := people.add(connection))
        people.recount(connection, [key, apart.person_key])
    larger, smaller = (person.id for person in archive.recurring(min_recordings=1).people)
    archive.add(clip(0, 3))
    assert talk(archive, min_recordings=1) == [(None, 4)]
    assert archive.person(smaller).id == larger


def test_ids_and_suggestions_outlast_new_voices(archive):
    added = add_regulars(archive)
    archive.enrol("host", voice=added[0].voices[0].id)
    before = [(person.id, person.recordings) for person in archive.recurring().people]
    for recording in added:
        archive.change_turns(recording.id, reset=True, wait=False)
    archive.work()
    assert [(person.id, person.recordings) for person in archive.recurring().people] == before
    assert names(archive, added) == ["host", "host?", "host?", None, None]


def test_an_import_is_searchable_before_it_is_linked(archive, tmp_path):
    (tmp_path / "in").mkdir()
    for take in range(3):
        (tmp_path / "in" / f"{take}.wav").write_bytes(clip(0, take))
    archive.services.imports.start_import(tmp_path / "in").register()
    worker = archive.services.operations.worker(InProcess(), None)
    for waiting in (1, 2, 3):
        worker._served[jobs.Lane.BULK_LINK] = -math.inf  # However long the links have waited.
        worker.work()
        with archive.services.opener.open().database.read() as connection:
            assert jobs.waiting(connection)[jobs.Lane.BULK_LINK][0] == waiting
    assert talk(archive) == [(None, 3)]


def test_an_early_wrong_link_is_undone_when_the_archive_has_doubled(archive, monkeypatch):
    monkeypatch.setattr(linking, "_FIRST_RELINKING", 6)
    added = add_regulars(archive)
    with archive.services.opener.open().database.write() as connection:
        host, guest = (voices.get(connection, added[at].voices[0].id) for at in (0, 4))
        people.assign(connection, [guest.key], host.person_key)
        people.recount(connection, [host.person_key, guest.person_key])
    assert talk(archive) == [(None, 4)]
    archive.add(clip(2))
    assert talk(archive) == [(None, 3), (None, 2)]


def test_an_import_is_linked_again_as_the_network_reaches_its_voices(archive, monkeypatch):
    monkeypatch.setattr(linking, "_FIRST_RELINKING", 2)
    with archive.services.opener.open().database.write() as connection:
        state.change(connection, neural_id="network")
        (recording,) = recordings.add(connection, [{"name": "", "digest": ""}])
        talk = {"recording_key": recording, "channel": 0, "seconds": 1, "segments": [], "surest": []}
        own = [{"id": str(number), "print": b""} | talk for number in range(8)]
        voices.add(connection, state.read(connection).model_id, own)
        sizes = []
        for voice in voices.of_recordings(connection, [recording]):
            voices.update(connection, voice.key, neural_id="network")
            linking.store(linking.Links(), connection)
            sizes.append(state.read(connection).linked_at_size)
    assert sizes == [0, 2, 2, 4, 4, 4, 4, 8]


def test_a_persons_query_is_built_again_only_once_their_voices_change(archive, monkeypatch):
    added, core = [archive.add(clip(0, take)) for take in range(4)], archive.services.opener.open()
    with core.database.read() as connection:
        key = recordings.get(connection, added[0].id).key
    scorer, built = type(core.scan_indexes.views()[0].model.scorer), []
    build = scorer.query
    monkeypatch.setattr(scorer, "query", lambda *args: built.append(len(args[1])) or build(*args))
    linking._query_of.cache_clear()

    first = linking.find(core, key)
    assert linking.find(core, key) == first
    assert built.count(3) == 1
    archive.erase(added[3].id)
    assert linking.find(core, key).options[0].score != first.options[0].score
    assert built.count(2) == 1
