"""The second pass as a job, with the real segmentation network on real speech."""

import numpy as np
import pytest

from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.audio.decode import read_audio
from voxseek.audio.synthetic import wav_bytes
from voxseek.common.spans import Span, overlap
from voxseek.neural.segmentation import DEFAULT
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs import analysis
from voxseek.services.jobs.analysis import PrintedVoice

MAN, WOMAN = ("174-50561-0010", "174-50561-0016"), ("1630-102884-0014", "1630-102884-0016")


@pytest.fixture(scope="module")
def speech(speech_folder):
    return lambda *names: wav_bytes(
        np.concatenate([read_audio(speech_folder / "dev" / f"{name}.opus", end=10) for name in names])
    )


@pytest.fixture(scope="module")
def interview(speech):
    """A man and a woman take turns of 10 s."""
    return speech(MAN[0], WOMAN[0], MAN[1], WOMAN[1])


def test_both_passes_give_an_object_the_voices_of_a_file(tmp_path, bucket, speech):
    talk = speech(MAN[0], WOMAN[0])
    with Archive(tmp_path / "data", segmentation=DEFAULT) as archive:
        archive.index(bucket.put("talk.wav", talk))
        [in_place], uploaded = archive.recordings().recordings, archive.add(talk, name="other")
    assert [voice.segments for voice in in_place.voices] == [voice.segments for voice in uploaded.voices]
    assert bucket.proxy.bytes_read == 3 * len(talk), "Once for its hash, and once for each pass."


def reopened(archive, **settings):
    settings = {"segmentation": DEFAULT} | settings
    return Archive(archive.settings.data, database=archive.settings.database, **settings)


def at(recording, second):
    (voice,) = (
        v
        for v in recording.voices
        if overlap([(p.start, p.end) for p in v.segments], [(second, second + 4)]) > 1
    )
    return voice


def refined_as(archive, monkeypatch, *turns):
    """Do the queued jobs, with a second pass that gives each list of spans to one voice."""
    real = analysis.analyse

    def analyse(source, model_path, *_):
        found = real(source, model_path)
        prints = [voice.print for voice in sorted(found.voices, key=lambda voice: voice.segments)]
        spans = [[Span(*span) for span in own] for own in turns]
        found.voices[:] = [PrintedVoice(0, own, own, prints[int(own[0].start // 10) % 2]) for own in spans]
        return found

    monkeypatch.setattr(analysis, "analyse", analyse)
    with reopened(archive) as refining:
        refining.work()


def test_an_existing_archive_gets_it_and_keeps_ids_and_names(archive, interview, speech):
    first = archive.add(interview)
    man, woman = at(first, 2), at(first, 12)
    archive.enrol("host", voice=man.id)
    archive.reject("host", voice=woman.id)
    archive.enrol("guest", speech(WOMAN[0]))
    with reopened(archive) as refining:
        assert refining.work() == 2
        second, host = refining.recording(first.id), refining.speaker("host")
        assert [(at(second, t).id, at(second, t).speaker) for t in (2, 12)] == [
            (man.id, "host"),
            (woman.id, None),
        ]
        assert at(second, 2).segments != man.segments
        assert (host.samples[0].voice_id, host.rejections[0].voice_id) == (man.id, woman.id)
        assert [voice.speaker for voice in refining.identify(speech(WOMAN[1])).voices] == ["guest"]
        assert (refining.work(), refining.status().segmentation.state, second.refining) == (0, "ready", False)
    assert archive.status().device == "cpu"  # It has loaded no network itself.


def test_a_recording_is_searchable_before_it(archive, interview, speech):
    with reopened(archive) as refining:
        added = refining.add(interview, wait=False)
        assert refining.services.operations.worker(InProcess(), None).work()
        assert (refining.recording(added.id).refining, refining.status().queue.neural) == (True, 1)
        assert refining.search(speech(MAN[0])).hits[0].voice_id == at(refining.recording(added.id), 2).id
        assert not refining.services.recordings.is_settled(added.id)
        refining.work()
        assert refining.services.recordings.is_settled(added.id)
        assert not refining.recording(added.id).refining


def test_room_noise_is_nobodys_talk(archive, speech_folder):
    with reopened(archive) as refining:
        meeting = refining.add(next((speech_folder / "meetings").glob("trn04.[!r]*")))
    talk = [(part.start, part.end) for voice in meeting.voices for part in voice.segments]
    assert overlap(talk, [(0, 14)]) < 0.5 and overlap(talk, [(14, 30)]) > 10


def test_an_alert_comes_once_and_only_for_what_arrived_under_the_watch(
    archive, interview, speech, monkeypatch
):
    archive.add(interview, name="before the watch")
    archive.enrol("host", speech(MAN[0]))
    archive.update_speaker("host", watch=1)
    watched = archive.add(speech(MAN[1], WOMAN[1], MAN[0], WOMAN[0]))
    (alert,) = archive.feed().alerts
    refined_as(archive, monkeypatch, [(0, 10)], [(20, 30)], [(10, 20), (30, 40)])
    (after,) = archive.feed().alerts
    assert (after.cursor, after.recording_id) == (alert.cursor, watched.id)
    assert after.voice_id in {at(archive.recording(watched.id), second).id for second in (2, 22)}


@pytest.mark.parametrize(
    "second_pass", [[[(0, 40)]], [[(10, 20), (30, 40)]], []], ids=["joins", "drops", "empty"]
)
@pytest.mark.parametrize("said", ["named", "rejected"])
def test_it_never_undoes_what_users_said(archive, interview, monkeypatch, second_pass, said):
    first = archive.add(interview)
    man, woman = at(first, 2), at(first, 12)
    archive.enrol("host", voice=man.id)
    archive.enrol("guest", voice=woman.id) if said == "named" else archive.reject("host", voice=woman.id)
    refined_as(archive, monkeypatch, *second_pass)
    voices = archive.recording(first.id).voices
    assert [(voice.id, voice.segments) for voice in voices if voice.speaker == "host"] == [
        (man.id, man.segments)
    ]
    others = [(woman.id, "guest" if said == "named" else None)] if second_pass or said == "named" else []
    assert [(voice.id, voice.speaker) for voice in voices if voice.id != man.id] == others


def test_a_worker_that_lacks_a_network_leaves_its_part_for_one_that_has_both(archive, interview, tmp_path):
    network = str(write_network(tmp_path / "tiny.onnx"))
    with (
        reopened(archive, neural=network) as both,
        reopened(archive, neural=network, segmentation="off") as embedding,
        reopened(archive) as segmenting,
    ):
        both.create().work()
        embedded, segmented = embedding.add(interview, name="a"), segmenting.add(interview, name="b")
        assert (embedded.refining, segmented.refining) == (True, True)
        assert (embedding.work(), segmenting.work(), both.status().neural.voices) == (
            0,
            0,
            len(embedded.voices),
        )
        assert both.work() == 2
        status = both.status()
        assert (status.queue.neural, status.neural.voices) == (0, status.voices)


def test_a_clip_is_diarized_as_a_recording_is(archive, speech_folder):
    meeting = next((speech_folder / "meetings").glob("trn04.[!r]*"))
    with reopened(archive) as refining:
        stored = refining.add(meeting).voices
        assert [voice.segments for voice in refining.identify(meeting).voices] == [v.segments for v in stored]
        assert refining.search(meeting).query.segments == stored[0].segments


def test_with_the_neural_model_off_nothing_is_downloaded(archive):
    with reopened(archive, neural="off", segmentation="auto") as plain:
        plain.work()
        assert plain.status().segmentation.model_dump() == {"state": "off", "model": None}


@pytest.mark.parametrize("segmentation", [DEFAULT, "off"], ids=["second pass", "first pass"])
def test_users_can_say_how_many_people_talk(archive, interview, segmentation):
    with reopened(archive, segmentation=segmentation) as told:
        added = told.add(interview)
        for people in (1, 2):
            found = told.change_turns(added.id, people=people)
            assert (len({turn.voice_id for turn in found.turns}), found.notices) == (people, [])

        for name, voice in zip("ab", told.recording(added.id).voices, strict=True):
            told.enrol(name, voice=voice.id)
        assert told.change_turns(added.id, people=1, wait=False).notices == []
        told.work()
        (notice,) = told.turns(added.id).notices
        assert "given as 1, and that of voices is 2. Voices that were named" in notice
        assert told.recording(added.id).notices == [notice]


def test_one_voice_is_split_on_request_or_the_reason_is_given(archive, speech):
    added = archive.add(speech(*MAN))
    assert "Only the second pass splits" in archive.change_turns(added.id, people=2).notices[0]
    with reopened(archive) as told:
        for people, voices in [(1, 1), (2, 2)]:
            assert told.change_turns(added.id, people=people).notices == []
            assert len(told.recording(added.id).voices) == voices
        assert "too little speech" in told.change_turns(added.id, people=50).notices[0]
