import io
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile

from tests.clips import clip
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.common import limits
from voxseek.errors import Conflict, InvalidInput, NotFound, TooLarge, UnreadableAudio


def stored_files(archive):
    return [path for path in (archive.settings.data / "audio").rglob("*") if path.is_file()]


def test_a_recording_is_queued_then_indexed(archive):
    queued = archive.add(clip(0), name="call.wav", metadata={"line": "2"}, wait=False)
    assert (queued.status, queued.voices, queued.recorded_at) == ("queued", [], None)
    assert archive.work() == 1
    ready = archive.recording(queued.id)
    assert (ready.status, ready.seconds, ready.metadata, ready.recorded_at) == (
        "ready",
        10,
        {"line": "2"},
        None,
    )
    assert [voice.channel for voice in ready.voices] == [0]
    assert 8 < ready.voices[0].seconds <= 10


def test_the_same_audio_and_name_make_one_recording(archive):
    first = archive.add(clip(0), name="a", metadata={"show": "news"})
    again = archive.add(clip(0), name="a", metadata={"desk": "2"})
    assert (again.id, again.voices, again.metadata) == (first.id, first.voices, {"show": "news", "desk": "2"})
    assert archive.add(clip(0), name="b").id != first.id
    assert archive.add(clip(1), name="a").id != first.id
    assert len(stored_files(archive)) == 3


def test_an_id_holds_one_piece_of_audio(archive):
    assert archive.add(clip(0), id="tape-1").id == archive.add(clip(0), id="tape-1").id == "tape-1"
    with pytest.raises(Conflict):
        archive.add(clip(1), id="tape-1")
    assert len(stored_files(archive)) == 1


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"minutes of the meeting\n" * 200, "audio")])
def test_what_is_not_audio_is_refused_and_not_kept(archive, content, cause):
    with pytest.raises(UnreadableAudio, match=cause):
        archive.add(content)
    assert (archive.recordings().recordings, stored_files(archive)) == ([], [])


def test_audio_without_speech_is_ready_and_says_why(archive):
    for samples, cause in ((np.zeros(80000, np.float32), "silent"), (utterance(0, 2)[:4000], "too short")):
        recording = archive.add(wav_bytes(samples))
        assert (recording.status, recording.voices) == ("ready", [])
        assert cause in recording.notices[0]


def test_a_file_past_the_size_limit_is_refused_unread(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORDING_BYTES", 1000)
    (tmp_path / "big.wav").write_bytes(clip(0))
    with pytest.raises(TooLarge):
        archive.add(tmp_path / "big.wav")
    assert [one.name for one in archive.refusals().refusals] == ["big.wav"]


def test_pages_cover_every_recording_once(archive):
    ids = [archive.add(clip(0), name=str(n), wait=n == 3).id for n in range(5)]
    for newest_first in (False, True):
        seen, cursor = [], None
        for _ in range(3):
            page = archive.recordings(limit=2, cursor=cursor, newest_first=newest_first)
            seen, cursor = seen + [found.id for found in page.recordings], page.next
        assert (seen, cursor) == (ids[::-1] if newest_first else ids, None)
    assert [found.id for found in archive.recordings(status="ready").recordings] == [ids[3]]


def test_recordings_are_found_by_a_part_of_their_name(archive):
    for name in ("ÉTÉ 100%.wav", "été 1000.wav"):
        archive.add(clip(0), name=name, wait=False)
    assert [found.name for found in archive.recordings(name="Té 100%").recordings] == ["ÉTÉ 100%.wav"]


def test_name_date_and_metadata_can_change(archive):
    added = archive.add(clip(0), name="a", metadata={"keep": "1", "drop": "2"})
    changed = archive.update(
        added.id, name="'; --", recorded_at="1931-02-03T04:00+01:00", metadata={"drop": None, "é": "%"}
    )
    assert (changed.name, changed.metadata) == ("'; --", {"keep": "1", "é": "%"})
    assert changed.recorded_at == datetime(1931, 2, 3, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    "options",
    [
        {"recorded_at": "2024-13"},
        {"recorded_at": "01/02/2024"},
        {"name": "a\0"},
        {"id": "a/b"},
        {"metadata": {"": "x"}},
    ],
)
def test_unclear_fields_are_refused_by_name(archive, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        archive.add(clip(0), **options)


def test_an_excerpt_is_the_asked_for_seconds(archive):
    added = archive.add(clip(0))
    samples, rate = soundfile.read(io.BytesIO(archive.excerpt(added.id, start=2, end=3.5)))
    np.testing.assert_allclose(samples, utterance(0, 10)[2 * rate : int(3.5 * rate)], atol=0.01)
    assert max(archive.waveform(added.id, count=50).peaks) == 1
    with pytest.raises(InvalidInput, match="past the end"):
        archive.excerpt(added.id, start=11)
    with pytest.raises(NotFound):
        archive.excerpt("absent")


@pytest.mark.parametrize("typed", ["caf\u00e9", "cafe\u0301"])
def test_a_name_is_found_however_its_accents_are_stored(archive, typed):
    names = ["Caf\u00e9.wav", "Cafe\u0301.wav", "Cafeteria.wav"]
    for name in names:
        archive.add(clip(0), name=name, wait=False)
    assert [found.name for found in archive.recordings(name=typed).recordings] == names[:2]
