"""The voices that have a name, for reports."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Filter, Report
from voxseek.store.database import Row
from voxseek.store.paging import every_row, rows_among
from voxseek.store.people import AIRING
from voxseek.store.recordings import in_status, matching
from voxseek.store.tables import labels, recordings, speakers, voices


def _names(speaker_keys: Sequence[int] | None, fold: bool) -> sa.Subquery:
    """The name that applies to each voice: the one last confirmed, or else the suggested one."""
    later = labels.alias()
    overruled = sa.exists().where(
        later.c.voice_id == voices.c.id, later.c.confirmed, later.c.key > labels.c.key
    )
    airing = (AIRING if fold else voices.c.key).label("airing")
    about = (*voices.c["key", "id", "recording_key", "channel", "seconds"], airing)
    confirmed = (
        sa.select(*about, labels.c.speaker_key, labels.c.confirmed)
        .join_from(labels, voices, labels.c.voice_id == voices.c.id)
        .where(labels.c.confirmed, ~overruled, _among(labels.c.speaker_key, speaker_keys))
    )
    suggested = sa.select(*about, voices.c.suggested_speaker_key, sa.false()).where(
        _among(voices.c.suggested_speaker_key, speaker_keys),
        ~sa.exists().where(labels.c.voice_id == voices.c.id, labels.c.confirmed),
    )
    return confirmed.union_all(suggested).subquery()


def _among(column: sa.Column[Any], speaker_keys: Sequence[int] | None) -> sa.ColumnElement[bool]:
    """A range leaves SQLite free to go by recording where that is narrower; a list of everyone would not."""
    return column > 0 if speaker_keys is None else column.in_(speaker_keys)


def named_voices(
    connection: sa.Connection,
    wanted: Report,
    speaker_keys: Sequence[int] | None,
    *,
    recording_keys: Sequence[int] | None = None,
    metadata: bool = False,
) -> list[Row]:
    """The voices of these speakers, or of all who are not ignored. The earliest recording comes first.

    `recording_keys` must be in that order too. Rebroadcasts of one piece of audio share an `airing`.
    """
    names = _names(speaker_keys, wanted.fold)
    query = (
        sa.select(
            names,
            speakers.c.name.label("speaker"),
            recordings.c.id.label("recording_id"),
            *recordings.c["recorded_at", "date_precision"],
            *[recordings.c["metadata"]] * metadata,
        )
        .join_from(names, recordings, recordings.c.key == names.c.recording_key)
        .join_from(names, speakers, speakers.c.key == names.c.speaker_key)
        .where(matching(wanted), ~speakers.c.ignored if speaker_keys is None else sa.true())
        .order_by(recordings.c.recorded_at.nulls_last(), recordings.c.key, names.c.key)
    )
    if recording_keys is None:
        return list(connection.execute(query))
    return rows_among(connection, query, names.c.recording_key, recording_keys)


_LISTED = sa.select(*recordings.c["key", "id", "name", "path", "metadata"])


def indexed_recordings(connection: sa.Connection, wanted: Filter) -> Iterator[Row]:
    return every_row(connection, _LISTED.where(matching(wanted), in_status("ready")))


def recordings_with_keys(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    """In the order given, without those that are gone."""
    found = {row.key: row for row in rows_among(connection, sa.select(recordings), recordings.c.key, keys)}
    return [found[key] for key in keys if key in found]
