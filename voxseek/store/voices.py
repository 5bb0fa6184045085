"""Voices and their slots. Every change is logged in `slots`, which the scan caches follow."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.errors import NotFound
from voxseek.store import people, state
from voxseek.store.database import Row, batches
from voxseek.store.paging import rows_among
from voxseek.store.tables import labels, models, recordings, slots, speakers, voices

_LINKED = ("person_key", "airing_key", "suggested_speaker_key")
_SPEAKER = (
    sa.select(speakers.c.name)
    .join(labels)
    .where(labels.c.voice_id == voices.c.id, labels.c.confirmed)
    .order_by(labels.c.key.desc())
    .limit(1)
    .correlate(voices)
    .scalar_subquery()
)
_SUGGESTED = (
    sa.select(speakers.c.name)
    .where(speakers.c.key == voices.c.suggested_speaker_key)
    .correlate(voices)
    .scalar_subquery()
)
_PLACED = sa.select(
    voices,
    _SPEAKER.label("speaker"),
    _SUGGESTED.label("suggested"),
    sa.func.coalesce(voices.c.inherited_arrival, voices.c.key).label("arrival"),
    recordings.c.id.label("recording_id"),
    recordings.c.seconds.label("recording_seconds"),
    *recordings.c["name", "metadata", "recorded_at", "date_precision", "is_sample"],
    *recordings.c["stored", "path", "offline", "replaced", "digest"],
).join_from(voices, recordings)
_BY_ID = _PLACED.where(voices.c.id == sa.bindparam("id"))
_HELD = sa.and_(
    voices.c.model_id == sa.bindparam("model"),
    voices.c.slot.in_(sa.bindparam("slots", expanding=True)),
    voices.c.since <= sa.bindparam("revision"),
)
_IN_SLOTS = _PLACED.where(_HELD)
_NAMES_IN_SLOTS = sa.select(
    *voices.c["key", "model_id", "slot", "suggested_speaker_key"], _SPEAKER.label("speaker")
).where(_HELD)
_BY_TALK = _PLACED.order_by(voices.c.seconds.desc(), voices.c.key)
_OF_RECORDINGS = _BY_TALK.where(voices.c.recording_key.in_(sa.bindparam("keys", expanding=True)))
_SAID = sa.select(labels.c.voice_id).filter_by(
    speaker_key=sa.bindparam("speaker"), confirmed=sa.bindparam("said")
)
_LABELLED = _BY_TALK.where(voices.c.id.in_(_SAID))
_CLIPS = _LABELLED.where(recordings.c.is_sample).limit(sa.bindparam("count"))
_OF_PERSON = (
    _PLACED.where(voices.c.person_key == sa.bindparam("person"))
    .order_by(voices.c.seconds.desc())
    .limit(sa.bindparam("count"))
)
_SHOWN = [  # without the prints, for listings
    *voices.c["key", "id", "recording_key", "channel", "segments"],
    *_PLACED.selected_columns["speaker", "suggested", "recording_id", "recording_seconds"],
    *recordings.c["name", "metadata", "recorded_at", "date_precision", "path", "offline"],
]
_PLACES = _PLACED.with_only_columns(*_SHOWN).where(voices.c.key.in_(sa.bindparam("keys", expanding=True)))
_PLACES_OF_PERSON = _OF_PERSON.with_only_columns(*_SHOWN)
_SLOT = (slots.c.model_id == sa.bindparam("model")) & (slots.c.slot == sa.bindparam("number"))
_ADD, _ADD_SLOTS = voices.insert(), slots.insert()
_UPDATE = voices.update().where(voices.c.key == sa.bindparam("wanted"))
_LOG = slots.update().where(_SLOT)
_FREE = (
    sa.select(slots.c.slot)
    .where(slots.c.model_id == sa.bindparam("model"), slots.c.free == sa.true())
    .order_by(slots.c.slot)
    .limit(sa.bindparam("count"))
)
_COUNT = (
    models.update()
    .where(models.c.id == sa.bindparam("model"))
    .values(slots=models.c.slots + sa.bindparam("new_slots"), voices=models.c.voices + sa.bindparam("change"))
    .returning(models.c.slots)
)


def get(connection: sa.Connection, voice_id: str) -> Row:
    found = connection.execute(_BY_ID, {"id": voice_id}).first()
    if found is None:
        raise NotFound(f"There is no voice {voice_id!r}.")
    return found


def of_recordings(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return list(connection.execute(_OF_RECORDINGS, {"keys": keys}))


def labelled(connection: sa.Connection, speaker_key: int, *, confirmed: bool) -> list[Row]:
    return list(connection.execute(_LABELLED, {"speaker": speaker_key, "said": confirmed}))


def clips_of(connection: sa.Connection, speaker_key: int, count: int) -> list[Row]:
    return list(connection.execute(_CLIPS, {"speaker": speaker_key, "said": True, "count": count}))


def of_person(connection: sa.Connection, person_key: int, count: int) -> list[Row]:
    """The longest."""
    return list(connection.execute(_OF_PERSON, {"person": person_key, "count": count}))


def places_of_person(connection: sa.Connection, person_key: int, count: int) -> Sequence[Row]:
    return connection.execute(_PLACES_OF_PERSON, {"person": person_key, "count": count}).all()


def places(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    """In the order given."""
    found = {row.key: row for some in batches(keys) for row in connection.execute(_PLACES, {"keys": some})}
    return [found[key] for key in keys]


def count_embedded(connection: sa.Connection, neural_id: str | None, most: int) -> int:
    some = sa.select(voices.c.key).where(voices.c.neural_id == (neural_id or "")).limit(most)
    return connection.execute(sa.select(sa.func.count()).select_from(some.subquery())).scalar_one()


def suggested_as(connection: sa.Connection, speaker_key: int) -> list[Row]:
    """The voices that match the speaker and have yet to be confirmed, most talk first."""
    chosen = (voices.c.suggested_speaker_key == speaker_key) & _SPEAKER.is_(None)
    return list(connection.execute(_BY_TALK.where(chosen)))


def recorded_among(connection: sa.Connection, keys: Sequence[int]) -> list[int]:
    """These keys, without those of enrolled clips."""
    query = sa.select(voices.c.key).join(recordings).where(recordings.c.is_sample != sa.true())
    return [row.key for row in rows_among(connection, query, voices.c.key, keys)]


def in_slots(
    connection: sa.Connection, model_id: str, wanted: Sequence[int], revision: int
) -> dict[int, Row]:
    """The voices that held these slots at `revision` and still do."""
    return {
        row.slot: row
        for batch in batches(wanted)
        for row in connection.execute(
            _IN_SLOTS, {"model": model_id, "slots": batch, "revision": revision}
        ).all()
    }


def names_in_slots(
    connection: sa.Connection, model_id: str, wanted: Sequence[int], revision: int
) -> list[Row]:
    """The same voices, with little but their names."""
    asked = ({"model": model_id, "slots": batch, "revision": revision} for batch in batches(sorted(wanted)))
    return [row for some in asked for row in connection.execute(_NAMES_IN_SLOTS, some).all()]


def add(connection: sa.Connection, model_id: str, new: Sequence[dict[str, Any]]) -> None:
    """Store voices, each given as its columns, in the lowest free slots."""
    if not new:
        return
    revision = state.new_revision(connection)
    reused = list(connection.scalars(_FREE, {"model": model_id, "count": len(new)}))
    growth = {"model": model_id, "new_slots": len(new) - len(reused), "change": len(new)}
    end = connection.execute(_COUNT, growth).scalar_one()
    fresh = range(end - len(new) + len(reused), end)
    _log(connection, revision, [(model_id, slot) for slot in reused], free=False)
    if fresh:
        entries = [
            {"model_id": model_id, "slot": slot, "revision": revision, "free": False} for slot in fresh
        ]
        connection.execute(_ADD_SLOTS, entries)
    places = zip(new, state.new_keys(connection, len(new)), [*reused, *fresh], strict=True)
    shared = {"model_id": model_id, "since": revision}
    connection.execute(_ADD, [shared | {"key": key, "slot": slot} | voice for voice, key, slot in places])
    people.recount(connection, [voice.get("person_key") for voice in new])


def remove_of_recordings(connection: sa.Connection, recording_keys: Sequence[int]) -> None:
    people.drop_empty(connection, _remove(connection, voices.c.recording_key.in_(recording_keys)))


def _remove(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> set[int]:
    """Returns the voices' people."""
    removal = voices.delete().where(chosen).returning(*voices.c["model_id", "slot", "person_key"])
    removed = connection.execute(removal).all()
    if freed := [(row.model_id, row.slot) for row in removed]:
        _log(connection, state.new_revision(connection), freed, free=True)
        for model_id, count in Counter(model_id for model_id, _ in freed).items():
            connection.execute(_COUNT, {"model": model_id, "new_slots": 0, "change": -count})
    losers = {row.person_key for row in removed if row.person_key}
    people.recount(connection, losers)
    return losers


def replace(
    connection: sa.Connection, old: Sequence[Row], model_id: str, new: Sequence[dict[str, Any]]
) -> None:
    """A new voice with an old one's id keeps its person, until it is linked again."""
    chosen = voices.c.key.in_([row.key for row in old])
    linked = connection.execute(sa.select(*voices.c["id", *_LINKED]).where(chosen))
    kept, losers = {row.id: row._asdict() for row in linked}, _remove(connection, chosen)
    add(connection, model_id, [voice | kept.get(voice["id"], dict.fromkeys(_LINKED)) for voice in new])
    people.drop_empty(connection, losers)


def update(connection: sa.Connection, voice_key: int, **values: Any) -> None:
    """Change a voice. `touch` its recording afterwards."""
    connection.execute(_UPDATE, values | {"wanted": voice_key})


def touch(connection: sa.Connection, *recording_keys: int) -> None:
    """Have the caches read these recordings' voices again."""
    query = sa.select(voices.c.model_id, voices.c.slot).where(voices.c.recording_key.in_(recording_keys))
    if held := connection.execute(query).all():
        _log(connection, state.new_revision(connection), held, free=False)


def changes(
    connection: sa.Connection, model_id: str, since: int, among: sa.ColumnElement[bool]
) -> Iterator[Sequence[Row]]:
    """The slots that changed after a revision, in commit order and in pages. A free slot has no print."""
    held = (voices.c.model_id == slots.c.model_id) & (voices.c.slot == slots.c.slot)
    query = (
        sa.select(
            *slots.c["revision", "slot"],
            *voices.c["print", "neural_id", "neural_print", "channel", "seconds", "recording_key"],
            *recordings.c["recorded_at", "date_precision", "is_sample"],
        )
        .select_from(slots.outerjoin(voices, held).outerjoin(recordings))
        .where(slots.c.model_id == model_id, among)
        .order_by(slots.c.revision, slots.c.slot)
        .limit(8192)
    )
    position, last = sa.tuple_(slots.c.revision, slots.c.slot), (since + 1, -1)
    while page := connection.execute(query.where(position > last)).all():
        yield page
        last = (page[-1].revision, page[-1].slot)


def changed_slots(connection: sa.Connection, model_id: str, since: int) -> Iterable[int]:
    """The slots that changed after a revision, or all of them if it is negative."""
    if since < 0:
        return range(connection.execute(sa.select(models.c.slots).filter_by(id=model_id)).scalar_one())
    return connection.scalars(
        sa.select(slots.c.slot).where(slots.c.model_id == model_id, slots.c.revision > since)
    )


def _log(connection: sa.Connection, revision: int, changed: Sequence[Sequence[Any]], *, free: bool) -> None:
    if changed:
        entries = [
            {"model": model, "number": slot, "revision": revision, "free": free} for model, slot in changed
        ]
        connection.execute(_LOG, entries)
