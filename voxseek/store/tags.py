"""An inverted index of metadata: which recordings have a value, and how many have each key and value."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.common.metadata import Values, folded, values_of
from voxseek.inputs import MetadataTest
from voxseek.store.database import Row, batches
from voxseek.store.paging import rows_among
from voxseek.store.tables import slots, tag_counts, tags, voices

Metadata = Mapping[str, Values]

_ROOT = 0  # the parent of the keys
_COUNTS = sa.select(*tag_counts.c["digest", "recordings"])
_RECOUNT = tag_counts.update().where(tag_counts.c.digest == sa.bindparam("wanted"))
_UNTAG = tags.delete().filter_by(digest=sa.bindparam("digest"), recording_key=sa.bindparam("recording_key"))


def _digest(*texts: str) -> int:
    """Of a key, or of a key and one value."""
    encoded = json.dumps([unicodedata.normalize("NFC", text) for text in texts]).encode()
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8], signed=True)


def passing(test: MetadataTest) -> sa.Select[Any]:
    """The keys of the recordings that pass, some of them more than once."""
    keys = sa.select(tags.c.recording_key)
    if not test.partial:
        return keys.where(tags.c.digest.in_([_digest(test.key, value) for value in test.values]))
    return keys.join(tag_counts, tag_counts.c.digest == tags.c.digest).where(
        tag_counts.c.parent == _digest(test.key), sa.or_(*map(_holds, test.values))
    )


def recording_keys(connection: sa.Connection, test: MetadataTest) -> str:
    """Separated by spaces: one string crosses the driver many times faster than as many rows."""
    joined = sa.func.aggregate_strings(sa.cast(tags.c.recording_key, sa.Text), " ")
    return connection.scalar(passing(test).with_only_columns(joined)) or ""


def with_values(
    query: sa.Select[*tuple[Any, ...]], recording_key: sa.ColumnElement[int], key: str
) -> sa.Select[*tuple[Any, ...]]:
    """Each row once for each value that its recording has, with the digest as `value`; or once with 0."""
    values = sa.select(tag_counts.c.digest).filter_by(parent=_digest(key))
    # Adding 0 keeps the planner on the recording's few values, and off the key's many.
    own = (tags.c.recording_key == recording_key) & (tags.c.digest + 0).in_(values)
    joined = query.outerjoin_from(recording_key.table, tags, own)
    return joined.add_columns(sa.func.coalesce(tags.c.digest, 0).label("value"))


def texts(connection: sa.Connection, digests: Sequence[int]) -> dict[int, str]:
    query = sa.select(*tag_counts.c["digest", "text"])
    return dict(map(tuple, rows_among(connection, query, tag_counts.c.digest, digests)))


def of_changed_slots(
    connection: sa.Connection, test: MetadataTest, model_id: str, since: int
) -> list[tuple[int, bool]]:
    """Each slot that changed after a revision, and whether it passes."""
    held = (voices.c.model_id == slots.c.model_id) & (voices.c.slot == slots.c.slot)
    passes = passing(test).where(tags.c.recording_key == voices.c.recording_key).exists()
    query = (
        sa.select(slots.c.slot, passes)
        .select_from(slots.outerjoin(voices, held))
        .where(slots.c.model_id == model_id, slots.c.revision > since)
    )
    return [(slot, passed) for slot, passed in connection.execute(query)]


def most_used(connection: sa.Connection, key: str | None, part: str | None, limit: int) -> Sequence[Row]:
    """A key's values, or without one the keys."""
    query = sa.select(tag_counts).filter_by(parent=_ROOT if key is None else _digest(key))
    query = query.order_by(tag_counts.c.recordings.desc(), tag_counts.c.digest.desc()).limit(limit)
    return connection.execute(query.where(_holds(part)) if part else query).all()


def follow(connection: sa.Connection, changes: Mapping[int, tuple[Metadata, Metadata]]) -> None:
    """Bring the index from what each recording had to what it has."""
    steps: Counter[int] = Counter()
    known: dict[int, tuple[int, str]] = {}
    dropped: list[dict[str, Any]] = []
    added: list[dict[str, Any]] = []
    for key, pair in changes.items():
        before, after = map(_entries, pair)
        known |= after
        for rows, step, own, other in ((dropped, -1, before, after), (added, 1, after, before)):
            for digest in own.keys() - other.keys():
                steps[digest] += step
                if own[digest][0] != _ROOT:
                    rows.append({"recording_key": key, "digest": digest})
    counts = dict(map(tuple, rows_among(connection, _COUNTS, tag_counts.c.digest, list(steps))))
    recounted: list[dict[str, Any]] = []
    new: list[dict[str, Any]] = []
    unused = []
    for digest, step in steps.items():
        if (count := counts.get(digest, 0) + step) <= 0:
            unused.append(digest)  # An erased recording's words must not stay as suggestions.
        elif digest in counts:
            recounted.append({"wanted": digest, "recordings": count})
        else:
            parent, text = known[digest]
            entry = {"digest": digest, "parent": parent, "text": text, "folded": folded(text)}
            new.append(entry | {"recordings": count})
    statements = (_UNTAG, tags.insert(), _RECOUNT, tag_counts.insert())
    for statement, parameters in zip(statements, (dropped, added, recounted, new), strict=True):
        if parameters:
            connection.execute(statement, parameters)
    for batch in batches(unused):
        connection.execute(tag_counts.delete().where(tag_counts.c.digest.in_(batch)))


def _entries(metadata: Metadata) -> dict[int, tuple[int, str]]:
    """The parent and text of each key and value, by digest."""
    entries = {}
    for key, values in metadata.items():
        entries[parent := _digest(key)] = _ROOT, key
        entries |= {_digest(key, value): (parent, value) for value in values_of(values)}
    return entries


def _holds(part: str) -> sa.ColumnElement[bool]:
    return tag_counts.c.folded.contains(folded(part), autoescape=True)
