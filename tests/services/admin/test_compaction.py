"""What deleting rows leaves in a database's files, and that compaction removes it."""

import re

import numpy as np
import pytest

from voxseek import Archive
from voxseek.services.shared import compactor
from voxseek.services.shared.erasing import erase_recordings, erasing
from voxseek.store import compaction, state, tables
from voxseek.store.database import batches

_RELATION_FILES = """
    SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
    WHERE relkind IN ('r', 'i', 't') AND NOT relisshared AND pg_relation_filepath(oid) IS NOT NULL
"""


def names_in_files(database, pattern=rb"secret-(\d+)-"):
    if database.file:
        contents = [path.read_bytes() for path in database.file.parent.glob("voxseek.db*")]
    else:
        with database.read() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            contents = list(connection.exec_driver_sql(_RELATION_FILES).scalars())
            values = "SELECT concat(most_common_vals, histogram_bounds) FROM pg_stats"
            contents += [text.encode() for text in connection.exec_driver_sql(values).scalars()]
    return {int(number) for content in contents for number in re.findall(pattern, content)}


def fill(database, count):
    """Rows that grow after they were added, as a recording's does, and so move between pages."""
    rng, recordings = np.random.default_rng(0), tables.recordings
    with database.write() as connection:
        keys = list(state.new_keys(connection, count))
        rows = [{"key": key, "id": f"{key}", "name": f"secret-{key}-", "digest": f"{key}"} for key in keys]
        connection.execute(recordings.insert().values(created_at=0), rows)
        for key in rng.permutation(keys).tolist():
            grown = {"note": f"secret-{key}-" + "x" * int(rng.integers(400))}
            connection.execute(recordings.update().filter_by(key=key).values(metadata=grown))
    with database.read() as connection:
        connection.exec_driver_sql("ANALYZE")
    return rng.permutation(keys).tolist()


def erase(archive, keys):
    with erasing(archive.services.opener.open()) as connection:
        for some in batches(keys, 10):
            erase_recordings(connection, some)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(compactor, "_BYTES_A_SECOND", 1)


@pytest.mark.parametrize("kept", [300, 0])
def test_a_process_leaves_nothing_of_what_it_erased(archive, patient, kept):
    database = archive.services.opener.open().database
    keys = fill(database, 1200)
    erase(archive, keys[kept:])
    archive.close()
    assert names_in_files(archive.services.opener.open().database) == set(keys[:kept])


@pytest.mark.parametrize("by", ["service", "command"])
def test_what_another_process_left_is_finished(archive, database, monkeypatch, by):
    monkeypatch.setattr(compactor, "_LONGEST_DELAY", 0.2)
    core = archive.services.opener.open()
    keys = fill(core.database, 1200)
    with Archive(archive.settings.data, database=database, compaction="off") as other:
        erase(other, keys[300:])
    assert names_in_files(core.database) > set(keys[:300]), "Deleting alone leaves some."
    if by == "service":
        archive.services.operations.tidy()
    else:
        archive.compact()
    if timer := core.compactor._timer:
        timer.join()
    assert names_in_files(core.database) == set(keys[:300])


def test_an_erasure_stays_owed_while_an_older_transaction_could_see_it(
    postgres_url, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(compaction, "_POLLS", 2)
    with (
        Archive(tmp_path, database=postgres_url) as archive,
        Archive(tmp_path, database=postgres_url) as other,
    ):
        database = other.create().services.opener.open().database
        keys = fill(database, 5)
        with database.snapshot() as connection:
            state.read(connection)
            erase(archive, keys)
            archive.close()
        assert "older transaction" in caplog.text
        with database.read() as connection:
            assert state.read(connection).compacted == 0
