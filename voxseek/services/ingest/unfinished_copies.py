"""A file that was indexed while it was being copied must not stay as a second, shorter recording."""

import numpy as np

from voxseek.common.levels import LEVELS_PER_DB, STEPS_PER_SECOND
from voxseek.errors import InvalidInput
from voxseek.files.paths import base_name
from voxseek.store import earlier_sounds, places, recordings
from voxseek.store.database import Connection

_LOUD_DB = 30  # below the peak. Quieter levels change with where a file is cut.


def drop_if_unfinished(connection: Connection, key: int, path: bytes) -> None:
    """If the recording that lost this path is only the start of what is there now, hand its names over."""
    part, place = recordings.find(connection, key), places.at(connection, [path]).get(path)
    if not (part and place) or part.path or part.stored or earlier_sounds.has_loose_labels(connection, key):
        return
    whole = recordings.by_key(connection, place.recording_key)
    levels = recordings.read_envelopes(connection, [key, whole.key])
    if key not in levels:
        if part.name == base_name(path) and part.metadata == part.sheet_metadata:
            recordings.remove(connection, [key])
    elif _begins(levels.get(whole.key, b""), levels[key]):
        earlier_sounds.copy_labels(connection, key, whole.key)
        try:
            recordings.describe(connection, whole, part.metadata | whole.metadata, None)
        except InvalidInput:  # Too many keys between them.
            return
        if not whole.date_given and (part.date_given or whole.recorded_at is None):
            recordings.set_date(
                connection, whole.key, **{name: getattr(part, name) for name in recordings.DATE}
            )
        if part.name != base_name(path) and whole.name == base_name(whole.path):
            recordings.update(connection, whole.key, name=part.name)
        recordings.remove(connection, [key])


def _begins(whole: bytes, part: bytes) -> bool:
    """Whether one envelope is the start of another. A copy may be laid out in full first, as zeros."""
    start = np.frombuffer(part.rstrip(b"\0")[: -STEPS_PER_SECOND // 2], np.uint8).astype(np.int16)
    if len(start) > len(whole):
        return False
    loud = start >= start.max(initial=0) - _LOUD_DB * LEVELS_PER_DB
    return bool((abs(start - np.frombuffer(whole[: len(start)], np.uint8))[loud] <= 1).all())
