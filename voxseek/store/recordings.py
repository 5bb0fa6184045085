"""Recordings and their metadata."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from voxseek.common import dates
from voxseek.common.metadata import Values, changed, folded
from voxseek.errors import Conflict, NotFound, VoxseekError
from voxseek.inputs import Filter, Listing, Selection
from voxseek.store import listing_indexes, places, state, tags, voices
from voxseek.store.database import Row, batches
from voxseek.store.paging import every_row, in_order, page_of_parts, rows_among
from voxseek.store.tables import envelopes, labels, recordings
from voxseek.store.tables import voices as voices_table

# With `== false`, SQLite would prefer the index of `is_sample` to better ones, and walk nearly every row.
RECORDED = recordings.c.is_sample != sa.true()
HAS_AUDIO = recordings.c.stored.is_not(None) | recordings.c.path.is_not(None)
DATE = ("recorded_at", "date_precision", "date_given")

_WALKED = 1000  # recordings after the cursor. A filter that most of them pass needs no index.
_BY_KEY = recordings.c.key == sa.bindparam("wanted")
_GET, _UPDATE = sa.select(recordings).where(_BY_KEY), recordings.update().where(_BY_KEY)
_BY_ID = sa.select(recordings).where(recordings.c.id == sa.bindparam("wanted"), RECORDED)
_DESCRIPTIONS = sa.select(*recordings.c["key", "id", "metadata", *DATE])
_ENVELOPES = sa.select(envelopes).where(envelopes.c.recording_key.in_(sa.bindparam("keys", expanding=True)))
_UNDATED = sa.select(sa.func.count()).where(
    recordings.c.key.in_(sa.bindparam("keys", expanding=True)),
    (recordings.c.recorded_at + 0).is_(None),
    RECORDED,
)
_TWIN = recordings.alias()
_SHARED_DIGESTS = sa.select(recordings.c.digest).where(
    recordings.c.key.in_(sa.bindparam("keys", expanding=True)),
    sa.exists().where(_TWIN.c.digest == recordings.c.digest, _TWIN.c.key != recordings.c.key),
)
_OLDEST_WITH_DIGEST = (
    sa.select(recordings.c.id)
    .where(RECORDED, recordings.c.digest == sa.bindparam("digest"))
    .order_by(recordings.c.key)
    .limit(sa.bindparam("most"))
)
_ADD_ENVELOPE = envelopes.insert()
_DROP_ENVELOPE = envelopes.delete().where(envelopes.c.recording_key == sa.bindparam("wanted"))


def get(connection: sa.Connection, recording_id: str) -> Row:
    found = connection.execute(_BY_ID, {"wanted": recording_id}).first()
    if found is None:
        raise NotFound(f"There is no recording with the id {recording_id!r}.")
    return found


def get_indexed(connection: sa.Connection, recording_id: str) -> Row:
    recording = get(connection, recording_id)
    if recording.status != "ready":
        raise Conflict(f"The recording is not indexed: its status is {recording.status}.")
    return recording


def by_key(connection: sa.Connection, key: int) -> Row:
    return connection.execute(_GET, {"wanted": key}).one()


def find(connection: sa.Connection, key: int) -> Row | None:
    return connection.execute(_GET, {"wanted": key}).first()


def is_empty(connection: sa.Connection) -> bool:
    return _first(connection) is None


def with_id(connection: sa.Connection, recording_id: str) -> Row | None:
    """Enrolled clips count too, since their ids are taken."""
    return _first(connection, recordings.c.id == recording_id)


def with_sound_and_name(connection: sa.Connection, digests: Sequence[str], name: str) -> Row | None:
    """One that has this name, or else one that was uploaded under it."""
    sound = recordings.c.digest.in_(digests) & RECORDED
    named = _first(connection, sound, recordings.c.name == name)
    return named or _first(connection, sound, recordings.c.uploaded_as == name)


def ids_sharing_digests(connection: sa.Connection, keys: Sequence[int], most: int) -> dict[str, list[str]]:
    """For each digest that one of these recordings shares with another, the ids of the oldest."""
    return {
        one: list(connection.scalars(_OLDEST_WITH_DIGEST, {"digest": one, "most": most}))
        for one in set(connection.scalars(_SHARED_DIGESTS, {"keys": keys}))
    }


def refers_to(connection: sa.Connection, stored: str) -> bool:
    return _first(connection, recordings.c.stored == stored) is not None


def listed(connection: sa.Connection, listing: Listing) -> tuple[list[Row], str | None]:
    return page_of_parts(connection, _parts(connection, listing), listing, newest_first=listing.newest_first)


def _parts(connection: sa.Connection, listing: Listing) -> Iterator[sa.Select[Any]]:
    """The recordings just after the cursor, and then the rest by way of an index."""
    chosen, key, newest_first = _listable(listing), recordings.c.key, listing.newest_first
    query, trigrams = sa.select(recordings).where(chosen), _trigrams(listing)
    keys = in_order(
        sa.select(key), int(listing.cursor) if listing.cursor else None, newest_first=newest_first
    )
    edge = connection.scalar(keys.offset(_WALKED).limit(1)) if trigrams or listing.by_date else None
    if edge is None:
        yield query
        return
    near = key >= edge if newest_first else key <= edge
    yield query.where(near)
    # The + 0 keeps the planner from walking the keys after all.
    far = key + 0 < edge if newest_first else key + 0 > edge
    if trigrams:
        yield listing_indexes.with_trigrams(connection, trigrams).where(chosen, far)
    else:
        for blocks in listing_indexes.blocks_dated(connection, listing, edge, newest_first=newest_first):
            yield query.where(blocks, far)


def _trigrams(wanted: Filter) -> list[str]:
    return listing_indexes.trigrams(folded(wanted.name or "")) if isinstance(wanted, Selection) else []


def _listable(listing: Selection) -> sa.ColumnElement[bool]:
    chosen = matching(listing)
    if listing.name:
        chosen &= recordings.c.folded_name.contains(folded(listing.name), autoescape=True)
    if listing.status:
        chosen &= in_status(listing.status)
    if listing.offline is not None:
        chosen &= recordings.c.offline == listing.offline
    return chosen


def count_undated(connection: sa.Connection, wanted: Filter) -> int:
    """The recordings that a filter leaves out only because they have no date, or too rough a one."""
    if not wanted.by_date:
        return 0
    rest = wanted.model_copy(update={"after": None, "before": None})
    chosen = _listable(rest) if isinstance(rest, Selection) else matching(rest)
    unsure, undated = _in_split_periods(wanted), 0
    if chosen.compare(matching(Filter())):  # Only the dates narrow it.
        undated = state.read(connection).undated
    else:
        unsure.append(recordings.c.recorded_at.is_(None))
    if not unsure:
        return undated
    trigrams = _trigrams(wanted)
    among = listing_indexes.with_trigrams(connection, trigrams) if trigrams else sa.select(recordings)
    query = among.with_only_columns(sa.func.count()).where(chosen, sa.or_(*unsure))
    return undated + connection.execute(query).scalar_one()


def descriptions(connection: sa.Connection, wanted: Selection) -> Iterator[Row]:
    return every_row(connection, _DESCRIPTIONS.where(_listable(wanted)))


def descriptions_of(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return rows_among(connection, _DESCRIPTIONS, recordings.c.key, keys)


def ids_where(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[int, str]:
    """The ids by key, in order of key."""
    query = sa.select(recordings.c.key, recordings.c.id).where(*conditions).order_by(recordings.c.key)
    return dict(connection.execute(query).all())


def ids_matching(connection: sa.Connection, wanted: Filter) -> dict[int, str]:
    return ids_where(connection, matching(wanted))


def ids_to_retry(connection: sa.Connection, key: int | None) -> dict[int, str]:
    """Of one recording or all, those that failed and still have their audio."""
    chosen = sa.true() if key is None else recordings.c.key == key
    return ids_where(connection, chosen, recordings.c.error.is_not(None), HAS_AUDIO)


def ids_on_other_models(connection: sa.Connection, model_id: str) -> dict[int, str]:
    return ids_where(connection, recordings.c.model_id != model_id, HAS_AUDIO)


def ids_without_network(connection: sa.Connection, column: str, network_id: str) -> dict[int, str]:
    lacking = recordings.c[column].is_distinct_from(network_id)
    return ids_where(connection, lacking, recordings.c.status == "ready", HAS_AUDIO)


def added_around(connection: sa.Connection, moment: float, seconds: float) -> int:
    window = recordings.c.created_at.between(moment - seconds, moment + seconds)
    return connection.execute(sa.select(sa.func.count()).where(window)).scalar_one()


def mean_voices(connection: sa.Connection, latest: int) -> float:
    """The voices that each of the latest recordings has, on average."""
    ready = sa.select(recordings.c.key).where(in_status("ready")).order_by(recordings.c.key.desc())
    some = ready.limit(latest).subquery()
    own = sa.select(sa.func.count()).where(voices_table.c.recording_key == some.c.key).scalar_subquery()
    return float(connection.scalar(sa.select(sa.func.avg(own)).select_from(some)) or 0)


def in_status(status: str) -> sa.ColumnElement[bool]:
    return (recordings.c.is_sample == sa.false()) & (recordings.c.status == status)


def matching(wanted: Filter) -> sa.ColumnElement[bool]:
    labelled = (recordings.c.key.in_(tags.passing(test)) for test in wanted.metadata_tests)
    # Without the + 0, SQLite would take the index of dates, and sort the whole range for every page.
    dated = _in_range(wanted, recordings.c.recorded_at + 0)
    return sa.and_(RECORDED, *labelled, *dated, *map(sa.not_, _in_split_periods(wanted)))


def _in_range(wanted: Filter, date: sa.ColumnElement[float]) -> Iterator[sa.ColumnElement[bool]]:
    if wanted.after:
        yield date >= wanted.after.timestamp()
    if wanted.before:
        yield date < wanted.before.timestamp()


def _in_split_periods(wanted: Filter) -> list[sa.ColumnElement[bool]]:
    return [
        (recordings.c.recorded_at == start) & recordings.c.date_precision.is_not_distinct_from(precision)
        for precision, start in wanted.split_periods()
    ]


def add(connection: sa.Connection, new: Sequence[dict[str, Any]]) -> range:
    """Store recordings, each given as the same set of columns, and return their keys."""
    keys, created_at = state.new_keys(connection, len(new)), time.time()
    rows = [
        {"id": state.new_id(), "created_at": created_at} | row | {"key": key}
        for key, row in zip(keys, new, strict=True)
    ]
    with _counting_undated(connection, keys):
        connection.execute(recordings.insert(), rows)
    tags.follow(connection, {key: ({}, row.get("metadata", {})) for key, row in zip(keys, new, strict=True)})
    state.advance(connection, "recordings", len(rows))
    return keys


def update(connection: sa.Connection, key: int, **values: Any) -> None:
    if "name" in values:
        values["folded_name"] = folded(values["name"])
    with _counting_undated(connection, [key] if "recorded_at" in values else []):
        connection.execute(_UPDATE, values | {"wanted": key})


@contextmanager
def _counting_undated(connection: sa.Connection, keys: Sequence[int]) -> Iterator[None]:
    """Around whatever adds or removes these recordings, or sets their dates."""

    def count() -> int:
        return sum(connection.execute(_UNDATED, {"keys": list(some)}).scalar_one() for some in batches(keys))

    before = count()
    yield
    if change := count() - before:
        state.advance(connection, "undated", change)


def set_waiting(connection: sa.Connection, key: int) -> None:
    connection.execute(recordings.update().filter_by(key=key, status="indexing").values(status="queued"))


def set_failed(connection: sa.Connection, key: int, error: VoxseekError) -> None:
    """A recording that has prints keeps them, and stays searchable."""
    status = sa.case((recordings.c.status == "ready", "ready"), else_="failed")
    failed = recordings.update().filter_by(key=key)
    connection.execute(failed.values(status=status, error=str(error), error_code=error.code))


def given_date(date: dates.Date | None) -> dict[str, Any]:
    """The columns for a user's date, where "" removes it and None changes nothing."""
    if not date:
        return {} if date is None else {"recorded_at": None, "date_precision": None, "date_given": True}
    start = dates.first_moment(date).timestamp()
    return {"recorded_at": start, "date_precision": dates.precision_of(date), "date_given": True}


def describe(
    connection: sa.Connection, recording: Row, metadata: Mapping[str, Values | None], date: dates.Date | None
) -> None:
    """Merge in metadata, where None removes a key, and set a user's date."""
    describe_all(connection, [(recording, changed(recording.metadata, metadata))], date)


def describe_all(
    connection: sa.Connection, described: Sequence[tuple[Row, dict[str, Values]]], date: dates.Date | None
) -> list[int]:
    """Give each recording its whole new metadata, and all a user's date. Returns those that changed."""
    dated = given_date(date)
    due = {
        row.key: (row.metadata, metadata)
        for row, metadata in described
        if metadata != row.metadata or any(getattr(row, column) != value for column, value in dated.items())
    }
    if due:
        rows = [dated | {"wanted": key, "metadata": new} for key, (_, new) in due.items()]
        with _counting_undated(connection, list(due) if dated else []):
            connection.execute(_UPDATE, rows)
        tags.follow(connection, due)
        voices.touch(connection, *due)
    return list(due)


def set_date(connection: sa.Connection, key: int, **columns: Any) -> None:
    update(connection, key, **columns)
    voices.touch(connection, key)


def follow_tags(connection: sa.Connection, recording: Row, tagged_at: float) -> None:
    """Take the date in the file's tags or name, unless a user gave or removed one."""
    if tagged_at != recording.tagged_at:
        # Format 1 did not note which dates users gave.
        follows = not recording.date_given and recording.recorded_at == recording.tagged_at
        recorded_at = tagged_at if follows else recording.recorded_at
        set_date(connection, recording.key, recorded_at=recorded_at, tagged_at=tagged_at)


def erase(connection: sa.Connection, keys: Sequence[int]) -> None:
    """Remove recordings, and note those that an import could bring back."""
    places.mark_recordings_erased(connection, keys)
    remove(connection, keys)


def remove(connection: sa.Connection, keys: Sequence[int]) -> None:
    """Delete recordings with all that hangs on them."""
    if connection.scalar(sa.select(labels.c.key).where(labels.c.recording_key.in_(keys)).limit(1)):
        state.speakers_changed(connection)
    voices.remove_of_recordings(connection, keys)
    gone = recordings.delete().where(recordings.c.key.in_(keys)).returning(*recordings.c["key", "metadata"])
    with _counting_undated(connection, keys):
        rows = connection.execute(gone).all()
    tags.follow(connection, {row.key: (row.metadata, {}) for row in rows})
    state.advance(connection, "recordings", -len(rows))


def set_envelope(connection: sa.Connection, key: int, levels: bytes) -> None:
    connection.execute(_DROP_ENVELOPE, {"wanted": key})
    connection.execute(_ADD_ENVELOPE, {"recording_key": key, "levels": levels})


def read_envelopes(connection: sa.Connection, keys: Sequence[int]) -> dict[int, bytes]:
    return {
        key: levels
        for batch in batches(keys)
        for key, levels in connection.execute(_ENVELOPES, {"keys": batch})
    }


def _first(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Row | None:
    return connection.execute(sa.select(recordings).where(*conditions).limit(1)).first()
