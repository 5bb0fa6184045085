import numpy as np
import pytest

from tests.clips import clip, programme
from tests.services.conftest import names, voice_of
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.errors import Conflict, NotEnoughSpeech, NotFound


def test_clips_and_found_voices_enrol_under_a_name(filled):
    first = filled.enrol("host", clip(1, 8))
    assert filled.enrol("host", clip(1, 8)).sample == first.sample
    enrolled = filled.enrol("host", voice=voice_of(filled, "1-0"))
    assert ([sample.name for sample in enrolled.speaker.samples], enrolled.warnings) == (
        ["enrolled clip", "1-0"],
        [],
    )
    result = filled.search(speaker="host")
    assert (result.hits[0].name, result.hits[0].speaker, result.searched) == ("1-0", "host", 15)
    assert set(names(result)[:3]) == {"1-0", "1-1", "1-2"}
    assert result.speech_seconds == pytest.approx(enrolled.speaker.seconds, abs=0.1)
    by_model = filled.search(filled.speaker_model("host")).hits
    assert [(hit.voice_id, hit.score) for hit in by_model] == [
        (hit.voice_id, hit.score) for hit in result.hits
    ]
    assert len(filled.recordings().recordings) == filled.status().voices == 15


def test_a_sample_of_someone_else_is_doubted_and_can_be_removed(filled):
    filled.enrol("host", clip(1, 8))
    unlike = filled.search(speaker="host").hits[-1]
    wrong = filled.enrol("host", voice=unlike.voice_id)
    assert "does not sound like" in wrong.warnings[0]
    assert len(filled.remove_sample("host", wrong.sample.id).samples) == 1


def test_a_rejected_voice_and_its_rebroadcasts_stay_out(filled):
    filled.enrol("host", clip(1, 8))
    rejection = filled.reject("host", voice=voice_of(filled, "1-1")).rejections[0]
    filled.add(clip(1, 1), name="repeat")
    assert not {"1-1", "repeat"} & set(names(filled.search(speaker="host")))
    confirmed = filled.enrol("host", voice=voice_of(filled, "repeat")).sample
    assert "repeat" in names(filled.search(speaker="host"))
    filled.remove_sample("host", confirmed.id)
    filled.remove_sample("host", rejection.id)
    assert {"1-1", "repeat"} <= set(names(filled.search(speaker="host", fold=False)))


def test_speakers_are_renamed_merged_and_forgotten(filled):
    filled.enrol("a", voice=voice_of(filled, "1-0"))
    filled.enrol("b", voice=voice_of(filled, "1-1"))
    filled.reject("b", voice=voice_of(filled, "1-0"))
    with pytest.raises(Conflict):
        filled.update_speaker("a", new_name="b")
    filled.update_speaker("a", new_name="host")
    merged = filled.merge_speakers("b", into="host")
    assert ([sample.name for sample in merged.samples], merged.rejections) == (["1-0", "1-1"], [])
    assert [speaker.name for speaker in filled.speakers().speakers] == ["host"]
    filled.forget("host")
    with pytest.raises(NotFound):
        filled.search(speaker="host")
    assert filled.status().recordings["ready"] == 15


def test_identify_names_each_voice_or_says_unknown(filled):
    for speaker in range(4):
        filled.enrol(f"speaker-{speaker}", clip(speaker, 8))
    talk = programme((2, 20), (0, 15))
    assert [voice.speaker for voice in filled.identify(talk).voices] == ["speaker-2", "speaker-0"]
    stored = filled.identify(recording=filled.add(talk).id)
    assert [voice.speaker for voice in stored.voices] == ["speaker-2", "speaker-0"]
    best = stored.voices[0].candidates[0].expected_false
    filled.forget("speaker-2")
    (unknown, _) = filled.identify(talk, max_false=best**0.5).voices
    assert (unknown.speaker, len(unknown.candidates)) == (None, 3)


def test_an_ignored_speaker_is_neither_a_hit_nor_the_query(filled):
    for take in (7, 8):
        filled.enrol("host", clip(1, take, 20))
    filled.update_speaker("host", ignored=True)
    result = filled.search(programme((1, 25), (0, 12)))
    assert set(names(result)[:3]) == {"0-0", "0-1", "0-2"}
    assert not [name for name in names(result) if name.startswith("1-")]
    assert names(filled.search(speaker="host"))[0].startswith("1-")
    with pytest.raises(NotEnoughSpeech, match="ignored"):
        filled.search(clip(1, 9, 20))


def test_the_feed_holds_each_new_match_of_a_watched_speaker_once(filled):
    filled.enrol("guest", clip(0, 8, 20))
    filled.update_speaker("guest", watch=0.1)
    start = filled.feed()
    assert start.alerts == []
    for name, audio in (
        ("first", clip(0, 5)),
        ("other", clip(3, 5)),
        ("second", programme((4, 15), (0, 15))),
    ):
        filled.add(audio, name=name)
    page = filled.feed(cursor=start.next, limit=1)
    rest = filled.feed(cursor=page.next)
    assert [(alert.speaker, alert.name) for alert in page.alerts + rest.alerts] == [
        ("guest", "first"),
        ("guest", "second"),
    ]
    assert rest.alerts[0].segments[0].start == pytest.approx(15, abs=1.5)
    end = filled.feed(cursor=rest.next)
    assert (end.alerts, end.next) == ([], rest.next)


def test_a_rejection_overrules_identifying_and_ignoring(filled):
    filled.enrol("host", clip(1, 7, 20))
    filled.update_speaker("host", ignored=True)
    hidden = filled.search(voice=voice_of(filled, "1-0"))
    assert ("1-0" in names(hidden), "ignored speaker" in hidden.notices[0]) == (False, True)
    filled.reject("host", voice=voice_of(filled, "1-0"))
    (found, *_) = filled.search(voice=voice_of(filled, "1-0")).hits
    assert found.name == "1-0"
    assert filled.identify(recording=found.recording_id).voices[0].candidates == []


def test_moving_a_voice_or_merging_loses_nothing_unsaid(archive):
    voice = archive.add(clip(0)).voices[0].id
    archive.enrol("caf\u00e9 host", voice=voice)
    archive.update_speaker("cafe\u0301 host", ignored=True)
    assert "caf\u00e9 host" in archive.enrol("guest", voice=voice).warnings[0]
    assert archive.merge_speakers("cafe\u0301 host", into="guest").ignored


def test_names_and_alerts_follow_the_voice_in_a_file_that_changes(archive, tmp_path):
    file = tmp_path / "latest.wav"

    def rewritten(*turns):
        file.write_bytes(
            wav_bytes(np.concatenate([utterance(speaker, seconds) for speaker, seconds in turns]))
        )
        archive.index(file)
        archive.work()
        return archive.recordings().recordings[0].voices

    archive.enrol("host", voice=rewritten((1, 20))[0].id)
    archive.enrol("guest", clip(0, 8, 20))
    archive.update_speaker("guest", watch=0.1)
    guest, host = rewritten((0, 30), (1, 20))
    assert (guest.speaker, host.speaker) == (None, "host")
    assert [alert.voice_id for alert in archive.feed().alerts] == [guest.id]
    assert [voice.speaker for voice in rewritten((3, 51))] == [None]
    assert [said.voice_id for said in archive.feed().alerts + archive.speaker("host").samples] == [None, None]
