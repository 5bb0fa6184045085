"""Neural prints: an embedding's direction, at one signed byte a dimension."""

from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Floats, unit

EMBEDDED_SECONDS = 12.0  # About this much of a voice is embedded, however long it talks.


def quantised(embedding: Floats) -> bytes:
    """Only the direction counts, so the largest component takes the whole range."""
    return bytes(np.rint(embedding * (127 / (np.abs(embedding).max() or 1))).astype(np.int8))


def stacked(prints: Sequence[bytes]) -> Floats:
    return unit([np.frombuffer(content, np.int8) for content in prints])


def direction(prints: Sequence[bytes], seconds: Sequence[float]) -> Floats:
    """The unit vector of one person's prints, each weighed by the speech that was embedded."""
    return unit(np.clip(seconds, 0.1, EMBEDDED_SECONDS) @ stacked(prints))
