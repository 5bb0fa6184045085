"""Transcripts, and full-text search in them: FTS5 on SQLite, and a GIN index of tsvectors on PostgreSQL.

Both index tokens that are folded already, so they agree. A transcript counts only while its recording has
the sound that it was given for.
"""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints
from voxseek.common.transcript import WORD, Transcript
from voxseek.store.columns import integers
from voxseek.store.database import Row
from voxseek.store.paging import rows_among
from voxseek.store.tables import recordings, sidecars, transcripts, voices

_CURRENT = (
    sa.select(transcripts, recordings.c.corrected)
    .join_from(transcripts, recordings)
    .where(transcripts.c.digest == recordings.c.digest, ~recordings.c.replaced)
    .where(transcripts.c.recording_key.in_(sa.bindparam("keys", expanding=True)))
)
_FTS5 = sa.text("SELECT rowid AS recording_key FROM transcript_search WHERE transcript_search MATCH :query")
# A tsvector keeps too few positions for a phrase in a long text.
_TSVECTOR = sa.text(
    "SELECT recording_key FROM transcripts"
    " WHERE array_to_tsvector(string_to_array(ltrim(tokens), ' ')) @@ CAST(:query AS tsquery)"
    " AND strpos(tokens || ' ', :phrase) > 0"
)


def current(connection: sa.Connection, keys: Sequence[int]) -> list[tuple[int, Transcript, bool]]:
    """For each recording that has one: its key, its transcript, and whether its turns are corrected."""
    return [
        (row.recording_key, Transcript(row.text, row.tokens, np.frombuffer(row.words, WORD)), row.corrected)
        for row in connection.execute(_CURRENT, {"keys": keys})
    ]


def voices_of(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    query = sa.select(*voices.c["key", "recording_key", "segments"]).order_by(voices.c.key)
    return rows_among(connection, query, voices.c.recording_key, keys)


def saying(connection: sa.Connection, tokens: Sequence[str]) -> sa.Select[int]:
    """The keys of the recordings in which these follow each other. Run it in this transaction.

    A token holds no quote or backslash, so in quotes it is never syntax.
    """
    phrase = " ".join(tokens)
    if connection.dialect.name == "sqlite":
        found = _FTS5.bindparams(query=f'"{phrase}"')
    else:
        # The planner does not know how long the texts are, and would rather read them all.
        connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
        query = " & ".join(f"'{token}'" for token in set(tokens))
        found = _TSVECTOR.bindparams(query=query, phrase=f" {phrase} ")
    return sa.select(found.columns(recording_key=sa.BigInteger).subquery().c.recording_key)


def with_phrase(connection: sa.Connection, tokens: Sequence[str]) -> Ints:
    return integers(connection, saying(connection, tokens))["recording_key"]


def put(connection: sa.Connection, recording: Row, transcript: Transcript, *, source: str | None) -> None:
    remove(connection, recording.key)
    origin = {"recording_key": recording.key, "digest": recording.digest, "source": source}
    content = transcript._asdict() | {"words": transcript.words.tobytes()}
    connection.execute(transcripts.insert(), origin | content)


def remove(connection: sa.Connection, key: int) -> bool:
    return bool(connection.execute(transcripts.delete().filter_by(recording_key=key)).rowcount)


def change_digest(connection: sa.Connection, key: int, old: str, new: str) -> None:
    connection.execute(transcripts.update().filter_by(recording_key=key, digest=old).values(digest=new))
    seen = sidecars.update().filter_by(recording_key=key, digest=old)
    connection.execute(seen.values(digest=new))


def hand_over(connection: sa.Connection, from_key: int, recording: Row) -> None:
    """Move a transcript of this recording's sound to it, from another that had the sound before."""
    theirs = connection.execute(
        transcripts.select().filter_by(recording_key=from_key, digest=recording.digest)
    ).first()
    if theirs and not sources(connection, [recording.key]):
        remove(connection, from_key)
        connection.execute(transcripts.insert(), theirs._asdict() | {"recording_key": recording.key})


def sources(connection: sa.Connection, keys: Sequence[int]) -> dict[int, Row]:
    query = sa.select(*transcripts.c["recording_key", "digest", "source"])
    return {
        row.recording_key: row for row in rows_among(connection, query, transcripts.c.recording_key, keys)
    }


def sidecars_seen(connection: sa.Connection, keys: Sequence[int]) -> dict[int, dict[str, str]]:
    """For each recording, the digest of the sound that each state of a file belongs to."""
    seen: dict[int, dict[str, str]] = {}
    for row in rows_among(connection, sa.select(sidecars), sidecars.c.recording_key, keys):
        seen.setdefault(row.recording_key, {})[row.state] = row.digest
    return seen


def note_sidecars(connection: sa.Connection, key: int, seen: dict[str, str]) -> None:
    connection.execute(sidecars.delete().filter_by(recording_key=key))
    if seen:
        rows = [{"recording_key": key, "state": state, "digest": digest} for state, digest in seen.items()]
        connection.execute(sidecars.insert(), rows)


def set_aside_sidecars(connection: sa.Connection, key: int) -> None:
    """Keep an import from bringing erased words back."""
    connection.execute(sidecars.update().filter_by(recording_key=key).values(digest=""))


def rebuild_fts5(connection: sa.Connection) -> None:
    """FTS5 keeps the tokens of deleted rows, beside a note that they are deleted."""
    connection.exec_driver_sql("INSERT INTO transcript_search (transcript_search) VALUES ('rebuild')")
