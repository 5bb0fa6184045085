import os
from pathlib import Path

import pytest

from tests.clips import clip
from tests.transcripts import srt, vtt, whisper


@pytest.fixture
def talks(tmp_path):
    (tmp_path / "talks").mkdir()
    (tmp_path / "talks/x.wav").write_bytes(clip(0))
    return tmp_path / "talks"


def words(archive):
    return {
        one.name: " ".join(turn.text for turn in one.turns if turn.text)
        for one in archive.all_turns().recordings
    }


def names(notices):
    return [Path(notice.path).name for notice in notices]


def test_each_file_finds_its_recording(archive, talks):
    for speaker, name in enumerate(["y.wav", "z.wav", "z.de.wav"], 1):
        (talks / name).write_bytes(clip(speaker))
    for name, write in {
        "x.json": whisper,
        "x.srt": srt,
        "y.wav.SRT": srt,
        "z.pt-BR.vtt": vtt,
        "z.de.srt": srt,
        "lone.srt": srt,
    }.items():
        (talks / name).write_bytes(write((1, 2, name)))
    (talks / "y.json").write_text('{"title": "From a downloader"}')
    report = archive.index(talks)
    assert (report.transcripts, names(report.skipped), report.failed) == (4, ["lone.srt", "y.json"], [])
    assert words(archive) == {
        "x.wav": "x.json",
        "y.wav": "y.wav.SRT",
        "z.wav": "z.pt-BR.vtt",
        "z.de.wav": "z.de.srt",
    }
    assert archive.index(talks).transcripts == 0


def test_a_file_is_followed_as_it_changes_breaks_and_goes(archive, talks):
    archive.index(talks)
    for content, text, failed in [
        (srt((1, 2, "first")), "first", []),
        (srt((1, 2, "second")), "second", []),
        (srt((2, 1, "backwards")), "second", ["x.srt"]),
    ]:
        (talks / "x.srt").write_bytes(content)
        assert names(archive.index(talks / "x.wav").failed) == failed
        assert words(archive) == {"x.wav": text}
    (talks / "x.srt").unlink()
    archive.index(talks)
    assert words(archive) == {"x.wav": ""}


def test_words_stay_while_their_folder_is_away(archive, talks):
    (talks / "x.srt").write_bytes(srt((1, 2, "kept")))
    archive.index(talks)
    moved = talks.rename(talks.with_name("moved"))
    for folder in (talks, moved):
        archive.index(folder)
        assert words(archive) == {"x.wav": "kept"}


def test_other_sound_does_not_get_the_old_words(archive, talks):
    (talks / "x.srt").write_bytes(srt((1, 2, "old")))
    archive.index(talks)
    for speaker, text, skipped in [(1, "", ["x.srt"]), (0, "old", []), (1, "", ["x.srt"])]:
        (talks / "x.wav").write_bytes(clip(speaker))
        assert names(archive.index(talks).skipped) == skipped
        assert words(archive) == {"x.wav": text}
    assert archive.search(clip(1, 1), text="old").hits == []
    (talks / "x.vtt").write_bytes(vtt((1, 2, "new")))
    archive.index(talks)
    assert words(archive) == {"x.wav": "new"}


def test_what_users_sent_or_erased_holds(archive, talks):
    (talks / "x.srt").write_bytes(srt((1, 2, "beside")))
    archive.index(talks)
    recording = archive.recordings().recordings[0].id
    archive.set_transcript(recording, srt((1, 2, "sent")))
    archive.index(talks)
    assert words(archive) == {"x.wav": "sent"}
    archive.erase_transcript(recording)
    archive.index(talks)
    assert words(archive) == {"x.wav": ""}
    os.utime(talks / "x.srt", (1, 1))
    archive.index(talks)
    assert words(archive) == {"x.wav": "beside"}
