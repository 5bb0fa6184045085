"""Everyday work asks no more of the database in a large archive than in a small one."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.clips import clip
from voxseek import Archive
from voxseek.store import recordings
from voxseek.store.database import Database, database_url


@pytest.fixture
def steps():
    """Grows by one for every hundred instructions that SQLite runs."""
    counted = []

    def count(connection, _record):
        connection.set_progress_handler(lambda: counted.append(1), 100)

    sa.event.listen(sa.Engine, "connect", count)
    yield counted
    sa.event.remove(sa.Engine, "connect", count)


def add_old_recordings(data, count):
    old = {"name": "old", "digest": "", "status": "ready", "created_at": 0, "metadata": {"show": "old"}}
    with closing(Database(database_url(None, data))) as database, database.write() as connection:
        recordings.add(connection, [old] * count)


def test_adding_listing_searching_and_erasing_do_not_walk_the_archive(tmp_path, steps):
    def steps_of_a_day():
        steps.clear()
        added = archive.add(clip(0, 1), metadata={"show": "new"})
        archive.work()
        for options in ({}, {"newest_first": True}, {"status": "failed"}, {"metadata": {"show": "new"}}):
            archive.recordings(**options)
        assert archive.search(speaker="host").hits[0].recording_id == added.id
        archive.erase(added.id)
        return len(steps)

    with Archive(tmp_path) as archive:
        archive.enrol("host", clip(0))
        archive.update_speaker("host", watch=1)
        add_old_recordings(tmp_path, 1000)
        small = steps_of_a_day()
        add_old_recordings(tmp_path, 20_000)
        assert 0 < steps_of_a_day() < 1.2 * small
