"""What erasure and retention look for."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from voxseek.store import state
from voxseek.store.database import NOW, Row, batches
from voxseek.store.jobs import Lane
from voxseek.store.recordings import RECORDED, ids_where, refers_to
from voxseek.store.tables import erased_uploads, jobs, labels, recordings

ABANDONED = -1  # in place of an erasure's number, for an object that no recording ever referred to


def added_before(connection: sa.Connection, cutoff: float) -> dict[int, str]:
    return ids_where(connection, recordings.c.created_at < cutoff, RECORDED)


def unused_samples(connection: sa.Connection) -> list[int]:
    confirmed = sa.exists().where(labels.c.recording_key == recordings.c.key, labels.c.confirmed)
    return list(ids_where(connection, recordings.c.is_sample == sa.true(), ~confirmed))


def erase_uploads(connection: sa.Connection, keys: Sequence[int]) -> None:
    """Take their audio from these recordings, and list its files for removal after the commit."""
    chosen = recordings.c.key.in_(keys) & recordings.c.stored.is_not(None)
    erasure = sa.literal(state.read(connection).erasures, sa.BigInteger)
    files = sa.select(recordings.c.stored, erasure).where(chosen)
    connection.execute(erased_uploads.insert().from_select(["name", "erasure"], files))
    connection.execute(recordings.update().where(chosen).values(stored=None))


def erased_uploads_left(connection: sa.Connection) -> list[Row]:
    return list(connection.execute(sa.select(*erased_uploads.c["name", "erasure"]).filter_by(due=None)))


def expect_upload(connection: sa.Connection, url: str, seconds: float) -> None:
    connection.execute(erased_uploads.insert().values(name=url, erasure=ABANDONED, due=NOW + seconds))


def is_expected(connection: sa.Connection, url: str) -> bool:
    return connection.scalar(sa.select(erased_uploads.c.due).filter_by(name=url)) is not None


def uploads_among(connection: sa.Connection, urls: Sequence[str]) -> set[str]:
    """The objects that hold uploads, from before they are written until after they are removed."""
    found: set[str] = set()
    for batch in batches(urls):
        kept = sa.select(recordings.c.stored).where(recordings.c.stored.in_(batch))
        passing = sa.select(erased_uploads.c.name).where(erased_uploads.c.name.in_(batch))
        found.update(connection.scalars(sa.union_all(kept, passing)))
    return found


def overdue_uploads(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(erased_uploads.c.name).where(erased_uploads.c.due < NOW)))


def abandon_upload(connection: sa.Connection, url: str) -> None:
    """List an object for removal now, unless its transaction has committed after all."""
    connection.execute(erased_uploads.delete().filter_by(name=url, erasure=ABANDONED))
    is_listed = connection.scalar(sa.select(erased_uploads.c.name).filter_by(name=url))
    if not (is_listed or refers_to(connection, url)):
        connection.execute(erased_uploads.insert().values(name=url, erasure=ABANDONED))


def forget_all_uploads(connection: sa.Connection) -> None:
    connection.execute(erased_uploads.delete())


def forget_erased_uploads(connection: sa.Connection, names: Sequence[str]) -> None:
    for batch in batches(names):
        connection.execute(erased_uploads.delete().where(erased_uploads.c.name.in_(batch)))


def finished_uploads(
    connection: sa.Connection, cutoff: float, served: Collection[Lane], limit: int
) -> list[Row]:
    """Indexed uploads from before `cutoff` with no job left in a lane that is `served`, or seen to be."""
    running = sa.select(jobs.c.lane).where(jobs.c.token.is_not(None), jobs.c.held_until > NOW).distinct()
    awaited = {*map(int, served), *connection.scalars(running)}
    query = sa.select(*recordings.c["key", "id"]).where(
        recordings.c.stored.is_not(None),
        recordings.c.created_at < cutoff,
        recordings.c.model_id.is_not(None),
        ~sa.exists().where(jobs.c.recording_key == recordings.c.key, jobs.c.lane.in_(awaited)),
    )
    return list(connection.execute(query.limit(limit)))


def drop_jobs(connection: sa.Connection, keys: Sequence[int]) -> list[int]:
    """Returns the recordings that had one."""
    dropped = jobs.delete().where(jobs.c.recording_key.in_(keys)).returning(jobs.c.recording_key)
    return list(connection.scalars(dropped))
