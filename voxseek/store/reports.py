"""The voices that have a name, for reports."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints
from voxseek.inputs import Filter, Report
from voxseek.store import tags, transcripts
from voxseek.store.columns import integers, microseconds
from voxseek.store.database import Row, batches
from voxseek.store.paging import every_row, rows_among
from voxseek.store.people import AIRING
from voxseek.store.recordings import in_status, matching
from voxseek.store.tables import labels, recordings, speakers, voices

UNDATED = 2**62

_Query = sa.Select[*tuple[Any, ...]]


def _names(wanted: Report, speaker_keys: Sequence[int] | None, *conditions: Any) -> sa.Subquery:
    """The name that applies to each voice: the one last confirmed, or else the suggested one."""
    later = labels.alias()
    overruled = sa.exists().where(
        later.c.voice_id == voices.c.id, later.c.confirmed, later.c.key > labels.c.key
    )
    airing = (AIRING if wanted.fold else voices.c.key).label("airing")
    about = sa.select(*voices.c["key", "id", "recording_key", "seconds"], airing).where(*conditions)
    if wanted.hit_channel is not None:
        about = about.where(voices.c.channel == wanted.hit_channel)
    passing = about.join_from(voices, recordings).where(matching(wanted))
    if wanted.hit_recording:
        passing = passing.where(recordings.c.id == wanted.hit_recording)
    if wanted.hit_recording or wanted.narrows:  # Otherwise spare the join: no enrolled clip is suggested.
        about = passing
    confirmed = (
        passing.add_columns(labels.c.speaker_key, sa.literal_column("1").label("confirmed"))
        .join_from(voices, labels, labels.c.voice_id == voices.c.id)
        .where(labels.c.confirmed, ~overruled, _among(labels.c.speaker_key, speaker_keys))
    )
    suggested = about.add_columns(voices.c.suggested_speaker_key, sa.literal_column("0")).where(
        _among(voices.c.suggested_speaker_key, speaker_keys),
        ~sa.exists().where(labels.c.voice_id == voices.c.id, labels.c.confirmed),
    )
    return (confirmed if wanted.confirmed_only else confirmed.union_all(suggested)).subquery()


def _among(column: sa.Column[Any], speaker_keys: Sequence[int] | None) -> sa.ColumnElement[bool]:
    """A range leaves SQLite free to go by recording where that is narrower; a list of everyone would not."""
    return column > 0 if speaker_keys is None else column.in_(speaker_keys)


def _chosen(
    wanted: Report, speaker_keys: Sequence[int], *conditions: Any, with_others: bool = False
) -> tuple[sa.Subquery, _Query]:
    """The voices of these speakers, or without any of all who are not ignored."""
    if speaker_keys and (wanted.together or with_others):
        own, least = _names(wanted, speaker_keys), len(speaker_keys) if wanted.together else 1
        present = sa.select(own.c.recording_key).group_by(own.c.recording_key)
        present = present.having(sa.func.count(own.c.speaker_key.distinct()) >= least)
        conditions += (voices.c.recording_key.in_(present),)
    names = _names(wanted, None if with_others else speaker_keys or None, *conditions)
    ignored = sa.select(speakers.c.key).where(speakers.c.ignored, speakers.c.key.not_in(speaker_keys))
    return names, sa.select(names).where(names.c.speaker_key.not_in(ignored))


def named_voices(
    connection: sa.Connection, wanted: Report, speaker_keys: Sequence[int], phrase: Sequence[str] = ()
) -> list[Row]:
    """The earliest recording comes first. Rebroadcasts of one piece of audio share an `airing`.

    With a `phrase`, only of the recordings in which someone says it.
    """
    saying = [voices.c.recording_key.in_(transcripts.saying(connection, phrase))] if phrase else []
    names, query = _chosen(wanted, speaker_keys, *saying)
    query = (
        query.add_columns(speakers.c.name.label("speaker"), recordings.c.id.label("recording_id"))
        .join_from(names, recordings, recordings.c.key == names.c.recording_key)
        .join_from(names, speakers, speakers.c.key == names.c.speaker_key)
        .order_by(recordings.c.recorded_at.nulls_last(), recordings.c.key, names.c.key)
    )
    return list(connection.execute(query).all())


def named_columns(
    connection: sa.Connection,
    wanted: Report,
    speaker_keys: Sequence[int],
    *,
    label: str | None = None,
    with_others: bool = False,
) -> dict[str, Ints]:
    """The same as arrays, in no order. `with_others` adds all who talk in these speakers' recordings.

    With a `label`, a voice comes once for each of its values, whose digest is in `value`, or else with 0.
    """
    names, query = _chosen(wanted, speaker_keys, with_others=with_others)
    query = query.with_only_columns(
        *names.c["speaker_key", "recording_key", "airing", "confirmed"],
        microseconds(names.c.seconds).label("microseconds"),
    )
    return integers(connection, tags.with_values(query, names.c.recording_key, label) if label else query)


def dates(connection: sa.Connection, recording_keys: Ints) -> tuple[Ints, Ints]:
    """For each key, microseconds since 1970 or `UNDATED`, and 1 if the month is known."""
    query = sa.select(
        recordings.c.key,
        sa.func.coalesce(microseconds(recordings.c.recorded_at), UNDATED).label("date"),
        sa.case((recordings.c.date_precision == "year", 0), else_=1).label("has_month"),
    )
    distinct, inverse = np.unique(recording_keys, return_inverse=True)
    found = np.zeros((2, len(distinct)), np.int64)
    for batch in batches(distinct.tolist()):
        keys, *columns = integers(connection, query.where(recordings.c.key.in_(batch))).values()
        found[:, np.searchsorted(distinct, keys)] = columns
    return found[0, inverse], found[1, inverse]


def speaker_names(connection: sa.Connection) -> dict[int, str]:
    return dict(connection.execute(sa.select(speakers.c.key, speakers.c.name)).all())


_LISTED = sa.select(*recordings.c["key", "id", "name", "path", "metadata"])


def indexed_recordings(connection: sa.Connection, wanted: Filter) -> Iterator[Row]:
    return every_row(connection, _LISTED.where(matching(wanted), in_status("ready")))


def recordings_with_keys(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    """In the order given, without those that are gone."""
    found = {row.key: row for row in rows_among(connection, sa.select(recordings), recordings.c.key, keys)}
    return [found[key] for key in keys if key in found]
