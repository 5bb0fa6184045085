"""Scan kernels."""

import numpy as np

from voxseek.arrays import Bytes


def tile_of(rows: Bytes, columns: int) -> Bytes:
    """[n, bytes] -> [1, columns, n]"""
    return np.ascontiguousarray(rows[:, :columns].T)[None]
