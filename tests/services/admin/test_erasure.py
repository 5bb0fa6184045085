import stat
import subprocess
import sys

import pytest

from tests.clips import clip
from tests.services.conftest import names
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.errors import AudioGone, InvalidInput
from voxseek.store import voices


def traces(folder, wanted):
    """Which of these byte strings are in any file."""
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return {name for name, needle in wanted.items() if any(needle in content for content in contents)}


def prints_of(archive, voice_id):
    with archive.services.opener.open().database.read() as connection:
        voice = voices.get(connection, voice_id)
    audio = archive.services.opener.open().audio.path(voice.stored).read_bytes()
    return {"print": voice.print[100:132], "neural": voice.neural_print[:16], "audio": audio[20000:20064]}


@pytest.fixture
def hearing(tmp_path):
    with Archive(tmp_path / "data", neural=str(write_network(tmp_path / "tiny.onnx"))) as archive:
        archive.add(clip(1), name="stays")
        yield archive


def test_an_erased_recording_leaves_no_bytes(hearing):
    added = hearing.add(clip(0), name="secret-name", metadata={"source": "secret-value"})
    hearing.update(added.id, name="secret-rename")
    hearing.search(voice=added.voices[0].id)
    wanted = prints_of(hearing, added.voices[0].id) | {"text": b"secret-"}
    assert traces(hearing.settings.data, wanted) == set(wanted)
    killed_backup = "import os, sys, pathlib, voxseek.store.scratch as s\n"
    killed_backup += "with s.scratch_folder(pathlib.Path(sys.argv[1])) as f:\n"
    killed_backup += "    (f / 'voxseek.db').write_text('secret-name'); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed_backup, hearing.settings.data], check=True)
    hearing.erase(added.id)
    assert traces(hearing.settings.data, wanted) == set()
    assert names(hearing.search(clip(0))) == ["stays"]


def test_an_erased_speaker_leaves_no_bytes_and_keeps_the_recordings(hearing):
    sample = hearing.enrol("secret-name", clip(0)).sample
    hearing.enrol("secret-name", voice=hearing.search(speaker="secret-name").hits[0].voice_id)
    hearing.services.operations.tidy()
    wanted = prints_of(hearing, sample.voice_id) | {"text": b"secret-"}
    assert traces(hearing.settings.data, wanted) == set(wanted)
    hearing.forget("secret-name")
    assert traces(hearing.settings.data, wanted) == set()
    assert names(hearing.search(clip(1))) == ["stays"]
    assert "erased speaker" in hearing.audit().entries[1].subject


def test_erasure_by_filter_is_a_dry_run_until_told_otherwise(filled):
    wanted = {"metadata": {"show": "talk"}, "before": "2022-01-01"}
    planned = filled.erase_matching(**wanted)
    assert filled.erase_matching(dry_run=None, **wanted) == planned
    assert (planned.recordings, filled.status().voices) == (5, 15)
    assert filled.erase_matching(dry_run=False, **wanted).ids == planned.ids
    assert {name[-1] for name in names(filled.search(clip(0)))} == {"0", "2"}
    with pytest.raises(InvalidInput, match="needs a filter"):
        filled.erase_matching(dry_run=False)


def test_audio_expires_only_after_every_print_is_made(hearing):
    with Archive(hearing.settings.data, keep_audio=0) as deaf:
        waiting = deaf.add(clip(0), name="unheard")
        deaf.expire()
        assert {one.name: one.has_audio for one in deaf.recordings().recordings} == {
            "stays": False,
            "unheard": True,
        }
        hearing.work()
        deaf.expire()
        with pytest.raises(AudioGone):
            deaf.excerpt(waiting.id)
        assert names(deaf.search(recording=waiting.id, start=1, end=8))[0] == "unheard"
    assert not [path for path in (hearing.settings.data / "audio").rglob("*") if path.is_file()]


def test_prints_expire_only_when_asked_to(filled, database):
    filled.enrol("host", clip(0, 8))
    for keep_prints, left in ((None, 15), (1, 15), (1e-9, 0)):
        with Archive(filled.settings.data, database=database, keep_prints=keep_prints) as archive:
            archive.expire()
            assert archive.status().voices == left
    assert len(filled.speaker("host").samples) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_files_are_private_to_their_owner(hearing):
    hearing.search(clip(0))
    data = hearing.settings.data
    assert [path for path in (data, *data.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
