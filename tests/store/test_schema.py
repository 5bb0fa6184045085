import subprocess
from importlib import resources

import psutil
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.processes import VOXSEEK
from voxseek import Archive
from voxseek.errors import Conflict, InvalidInput, NotFound, Unavailable
from voxseek.runtime.machine import network_filesystem
from voxseek.store import schema, tables


def test_head_names_the_newest_migration():
    assert ScriptDirectory(str(resources.files("voxseek.migrations"))).get_heads() == [schema.HEAD]


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
def test_migrations_build_the_tables_that_the_code_uses(archive):
    with archive.services.opener.open().database.read() as connection:
        # Only the migration describes the indexes that differ between the databases, or are on expressions.
        options = {"include_name": lambda name, *_: "_search" not in (name or "")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []


def test_processes_may_create_one_archive_together(tmp_path, database):
    flags = ["--data", tmp_path / "data", "--database", database]
    makers = [subprocess.Popen([*VOXSEEK, "keys", "create", f"key-{n}", *flags]) for n in range(3)]
    assert [maker.wait() for maker in makers] == [0, 0, 0]
    with Archive(tmp_path / "data", database=database) as archive:
        assert sorted(key.name for key in archive.api_keys()) == ["key-0", "key-1", "key-2"]


def test_an_archive_from_a_newer_release_is_refused(archive, database):
    with archive.services.opener.open().database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Voxseek"):
        Archive(archive.settings.data, database=database).status()


def test_reading_never_makes_an_archive(tmp_path, database):
    for _ in range(2):
        with pytest.raises(NotFound, match="no archive"):
            Archive(tmp_path / "data", database=database).search(voice="any")
    assert not (tmp_path / "data").exists()


def test_sqlite_is_refused_on_a_network_filesystem(tmp_path, monkeypatch):
    mounts = psutil.disk_partitions(all=True)
    share = mounts[0]._replace(mountpoint=str(tmp_path / "share"), fstype="nfs4")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [*mounts, share])
    assert network_filesystem(tmp_path / "shared-nothing") is None
    with pytest.raises(InvalidInput, match=r"network filesystem \(nfs4\)"):
        Archive(tmp_path / "share" / "data").create()


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    from tests.postgres import free_port

    with pytest.raises(Unavailable) as refusal:
        Archive(tmp_path, database=f"postgresql://user:hunter2@127.0.0.1:{free_port()}/db").status()
    assert "hunter2" not in str(refusal.value)
