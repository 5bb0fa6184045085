import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clips import clip
from tests.folders import counts, listed, put, touch
from voxseek.errors import AudioGone, InvalidInput, NotFound


def test_a_folder_becomes_searchable_and_its_audio_stays(archive, folder):
    seen = []
    report = archive.index(folder, on_progress=seen.append)
    assert (counts(report), report.queued, report.audio_hours) == ({"new": 3}, 0, round(15 / 3600, 4))
    assert (seen[-1].recordings_done, seen[-1].seconds_done, seen[-1].seconds) == (3, 15, 15)
    assert archive.search(clip(1, seconds=5)).hits[0].name == "b.wav"
    assert {one.recorded_at for one in listed(archive, folder).values()} == {None}
    assert not list(archive.settings.data.glob("audio/*/*"))


def test_a_second_run_does_only_what_is_new_or_changed(archive, folder):
    archive.index(folder)
    before = listed(archive, folder)
    put(folder / "a.wav", clip(5, seconds=7))
    put(folder / "new.wav", clip(6, seconds=4))
    touch(folder / "b.wav")
    report = archive.index(folder, wait=False)
    assert (counts(report), report.queued) == ({"new": 1, "changed": 2, "unchanged": 1}, 2)
    assert counts(archive.index(folder)) == {"unchanged": 4}
    after = listed(archive, folder)
    assert (after["a.wav"].id, after["a.wav"].seconds) == (before["a.wav"].id, 7)
    assert {one.status for one in after.values()} == {"ready"}


def test_a_file_with_other_content_is_not_played_until_it_is_indexed_again(archive, folder):
    archive.index(folder)
    replaced, touched = (listed(archive, folder)[name].id for name in ("a.wav", "b.wav"))
    put(folder / "a.wav", clip(5, seconds=7))
    touch(folder / "b.wav")
    assert archive.excerpt(touched, end=1)
    with pytest.raises(AudioGone, match="has changed since it was indexed"):
        archive.excerpt(replaced, end=1)
    assert "has changed" in archive.search(recording=replaced, start=0.5).notices[-1]
    archive.index(folder)
    assert archive.excerpt(replaced, start=6)


def test_an_unchanged_folder_is_checked_without_opening_a_file(local, folder):
    put(folder / "notes.txt", b"running order " * 50)
    first = local.index(folder)
    for path in [folder / "a.wav", folder / "notes.txt"]:  # Opened, they would now be something else.
        attributes = path.stat()
        path.write_bytes(bytes(attributes.st_size))
        os.utime(path, ns=(attributes.st_atime_ns, attributes.st_mtime_ns))
    second = local.index(folder)
    assert (counts(second), second.failed) == ({"unchanged": 3}, [])
    assert second.skipped == first.skipped != []


def test_a_moved_file_keeps_its_recording_and_a_copy_shares_it(archive, folder):
    archive.index(folder)
    before = listed(archive, folder)
    archive.update(before["b.wav"].id, name="The interview")
    (folder / "a.wav").rename(folder / "deep" / "renamed.wav")
    (folder / "b.wav").rename(folder / "z.wav")
    shutil.copy2(folder / "deep" / "c.wav", folder / "copy.wav")
    report = archive.index(folder, wait=False)
    assert (counts(report), report.queued, report.offline) == (
        {"moved": 2, "copies": 1, "unchanged": 1},
        0,
        [],
    )
    after = listed(archive, folder)
    assert (after["deep/renamed.wav"].id, after["deep/renamed.wav"].name) == (
        before["a.wav"].id,
        "renamed.wav",
    )
    assert (after["z.wav"].id, after["z.wav"].name) == (before["b.wav"].id, "The interview")
    assert after["deep/c.wav"].paths == [str(folder / "deep" / "c.wav"), str(folder / "copy.wav")]


def test_a_moved_folder_keeps_its_recordings(local, folder):
    shutil.copy2(folder / "a.wav", folder / "deep" / "a.wav")
    local.index(folder, wait=False)
    before = {name: one.id for name, one in listed(local, folder).items()}
    moved = folder.rename(folder.with_name("elsewhere"))
    assert counts(local.index(moved)) == {"moved": 3, "copies": 1}
    assert {name: one.id for name, one in listed(local, moved).items() if one.status == "ready"} == before


def test_files_that_swap_names_keep_their_recordings(archive, folder):
    archive.index(folder)
    before = listed(archive, folder)
    (folder / "a.wav").rename(folder / "spare")
    (folder / "b.wav").rename(folder / "a.wav")
    (folder / "spare").rename(folder / "b.wav")
    report = archive.index(folder, wait=False)
    assert (counts(report), report.queued, report.offline) == ({"moved": 2, "unchanged": 1}, 0, [])
    after = listed(archive, folder)
    assert (after["a.wav"].id, after["b.wav"].id) == (before["b.wav"].id, before["a.wav"].id)
    assert (after["a.wav"].name, after["b.wav"].name) == ("a.wav", "b.wav")


def test_rotated_files_keep_their_recordings_and_the_overwritten_one_its_prints(local, folder):
    local.index(folder)
    before = listed(local, folder)
    (folder / "a.wav").replace(folder / "b.wav")
    put(folder / "a.wav", clip(7, seconds=3))
    report = local.index(folder)
    assert (counts(report), report.offline) == (
        {"moved": 1, "new": 1, "unchanged": 1},
        [str(folder / "b.wav")],
    )
    assert listed(local, folder)["b.wav"].id == before["a.wav"].id
    overwritten = local.recording(before["b.wav"].id)
    assert (overwritten.has_audio, overwritten.voices) == (False, before["b.wav"].voices)


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_an_unmounted_share_goes_offline_and_comes_back(archive, folder, mount_point_stays):
    archive.index(folder)
    before = listed(archive, folder)
    away = folder.rename(folder.with_name("away"))
    if mount_point_stays:
        folder.mkdir()
    report = archive.index(folder)
    assert (len(report.offline), len(report.failed)) == (3, 0 if mount_point_stays else 1)
    assert all(one.offline for one in listed(archive, folder).values())
    assert archive.search(clip(1, seconds=5)).hits[0].name == "b.wav"
    if mount_point_stays:
        folder.rmdir()
    away.rename(folder)
    report = archive.index(folder, wait=False)
    assert (counts(report), report.queued, report.offline) == ({"unchanged": 3}, 0, [])
    assert listed(archive, folder) == before


def test_a_file_that_was_away_when_its_turn_came_is_indexed_on_its_return(archive, folder):
    archive.index(folder, wait=False)
    away = folder.rename(folder.with_name("away"))
    archive.work()
    away.rename(folder)
    assert archive.index(folder).failed == []
    assert {(one.status, one.offline) for one in listed(archive, folder).values()} == {("ready", False)}


def test_only_recordings_under_the_paths_go_offline(local, folder):
    put(folder / "deeper" / "d.wav", clip(3, seconds=3))
    local.index(folder)
    (folder / "deeper" / "d.wav").unlink()
    assert local.index(folder / "deep").offline == []
    assert local.index(folder).offline == [str(folder / "deeper" / "d.wav")]


def test_an_erased_recording_comes_back_only_when_asked_for(archive, folder):
    archive.index(folder)
    archive.erase(listed(archive, folder)["a.wav"].id)
    shutil.copy(folder / "a.wav", folder / "again.wav")
    report = archive.index(folder)
    assert counts(report) == {"unchanged": 2}
    assert ["erased" in notice.reason for notice in report.skipped] == [True, True]
    assert counts(archive.index(folder, restore_erased=True)) == {"new": 1, "copies": 1, "unchanged": 2}
    assert archive.index(folder).skipped == []


def test_overlapping_paths_index_each_file_once(local, folder, monkeypatch):
    monkeypatch.chdir(folder / "deep")
    assert counts(local.index("..", folder / "deep", "c.wav", folder)) == {"new": 3}
    assert counts(local.index(".")) == {"unchanged": 1}


def test_runs_that_overlap_in_time_make_one_recording_a_file(archive, folder):
    for moment in ("new", "moved"):
        runs = [archive.services.imports.start_import(folder) for _ in range(3)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda run: run.register(), runs))
        assert sum(getattr(run.report(), moment) for run in runs) == {"new": 3, "moved": 1}[moment]
        assert [one.offline for one in listed(archive, folder).values()] == [False] * 3
        (folder / "a.wav" if moment == "new" else folder / "moved.wav").rename(folder / "moved.wav")


def test_a_mistyped_path_makes_no_archive(local, folder):
    with pytest.raises(NotFound, match="radoi is not there"):
        local.index(folder, folder.with_name("radoi"))
    for nothing in [(), ("",)]:
        with pytest.raises(InvalidInput, match="Name the files"):
            local.index(*nothing)
    assert not local.settings.data.exists()


def test_erased_audio_does_not_return_in_the_place_of_another_file(local, folder):
    local.index(folder)
    local.erase(listed(local, folder)["a.wav"].id)
    shutil.copy(folder / "a.wav", folder / "b.wav")
    report = local.index(folder)
    assert (counts(report), len(report.skipped)) == ({"unchanged": 1}, 2)
    assert report.offline == [str(folder / "b.wav")]
