"""The job queue: a table of leases. A job ends in the transaction that stores its result, or not at all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

import sqlalchemy as sa

from voxseek.store.database import Row, batches, now
from voxseek.store.state import new_id
from voxseek.store.tables import jobs, recordings

MAX_ATTEMPTS = 5


class Lane(IntEnum):
    """Lower lanes go first."""

    UPLOAD = 0
    WATCH = 1
    UPLOAD_NEURAL = 2
    BULK = 3
    BULK_NEURAL = 4

    @property
    def kind(self) -> str:
        return ("index", "watch", "neural", "index", "neural")[self]


@dataclass(frozen=True)
class Claim:
    recording_key: int
    lane: Lane
    token: str
    attempt: int


def enqueue(connection: sa.Connection, lane: Lane, keys: Sequence[int]) -> None:
    for batch in batches(keys):
        enqueue_where(connection, lane, recordings.c.key.in_(batch))


def index_again(connection: sa.Connection, lane: Lane, keys: Sequence[int]) -> None:
    """Prints that a recording has stay searchable until the new ones replace them."""
    status = sa.case((recordings.c.status == "ready", "ready"), else_="queued")
    again = recordings.update().where(recordings.c.key.in_(keys))
    connection.execute(again.values(status=status, error=None, error_code=None))
    enqueue(connection, lane, keys)


def enqueue_where(connection: sa.Connection, lane: Lane, chosen: sa.ColumnElement[bool]) -> int:
    """Queue the chosen recordings afresh. A worker that is at one of them loses its claim."""
    keys = sa.select(recordings.c.key).where(chosen)
    connection.execute(jobs.delete().where(jobs.c.kind == lane.kind, jobs.c.recording_key.in_(keys)))
    fresh = (sa.literal(lane.kind), sa.literal(int(lane)), now(connection), sa.literal(0), sa.literal(0.0))
    columns = ["recording_key", "kind", "lane", "queued_at", "attempts", "held_until"]
    insert = jobs.insert().from_select(columns, keys.add_columns(*fresh))
    return connection.execute(insert.execution_options(preserve_rowcount=True)).rowcount


def next_job(
    connection: sa.Connection, lanes: Collection[Lane], recording_key: int | None = None
) -> Row | None:
    query = sa.select(jobs).where(
        jobs.c.lane.in_(list(map(int, lanes))), jobs.c.held_until <= now(connection)
    )
    if recording_key is not None:
        query = query.filter_by(recording_key=recording_key)
    return connection.execute(query.order_by(jobs.c.lane, jobs.c.recording_key).limit(1)).first()


def claim(connection: sa.Connection, job: Row, lease: float) -> Claim:
    """Take a job that `next_job` found in this write transaction."""
    taken = Claim(job.recording_key, Lane(job.lane), new_id(), job.attempts + 1)
    lease_terms = {"token": taken.token, "attempts": taken.attempt, "held_until": now(connection) + lease}
    connection.execute(jobs.update().where(_job(taken)).values(lease_terms))
    return taken


def renew(connection: sa.Connection, held: Claim, lease: float) -> bool:
    update = jobs.update().where(_still_held(held)).values(held_until=now(connection) + lease)
    return bool(connection.execute(update).rowcount)


def finish(connection: sa.Connection, held: Claim) -> bool:
    """End the job. False means that the claim is lost, and its result must be dropped."""
    if connection.execute(jobs.delete().where(_still_held(held))).rowcount:
        return True
    _refund(connection, held)  # The worker is alive, so the file did not kill it.
    return False


def release(connection: sa.Connection, held: Claim, *, blameless: bool, delay: float = 0) -> bool:
    """Hand the job back. A blameless attempt, as in an outage, is not counted."""
    if blameless:
        _refund(connection, held)
    update = jobs.update().where(_still_held(held)).values(token=None, held_until=now(connection) + delay)
    return bool(connection.execute(update).rowcount)


def waiting(connection: sa.Connection) -> dict[Lane, tuple[int, float]]:
    """For each lane, the number of jobs and the age of the oldest in seconds."""
    age = now(connection) - sa.func.min(jobs.c.queued_at)
    rows = connection.execute(sa.select(jobs.c.lane, sa.func.count(), age).group_by(jobs.c.lane))
    return dict.fromkeys(Lane, (0, 0.0)) | {Lane(lane): (count, oldest) for lane, count, oldest in rows}


def has_at_least(connection: sa.Connection, lane: Lane, count: int) -> bool:
    query = sa.select(jobs.c.lane).filter_by(lane=int(lane)).offset(count - 1).limit(1)
    return connection.execute(query).first() is not None


def kinds_due(connection: sa.Connection, recording_key: int) -> set[str]:
    """A recording's jobs that are running or ready to, not those that were put off."""
    due = jobs.c.token.is_not(None) | (jobs.c.held_until <= now(connection))
    return set(connection.scalars(sa.select(jobs.c.kind).where(jobs.c.recording_key == recording_key, due)))


def _refund(connection: sa.Connection, held: Claim) -> None:
    connection.execute(
        jobs.update().where(_job(held), jobs.c.attempts > 0).values(attempts=jobs.c.attempts - 1)
    )


def _job(held: Claim) -> sa.ColumnElement[bool]:
    return (jobs.c.recording_key == held.recording_key) & (jobs.c.kind == held.lane.kind)


def _still_held(held: Claim) -> sa.ColumnElement[bool]:
    return _job(held) & (jobs.c.token == held.token)
