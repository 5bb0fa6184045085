"""Which of a speaker's voices are airings of the same audio."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.store import reports
from voxseek.store.database import Row

# Airings are alike in talk time, so overlapping windows in that order keep the cost linear.
_WINDOW, _STEP = 1024, 768
_REMEMBERED_SPEAKERS = 4096


class Rebroadcasts:
    def __init__(self) -> None:
        self._known: OrderedDict[bytes, dict[int, int]] = OrderedDict()
        self._lock = threading.Lock()

    def originals(self, core: Core, voices: Sequence[Row]) -> dict[int, Row]:
        """For each of one speaker's voices, by key, the first among them that airs its audio."""
        by_talk = sorted((voice.seconds, voice.key) for voice in voices)
        digest = hashlib.sha256(repr(by_talk).encode()).digest()
        with self._lock:
            groups = self._known.pop(digest, None)
        groups = _groups(core, [key for _, key in by_talk]) if groups is None else groups
        with self._lock:
            self._known[digest] = groups
            if len(self._known) > _REMEMBERED_SPEAKERS:
                self._known.popitem(last=False)
        firsts: dict[int, Row] = {}
        return {voice.key: firsts.setdefault(groups.get(voice.key, voice.key), voice) for voice in voices}


def _groups(core: Core, keys: Sequence[int]) -> dict[int, int]:
    """For each voice that is aired more than once, one key that all its airings share."""
    groups: dict[int, int] = {}
    for start in range(0, max(1, len(keys) - _WINDOW + _STEP), _STEP) if len(keys) > 1 else ():
        with core.database.read() as connection:
            rows = sorted(reports.prints(connection, keys[start : start + _WINDOW]), key=lambda row: row.key)
        for positions in fold(core, rows):
            airings = [rows[at].key for at in positions]
            if len(airings) > 1:
                shared = next((groups[key] for key in airings if key in groups), airings[0])
                groups |= dict.fromkeys(airings, shared)
    return groups
