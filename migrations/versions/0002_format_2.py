"""Format 2."""

import hashlib
import json
import secrets
import time
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_WESPEAKER = (
    "hf:Wespeaker/wespeaker-voxceleb-resnet34-LM@f0c48c298fd835726c27956a5d617bad7115627e"
    "/voxceleb_resnet34_LM.onnx"
)


def upgrade() -> None:
    _name_the_old_default_network()
    _add_the_second_pass()
    _know_recordings_by_their_sound()
    _keep_refusals()
    _give_revisions_tokens()
    _track_erasures()
    _count_recordings_and_date_them_roughly()
    _count_metadata()
    _index_listings()
    _add_transcripts()
    _keep_people()
    _reach_buckets()
    _add_events_and_leases()


def _name_the_old_default_network() -> None:
    """In format 1 "auto" meant WeSpeaker's ResNet34, and an archive keeps the network of its prints."""
    archive = sa.table("archive", sa.column("neural_source"))
    op.execute(archive.update().where(archive.c.neural_source == "auto").values(neural_source=_WESPEAKER))


def _know_recordings_by_their_sound() -> None:
    """Digests and erasure marks stay as they are, since an upgrade opens no file."""
    op.add_column(
        "recordings", sa.Column("replaced", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("recordings", sa.Column("uploaded_as", sa.Text()))
    op.add_column("recordings", sa.Column("tagged_at", sa.Double()))
    for name in ("sheet_metadata", "sheet_description"):
        op.add_column("recordings", sa.Column(name, sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("erased_files", sa.Column("sound", sa.Text()))
    op.create_table(
        "places",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        *_of_a_recording("places"),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_places")),
    )
    op.execute(
        "INSERT INTO places (key, recording_key, path, size, changed, missing)"
        " SELECT key, key, path, file_size, file_changed, offline FROM recordings WHERE path IS NOT NULL"
    )
    op.execute("UPDATE recordings SET uploaded_as = name WHERE file_size IS NULL AND NOT is_sample")
    op.drop_column("recordings", "file_size")
    op.drop_column("recordings", "file_changed")
    op.create_index(op.f("ix_places_recording_key"), "places", ["recording_key"])
    op.create_index(op.f("ix_places_path"), "places", ["path"], postgresql_using="hash")
    op.create_table(
        "earlier_sounds",
        *_of_a_recording("earlier_sounds"),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("description", sa.JSON(), nullable=False),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("recording_key", "digest", name=op.f("pk_earlier_sounds")),
    )
    op.create_index(op.f("ix_earlier_sounds_digest"), "earlier_sounds", ["digest"])


def _of_a_recording(table: str) -> list[sa.schema.SchemaItem]:
    name = op.f(f"fk_{table}_recording_key")
    return [
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(["recording_key"], ["recordings.key"], name=name, ondelete="CASCADE"),
    ]


def _keep_refusals() -> None:
    op.create_table(
        "refusals",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary()),
        sa.Column("file_state", sa.Text()),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_refusals")),
    )
    op.create_index(op.f("ix_refusals_listed_key"), "refusals", ["listed", "key"])
    op.create_index(op.f("ix_refusals_path"), "refusals", ["path"], postgresql_using="hash")


def _add_the_second_pass() -> None:
    op.add_column("archive", sa.Column("segmentation_id", sa.Text))
    op.add_column("archive", sa.Column("segmentation_source", sa.Text))
    op.add_column("archive", sa.Column("network_device", sa.Text))
    op.add_column("recordings", sa.Column("segmentation_id", sa.Text))
    op.add_column("recordings", sa.Column("corrected", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("recordings", sa.Column("people", sa.Integer))
    op.add_column("voices", sa.Column("inherited_arrival", sa.BigInteger))


def _give_revisions_tokens() -> None:
    revisions = op.create_table(
        "revisions",
        sa.Column("number", KEY, autoincrement=False, nullable=False),
        sa.Column("token", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_revisions")),
    )
    archive = sa.table("archive", sa.column("revision"))
    latest = sa.select(archive.c.revision, sa.literal(secrets.randbits(63), sa.BigInteger()))
    op.execute(revisions.insert().from_select(["number", "token"], latest))


def _track_erasures() -> None:
    """No erasure counts as compacted, so what format 1 left of them goes too."""
    op.add_column("archive", sa.Column("compacted", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("api_keys", sa.Column("suspended", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "erased_uploads",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("erasure", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_erased_uploads")),
    )


def _reach_buckets() -> None:
    op.add_column("erased_uploads", sa.Column("due", sa.Double()))
    op.create_table(
        "seek_indexes",
        *_of_a_recording("seek_indexes"),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("recording_key", "file", name=op.f("pk_seek_indexes")),
    )


def _keep_people() -> None:
    for column in ("names_followed", "linked_at_size"):
        op.add_column("archive", sa.Column(column, sa.BigInteger(), nullable=False, server_default="0"))
    for column in ("suggested_speaker_key", "person_key", "airing_key"):
        op.add_column("voices", sa.Column(column, sa.BigInteger()))
    op.create_index(
        "ix_voices_suggested",
        "voices",
        ["suggested_speaker_key", "recording_key", "airing_key", "seconds", "channel", "id"],
        sqlite_where=sa.text("suggested_speaker_key IS NOT NULL"),
        postgresql_where=sa.text("suggested_speaker_key IS NOT NULL"),
    )
    op.create_index(
        "ix_voices_person", "voices", ["person_key", "seconds", "airing_key", "recording_key", "channel"]
    )
    op.create_table(
        "people",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("speaker_key", KEY),
        sa.Column("said", sa.JSON()),
        sa.Column("successor_key", sa.BigInteger()),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("recordings", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_people")),
        sa.UniqueConstraint("speaker_key", name=op.f("uq_people_speaker_key")),
        sa.ForeignKeyConstraint(
            ["speaker_key"], ["speakers.key"], name=op.f("fk_people_speaker_key"), ondelete="SET NULL"
        ),
    )
    for columns in (["successor_key"], ["recordings"], ["seconds", "key", "recordings"]):
        op.create_index(op.f(f"ix_people_{'_'.join(columns)}"), "people", columns)
    named = sa.text("said IS NOT NULL")
    op.create_index("ix_people_named", "people", ["key"], sqlite_where=named, postgresql_where=named)
    # Lane 2 now links uploads, and lane 7 all else, such as the voices that the archive has already.
    op.execute("UPDATE jobs SET lane = lane + 1 WHERE lane >= 2")
    op.execute(
        "INSERT INTO jobs (recording_key, kind, lane, queued_at, attempts, held_until)"
        f" SELECT key, 'link', 7, {time.time()}, 0, 0 FROM recordings"
        " WHERE status = 'ready' AND NOT is_sample"
    )


def _add_events_and_leases() -> None:
    op.create_table(
        "events",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        *_of_a_recording("events"),
        sa.Column("alert_key", KEY),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_events")),
        sa.UniqueConstraint("id", name=op.f("uq_events_id")),
        sa.ForeignKeyConstraint(
            ["alert_key"], ["alerts.key"], name=op.f("fk_events_alert_key"), ondelete="CASCADE"
        ),
    )
    for column in ("recording_key", "alert_key"):
        op.create_index(op.f(f"ix_events_{column}"), "events", [column])
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token", sa.Text()),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("outcome", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_leases")),
    )


def _add_transcripts() -> None:
    op.create_table(
        "transcripts",
        *_of_a_recording("transcripts"),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("tokens", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("words", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("recording_key", name=op.f("pk_transcripts")),
    )
    op.create_table(
        "sidecars",
        *_of_a_recording("sidecars"),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("recording_key", "state", name=op.f("pk_sidecars")),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX transcript_search ON transcripts"
            " USING gin (array_to_tsvector(string_to_array(ltrim(tokens), ' ')))"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE transcript_search USING"
        " fts5(tokens, content=transcripts, content_rowid=recording_key, tokenize=ascii, columnsize=0)"
    )
    # A row's tokens are never updated.
    op.execute(
        "CREATE TRIGGER transcript_added AFTER INSERT ON transcripts BEGIN"
        " INSERT INTO transcript_search (rowid, tokens) VALUES (new.recording_key, new.tokens); END"
    )
    op.execute(
        "CREATE TRIGGER transcript_removed AFTER DELETE ON transcripts BEGIN"
        " INSERT INTO transcript_search (transcript_search, rowid, tokens)"
        " VALUES ('delete', old.recording_key, old.tokens); END"
    )


def _count_recordings_and_date_them_roughly() -> None:
    op.add_column("archive", sa.Column("recordings", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE archive SET recordings = (SELECT count(*) FROM recordings)")
    op.add_column("recordings", sa.Column("date_precision", sa.Text()))
    op.add_column(
        "recordings", sa.Column("date_given", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index(op.f("ix_recordings_recorded_at"), "recordings", ["recorded_at"])


def _count_metadata() -> None:
    tag_counts = op.create_table(
        "tag_counts",
        sa.Column("digest", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("parent", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("recordings", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_tag_counts")),
    )
    recordings = sa.table("recordings", sa.column("key", sa.BigInteger), sa.column("metadata", sa.JSON))
    query, last = sa.select(recordings).order_by(recordings.c.key).limit(5000), 0
    counted: dict[int, list[Any]] = {}
    while rows := op.get_bind().execute(query.where(recordings.c.key > last)).all():
        last = rows[-1].key
        for _, metadata in rows:
            entries = {_tag_digest(key): (0, key) for key in metadata}
            entries |= {_tag_digest(key, text): (_tag_digest(key), text) for key, text in metadata.items()}
            for digest, (parent, text) in entries.items():
                counted.setdefault(digest, [digest, parent, text, _composed(text.casefold()), 0])[-1] += 1
    every, names = list(counted.values()), tag_counts.c.keys()
    for start in range(0, len(every), 5000):
        op.bulk_insert(
            tag_counts, [dict(zip(names, row, strict=True)) for row in every[start : start + 5000]]
        )
    op.create_index(
        op.f("ix_tag_counts_parent_recordings_digest"), "tag_counts", ["parent", "recordings", "digest"]
    )


def _index_listings() -> None:
    op.add_column("archive", sa.Column("undated", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE archive SET undated ="
        " (SELECT count(*) FROM recordings WHERE recorded_at IS NULL AND NOT is_sample)"
    )
    op.create_index(op.f("ix_jobs_lane_queued_at"), "jobs", ["lane", "queued_at"])
    op.add_column("recordings", sa.Column("folded_name", sa.Text(), nullable=False, server_default=""))
    names = sa.text("SELECT key, name FROM recordings WHERE key > :last ORDER BY key LIMIT 5000")
    fold, last = sa.text("UPDATE recordings SET folded_name = :name WHERE key = :key"), 0
    while rows := op.get_bind().execute(names, {"last": last}).all():
        op.get_bind().execute(fold, [{"key": key, "name": _composed(name.casefold())} for key, name in rows])
        last = rows[-1].key
    op.execute("CREATE INDEX date_search ON recordings ((key / 8192), (recorded_at + 0))")
    if op.get_bind().dialect.name == "postgresql":
        # pg_trgm may be missing or forbidden, and it leaves out all but letters and digits.
        op.execute(
            "CREATE FUNCTION name_trigrams(text) RETURNS text[] IMMUTABLE STRICT PARALLEL SAFE LANGUAGE sql"
            " AS 'SELECT ARRAY(SELECT substr($1, at, 3) FROM generate_series(1, length($1) - 2) AS at)'"
        )
        op.execute(
            'CREATE INDEX name_search ON recordings USING gin (name_trigrams(folded_name) COLLATE "C")'
            " WITH (gin_pending_list_limit = 256)"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE name_search USING fts5(folded_name, content=recordings, content_rowid=key,"
        " tokenize='trigram case_sensitive 1', detail=none, columnsize=0)"
    )
    op.execute("INSERT INTO name_search (name_search) VALUES ('rebuild')")
    add = "INSERT INTO name_search (rowid, folded_name) VALUES (new.key, new.folded_name);"
    drop = (
        "INSERT INTO name_search (name_search, rowid, folded_name)"
        " VALUES ('delete', old.key, old.folded_name);"
    )
    op.execute(f"CREATE TRIGGER name_added AFTER INSERT ON recordings BEGIN {add} END")
    op.execute(f"CREATE TRIGGER name_removed AFTER DELETE ON recordings BEGIN {drop} END")
    op.execute(
        f"CREATE TRIGGER name_changed AFTER UPDATE OF folded_name ON recordings BEGIN {drop} {add} END"
    )


def _tag_digest(*texts: str) -> int:
    encoded = json.dumps(list(map(_composed, texts))).encode()
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8], signed=True)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
