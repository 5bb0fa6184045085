import zipfile
from dataclasses import replace

import pytest

from tests.clips import clip
from tests.services.conftest import names, voice_of
from voxseek import Archive
from voxseek.errors import AudioGone, Conflict, InvalidInput
from voxseek.model.file import dump_model, load_model, packaged_model


@pytest.fixture
def other_model(tmp_path):
    path = tmp_path / "other.npz"
    path.write_bytes(dump_model(replace(load_model(packaged_model()), recipe="renamed")))
    return path


def test_a_backup_carries_a_live_archive_to_postgresql_and_back(filled, tmp_path, postgres_server):
    from tests.postgres import new_database

    filled.enrol("host", clip(1, 8))
    filled.reject("host", voice=voice_of(filled, "1-2"))
    key, queued = filled.create_key("desk"), filled.add(clip(6), wait=False)
    filled.backup(tmp_path / "first.zip")
    with new_database(postgres_server) as url, Archive(tmp_path / "second", database=url) as second:
        second.restore(tmp_path / "first.zip")
        second.backup(tmp_path / "second.zip")
        with pytest.raises(Conflict):
            second.restore(tmp_path / "first.zip")
        assert second.work() == 1
    with Archive(tmp_path / "third") as third:
        third.restore(tmp_path / "second.zip")
        assert (third.recordings(), third.speakers()) == (filled.recordings(), filled.speakers())
        assert third.search(speaker="host").hits == filled.search(speaker="host").hits
        third.resume_key("desk")
        assert third.services.access.authenticate(key) == ("desk", "search")
        assert (third.work(), third.excerpt(queued.id)[44:]) == (
            1,
            filled.add(clip(6)) and filled.excerpt(queued.id)[44:],
        )


def test_a_backup_replaces_nothing_and_a_damaged_one_restores_nothing(archive, tmp_path):
    archive.add(clip(0))
    archive.backup(tmp_path / "whole.zip")
    with pytest.raises(Conflict):
        archive.backup(tmp_path / "whole.zip")
    with (
        zipfile.ZipFile(tmp_path / "whole.zip") as whole,
        zipfile.ZipFile(tmp_path / "part.zip", "w") as part,
    ):
        part.writestr("voxseek.db", whole.read("voxseek.db"))
    with Archive(tmp_path / "new") as new:
        with pytest.raises(InvalidInput, match="not a whole backup"):
            new.restore(tmp_path / "part.zip")
        new.restore(tmp_path / "whole.zip")
        assert new.status().voices == 1


def test_a_reindex_keeps_searches_whole_and_what_users_said(filled, other_model):
    filled.enrol("host", clip(1, 8))
    filled.enrol("host", voice=voice_of(filled, "1-0"))
    filled.reject("host", voice=voice_of(filled, "1-2"))
    before = filled.speaker("host")
    assert filled.reindex(other_model).recordings == 16
    filled.add(clip(1, 4), name="1-4")
    assert [model.voices for model in filled.status().models] == [1, 16]
    for _ in ("midway", "after"):
        by_name, by_clip = filled.search(speaker="host"), filled.search(clip(1, 9))
        assert (set(names(by_name)[:3]), by_name.searched, by_name.notices) == ({"1-0", "1-1", "1-4"}, 15, [])
        assert set(names(by_clip)[:4]) == {"1-0", "1-1", "1-2", "1-4"}
        filled.work()
    assert [(model.recipe, model.voices) for model in filled.status().models] == [("renamed", 17)]
    said = filled.speaker("host")
    assert [one.voice_id for one in said.samples + said.rejections] == [
        one.voice_id for one in before.samples + before.rejections
    ]


def test_an_archive_keeps_its_model_and_is_searched_without_its_audio(tmp_path, other_model):
    with Archive(tmp_path / "data", model=other_model, keep_audio=0) as old:
        old.add(clip(0), name="old")
        old.expire()
    with Archive(tmp_path / "data") as upgraded:
        assert upgraded.status().models[0].recipe == "renamed"
        assert upgraded.reindex().recordings == 0
        upgraded.add(clip(1), name="new")
        assert names(upgraded.search(clip(0, 1))) == ["old", "new"]
        assert "were not searched" in upgraded.search(voice=voice_of(upgraded, "old")).notices[0]
    with pytest.raises(Conflict, match="voxseek reindex"):
        Archive(tmp_path / "data", model=other_model).status()


def test_lost_audio_is_reported_and_the_rest_is_saved(archive, tmp_path):
    archive.add(clip(0), name="lost")
    next((archive.settings.data / "audio").glob("??/*")).unlink()
    with pytest.raises(AudioGone, match="'lost'"):
        archive.backup(tmp_path / "rest.zip")
    with Archive(tmp_path / "new") as new:
        new.restore(tmp_path / "rest.zip")
        assert [(one.name, one.has_audio) for one in new.recordings().recordings] == [("lost", False)]
