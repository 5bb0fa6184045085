"""What a search needs from the place that holds the prints. Each voice sits in a numbered slot."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Floats, Ints, Mask
from voxseek.model.interfaces import Query
from voxseek.scan.cosine import CosineQuery

Scanned = Query | CosineQuery

EMPTY, RECORDED, SAMPLE = 0, 1, 2

ATTRIBUTES = np.dtype(
    [
        ("role", np.uint8),  # EMPTY, a RECORDED voice of the archive, or an enrolled SAMPLE clip
        ("embedded", np.bool_),  # has a neural print
        ("channel", np.uint8),
        ("seconds", np.float32),
        ("recording", np.int64),  # the recording's key in the database
        ("recorded_at", np.float64),  # POSIX time, or NaN
        ("date_precision", np.uint8),  # its place in dates.PRECISIONS
    ]
)


@dataclass(frozen=True)
class Rows:
    prints: Bytes  # [n, print_bytes]
    neural: NDArray[np.int8]  # [n, neural_bytes], zero where not embedded
    attributes: NDArray[Any]  # [n] of ATTRIBUTES


class Slots(Protocol):
    def attribute(self, name: str) -> NDArray[Any]:
        """One attribute for every slot, contiguous and read-only, or "hash", a hash of each print."""

    def survivors(self, query: Scanned, allowed: Mask, count: int) -> Ints:
        """Phase 1: the `count` allowed slots with the best rough scores, in ascending order."""

    def exact(self, query: Scanned, slots: Ints) -> Floats:
        """Phase 2: the exact scores of these slots."""

    def read(self, slots: Ints) -> Rows: ...
