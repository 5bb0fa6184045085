import shutil
import stat
import subprocess
import sys

import pytest

from tests.clips import clip
from tests.services.conftest import names
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.errors import AudioGone, InvalidInput, Unavailable
from voxseek.services.shared.erasing import erasing
from voxseek.store import jobs, reserve, voices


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
def with_network(tmp_path):
    with Archive(tmp_path / "data", neural=str(write_network(tmp_path / "tiny.onnx"))) as archive:
        archive.add(clip(1), name="stays")
        yield archive


def test_an_erased_recording_leaves_no_bytes(with_network):
    added = with_network.add(clip(0), name="secret-name", metadata={"source": "secret-value"})
    with_network.update(added.id, name="secret-rename")
    with_network.search(voice=added.voices[0].id)
    wanted = prints_of(with_network, added.voices[0].id) | {"text": b"secret-"}
    assert traces(with_network.settings.data, wanted) == set(wanted)
    killed_backup = "import os, sys, pathlib, voxseek.store.scratch as s\n"
    killed_backup += "with s.scratch_folder(pathlib.Path(sys.argv[1])) as f:\n"
    killed_backup += "    (f / 'voxseek.db').write_text('secret-name'); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed_backup, with_network.settings.data], check=True)
    with_network.erase(added.id)
    assert traces(with_network.settings.data, wanted) == set()
    assert names(with_network.search(clip(0))) == ["stays"]


def test_an_erased_speaker_leaves_no_bytes_and_keeps_the_recordings(with_network):
    sample = with_network.enrol("secret-name", clip(0)).sample
    with_network.enrol("secret-name", voice=with_network.search(speaker="secret-name").hits[0].voice_id)
    with_network.services.operations.tidy()
    wanted = prints_of(with_network, sample.voice_id) | {"text": b"secret-"}
    assert traces(with_network.settings.data, wanted) == set(wanted)
    with_network.forget("secret-name")
    assert traces(with_network.settings.data, wanted) == set()
    assert names(with_network.search(clip(1))) == ["stays"]
    assert "erased speaker" in with_network.audit().entries[1].subject


def test_erasure_by_filter_is_a_dry_run_until_told_otherwise(filled):
    wanted = {"metadata": {"show": "talk"}, "before": "2022-01-01"}
    planned = filled.erase_matching(**wanted)
    assert filled.erase_matching(dry_run=None, **wanted) == planned
    assert (planned.recordings, filled.status().voices) == (5, 15)
    assert filled.erase_matching(dry_run=False, **wanted).ids == planned.ids
    assert {name[-1] for name in names(filled.search(clip(0)))} == {"0", "2"}
    with pytest.raises(InvalidInput, match="needs a filter"):
        filled.erase_matching(dry_run=False)


def having_audio(archive):
    return {one.name for one in archive.recordings().recordings if one.has_audio}


def test_audio_expires_only_after_every_print_is_made(with_network):
    with Archive(with_network.settings.data) as without:
        waiting = without.add(clip(0), name="waiting")
    with Archive(with_network.settings.data, neural=with_network.settings.neural, keep_audio=0) as expiring:
        expiring.expire()
        assert having_audio(expiring) == {"waiting"}
        expiring.work()
        expiring.expire()
        with pytest.raises(AudioGone):
            expiring.excerpt(waiting.id)
        assert names(expiring.search(recording=waiting.id, start=1, end=8))[0] == "waiting"
    assert not [path for path in (with_network.settings.data / "audio").rglob("*") if path.is_file()]


def test_audio_waits_for_a_network_that_is_off_only_while_another_process_runs_it(with_network):
    with Archive(with_network.settings.data, keep_audio=0) as without:
        without.add(clip(0), name="first")
        without.add(clip(2), name="second")
        without.add(clip(3), name="queued", wait=False)
        database = without.services.opener.open().database
        with database.write() as connection:
            job = jobs.next_job(connection, [lane for lane in jobs.Lane if lane.kind == "neural"])
            claim = jobs.claim(connection, job, 600)
        without.expire()
        assert having_audio(without) == {"first", "second", "queued"}
        with database.write() as connection:
            jobs.release(connection, claim, blameless=True)
        without.expire()
        assert having_audio(without) == {"queued"}
        assert without.status().queue.neural == 0


def uploads_in(folder):
    return list(folder.glob("??/*"))


def test_erasing_while_the_audio_is_unmounted_says_so_and_is_finished_later(archive, tmp_path):
    audio, first = archive.settings.data / "audio", archive.add(clip(0))
    audio.rename(tmp_path / "unmounted")
    audio.mkdir()
    with pytest.raises(Unavailable, match="unmounted"):
        archive.erase(first.id)
    assert archive.recordings().recordings == []
    with pytest.raises(Unavailable, match="cannot be removed"):
        archive.services.operations.inspect()
    archive.erase(archive.add(clip(1)).id)  # Its own audio is in reach.
    shutil.rmtree(audio)
    (tmp_path / "unmounted").rename(audio)
    archive.services.operations.inspect()
    assert uploads_in(audio) == []


def test_erasure_needs_neither_the_pending_folder_nor_the_file(archive):
    audio, lost = archive.settings.data / "audio", archive.add(clip(0))
    uploads_in(audio)[0].unlink()
    other = archive.add(clip(1))
    (audio / "pending").rmdir()
    archive.erase(lost.id)
    archive.erase(other.id)
    assert uploads_in(audio) == archive.recordings().recordings == []


def test_a_killed_backup_leaves_no_draft_past_the_next_erasure(with_network, tmp_path):
    killed = "import os, sys, voxseek, voxseek.services.admin.backup as backup\n"
    killed += "backup.sync_file = lambda file: os._exit(0)\n"
    killed += "voxseek.Archive(sys.argv[1]).backup('backup.zip')"
    subprocess.run([sys.executable, "-c", killed, with_network.settings.data], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("backup.zip.*.part"))
    with_network.erase(with_network.recordings().recordings[0].id)
    assert not list(tmp_path.glob("backup.zip*"))


@pytest.fixture
def small_disk(tmp_path):
    """Only root can mount one."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("cannot mount a file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_erasure_works_on_a_full_disk(small_disk):
    with Archive(small_disk / "data") as archive:
        added = [archive.add(clip(speaker)) for speaker in range(2)]
        archive.search(clip(0))
    for recording in added:
        with pytest.raises(OSError, match="No space"), (small_disk / "filler").open("ab", 0) as filler:
            while True:
                filler.write(bytes(2**16))
        with Archive(small_disk / "data") as archive:
            archive.erase(recording.id)
    assert uploads_in(small_disk / "data" / "audio") == []


def test_the_reserve_is_given_up_for_an_erasure_and_taken_back(with_network, monkeypatch):
    file, seen = with_network.settings.data / "voxseek.db.reserve", []
    assert file.stat().st_size == reserve.RESERVE_BYTES
    usage = shutil.disk_usage(file)
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: usage._replace(free=reserve.RESERVE_BYTES - file.stat().st_size)
    )
    with erasing(with_network.services.opener.open()):
        seen.append(file.stat().st_size)
    assert [*seen, file.stat().st_size] == [0, reserve.RESERVE_BYTES - reserve.OPENING_BYTES]


def test_prints_expire_only_when_asked_to(filled, database):
    filled.enrol("host", clip(0, 8))
    for keep_prints, left in ((None, 15), (1, 15), (1e-9, 0)):
        with Archive(filled.settings.data, database=database, keep_prints=keep_prints) as archive:
            archive.expire()
            assert archive.status().voices == left
    assert len(filled.speaker("host").samples) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_files_are_private_to_their_owner(with_network):
    with_network.search(clip(0))
    data = with_network.settings.data
    assert [path for path in (data, *data.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
