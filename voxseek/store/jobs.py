"""The job queue: a table of leases. A job ends in the transaction that stores its result, or not at all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import sqlalchemy as sa

from voxseek.store.database import NOW, Row, batches
from voxseek.store.places import starts_like
from voxseek.store.state import new_id
from voxseek.store.tables import jobs, places, recordings

MAX_ATTEMPTS = 5


class Lane(IntEnum):
    """Lower lanes go first."""

    UPLOAD = 0
    WATCH = 1
    UPLOAD_LINK = 2
    UPLOAD_NEURAL = 3
    BULK = 4
    BULK_NEURAL = 5
    BOTH_NETWORKS = 6  # what a worker that lacked one of the archive's networks left undone
    BULK_LINK = 7

    @property
    def kind(self) -> str:
        return ("index", "watch", "link", "neural", "index", "neural", "neural", "link")[self]


INDEXING = (Lane.UPLOAD, Lane.BULK)
LINKING = (Lane.UPLOAD_LINK, Lane.BULK_LINK)


@dataclass(frozen=True)
class Claim:
    recording_key: int
    lane: Lane
    token: str
    attempt: int


# Built once: for a short recording, building statements would cost as much as the audio.
_CHOSEN = recordings.c.key.in_(sa.bindparam("keys", expanding=True))
_DUE = jobs.c.held_until <= NOW
_NEXT = (
    sa.select(jobs)
    .where(jobs.c.lane.in_(sa.bindparam("lanes", expanding=True)), _DUE)
    .order_by(jobs.c.lane, jobs.c.recording_key)
    .limit(1)
)
_OF_RECORDING = jobs.c.recording_key == sa.bindparam("recording")
_NEXT_OF_RECORDING = _NEXT.where(_OF_RECORDING)
_LANES_DUE = sa.select(jobs.c.lane).where(_OF_RECORDING, jobs.c.token.is_not(None) | _DUE)
_REFINING = sa.select(jobs.c.recording_key).where(
    jobs.c.recording_key.in_(sa.bindparam("keys", expanding=True)), jobs.c.kind == "neural"
)
_JOB = _OF_RECORDING & (jobs.c.kind == sa.bindparam("job"))
_HELD = _JOB & (jobs.c.token == sa.bindparam("holder"))
_LATER = NOW + sa.bindparam("seconds", type_=sa.Double)
_CLAIM = (
    jobs.update()
    .where(_JOB)
    .values(token=sa.bindparam("holder"), attempts=jobs.c.attempts + 1, held_until=_LATER)
)
_RENEW = jobs.update().where(_HELD).values(held_until=_LATER)
_RELEASE = _RENEW.values(token=None)
_FINISH = jobs.delete().where(_HELD)
_REFUND = jobs.update().where(_JOB, jobs.c.attempts > 0).values(attempts=jobs.c.attempts - 1)


def enqueue(connection: sa.Connection, lane: Lane, keys: Sequence[int]) -> None:
    """Queue recordings afresh. A worker that is at one of them loses its claim."""
    for batch in batches(keys):
        for statement in _queueing(lane):
            connection.execute(statement, {"keys": batch})


def index_again(connection: sa.Connection, lane: Lane, keys: Sequence[int]) -> None:
    """Prints that a recording has stay searchable until the new ones replace them."""
    status = sa.case((recordings.c.status == "ready", "ready"), else_="queued")
    again = recordings.update().where(recordings.c.key.in_(keys))
    connection.execute(again.values(status=status, error=None, error_code=None))
    enqueue(connection, lane, keys)


def next_job(
    connection: sa.Connection,
    lanes: Collection[Lane],
    recording_key: int | None = None,
    *,
    avoiding: Collection[str] = (),
) -> Row | None:
    """It passes over jobs on audio whose URL starts with one of `avoiding`."""
    query = _NEXT if recording_key is None else _NEXT_OF_RECORDING
    for prefix in avoiding:
        is_there = sa.func.substr(recordings.c.stored, 1, len(prefix)) == prefix
        is_there |= recordings.c.stored.is_(None) & starts_like(recordings.c.path, [prefix.encode()])
        needs_it = sa.exists().where(recordings.c.key == jobs.c.recording_key, is_there)
        query = query.where(jobs.c.kind.in_(("watch", "link")) | ~needs_it)
    return connection.execute(query, {"lanes": list(map(int, lanes)), "recording": recording_key}).first()


def claim(connection: sa.Connection, job: Row, lease: float) -> Claim:
    """Take a job that `next_job` found in this write transaction."""
    taken = Claim(job.recording_key, Lane(job.lane), new_id(), job.attempts + 1)
    _apply(connection, _CLAIM, taken, seconds=lease)
    return taken


def renew(connection: sa.Connection, held: Claim, lease: float) -> bool:
    return _apply(connection, _RENEW, held, seconds=lease)


def finish(connection: sa.Connection, held: Claim) -> bool:
    """End the job. False means that the claim is lost, and its result must be dropped."""
    if _apply(connection, _FINISH, held):
        return True
    _apply(connection, _REFUND, held)  # The worker is alive, so the file did not kill it.
    return False


def release(connection: sa.Connection, held: Claim, *, blameless: bool, delay: float = 0) -> bool:
    """Hand the job back. A blameless attempt, as in an outage, is not counted."""
    if blameless:
        _apply(connection, _REFUND, held)
    return _apply(connection, _RELEASE, held, seconds=delay)


def release_all(connection: sa.Connection) -> None:
    connection.execute(jobs.update().values(token=None, held_until=0))


def waiting(connection: sa.Connection) -> dict[Lane, tuple[int, float]]:
    """For each lane, the number of jobs and the age of the oldest in seconds."""
    found = connection.execute(_waiting()).one()
    return {lane: (count, age or 0.0) for lane, count, age in zip(Lane, found[::2], found[1::2], strict=True)}


def waiting_recordings(
    connection: sa.Connection, lanes: Collection[Lane], keys: Sequence[int] | None = None
) -> list[Row]:
    """The recordings in reach, of these or of all, that have a job in these lanes."""
    size = sa.select(places.c.size).where(places.c.recording_key == recordings.c.key).limit(1)
    query = (
        sa.select(*recordings.c["key", "seconds"], size.label("file_size"))
        .join_from(jobs, recordings)
        .where(jobs.c.lane.in_(list(map(int, lanes))), recordings.c.offline == sa.false())
    )
    if keys is None:
        return list(connection.execute(query.order_by(jobs.c.recording_key)))
    return [
        row for batch in batches(keys) for row in connection.execute(query.where(_CHOSEN), {"keys": batch})
    ]


def has_at_least(connection: sa.Connection, lane: Lane, count: int) -> bool:
    query = sa.select(jobs.c.lane).filter_by(lane=int(lane)).offset(count - 1).limit(1)
    return connection.execute(query).first() is not None


def lanes_due(connection: sa.Connection, recording_key: int) -> set[Lane]:
    """A recording's jobs that are running or ready to, not those that were put off."""
    return set(map(Lane, connection.scalars(_LANES_DUE, {"recording": recording_key})))


def refining(connection: sa.Connection, recording_keys: Sequence[int]) -> set[int]:
    """Those of the recordings that wait for a network, or are with one."""
    return set(connection.scalars(_REFINING, {"keys": recording_keys}))


def _apply(connection: sa.Connection, change: sa.Update | sa.Delete, held: Claim, **values: float) -> bool:
    job = {"recording": held.recording_key, "job": held.lane.kind, "holder": held.token}
    return bool(connection.execute(change, {**job, **values}).rowcount)


@cache
def _queueing(lane: Lane) -> tuple[sa.Delete, sa.Insert]:
    keys = sa.select(recordings.c.key).where(_CHOSEN)
    fresh = (sa.literal(lane.kind), sa.literal(int(lane)), NOW, sa.literal(0), sa.literal(0.0))
    columns = ["recording_key", "kind", "lane", "queued_at", "attempts", "held_until"]
    return (
        jobs.delete().where(jobs.c.kind == lane.kind, jobs.c.recording_key.in_(keys)),
        jobs.insert().from_select(columns, keys.add_columns(*fresh)),
    )


@cache
def _waiting() -> sa.Select[*tuple[Any, ...]]:
    """Lane by lane, so that the oldest is the first entry of an index."""
    figures = (sa.func.count(), NOW - sa.func.min(jobs.c.queued_at))
    return sa.select(
        *(
            sa.select(one).where(jobs.c.lane == int(lane)).scalar_subquery()
            for lane in Lane
            for one in figures
        )
    )
