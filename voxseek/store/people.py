"""The archive's people: which voices each has, their totals, and the speaker whose name they bear."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.store import state
from voxseek.store.database import Row, batches
from voxseek.store.paging import rows_among
from voxseek.store.tables import labels, people, speakers, voices

Said = dict[str, list[int]]  # the keys of a speaker's "confirmed" and "rejected" voices

AIRING = sa.func.coalesce(voices.c.airing_key, voices.c.key)

_KEY = sa.bindparam("person", type_=sa.BigInteger)
_GET = sa.select(people).where(people.c.key == _KEY)
_OWN = voices.c.person_key == _KEY
_AIRED = sa.select(sa.func.max(voices.c.seconds).label("seconds")).where(_OWN).group_by(AIRING).subquery()
_RECOUNT = (
    people.update()
    .where(people.c.key == _KEY)
    .values(
        seconds=sa.select(sa.func.coalesce(sa.func.sum(_AIRED.c.seconds), 0)).scalar_subquery(),
        recordings=sa.select(sa.func.count(voices.c.recording_key.distinct())).where(_OWN).scalar_subquery(),
    )
)
_TALK = sa.bindparam("talk", type_=sa.Double)
_COUNTED_TALK = (
    sa.select(
        sa.func.coalesce(sa.func.max(sa.case((voices.c.seconds < _TALK, voices.c.seconds), else_=_TALK)), 0)
    )
    .where(_OWN, sa.bindparam("airing") == AIRING)
    .scalar_subquery()
)
# Adding 0 keeps the planner on the recording's few voices, and off the person's many.
_PRESENT = sa.exists().where(
    voices.c.recording_key == sa.bindparam("recording"), voices.c.person_key + 0 == _KEY
)
_COUNT_IN = (
    people.update()
    .where(people.c.key == _KEY)
    .values(
        seconds=people.c.seconds + (_TALK - _COUNTED_TALK),
        recordings=people.c.recordings + sa.case((_PRESENT, 0), else_=1),
    )
)
_DROP_EMPTY = (
    people.delete()
    .where(people.c.key.in_(sa.bindparam("keys", expanding=True)))
    .filter_by(recordings=0, speaker_key=None, successor_key=None)
    .returning(people.c.key)
)
_NAME = sa.select(people.c.speaker_key).where(people.c.key == _KEY).scalar_subquery()
_ASSIGN = voices.update().values(person_key=_KEY, suggested_speaker_key=_NAME)
_ASSIGN_VOICES = _ASSIGN.where(voices.c.key.in_(sa.bindparam("keys", expanding=True)))
_CONFIRMED_AS = (
    sa.select(labels.c.speaker_key)
    .where(labels.c.voice_id == voices.c.id, labels.c.confirmed)
    .order_by(labels.c.key.desc())
    .limit(1)
    .scalar_subquery()
)
_MEMBERS = sa.select(
    *voices.c["key", "person_key", "recording_key", "channel", "seconds"],
    AIRING.label("airing"),
    _CONFIRMED_AS.label("confirmed_as"),
)
_LABELLED = sa.select(labels.c.speaker_key, labels.c.confirmed, voices.c.key).join_from(
    labels, voices, labels.c.voice_id == voices.c.id
)
_REJECTED = _LABELLED.with_only_columns(AIRING).where(
    labels.c.speaker_key == sa.bindparam("speaker"), ~labels.c.confirmed
)


def find(connection: sa.Connection, key: int) -> Row | None:
    """The person, or the one that they were merged into."""
    found = connection.execute(_GET, {"person": key}).first()
    return find(connection, found.successor_key) if found and found.successor_key else found


def of_speaker(connection: sa.Connection, speaker_key: int) -> Row | None:
    return connection.execute(sa.select(people).filter_by(speaker_key=speaker_key)).first()


def key_named(connection: sa.Connection, name: str | None) -> int | None:
    return connection.execute(sa.select(people.c.key).join(speakers).where(speakers.c.name == name)).scalar()


def named_now_or_before(connection: sa.Connection) -> list[Row]:
    return list(connection.execute(sa.select(people).where(people.c.said.is_not(None))))


def add(connection: sa.Connection) -> int:
    key = state.new_key(connection)
    connection.execute(people.insert(), {"key": key})
    return key


def name(connection: sa.Connection, key: int, speaker_key: int | None, said: Said | None) -> None:
    """Suggest the speaker for all of the person's voices, or with None, nobody."""
    values = {"speaker_key": speaker_key, "said": said}
    connection.execute(people.update().filter_by(key=key).values(values))
    outdated = voices.c.suggested_speaker_key.is_distinct_from(speaker_key)
    connection.execute(_ASSIGN.where(_OWN, outdated), {"person": key})


def assign(connection: sa.Connection, voice_keys: Sequence[int], key: int | None) -> None:
    """Give voices to a person, or to nobody. `recount` those who gain and lose them."""
    for batch in batches(voice_keys):
        connection.execute(_ASSIGN_VOICES, {"person": key, "keys": batch})


def join(connection: sa.Connection, member: Row, airing: int, key: int) -> None:
    """Give the person a voice that has none, and add it to their totals: `recount` sorts all their voices."""
    added = {"talk": member.seconds, "airing": airing, "recording": member.recording_key}
    connection.execute(_COUNT_IN, added | {"person": key})
    assign(connection, [member.key], key)


def merge(connection: sa.Connection, source: int, target: int) -> None:
    """`source` lives on as an id of `target`. `recount` that afterwards."""
    connection.execute(_ASSIGN.where(voices.c.person_key == source), {"person": target})
    retired = people.update().where((people.c.key == source) | (people.c.successor_key == source))
    connection.execute(retired.values(successor_key=target, said=None, seconds=0, recordings=0))


def recount(connection: sa.Connection, keys: Collection[int | None]) -> None:
    if wanted := [{"person": key} for key in set(keys) if key]:
        connection.execute(_RECOUNT, wanted)


def drop_empty(connection: sa.Connection, keys: Collection[int | None]) -> None:
    """Delete those of these people who have neither voice nor name, with their earlier ids."""
    for batch in batches([key for key in set(keys) if key]):
        if gone := list(connection.scalars(_DROP_EMPTY, {"keys": batch})):
            connection.execute(people.delete().where(people.c.successor_key.in_(gone)))


def members(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return rows_among(connection, _MEMBERS, voices.c.person_key, keys)


def as_members(connection: sa.Connection, voice_keys: Sequence[int]) -> list[Row]:
    return rows_among(connection, _MEMBERS, voices.c.key, voice_keys)


def linked_recordings(connection: sa.Connection) -> list[int]:
    query = sa.select(voices.c.recording_key).where(voices.c.person_key.is_not(None))
    return list(connection.scalars(query.distinct()))


def rejected_airings(connection: sa.Connection, speaker_key: int | None) -> set[int]:
    """A rejected voice takes its rebroadcasts along."""
    return set(connection.scalars(_REJECTED, {"speaker": speaker_key})) if speaker_key else set()


def are_apart(connection: sa.Connection, one: Row, other: Row) -> bool:
    """Whether two people cannot be one: users told them apart, or they share a recording's channel."""
    if one.speaker_key and other.speaker_key:
        return True
    smaller, larger = sorted((one, other), key=lambda person: person.recordings)
    beside = voices.alias()
    # Adding 0 keeps the planner on the recording's few voices, and off the person's many.
    together = sa.exists().where(
        beside.c.recording_key == voices.c.recording_key,
        beside.c.channel == voices.c.channel,
        beside.c.person_key + 0 == larger.key,
    )
    conflicts: list[Any] = [(voices.c.person_key == smaller.key) & together]
    for named, unnamed in ((one, other), (other, one)):
        if rejected := rejected_airings(connection, named.speaker_key):
            conflicts.append((voices.c.person_key == unnamed.key) & AIRING.in_(rejected))
    return any(connection.scalar(sa.select(voices.c.key).where(found).limit(1)) for found in conflicts)


def said(connection: sa.Connection, speaker_key: int | None = None) -> dict[int, Said]:
    """What users say now of one speaker or all, leaving out those who have no sample."""
    query = _LABELLED if speaker_key is None else _LABELLED.where(labels.c.speaker_key == speaker_key)
    found: dict[int, Said] = defaultdict(lambda: {"confirmed": [], "rejected": []})
    for speaker, confirmed, voice_key in sorted(connection.execute(query), key=lambda row: row.key):
        found[speaker]["confirmed" if confirmed else "rejected"].append(voice_key)
    return {speaker: own for speaker, own in found.items() if own["confirmed"]}
