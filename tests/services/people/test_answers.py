import pytest

from tests.clips import clip, programme
from voxseek.errors import Conflict, InvalidInput, NotFound
from voxseek.services.people import enrolment


def test_alerts_stay_and_carry_their_answers(archive):
    archive.enrol("guest", clip(0))
    archive.update_speaker("guest", watch=1)
    takes = {"live": 1, "repeat": 1, "right": 2, "twin": 3, "open": 4}
    voice = {name: archive.add(clip(0, take), name=name).voices[0].id for name, take in takes.items()}
    archive.work()
    archive.reject("guest", voice=voice["live"])
    archive.enrol("guest", voice=voice["right"])
    archive.enrol("brother", voice=voice["twin"])
    alerts = {alert.name: alert for alert in archive.feed().alerts}
    assert {name: (alert.answer, alert.named) for name, alert in alerts.items()} == {
        "live": ("rejected", None),
        "repeat": ("rejected", None),
        "right": ("confirmed", None),
        "twin": ("someone_else", "brother"),
        "open": (None, None),
    }
    archive.remove_sample("guest", alerts["live"].sample_id)
    page = archive.feed(limit=2)
    assert ([alert.answer for alert in page.alerts], page.more) == ([None, None], True)


def test_several_voices_are_enrolled_together_or_not_at_all(archive):
    voices = [archive.add(clip(0, take)).voices[0].id for take in range(2)]
    with pytest.raises(NotFound):
        archive.enrol("host", voice=[*voices, "absent"])
    assert archive.speakers().speakers == []
    assert len(archive.enrol("host", voice=voices).speaker.samples) == 2
    assert not archive.enrol("host", voice=voices[0]).added
    assert [archive.enrol("host", clip(0, 5)).added for _ in range(2)] == [True, False]


def test_a_speaker_forgotten_during_an_enrolment_stays_forgotten(archive, monkeypatch):
    archive.enrol("host", clip(0))
    speech_of = enrolment.speech_of
    monkeypatch.setattr(enrolment, "speech_of", lambda *given: (archive.forget("host"), speech_of(*given))[1])
    with pytest.raises(Conflict, match="meanwhile"):
        archive.enrol("host", clip(0, 1))
    assert archive.speakers().speakers == []


def test_a_new_name_may_not_differ_from_another_only_in_case(archive):
    for take, name in enumerate(("Émile", "guest")):
        archive.enrol(name, clip(0, take))
    with pytest.raises(Conflict, match="Émile"):
        archive.update_speaker("guest", new_name="éMILE")
    assert archive.update_speaker("guest", new_name="Guest").name == "Guest"


def test_any_voice_of_a_clip_or_recording_can_be_searched_for(archive):
    both = programme((0, 14), (1, 9))
    archive.add(clip(0), name="first", metadata={"solo": "yes"})
    archive.add(clip(1), name="second", metadata={"solo": "yes"})
    for wanted in ({"audio": both}, {"recording": archive.add(both).id}):
        for position, name in enumerate(("first", "second")):
            result = archive.search(**wanted, query_voice=position, metadata={"solo": "yes"})
            assert result.hits[0].name == name
            assert result.query.all_voices[position].segments == result.query.segments
        with pytest.raises(InvalidInput, match="has 2"):
            archive.search(**wanted, query_voice=2)
