"""Which recordings and slots have a metadata pair, for a search's filters."""

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints
from voxseek.store.tables import slots, tags, voices


def recording_keys(connection: sa.Connection, digest: int) -> Ints:
    # One string crosses the driver many times faster than as many rows.
    joined = sa.func.aggregate_strings(sa.cast(tags.c.recording_key, sa.Text), " ")
    keys = connection.scalar(sa.select(joined).where(tags.c.digest == digest))
    return np.asarray(np.fromstring(keys or "", np.int64, sep=" "), np.int64)


def of_changed_slots(connection: sa.Connection, digest: int, model_id: str, since: int) -> Ints:
    """[n, 2]: each slot that changed after a revision, and whether it has the pair."""
    held = (voices.c.model_id == slots.c.model_id) & (voices.c.slot == slots.c.slot)
    has_pair = (tags.c.recording_key == voices.c.recording_key) & (tags.c.digest == digest)
    query = (
        sa.select(slots.c.slot, tags.c.digest.is_not(None))
        .select_from(slots.outerjoin(voices, held).outerjoin(tags, has_pair))
        .where(slots.c.model_id == model_id, slots.c.revision > since)
    )
    return np.array([tuple(row) for row in connection.execute(query)], np.int64).reshape(-1, 2)
