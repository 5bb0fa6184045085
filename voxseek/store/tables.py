"""The tables. A change here needs a migration.

Options for one database stand in the migration alone: here they would import its dialect at every start.
"""

from typing import Any

import sqlalchemy as sa

from voxseek.common.metadata import folded

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# On SQLite only INTEGER makes a primary key the row id.
_Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _key() -> sa.Column[int]:
    """Keys come from one counter under the write lock: in commit order, and never used twice."""
    return sa.Column("key", _Key, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _owner(name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{name}s.key", ondelete="CASCADE")
    return sa.Column(f"{name}_key", _Key, parent, nullable=False, autoincrement=False, **options)


archive = sa.Table(
    "archive",
    metadata,
    _key(),
    _required("cache_id", sa.Text),  # names the scan caches that follow this history
    _required("last_key", sa.BigInteger, default=0),
    _required("revision", sa.BigInteger, default=0),  # of the slots
    _required("speakers_revision", sa.BigInteger, default=0),
    _required("names_followed", sa.BigInteger, server_default="0"),  # that revision, as the people have it
    _required("linked_at_size", sa.BigInteger, server_default="0"),  # in voices, when all were last linked
    _required("erasures", sa.BigInteger, default=0),
    _required("scrubbed", sa.BigInteger, default=0),  # erasures known to be gone from the WAL
    _required("compacted", sa.BigInteger, server_default="0"),  # and from the tables' unused space
    _required("recordings", sa.BigInteger, server_default="0"),  # with the enrolled clips
    _required("undated", sa.BigInteger, server_default="0"),  # recordings, without the enrolled clips
    _required("indexed_seconds", sa.Double, default=0),
    _required("model_id", sa.Text),
    sa.Column("neural_id", sa.Text),
    sa.Column("neural_source", sa.Text),
    _required("neural_bytes", sa.Integer, default=0),
    sa.Column("segmentation_id", sa.Text),
    sa.Column("segmentation_source", sa.Text),
    sa.Column("network_device", sa.Text),
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("recipe", sa.Text),
    _required("slots", sa.BigInteger, default=0),
    _required("voices", sa.BigInteger, default=0),
)

# Apart from the counters above, since SQLite rewrites a whole row to change one column.
model_files = sa.Table(
    "model_files",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("models.id"), primary_key=True),
    _required("content", sa.LargeBinary),
)


def _folded_name(insert: Any) -> str:
    return folded(insert.get_current_parameters()["name"])


# Its indexes of names and of dates by block are in the migration alone: see listing_indexes.py.
recordings = sa.Table(
    "recordings",
    metadata,
    _key(),
    _required("id", sa.Text, unique=True),
    _required("is_sample", sa.Boolean, default=False),  # an enrolled clip, which no search finds
    _required("name", sa.Text),
    _required("folded_name", sa.Text, default=_folded_name, server_default=""),
    _required("status", sa.Text, default="queued"),
    sa.Column("error", sa.Text),
    sa.Column("error_code", sa.Text),
    _required("metadata", sa.JSON, default={}),
    sa.Column("recorded_at", sa.Double, index=True),
    sa.Column("date_precision", sa.Text),  # "year" or "month", of which `recorded_at` is the first moment
    _required("date_given", sa.Boolean, server_default=sa.false()),  # a user set or removed it
    _required("created_at", sa.Double, index=True),
    _required("digest", sa.Text, index=True),
    sa.Column("stored", sa.Text, index=True),  # file name or URL of an upload
    sa.Column("path", sa.LargeBinary),  # of its first place
    _required("offline", sa.Boolean, default=False),
    _required("replaced", sa.Boolean, server_default=sa.false()),  # its prints are of an earlier sound
    sa.Column("uploaded_as", sa.Text),  # the name that an upload came with
    sa.Column("tagged_at", sa.Double),  # the date in its file's tags, or else its name
    _required("sheet_metadata", sa.JSON, server_default="{}"),  # as sheets last set it
    _required("sheet_description", sa.JSON, server_default="{}"),  # likewise its name and date
    sa.Column("seconds", sa.Double),
    sa.Column("channels", sa.Integer),
    _required("damage", sa.JSON, default=[]),
    sa.Column("model_id", sa.Text),
    sa.Column("neural_id", sa.Text),
    sa.Column("segmentation_id", sa.Text),  # null while its voices are the first pass's
    _required("corrected", sa.Boolean, server_default=sa.false()),  # users settled its turns
    sa.Column("people", sa.Integer),  # how many talk, if users said
    sa.Index(None, "is_sample", "status", "key"),
)

# Where a recording's sound was found. A path has one row, and may be too long for a B-tree.
places = sa.Table(
    "places",
    metadata,
    _key(),
    _owner("recording", index=True),
    _required("path", sa.LargeBinary),  # as the file system spells it
    _required("size", sa.BigInteger),
    _required("changed", sa.BigInteger),
    _required("missing", sa.Boolean, default=False),
    sa.Index(None, "path"),  # A hash index on PostgreSQL.
)

seek_indexes = sa.Table(
    "seek_indexes",
    metadata,
    _owner("recording", primary_key=True),
    sa.Column("file", sa.Text, primary_key=True),
    _required("content", sa.JSON),
)

earlier_sounds = sa.Table(
    "earlier_sounds",
    metadata,
    _owner("recording", primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True, index=True),
    _required("description", sa.JSON),  # columns of the recording
    _required("spans", sa.JSON),  # of its voices, labels and alerts
)

refusals = sa.Table(
    "refusals",
    metadata,
    _key(),
    _required("at", sa.Double),
    _required("name", sa.Text),
    sa.Column("path", sa.LargeBinary),  # null for an upload
    sa.Column("file_state", sa.Text),  # the verdict holds while this stays the same
    _required("cause", sa.Text),
    _required("failed", sa.Boolean),  # false for a file in a folder that is no audio
    _required("listed", sa.Boolean),
    sa.Index(None, "listed", "key"),
    sa.Index(None, "path"),  # A hash index on PostgreSQL.
)

# One row for each metadata pair. Digests keep the index small whatever the length of a value.
tags = sa.Table(
    "tags",
    metadata,
    sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
    _owner("recording", primary_key=True, index=True),
)

# Each metadata key and value in use. A value's parent is its key's digest, and a key's is 0.
tag_counts = sa.Table(
    "tag_counts",
    metadata,
    sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
    _required("parent", sa.BigInteger),
    _required("text", sa.Text),
    _required("folded", sa.Text),  # in no case, since the databases disagree on cases
    _required("recordings", sa.BigInteger),
    sa.Index(None, "parent", "recordings", "digest"),
)

envelopes = sa.Table(
    "outlines", metadata, _owner("recording", primary_key=True), _required("levels", sa.LargeBinary)
)

# Its full-text index, `transcript_search`, differs between the databases: see the migration.
transcripts = sa.Table(
    "transcripts",
    metadata,
    _owner("recording", primary_key=True),
    _required("digest", sa.Text),  # of the sound that it is for
    sa.Column("source", sa.Text),  # the state of its sidecar file; null if it was sent
    _required("tokens", sa.Text),
    _required("text", sa.Text),
    _required("words", sa.LargeBinary),
)

# The transcript files that an import last saw beside a recording.
sidecars = sa.Table(
    "sidecars",
    metadata,
    _owner("recording", primary_key=True),
    sa.Column("state", sa.Text, primary_key=True),  # size and modification time
    _required("digest", sa.Text),  # of the sound that it is for; empty once its words were erased
)

voices = sa.Table(
    "voices",
    metadata,
    _key(),
    _required("id", sa.Text, unique=True),
    _owner("recording", index=True),
    sa.Column("model_id", sa.Text, sa.ForeignKey("models.id"), nullable=False),
    _required("slot", sa.BigInteger),
    _required("since", sa.BigInteger),  # the revision at which it took its slot
    _required("channel", sa.Integer),
    _required("seconds", sa.Double),
    _required("segments", sa.JSON),
    _required("surest", sa.JSON),
    _required("print", sa.LargeBinary),
    sa.Column("neural_id", sa.Text, index=True),
    sa.Column("neural_print", sa.LargeBinary),
    sa.Column("inherited_arrival", sa.BigInteger),  # stands in for its key where a watch asks how new it is
    # No foreign keys, which SQLite could add to this large table only by copying it.
    sa.Column("suggested_speaker_key", sa.BigInteger),
    sa.Column("person_key", sa.BigInteger),
    sa.Column("airing_key", sa.BigInteger),  # shared by the rebroadcasts of one piece of audio
    sa.Index("ix_voices_person", "person_key", "seconds", "airing_key", "recording_key", "channel"),
    sa.Index(  # Partial: of the voices with a suggestion. It spares a report their large rows.
        "ix_voices_suggested",
        *("suggested_speaker_key", "recording_key", "airing_key", "seconds", "channel", "id"),
    ),
    sa.UniqueConstraint("model_id", "slot"),
)

# The change log that scan caches follow. Holding each slot's last change only, it never needs trimming.
slots = sa.Table(
    "slots",
    metadata,
    sa.Column("model_id", sa.Text, sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("slot", sa.BigInteger, primary_key=True, autoincrement=False),
    _required("revision", sa.BigInteger),
    _required("free", sa.Boolean),
    sa.Index(None, "model_id", "revision", "slot"),
    sa.Index(None, "model_id", "free", "slot"),
)

# A random token for each revision. A cache is of this database's history if its token is here.
revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("number", _Key, primary_key=True, autoincrement=False),
    _required("token", sa.BigInteger),
)

jobs = sa.Table(
    "jobs",
    metadata,
    _owner("recording", primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    _required("lane", sa.Integer),
    _required("queued_at", sa.Double),
    _required("attempts", sa.Integer),
    sa.Column("token", sa.Text),
    _required("held_until", sa.Double),  # the end of a lease, or of a delay
    sa.Index(None, "lane", "recording_key"),
    sa.Index(None, "lane", "queued_at"),
)

speakers = sa.Table(
    "speakers",
    metadata,
    _key(),
    _required("name", sa.Text, unique=True),
    _required("ignored", sa.Boolean, default=False),
    _required("watch", sa.Double, default=0, index=True),
    _required("watched_from", sa.BigInteger, default=0),  # voices with a higher key are new to the watch
)

people = sa.Table(
    "people",
    metadata,
    _key(),
    sa.Column("speaker_key", _Key, sa.ForeignKey("speakers.key", ondelete="SET NULL"), unique=True),
    # The keys of the voices that were confirmed and rejected when it got its name.
    sa.Column("said", sa.JSON(none_as_null=True)),
    sa.Column("successor_key", sa.BigInteger, index=True),  # whom it was merged into, so that its id lasts
    _required("seconds", sa.Double, default=0),
    _required("recordings", sa.BigInteger, default=0, index=True),
    sa.Index(None, "seconds", "key", "recordings"),
    sa.Index("ix_people_named", "key"),  # Partial: of those who have `said`.
)


def _time_span() -> list[sa.Column[Any]]:
    """What users said is tied to a stretch of audio. `voice_id` is whichever voice covers it now."""
    return [
        _owner("speaker", index=True),
        _owner("recording", index=True),
        _required("channel", sa.Integer),
        _required("segments", sa.JSON),
        sa.Column("voice_id", sa.Text, index=True),
    ]


labels = sa.Table("labels", metadata, _key(), *_time_span(), _required("confirmed", sa.Boolean))

alerts = sa.Table(
    "alerts",
    metadata,
    _key(),
    *_time_span(),
    _required("at", sa.Double),
    _required("score", sa.Double),
    _required("expected_false", sa.Double),
)

# What waits for the webhook. An event is erased with its recording or its alert.
events = sa.Table(
    "events",
    metadata,
    _key(),
    _required("id", sa.Text, unique=True),
    _owner("recording", index=True),
    sa.Column("alert_key", _Key, sa.ForeignKey("alerts.key", ondelete="CASCADE"), index=True),
    _required("at", sa.Double),
    _required("type", sa.Text),
    _required("data", sa.JSON),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("token", sa.Text),
    _required("held_until", sa.Double),  # the end of the lease, or of a delay
    _required("outcome", sa.JSON),  # as its last holder left it
)

# Digests of erased sounds, and of the state of files that hold them, which a later import leaves out.
erased_files = sa.Table(
    "erased_files", metadata, sa.Column("digest", sa.Text, primary_key=True), sa.Column("sound", sa.Text)
)

# Uploads that were erased, and whose files are still to be removed.
erased_uploads = sa.Table(
    "erased_uploads",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("erasure", sa.BigInteger),
    sa.Column("due", sa.Double),  # of an object that is still being written: when it counts as abandoned
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("digest", sa.Text, unique=True),
    _required("scope", sa.Text),
    _required("created_at", sa.Double),
    _required("revoked", sa.Boolean, default=False),
    _required("suspended", sa.Boolean, server_default=sa.false()),  # by a restore
)

audit = sa.Table(
    "audit",
    metadata,
    _key(),
    _required("at", sa.Double),
    _required("actor", sa.Text),
    _required("action", sa.Text),
    _required("subject", sa.Text),
    sa.Column("speaker_key", sa.BigInteger),  # not the name, so that erasing a speaker erases it here too
)
