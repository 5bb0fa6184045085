"""The databases that people really have."""

import os
import secrets
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from tests import postgres
from tests.clips import clip
from tests.conftest import need
from tests.processes import run
from voxseek import Archive
from voxseek.errors import Unavailable
from voxseek.store import database as databases
from voxseek.store import schema


def refusal(data, url, **options):
    """The one line with which a command that would make an archive ends."""
    done = run("keys", "create", "desk", "--data", data, "--database", url, check=False, **options)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and not data.exists()
    return line


def tables_in(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_postgresql_works_behind_pgbouncer_in_transaction_mode(tmp_path, postgres_url):
    need(postgres.pgbouncer_program(), "PgBouncer")
    with postgres.pgbouncer(postgres_url) as url:

        def use(speaker):
            with Archive(tmp_path / "data", database=url) as archive:
                archive.add(clip(speaker), name=f"Голос {speaker}")
                return {archive.search(clip(speaker, 1)).hits[0].name for _ in range(7)}

        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(use, range(3))) == [{f"Голос {speaker}"} for speaker in range(3)]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgresql_in_another_encoding_is_refused(tmp_path, postgres_server, encoding):
    options = f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0"
    with postgres.new_database(postgres_server, options) as url:
        assert f"encoding {encoding}" in refusal(tmp_path / "data", url)
        assert tables_in(url) == []


def test_an_archive_that_is_in_latin1_postgresql_already_stays_open(tmp_path, postgres_server, monkeypatch):
    with postgres.new_database(postgres_server, "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0") as url:
        with monkeypatch.context() as unchecked, Archive(tmp_path, database=url) as archive:
            unchecked.setattr(schema, "_refuse_unfit_postgresql", lambda *_: None)
            archive.add(clip(0), name="Émission")
        with Archive(tmp_path, database=url) as archive:
            assert archive.search(clip(0, 1)).hits[0].name == "Émission"
            with pytest.raises(Unavailable, match="LATIN1"):
                archive.add(clip(1), name="Голос")


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_postgresql_role_that_may_not_create_is_told_what_to_ask_for(tmp_path, postgres_url, revoked):
    role = f"guest_{secrets.token_hex(4)}"
    as_guest = os.environ | {"PGOPTIONS": f"-c role={role}"}
    with psycopg.connect(postgres_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role}; REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
        try:
            line = refusal(tmp_path / "data", postgres_url, env=as_guest)
            assert tables_in(postgres_url) == []
            owner.execute(line.split("`")[1])
            run("keys", "create", "desk", "--data", tmp_path, "--database", postgres_url, env=as_guest)
        finally:
            owner.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_only_postgresql_needs_its_client_library(tmp_path):
    (tmp_path / "psycopg.py").write_text("raise ImportError('no pq wrapper available.')")
    without = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert "libpq" in refusal(tmp_path / "data", "postgresql:///unused", env=without)
    assert run("keys", "create", "desk", "--data", tmp_path / "data", env=without).stdout.startswith("vox_")


def test_an_old_sqlite_is_refused_with_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"SQLite 3\.35 .* conda-forge"):
        Archive(tmp_path / "data").create()
    assert not (tmp_path / "data").exists()


@pytest.fixture
def sqlite(tmp_path):
    with closing(databases.Database(databases.database_url(None, tmp_path))) as database:
        schema.migrate(database)
        yield database


def test_sqlite_flushes_the_disks_own_cache(sqlite):
    with sqlite.write() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


HOLD = """
import sys, pathlib
from voxseek.store.database import Database, database_url
database = Database(database_url(None, pathlib.Path(sys.argv[1])))
with database.write() as connection:
    connection.exec_driver_sql("COMMIT")  # SQLite's own lock is free now, as during a commit's checkpoint.
    print(flush=True)
    sys.stdin.read()
"""


def test_no_write_or_checkpoint_overlaps_another_process_s_checkpoint(sqlite, tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_WAIT_SECONDS", 0.05)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], **pipes) as other:
        assert other.stdout.readline()
        assert not sqlite.scrub()
        with pytest.raises(Unavailable, match="another write"), sqlite.write():
            pass
        other.kill()
    with sqlite.write() as connection:
        connection.execute(sa.text("DELETE FROM api_keys"))
    assert sqlite.scrub()
