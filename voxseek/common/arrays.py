"""Names for the array types that signatures use, and the one operation that every part needs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


def unit(vectors: ArrayLike) -> Floats:
    """Scale along the last axis to length 1. Zeros stay zeros."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
