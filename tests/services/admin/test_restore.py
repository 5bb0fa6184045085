import zipfile

import pytest

from tests.clips import clip
from voxseek import Archive
from voxseek.errors import Conflict, InvalidInput, NotFound


@pytest.fixture
def used(tmp_path):
    """A data folder with a backup of it. Its scan cache holds a print."""
    with Archive(tmp_path / "data") as archive:
        archive.add(clip(0), id="first")
        archive.search(clip(0))
        archive.backup(tmp_path / "backup.zip")
        yield archive


def lose_the_database(archive):
    archive.close()
    (archive.settings.data / "voxseek.db").unlink()


def test_restoring_into_a_used_folder_leaves_no_old_cache(used, tmp_path):
    [cache] = (tmp_path / "data" / "cache").glob("*-*/")
    lose_the_database(used)
    used.restore(tmp_path / "backup.zip")
    assert not cache.exists()
    assert used.excerpt("first")
    assert not list((tmp_path / "data" / "audio" / "pending").iterdir())


def test_uploads_that_the_backup_does_not_know_are_neither_deleted_nor_orphaned(used, tmp_path):
    used.add(clip(1))
    lose_the_database(used)
    with pytest.raises(Conflict, match="1 uploads"):
        used.restore(tmp_path / "backup.zip")
    assert len(list((tmp_path / "data" / "audio").glob("??/*"))) == 2


def test_an_earlier_database_in_the_folder_is_refused(used, tmp_path):
    elsewhere = Archive(tmp_path / "data", database=f"sqlite:///{tmp_path / 'other.db'}")
    with elsewhere, pytest.raises(Conflict, match="another archive"):
        elsewhere.restore(tmp_path / "backup.zip")


def test_a_damaged_backup_leaves_the_audio_folder_as_it_was(used, tmp_path):
    [upload] = (tmp_path / "data" / "audio").glob("??/*")
    used.add(clip(1))
    used.backup(tmp_path / "later.zip")
    lose_the_database(used)
    for path in set((tmp_path / "data" / "audio").glob("??/*")) - {upload}:
        path.unlink()
    with zipfile.ZipFile(tmp_path / "later.zip") as bundle:
        offset = bundle.getinfo(f"audio/{upload.name}").header_offset
    with (tmp_path / "later.zip").open("r+b") as file:
        file.seek(offset + 5000)
        file.write(b"damage")
    with pytest.raises(InvalidInput, match="not a whole backup"):
        used.restore(tmp_path / "later.zip")
    assert list((tmp_path / "data" / "audio").glob("??/*")) == [upload]
    assert upload.read_bytes() == clip(0)


def test_restored_keys_work_only_once_they_are_resumed(tmp_path, database):
    with Archive(tmp_path / "old") as old:
        secrets = [old.create_key(name) for name in ("desk", "leaked", "revoked")]
        old.revoke_key("revoked")
        old.backup(tmp_path / "backup.zip")
    with Archive(tmp_path / "data", database=database) as archive:
        archive.restore(tmp_path / "backup.zip")
        access = archive.services.access
        assert access.has_keys()
        assert [key.suspended for key in archive.api_keys()] == [True, True, False]
        assert not any(map(access.authenticate, secrets))
        archive.resume_key("desk")
        with pytest.raises(NotFound):
            archive.resume_key("revoked")
        assert list(map(access.authenticate, secrets)) == [("desk", "search"), None, None]
