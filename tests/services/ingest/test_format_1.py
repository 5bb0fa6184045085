"""Recordings that still have the digests of format 1. tests/services/admin/test_formats.py migrates some."""

import hashlib
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.clips import clip
from tests.folders import counts, listed, put, tagged
from voxseek.audio.digest import sampled_digest
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.store import recordings


def as_in_format_1(archive):
    core = archive.services.opener.open()
    with core.database.write() as connection:
        for key in recordings.ids_where(connection):
            row = recordings.by_key(connection, key)
            content = row.stored and core.audio.path(row.stored).read_bytes()
            digest = (
                hashlib.sha256(content).hexdigest()
                if content
                else sampled_digest(Path(os.fsdecode(row.path)))
            )
            recordings.update(connection, key, digest=digest, tagged_at=None, date_given=False)


@pytest.fixture
def old(archive, folder):
    archive.index(folder)
    archive.update(listed(archive, folder)["a.wav"].id, recorded_at="2001-02-03")
    as_in_format_1(archive)
    return listed(archive, folder)


def test_files_are_known_again_without_indexing(archive, folder, old):
    assert counts(archive.index(folder)) == {"unchanged": 3}
    put(folder / "renamed.wav", tagged((folder / "a.wav").read_bytes(), "2020-01-01"))
    (folder / "a.wav").unlink()
    put(folder / "b.wav", tagged((folder / "b.wav").read_bytes(), "2020-01-01"))
    shutil.copy(folder / "deep" / "c.wav", folder / "copy.wav")
    report = archive.index(folder, wait=False)
    assert (counts(report), report.queued) == ({"moved": 1, "changed": 1, "copies": 1, "unchanged": 1}, 0)
    now = listed(archive, folder)
    assert [one.id for one in now.values()] == [one.id for one in old.values()]
    assert (now["renamed.wav"].recorded_at.year, now["b.wav"].recorded_at.year) == (2001, 2020)


@pytest.mark.parametrize(("tag", "year"), [(None, 2001), ("2020-01-01", 2020)])
def test_a_date_outlasts_an_edit_that_brings_none(archive, folder, old, tag, year):
    edited = clip(5, seconds=4)
    put(folder / "a.wav", tagged(edited, tag) if tag else edited)
    archive.index(folder)
    assert listed(archive, folder)["a.wav"].recorded_at.year == year


def test_a_name_and_a_date_outlast_truncation(archive, folder, old):
    archive.enrol("Ada", voice=old["a.wav"].voices[0].id)
    before, whole = listed(archive, folder), (folder / "a.wav").read_bytes()
    put(folder / "a.wav", whole[:5000])
    archive.index(folder)
    put(folder / "a.wav", whole)
    archive.index(folder)
    assert listed(archive, folder) == before


def test_files_whose_samples_agree_are_still_told_apart(local, tmp_path):
    samples = np.zeros((2, 200 * 16000), np.float32)
    samples[:, 4 * 16000 : 8 * 16000] = utterance(0, 4), utterance(1, 4)
    first = put(tmp_path / "radio" / "first.wav", wav_bytes(samples[0]))
    local.index(first.parent)
    as_in_format_1(local)
    second = put(first.with_name("second.wav"), wav_bytes(samples[1]))
    assert sampled_digest(first) == sampled_digest(second)
    first.unlink()
    assert counts(local.index(first.parent, wait=False)) == {"new": 1}


def test_copies_that_were_recordings_of_their_own_stay_apart_when_they_move(local, folder):
    put(folder / "deep" / "a.wav", clip(5, seconds=4))
    local.index(folder, wait=False)
    shutil.copy2(folder / "a.wav", folder / "deep" / "a.wav")
    as_in_format_1(local)
    before = {name: one.id for name, one in listed(local, folder).items()}
    moved = folder.rename(folder.with_name("elsewhere"))
    assert counts(local.index(moved, wait=False)) == {"moved": 4}
    assert {name: one.id for name, one in listed(local, moved).items()} == before


def test_an_erased_file_stays_out_and_frees_its_path(archive, folder, old):
    archive.erase(old["a.wav"].id)
    assert len(archive.index(folder).skipped) == 1
    put(folder / "retagged.wav", tagged((folder / "a.wav").read_bytes(), "2020-01-01"))
    put(folder / "a.wav", clip(5, seconds=4))
    report = archive.index(folder, wait=False)
    assert (counts(report), len(report.skipped)) == ({"new": 1, "unchanged": 2}, 1)


def test_an_upload_is_known_again(local):
    first = local.add(clip(0), name="a.wav", wait=False)
    as_in_format_1(local)
    for content in (clip(0), tagged(clip(0), "2020-01-01")):
        assert local.add(content, name="a.wav", wait=False).id == first.id
