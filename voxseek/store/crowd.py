"""What grouping a whole archive needs from the database."""

import sqlalchemy as sa

from voxseek.store.database import Row
from voxseek.store.tables import labels, speakers, voices


def labelled_slots(connection: sa.Connection, revision: int) -> list[Row]:
    """All that users confirmed or rejected, of the voices that held their slots at `revision`."""
    query = (
        sa.select(*voices.c["model_id", "slot"], speakers.c.name, labels.c.confirmed)
        .join_from(labels, voices, labels.c.voice_id == voices.c.id)
        .join(speakers)
        .where(voices.c.since <= revision)
    )
    return list(connection.execute(query.order_by(labels.c.key)))
