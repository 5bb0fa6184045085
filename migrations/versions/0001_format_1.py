"""Format 1."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_api_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_api_keys_digest")),
    )
    op.create_table(
        "archive",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("cache_id", sa.Text(), nullable=False),
        sa.Column("last_key", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("speakers_revision", sa.BigInteger(), nullable=False),
        sa.Column("erasures", sa.BigInteger(), nullable=False),
        sa.Column("scrubbed", sa.BigInteger(), nullable=False),
        sa.Column("indexed_seconds", sa.Double(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("neural_id", sa.Text(), nullable=True),
        sa.Column("neural_source", sa.Text(), nullable=True),
        sa.Column("neural_bytes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_archive")),
    )
    op.create_table(
        "audit",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("speaker_key", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_audit")),
    )
    op.create_table(
        "erased_files",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_erased_files")),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("slots", sa.BigInteger(), nullable=False),
        sa.Column("voices", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
    )
    op.create_table(
        "recordings",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("is_sample", sa.Boolean(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("recorded_at", sa.Double(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("stored", sa.Text(), nullable=True),
        sa.Column("path", sa.LargeBinary(), nullable=True),
        sa.Column("file_size", sa.BigInteger(), nullable=True),
        sa.Column("file_changed", sa.BigInteger(), nullable=True),
        sa.Column("offline", sa.Boolean(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("channels", sa.Integer(), nullable=True),
        sa.Column("damage", sa.JSON(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=True),
        sa.Column("neural_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_recordings")),
        sa.UniqueConstraint("id", name=op.f("uq_recordings_id")),
    )
    op.create_index(op.f("ix_recordings_created_at"), "recordings", ["created_at"], unique=False)
    op.create_index(op.f("ix_recordings_digest"), "recordings", ["digest"], unique=False)
    op.create_index(
        op.f("ix_recordings_is_sample_status_key"), "recordings", ["is_sample", "status", "key"], unique=False
    )
    op.create_index(op.f("ix_recordings_stored"), "recordings", ["stored"], unique=False)
    op.create_table(
        "speakers",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ignored", sa.Boolean(), nullable=False),
        sa.Column("watch", sa.Double(), nullable=False),
        sa.Column("watched_from", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_speakers")),
        sa.UniqueConstraint("name", name=op.f("uq_speakers_name")),
    )
    op.create_index(op.f("ix_speakers_watch"), "speakers", ["watch"], unique=False)
    op.create_table(
        "alerts",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("speaker_key", KEY, autoincrement=False, nullable=False),
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.Column("channel", sa.Integer(), nullable=False),
        sa.Column("segments", sa.JSON(), nullable=False),
        sa.Column("voice_id", sa.Text(), nullable=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("expected_false", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_alerts_recording_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["speaker_key"], ["speakers.key"], name=op.f("fk_alerts_speaker_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_alerts")),
    )
    op.create_index(op.f("ix_alerts_recording_key"), "alerts", ["recording_key"], unique=False)
    op.create_index(op.f("ix_alerts_speaker_key"), "alerts", ["speaker_key"], unique=False)
    op.create_index(op.f("ix_alerts_voice_id"), "alerts", ["voice_id"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("lane", sa.Integer(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text(), nullable=True),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_jobs_recording_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("recording_key", "kind", name=op.f("pk_jobs")),
    )
    op.create_index(op.f("ix_jobs_lane_recording_key"), "jobs", ["lane", "recording_key"], unique=False)
    op.create_table(
        "labels",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("speaker_key", KEY, autoincrement=False, nullable=False),
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.Column("channel", sa.Integer(), nullable=False),
        sa.Column("segments", sa.JSON(), nullable=False),
        sa.Column("voice_id", sa.Text(), nullable=True),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_labels_recording_key"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["speaker_key"], ["speakers.key"], name=op.f("fk_labels_speaker_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_labels")),
    )
    op.create_index(op.f("ix_labels_recording_key"), "labels", ["recording_key"], unique=False)
    op.create_index(op.f("ix_labels_speaker_key"), "labels", ["speaker_key"], unique=False)
    op.create_index(op.f("ix_labels_voice_id"), "labels", ["voice_id"], unique=False)
    op.create_table(
        "model_files",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["models.id"], name=op.f("fk_model_files_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_files")),
    )
    op.create_table(
        "outlines",
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.Column("levels", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_outlines_recording_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("recording_key", name=op.f("pk_outlines")),
    )
    op.create_table(
        "slots",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("slot", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("free", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_slots_model_id")),
        sa.PrimaryKeyConstraint("model_id", "slot", name=op.f("pk_slots")),
    )
    op.create_index(op.f("ix_slots_model_id_free_slot"), "slots", ["model_id", "free", "slot"], unique=False)
    op.create_index(
        op.f("ix_slots_model_id_revision_slot"), "slots", ["model_id", "revision", "slot"], unique=False
    )
    op.create_table(
        "tags",
        sa.Column("digest", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_tags_recording_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", "recording_key", name=op.f("pk_tags")),
    )
    op.create_index(op.f("ix_tags_recording_key"), "tags", ["recording_key"], unique=False)
    op.create_table(
        "voices",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("recording_key", KEY, autoincrement=False, nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("slot", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("channel", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("segments", sa.JSON(), nullable=False),
        sa.Column("surest", sa.JSON(), nullable=False),
        sa.Column("print", sa.LargeBinary(), nullable=False),
        sa.Column("neural_id", sa.Text(), nullable=True),
        sa.Column("neural_print", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_voices_model_id")),
        sa.ForeignKeyConstraint(
            ["recording_key"], ["recordings.key"], name=op.f("fk_voices_recording_key"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_voices")),
        sa.UniqueConstraint("id", name=op.f("uq_voices_id")),
        sa.UniqueConstraint("model_id", "slot", name=op.f("uq_voices_model_id_slot")),
    )
    op.create_index(op.f("ix_voices_neural_id"), "voices", ["neural_id"], unique=False)
    op.create_index(op.f("ix_voices_recording_key"), "voices", ["recording_key"], unique=False)
