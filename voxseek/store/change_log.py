"""Keeping a scan index, or one shard of it, up to date with the database's change log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints, Mask
from voxseek.common.dates import PRECISIONS
from voxseek.errors import Unavailable
from voxseek.scan.contents import WIDTH
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, EMPTY, RECORDED, SAMPLE, Rows
from voxseek.store import state, voices
from voxseek.store.database import Database, Row
from voxseek.store.tables import slots as log


class StaleCache(Unavailable):
    """A cache disagreed with the database, and has been given up. Trying again builds a new one."""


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


def check_history(database: Database, current: Row, revision: int, token: int) -> None:
    """A database put back from a copy counts the same revisions again, but gives them other tokens."""
    if revision and (revision, token) != (current.revision, current.token):
        with database.read() as connection:
            known = state.token_of(connection, revision)
        if known != token:
            _give_up(database, current)


def check_rows(
    database: Database, current: Row, slots: Sequence[int], cached: Rows, stored: Mapping[int, Row]
) -> None:
    """Compare what a cache held in these slots with the voices that the database has there, read later."""
    differing = {slot for n, slot in enumerate(slots) if not _same(stored.get(slot), current, cached, n)}
    if differing:
        with database.read() as connection:
            differing -= set(voices.changed_slots(connection, current.model, current.revision))
    if differing:
        _give_up(database, current)


def follow(index: ScanIndex, database: Database, current: Row, partition: Partition = WHOLE) -> None:
    """Bring a scan index up to `current.revision` at least, rebuilding it if it is damaged."""
    header = index.header
    if header.revision >= current.revision and index.untouched():
        check_history(database, current, header.revision, header.token)
        return
    with index.writing() as writer:
        header = index.header
        check_history(database, current, header.revision, header.token)
        if header.revision >= current.revision:
            return
        with database.snapshot() as connection:  # So that it holds one revision, and nothing of a later one.
            for page in voices.changes(connection, current.model, header.revision, partition.in_log()):
                if freed := [change.slot for change in page if change.print is None]:
                    writer.clear(partition.places(np.array(freed)))
                if held := [change for change in page if change.print is not None]:
                    places = partition.places(np.array([change.slot for change in held]))
                    writer.put(places, _rows(held, current))
            reached = state.models_in_use(connection)[0]
        writer.advance(reached.revision, reached.token)


def _give_up(database: Database, current: Row) -> NoReturn:
    with database.write() as connection:
        state.replace_caches(connection, current.cache_id)
    raise StaleCache("The scan cache disagreed with the database, and is being rebuilt. Try again.")


def _same(voice: Row | None, current: Row, cached: Rows, n: int) -> bool:
    if voice is None:
        return bool(cached.attributes["role"][n] == EMPTY)
    embedded = voice.neural_id is not None and voice.neural_id == current.neural_id
    return bool(
        voice.print == cached.prints[n].tobytes()
        and (not embedded or voice.neural_print == cached.neural[n].tobytes())
        and cached.attributes[["embedded", "recording"]][n].item() == (embedded, voice.recording_key)
    )


def _rows(changes: Sequence[Row], current: Row) -> Rows:
    _, _, prints, neural_ids, neural, channels, seconds, recordings, dates, precisions, samples = zip(
        *changes, strict=True
    )
    attributes = np.zeros(len(changes), ATTRIBUTES)
    attributes["role"] = np.where(samples, SAMPLE, RECORDED)
    attributes["embedded"] = [made_by is not None and made_by == current.neural_id for made_by in neural_ids]
    attributes["channel"], attributes["seconds"], attributes["recording"] = channels, seconds, recordings
    attributes["recorded_at"] = np.array(dates, float)
    attributes["date_precision"] = list(map(PRECISIONS.index, precisions))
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
