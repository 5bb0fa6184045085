"""Speakers, and what users said of them: which stretches of audio are theirs, and which are not."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.common.spans import Span, duration, overlap, without
from voxseek.errors import NotFound
from voxseek.inputs import Paging, SpeakerListing
from voxseek.store import state
from voxseek.store.database import Row
from voxseek.store.paging import page
from voxseek.store.recordings import HAS_AUDIO
from voxseek.store.tables import alerts, archive, labels, recordings, speakers, voices

_BY_NAME = sa.select(speakers).where(speakers.c.name == sa.bindparam("wanted"))
_WATCHED = sa.select(speakers).where(speakers.c.watch > 0)


def find(connection: sa.Connection, name: str) -> Row | None:
    return connection.execute(_BY_NAME, {"wanted": name}).first()


def get(connection: sa.Connection, name: str) -> Row:
    found = find(connection, name)
    if found is None:
        raise NotFound(f"No speaker is named {name!r}.")
    return found


def named_in_any_case(connection: sa.Connection, name: str) -> set[str]:
    """Compared here, since what a database calls lower case depends on its locale."""
    return {
        one for one in connection.scalars(sa.select(speakers.c.name)) if one.casefold() == name.casefold()
    }


def listed(connection: sa.Connection, listing: SpeakerListing) -> tuple[list[Row], str | None]:
    query = sa.select(speakers)
    if listing.name:
        query = query.where(speakers.c.name.icontains(listing.name, autoescape=True))
    return page(connection, query, listing)


def heeded(connection: sa.Connection, paging: Paging) -> tuple[list[Row], str | None]:
    return page(connection, sa.select(speakers).where(~speakers.c.ignored), paging)


def get_or_add(connection: sa.Connection, name: str) -> Row:
    if find(connection, name) is None:
        connection.execute(speakers.insert().values(key=state.new_key(connection), name=name))
    return get(connection, name)


def update(connection: sa.Connection, key: int, **values: Any) -> None:
    connection.execute(speakers.update().filter_by(key=key).values(values))
    state.speakers_changed(connection)


def remove(connection: sa.Connection, key: int) -> None:
    suggested = voices.update().filter_by(suggested_speaker_key=key)
    connection.execute(suggested.values(suggested_speaker_key=None))
    connection.execute(speakers.delete().filter_by(key=key))
    state.speakers_changed(connection)


def merge(connection: sa.Connection, source: Row, target: Row) -> None:
    """Give `target` all that was said of `source`."""
    for table in (labels, alerts):
        connection.execute(table.update().filter_by(speaker_key=source.key).values(speaker_key=target.key))
    _drop_repeats(connection, (labels.c.speaker_key == target.key) & labels.c.voice_id.is_not(None))
    firsts = (
        sa.select(sa.func.min(alerts.c.key)).filter_by(speaker_key=target.key).group_by(alerts.c.voice_id)
    )
    repeats = alerts.c.voice_id.is_not(None) & alerts.c.key.not_in(firsts)
    connection.execute(alerts.delete().filter_by(speaker_key=target.key).where(repeats))
    update(connection, target.key, ignored=source.ignored or target.ignored)
    if source.watch and not target.watch:
        update(connection, target.key, watch=source.watch, watched_from=source.watched_from)
    remove(connection, source.key)


def watched(connection: sa.Connection) -> list[Row]:
    return list(connection.execute(_WATCHED))


def lapsed(connection: sa.Connection, keys: Sequence[int] | None = None) -> list[str]:
    """The names of watched speakers whose samples are gone, or are on an old model and lack their audio."""
    usable = (voices.c.model_id == sa.select(archive.c.model_id).scalar_subquery()) | HAS_AUDIO
    samples = (
        sa.select(labels.c.key)
        .join(voices, labels.c.voice_id == voices.c.id)
        .join(recordings, voices.c.recording_key == recordings.c.key)
        .where(labels.c.speaker_key == speakers.c.key, labels.c.confirmed, usable)
    )
    query = _WATCHED.with_only_columns(speakers.c.name).where(~samples.exists()).order_by(speakers.c.key)
    return list(connection.scalars(query if keys is None else query.where(speakers.c.key.in_(keys))))


def span_of(voice: Row) -> dict[str, Any]:
    """The columns that tie a label or an alert to a voice's stretch of audio."""
    place = {"recording_key": voice.recording_key, "channel": voice.channel, "segments": voice.segments}
    return place | {"voice_id": voice.id}


def label(connection: sa.Connection, speaker_key: int, voice: Row, *, confirmed: bool) -> int:
    """Record that a voice is or is not this speaker. It replaces what it contradicts."""
    contradicted = (labels.c.speaker_key == speaker_key) | (labels.c.confirmed if confirmed else sa.false())
    _unlabel(connection, (labels.c.voice_id == voice.id) & contradicted)
    key = state.new_key(connection)
    connection.execute(
        labels.insert().values(key=key, speaker_key=speaker_key, confirmed=confirmed, **span_of(voice))
    )
    return key


def confirm(connection: sa.Connection, speaker_key: int, unnamed: Sequence[Row]) -> None:
    """`label` for many voices that have no name, and that were not rejected for this speaker."""
    if unnamed:
        keyed = zip(state.new_keys(connection, len(unnamed)), unnamed, strict=True)
        said = {"speaker_key": speaker_key, "confirmed": True}
        connection.execute(labels.insert(), [{"key": key} | said | span_of(voice) for key, voice in keyed])
        state.speakers_changed(connection)


def unlabel(connection: sa.Connection, key: int) -> None:
    _unlabel(connection, labels.c.key == key)


def _drop_repeats(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
    """Keep one label for each speaker and voice. Where two disagree, "yes" wins."""
    said, seen = sa.select(labels).where(chosen).order_by(labels.c.confirmed.desc(), labels.c.key), set()
    for row in connection.execute(said).all():
        if (row.speaker_key, row.voice_id) in seen:
            unlabel(connection, row.key)
        seen.add((row.speaker_key, row.voice_id))


def _unlabel(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
    connection.execute(labels.delete().where(chosen))
    state.speakers_changed(connection)


def labels_of(connection: sa.Connection, speaker_keys: Sequence[int]) -> list[Row]:
    about = (
        recordings.c.id.label("recording_id"),
        *recordings.c["name", "is_sample"],
        recordings.c.seconds.label("recording_seconds"),
    )
    query = (
        sa.select(labels, *about, voices.c.segments.label("voice_segments"))
        .join_from(labels, recordings)
        .outerjoin(voices, labels.c.voice_id == voices.c.id)
        .where(labels.c.speaker_key.in_(speaker_keys))
    )
    return list(connection.execute(query.order_by(labels.c.key)))


def labels_in(connection: sa.Connection, recording_key: int) -> list[Row]:
    """What users said of the voices that a recording has now."""
    query = sa.select(labels).join(voices, labels.c.voice_id == voices.c.id)
    return list(connection.execute(query.where(labels.c.recording_key == recording_key)))


def get_label(connection: sa.Connection, speaker: Row, sample_id: str) -> Row:
    found = next((row for row in labels_of(connection, [speaker.key]) if str(row.key) == sample_id), None)
    if found is None:
        raise NotFound(f"{speaker.name!r} has no sample or rejection {sample_id!r}.")
    return found


def enrolled_voice(connection: sa.Connection, name: str, digest: str) -> str | None:
    """The id of the voice, if this audio is a sample of the speaker already."""
    query = sa.select(labels.c.voice_id).join_from(labels, recordings).join_from(labels, speakers)
    voice_id: str | None = connection.scalar(
        query.where(recordings.c.digest == digest, speakers.c.name == name, labels.c.confirmed)
    )
    return voice_id


def named_slots(connection: sa.Connection) -> list[Row]:
    """Every voice that has a name, with its speaker."""
    query = (
        sa.select(*voices.c["model_id", "slot"], *speakers.c["key", "name", "ignored"])
        .join_from(labels, voices, labels.c.voice_id == voices.c.id)
        .join(speakers)
        .where(labels.c.confirmed)
    )
    return list(connection.execute(query.order_by(labels.c.key)))


def rejections(connection: sa.Connection) -> list[Row]:
    """Every (voice id, name) of which a user said "not them"."""
    query = sa.select(labels.c.voice_id, speakers.c.name).join(speakers).where(~labels.c.confirmed)
    return list(connection.execute(query))


def move(connection: sa.Connection, voice_id: str, /, **values: Any) -> None:
    """Change what a voice's labels and alerts are tied to, when its audio was edited."""
    for table in (labels, alerts):
        connection.execute(table.update().filter_by(voice_id=voice_id).values(values))
    state.speakers_changed(connection)


def follow(connection: sa.Connection, voice_ids: Sequence[str], heir: Row) -> None:
    """Tie what was said of some voices to the one that users made of them.

    Each keeps to the speech that it was said of, so it is still right if the voices are split again.
    """
    for table in (labels, alerts):
        for row in connection.execute(sa.select(table).where(table.c.voice_id.in_(voice_ids))).all():
            left = without(row.segments, without(row.segments, heir.segments)) or heir.segments
            connection.execute(table.update().filter_by(key=row.key).values(voice_id=heir.id, segments=left))
    _drop_repeats(connection, labels.c.voice_id == heir.id)
    state.speakers_changed(connection)


def detach(connection: sa.Connection, voice_id: str) -> None:
    """Drop what was said of a voice that users have taken apart."""
    _unlabel(connection, labels.c.voice_id == voice_id)
    connection.execute(alerts.update().filter_by(voice_id=voice_id).values(voice_id=None))


def covering(channel: int, segments: Sequence[Span], candidates: Sequence[Any]) -> Any | None:
    """The voice that talks most in these segments, unless it misses most of them."""
    shares = [overlap(segments, voice.segments) * (voice.channel == channel) for voice in candidates]
    best = max(shares, default=0.0)
    if best <= 0.3 * duration(segments):
        return None
    # One who talks only over another is covered as fully by that other.
    tied = [voice for voice, share in zip(candidates, shares, strict=True) if share > best - 1e-6]
    return min(tied, key=lambda voice: duration(voice.segments))


def relink(connection: sa.Connection, recording_key: int) -> None:
    """Point a recording's labels and alerts at its new voices."""
    for table in (labels, alerts):
        linked = sa.select(table).where(table.c.recording_key == recording_key, table.c.voice_id.is_not(None))
        said = connection.execute(linked).all()
        if not said:
            continue
        query = sa.select(*voices.c["id", "channel", "segments"]).filter_by(recording_key=recording_key)
        current = connection.execute(query).all()
        for row in said:
            voice = covering(row.channel, row.segments, current)
            connection.execute(table.update().filter_by(key=row.key).values(voice_id=voice and voice.id))
        state.speakers_changed(connection)
