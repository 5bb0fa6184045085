"""The archive's cohort: a bottom-k sample of its voices, on which a search sees how impostors score.

Taking the lowest hashes of the prints makes it independent of the order of indexing and of earlier searches,
and in a large archive it seldom changes.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Ints, unit
from voxseek.model.interfaces import Scorer
from voxseek.scan.slots import Slots
from voxseek.scoring.fusion import Fusion

SAMPLE = 512


@dataclass(frozen=True)
class _Fitted:
    fusion: Fusion
    content: bytes
    hashes: ref[NDArray[np.uint32]]  # An index gives out another array once anything has changed.


_latest: WeakKeyDictionary[Slots, _Fitted] = WeakKeyDictionary()


def fusion_of(slots: Slots, scorer: Scorer) -> Fusion:
    """Fitted on the archive's sample, and kept until that changes."""
    hashes, known = slots.attribute("hash"), _latest.get(slots)
    known = known if known and known.fusion.ace.scorer is scorer else None
    if known and known.hashes() is hashes:
        return known.fusion
    voices, embedded = (
        _lowest_hashes(hashes, slots.attribute(name).view(np.uint8)) for name in ("role", "embedded")
    )
    embeddings = slots.read(embedded).neural  # A voice keeps its hash when another network embeds it.
    content = hashes[voices].tobytes() + embeddings.tobytes()
    if known and known.content == content:
        fusion = known.fusion
    else:
        fusion = Fusion.fit(scorer, slots.read(voices).prints, unit(embeddings))
    _latest[slots] = _Fitted(fusion, content, ref(hashes))
    return fusion


def _lowest_hashes(hashes: NDArray[np.uint32], members: Bytes) -> Ints:
    """Copies of one print count once."""
    length = min(len(hashes), len(members))  # A writer may have added voices in between.
    hashes, members = hashes[:length], members[:length]
    if not (count := int(np.count_nonzero(members))):
        return np.zeros(0, np.int64)
    bound = 2**32 * 5 * SAMPLE // (4 * count)
    while True:
        low = np.flatnonzero(hashes <= min(bound, 2**32 - 1))
        low = low[members[low] != 0]
        lowest, first = np.unique(hashes[low], return_index=True)
        if len(lowest) >= SAMPLE or bound >= 2**32:
            return np.asarray(low[first[:SAMPLE]])
        bound *= 4
