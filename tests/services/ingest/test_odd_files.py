import os
import sys
import time
from pathlib import Path

import pytest

from tests.clips import clip
from tests.folders import counts, linux, listed, posix, put, reasons
from voxseek import Archive
from voxseek.common import limits
from voxseek.runtime.sandbox import Sandbox
from voxseek.services.ingest import examining
from voxseek.services.ingest.survey import Survey
from voxseek.services.ingest.walking import LeftOut, walk


def test_content_decides_what_is_audio(local, folder):
    put(folder / "no extension", clip(3, seconds=3))
    put(folder / "cover.wav", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256)) * 9)
    put(folder / "list.m3u", b"#EXTM3U\na.wav\n")
    put(folder / "notes.mp3", b"Running order\n" * 20)
    put(folder / "broken.flac", b"fLaC" + bytes(100))
    report = local.index(folder)
    assert list(reasons(report.skipped)) == ["list.m3u"]
    assert sorted(reasons(report.failed)) == ["broken.flac", "cover.wav", "notes.mp3"], (
        "They are named like audio."
    )
    assert "damaged" in reasons(report.failed)["broken.flac"]
    assert local.status().recordings == {"queued": 0, "indexing": 0, "ready": 4, "failed": 0}
    put(folder / "broken.flac", clip(4, seconds=3))
    assert "broken.flac" not in reasons(local.index(folder).failed)


def test_a_file_cut_short_is_indexed_and_listed(local, folder):
    put(folder / "cut.wav", clip(3)[:160_000])
    report = local.index(folder)
    assert (report.new, report.failed, list(reasons(report.damaged))) == (4, [], ["cut.wav"])


@pytest.mark.parametrize("kept_bytes", [160_000, 20_000])
def test_a_file_that_is_put_back_whole_is_not_damaged_while_it_waits(local, folder, kept_bytes):
    put(folder / "cut.wav", clip(3)[:kept_bytes])
    assert local.index(folder / "cut.wav").damaged
    put(folder / "cut.wav", clip(3))
    report = local.index(folder / "cut.wav", wait=False)
    (waiting,) = local.recordings().recordings
    assert (report.changed, report.queued, report.damaged) == (1, 1, [])
    assert (waiting.damage, waiting.notices) == ([], [])


def test_files_hashed_by_several_children_keep_their_order(tmp_path):
    names = [f"{number:02}.wav" for number in range(20)]
    for number, name in enumerate(names):
        put(tmp_path / "many" / name, clip(0, seconds=3)[: 60_000 + 2 * number])
    put(tmp_path / "many" / "10 broken.flac", b"fLaC" + bytes(100))
    with Archive(tmp_path / "data", serving=True, workers=8) as archive:
        report = archive.index(tmp_path / "many", wait=False)
        assert [one.name for one in archive.recordings().recordings] == names
    assert (report.new, list(reasons(report.failed))) == (20, ["10 broken.flac"])


def test_a_file_past_the_limits_is_a_failure_but_no_recording(local, folder, monkeypatch):
    monkeypatch.setattr(limits, "RECORDING_BYTES", 170_000)
    report = local.index(folder)
    assert (report.new, "limit" in reasons(report.failed)["c.wav"]) == (2, True)


@posix
def test_links_loops_and_pipes(local, folder, tmp_path):
    outside = put(tmp_path / "outside" / "d.wav", clip(3, seconds=3))
    (folder / "0 loop").symlink_to(folder)
    (folder / "0 twin.wav").symlink_to(folder / "a.wav")
    (folder / "linked").symlink_to(outside.parent)
    (folder / "itself").symlink_to(folder / "itself")
    (folder / "dangling").symlink_to(tmp_path / "nothing")
    os.mkfifo(folder / "pipe.wav")
    report = local.index(folder)
    assert sorted(listed(local, folder)) == ["a.wav", "b.wav", "deep/c.wav", "linked/d.wav"]
    assert (sorted(reasons(report.skipped)), report.failed) == (["dangling", "itself", "pipe.wav"], [])
    assert counts(local.index(outside)) == {"copies": 1}


@linux
def test_odd_names(archive, folder):
    names = [b"caf\xe9.wav", b"caf\xe8.wav", b"line\nbreak \x1b[31m.wav", b"-%_'\\.wav", b".dot", b"x" * 255]
    odd = folder / os.fsdecode(b"\xff\xfe")
    for take, name in enumerate(names):
        put(odd / os.fsdecode(name), clip(3, take, seconds=3))
    assert counts(archive.index(odd)) == {"new": 6}
    assert counts(archive.index(odd)) == {"unchanged": 6}
    assert {one.status for one in archive.recordings().recordings} == {"ready"}


def test_hidden_folders_bins_and_snapshots_are_indexed_only_by_name(local, folder):
    bins = [
        ".Trash",
        "$RECYCLE.BIN",
        "$Recycle.Bin",
        "RECYCLER",
        "#recycle",
        "@Recycle",
        "~snapshot",
        "#snapshot",
    ]
    bins += [
        "@Recently-Snapshot",
        "@eaDir",
        "@GMT-2024.05.31-12.00.00",
        "System Volume Information",
        "lost+found",
    ]
    for number, name in enumerate(bins):
        put(folder / str(number) / name / "d.wav", clip(3, seconds=3))
    for take, name in enumerate(["Recycled", "Snapshots", "#1 hits", "@home"]):
        put(folder / name / "d.wav", clip(4, take, seconds=3))
    report = local.index(folder, wait=False)
    assert (counts(report), set(reasons(report.skipped))) == ({"new": 7}, set(bins))
    assert counts(local.index(folder, folder / "0" / ".Trash", wait=False)) == {"new": 1, "unchanged": 7}


def test_a_folder_that_cannot_be_listed_goes_offline(local, folder, monkeypatch):
    local.index(folder)
    if sys.platform == "win32" or os.geteuid() == 0:  # Permissions do not bind here.
        scandir, access = os.scandir, os.access

        def refusing(path):
            if os.fsdecode(path).endswith("deep"):
                raise PermissionError(13, "Permission denied")
            return scandir(path)

        monkeypatch.setattr(os, "scandir", refusing)
        monkeypatch.setattr(
            os, "access", lambda path, mode: b"deep" not in os.fsencode(path) and access(path, mode)
        )
    (folder / "deep").chmod(0)
    try:
        report = local.index(folder)
    finally:
        (folder / "deep").chmod(0o700)
    assert reasons(report.failed) == {"deep": "It cannot be read: Permission denied."}
    assert (counts(report), report.offline) == ({"unchanged": 2}, [str(folder / "deep" / "c.wav")])


@pytest.mark.parametrize("data", ["voxseek", "."])
def test_the_archive_does_not_index_itself(folder, data):
    with Archive(folder / data) as archive:
        archive.add(clip(3, seconds=3))
        report = archive.index(folder)
    assert (counts(report), report.skipped, report.failed) == ({"new": 3}, [], [])


def troubled(files):
    """Stands in for a decoder that crashes on a.wav and hangs on b.wav."""
    for file in files:
        if file.path.endswith(b"a.wav"):
            os._exit(3)
        if file.path.endswith(b"b.wav"):
            time.sleep(3600)
        yield examining.Sound(file, "digest", "sampled", 1.0, None)


class TroubledSandbox(Sandbox):
    def stream(self, _function, files):
        if files[0].path.endswith(b"b.wav"):
            self.call(troubled_ready)  # Only the hang meets a short patience, not the child's start.
            self._idle[0]._patience = 0.3
        return super().stream(troubled, files)


def troubled_ready():
    pass


def test_a_decoder_that_crashes_or_hangs_costs_one_file(folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    sandbox, files = TroubledSandbox(patience=600), list(walk([os.fsencode(folder)], Survey(), own=[]))
    crashed, hung, sound = examining.examine(sandbox, files)
    sandbox.close()
    assert isinstance(crashed, LeftOut) and "crashed" in crashed.reason
    assert isinstance(hung, LeftOut) and "hung" in hung.reason
    assert sound.file == files[2]
    assert (crashed.file, hung.file) == (None, None), "The next run tries them again."
