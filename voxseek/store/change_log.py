"""Keeping a scan index, or one shard of it, up to date with the database's change log."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints, Mask
from voxseek.scan.contents import WIDTH
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, RECORDED, SAMPLE, Rows
from voxseek.store import voices
from voxseek.store.database import Database, Row
from voxseek.store.tables import slots as log


@dataclass(frozen=True)
class Partition:
    """The slots of one of `count` shards. Whole tiles are dealt out in turn, so filters still skip them."""

    number: int = 0
    count: int = 1

    def holds(self, slots: Ints) -> Mask:
        return np.asarray(slots // WIDTH % self.count == self.number)

    def in_log(self) -> sa.ColumnElement[bool]:
        return log.c.slot // WIDTH % self.count == self.number if self.count > 1 else sa.true()

    def places(self, slots: Ints) -> Ints:
        """Where its slots lie in the shard's own scan index. Their order is kept."""
        return slots // (WIDTH * self.count) * WIDTH + slots % WIDTH

    def slots(self, places: Ints) -> Ints:
        return (places // WIDTH * self.count + self.number) * WIDTH + places % WIDTH


WHOLE = Partition()


def cache_name(current: Row) -> str:
    """Tells apart the caches of different histories, models and networks."""
    return f"{current.cache_id}-{current.model}-{current.neural_id or 'ace'}"


def follow(index: ScanIndex, database: Database, current: Row, partition: Partition = WHOLE) -> None:
    """Apply the changes that a scan index has not seen, up to `current.revision` at least."""
    if index.revision >= current.revision:
        return
    with index.writing() as writer, database.read() as connection:
        if index.revision >= current.revision:
            return
        for page in voices.changes(connection, current.model, index.revision, partition.in_log()):
            if freed := [change.slot for change in page if change.print is None]:
                writer.clear(partition.places(np.array(freed)))
            if held := [change for change in page if change.print is not None]:
                writer.put(partition.places(np.array([change.slot for change in held])), _rows(held, current))
        writer.advance(current.revision)


def _rows(changes: Sequence[Row], current: Row) -> Rows:
    _, _, prints, neural_ids, neural, channels, seconds, recordings, dates, samples = zip(
        *changes, strict=True
    )
    attributes = np.zeros(len(changes), ATTRIBUTES)
    attributes["role"] = np.where(samples, SAMPLE, RECORDED)
    attributes["embedded"] = [made_by is not None and made_by == current.neural_id for made_by in neural_ids]
    attributes["channel"], attributes["seconds"], attributes["recording"] = channels, seconds, recordings
    attributes["recorded_at"] = np.array(dates, float)
    blank = bytes(current.neural_bytes)
    embeddings = b"".join(
        content if is_embedded else blank
        for content, is_embedded in zip(neural, attributes["embedded"], strict=True)
    )
    return Rows(
        np.frombuffer(b"".join(prints), np.uint8).reshape(len(changes), -1),
        np.frombuffer(embeddings, np.int8).reshape(len(changes), current.neural_bytes),
        attributes,
    )
