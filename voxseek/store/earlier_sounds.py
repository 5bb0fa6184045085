"""What a recording was before its file got other sound, so that all of it returns if that sound does.

Only times and keys are kept. The labels and alerts stay in their own tables, where erasure finds them.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from voxseek.common.spans import Span
from voxseek.store import speakers, state, transcripts
from voxseek.store import voices as stored_voices
from voxseek.store.database import Row
from voxseek.store.paging import rows_among
from voxseek.store.tables import alerts, earlier_sounds, labels, voices

_SPANS = sa.select(earlier_sounds.c.spans).where(earlier_sounds.c.digest == sa.bindparam("digest"))
_TAKE = (
    earlier_sounds.delete()
    .filter_by(digest=sa.bindparam("digest"))
    .returning(*earlier_sounds.c["recording_key", "spans"])
)


def remember(connection: sa.Connection, recording: Row, description: dict[str, object]) -> None:
    """Call this while the recording's voices are still those of its digest."""
    spans = {
        table.name: [
            [row.key, row.channel, row.segments]
            for row in connection.execute(sa.select(table).filter_by(recording_key=recording.key))
            if row.voice_id
        ]
        for table in (labels, alerts)
    }
    own = stored_voices.of_recordings(connection, [recording.key])
    spans["voices"] = [[voice.id, voice.arrival, voice.channel, voice.segments] for voice in own]
    spans["corrected"] = recording.corrected
    identity = {"recording_key": recording.key, "digest": recording.digest}
    connection.execute(earlier_sounds.delete().filter_by(**identity))
    connection.execute(earlier_sounds.insert(), identity | {"description": description, "spans": spans})


def with_digests(connection: sa.Connection, digests: Sequence[str]) -> dict[str, Row]:
    rows = rows_among(connection, sa.select(earlier_sounds), earlier_sounds.c.digest, digests)
    return {row.digest: row for row in rows}


def corrected_turns(connection: sa.Connection, digest: str) -> list[tuple[int, list[Span]]] | None:
    """The channel and spans of each voice, if users had corrected this earlier sound's turns."""
    spans = connection.scalar(_SPANS, {"digest": digest})
    if not (spans and spans["corrected"]):
        return None
    return [(channel, segments) for _, _, channel, segments in spans["voices"]]


def change_digest(connection: sa.Connection, old: str, new: str) -> None:
    connection.execute(earlier_sounds.update().filter_by(digest=old).values(digest=new))


def restore(connection: sa.Connection, recording: Row) -> None:
    """If the recording's new voices are of an earlier sound, give them back their ids, names and alerts."""
    for earlier_key, spans in connection.execute(_TAKE, {"digest": recording.digest}).all():
        transcripts.hand_over(connection, earlier_key, recording)
        _restore_voices(connection, recording.key, spans["voices"])
        for table in (labels, alerts):
            for key, channel, segments in spans[table.name]:
                if said := connection.execute(sa.select(table).filter_by(key=key)).first():
                    _tie(connection, table, said, recording.key, channel, segments)
        speakers.relink(connection, recording.key)


def has_loose_labels(connection: sa.Connection, recording_key: int) -> bool:
    """Whether names wait for an earlier sound of this recording."""
    loose = sa.exists().where(labels.c.recording_key == recording_key, labels.c.voice_id.is_(None))
    return bool(connection.scalar(sa.select(loose)))


def copy_labels(connection: sa.Connection, from_key: int, to_key: int) -> None:
    """Give a recording the labels and alerts of another that has the same times."""
    for table in (labels, alerts):
        for said in connection.execute(sa.select(table).filter_by(recording_key=from_key)).all():
            _tie(connection, table, said, to_key, said.channel, said.segments)


def _voices_of(connection: sa.Connection, recording_key: int) -> Sequence[Row]:
    query = sa.select(*voices.c["key", "id", "channel", "segments"]).filter_by(recording_key=recording_key)
    return connection.execute(query).all()


def _restore_voices(connection: sa.Connection, recording_key: int, earlier: Sequence[Row]) -> None:
    """A voice that has its old arrival is not new to a watch."""
    ids = [voice_id for voice_id, *_ in earlier]
    in_use = set(connection.scalars(sa.select(voices.c.id).where(voices.c.id.in_(ids))))
    fresh = [voice for voice in _voices_of(connection, recording_key) if voice.id not in in_use]
    for voice_id, arrival, channel, segments in earlier:
        if voice_id not in in_use and (voice := speakers.covering(channel, segments, fresh)):
            fresh.remove(voice)
            stored_voices.update(connection, voice.key, id=voice_id, inherited_arrival=arrival)


def _tie(
    connection: sa.Connection, table: sa.Table, said: Row, recording_key: int, channel: int, segments: Row
) -> None:
    """Tie a label or an alert to this stretch. One that holds for another recording too is copied."""
    voice = speakers.covering(channel, segments, _voices_of(connection, recording_key))
    span = {"recording_key": recording_key, "channel": channel, "segments": segments}
    span["voice_id"] = voice and voice.id
    twin = sa.exists().where(table.c.speaker_key == said.speaker_key, table.c.voice_id == span["voice_id"])
    if said.recording_key == recording_key or said.voice_id is None:
        connection.execute(table.update().filter_by(key=said.key).values(span))
    elif not (voice and connection.scalar(sa.select(twin))):
        connection.execute(table.insert(), said._asdict() | span | {"key": state.new_key(connection)})
    state.speakers_changed(connection)
