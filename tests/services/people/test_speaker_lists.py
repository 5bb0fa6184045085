"""Finding speakers by name, hearing their clips, and knowing when a watch has lapsed."""

import io

import pytest
import soundfile

from tests.clips import clip
from tests.processes import run
from tests.services.admin.test_upgrades import other_model  # noqa: F401
from voxseek import Archive
from voxseek.errors import InvalidInput, NotFound


def test_speakers_are_found_by_a_part_of_their_name(archive):
    voice = archive.add(clip(0)).voices[0].id
    for name in ("Host", "co-host", "GÄSTE", "100% guest", "guest_b", "guest\\c", "guest' OR '1'='1"):
        archive.enrol(name, voice=voice)

    def found(part):
        return [speaker.name for speaker in archive.speakers(name=part).speakers]

    assert found("hOS") == ["Host", "co-host"]
    assert found("gäs") == found("ga\u0308s") == ["GÄSTE"]
    assert [len(found(sign)) for sign in ("%", "_", "\\", "' OR '", "/", "")] == [1, 1, 1, 1, 0, 7]
    first = archive.speakers(name="host", limit=1)
    second = archive.speakers(name="host", limit=1, cursor=first.next)
    assert (first.speakers[0].name, second.speakers[0].name, second.next) == ("Host", "co-host", None)
    with pytest.raises(InvalidInput, match="NUL"):
        found("\0")


def test_an_enrolled_clip_is_heard_through_its_own_speaker_only(archive):
    sample = archive.enrol("host", clip(0)).sample
    speech, rate = soundfile.read(io.BytesIO(archive.sample_audio("host", sample.id)))
    assert len(speech) / rate == pytest.approx(sample.recording_seconds, abs=0.01)
    assert abs(speech).max() == pytest.approx(0.9, abs=0.01)
    latest = archive.audit().entries[0]
    assert (latest.action, "host" in latest.subject) == ("export", True)

    confirmed = archive.enrol("guest", voice=archive.add(clip(1), id="tape").voices[0].id).sample
    with pytest.raises(InvalidInput, match="'tape'"):
        archive.sample_audio("guest", confirmed.id)
    with pytest.raises(NotFound):
        archive.sample_audio("guest", sample.id)


def test_a_watch_lapses_with_the_last_sample_and_resumes_with_the_next(archive):
    archive.enrol("guest", voice=archive.add(clip(0), id="tape").voices[0].id)
    archive.reject("guest", voice=archive.add(clip(1)).voices[0].id)
    archive.enrol("host", clip(2))
    assert not any(archive.update_speaker(name, watch=1).watch_lapsed for name in ("guest", "host"))
    archive.erase("tape")
    assert [one.watch_lapsed for one in archive.speakers().speakers] == [True, False]
    assert (archive.feed().lapsed, archive.feed(speaker="host").lapsed) == (["guest"], [])
    assert not archive.update_speaker("guest", watch=0).watch_lapsed
    assert archive.update_speaker("guest", watch=1).watch_lapsed
    assert not archive.enrol("guest", clip(0, 1)).speaker.watch_lapsed
    assert archive.feed().lapsed == []


def test_a_watch_lapses_when_its_samples_cannot_follow_to_a_new_model(tmp_path, other_model):  # noqa: F811
    with Archive(tmp_path / "data", keep_audio=0) as archive:
        archive.enrol("guest", voice=archive.add(clip(0)).voices[0].id)
        archive.expire()
        assert not archive.update_speaker("guest", watch=1).watch_lapsed
        archive.reindex(other_model)
        archive.add(clip(0, 1))
        archive.work()
        assert (archive.feed().alerts, archive.feed().lapsed) == ([], ["guest"])


def test_the_commands_filter_save_a_clip_and_tell_of_a_lapsed_watch(tmp_path):
    data = ("--data", tmp_path / "data")
    with Archive(data[1]) as archive:
        sample = archive.enrol("host", clip(0)).sample
        archive.remove_sample("guest", archive.enrol("guest", clip(1)).sample.id)
        archive.update_speaker("guest", watch=1)
        speech = archive.sample_audio("host", sample.id)
    listed = run("speakers", "list", "--name", "GUE", *data).stdout
    assert [row.split()[::4] for row in listed.splitlines()[1:]] == [["guest", "lapsed"]]
    assert "No alert can come for guest" in run("feed", *data).stderr
    run("speakers", "sample-audio", "host", sample.id, "--out", tmp_path / "host.wav", *data)
    assert (tmp_path / "host.wav").read_bytes() == speech
