"""The energy envelope of a recording. It gives waveforms, and tells a rebroadcast from a new recording."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.levels import FLOOR_DB, LEVELS_PER_DB, STEPS_PER_SECOND
from voxseek.common.units import RATE

_STEP = RATE // STEPS_PER_SECOND


class EnvelopeMeter:
    """Measures blocks of samples as they pass."""

    def __init__(self) -> None:
        self.levels = bytearray()
        self.samples = 0
        self._rest: Floats | None = None

    def passing(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            self.add(block)
            yield block

    def add(self, block: Floats) -> None:
        self.samples += block.shape[1]
        if self._rest is not None and self._rest.size:
            block = np.concatenate([self._rest, block], axis=1)
        whole = block.shape[1] // _STEP
        steps = block[:, : whole * _STEP].reshape(len(block), whole, _STEP)
        self._rest = block[:, whole * _STEP :].copy()
        power = np.vecdot(steps, steps).sum(axis=0) / _STEP
        levels = (10 * np.log10(power + 1e-20) - FLOOR_DB) * LEVELS_PER_DB
        self.levels += np.clip(levels, 0, 255).astype(np.uint8).tobytes()


def peaks(levels: bytes, count: int) -> list[float]:
    """At most `count` amplitudes, scaled so that the loudest is 1."""
    values = np.frombuffer(levels, np.uint8)
    if not values.any():
        return [0.0] * min(count, len(values))
    starts = np.linspace(0, len(values), min(count, len(values)), endpoint=False).astype(int)
    loudest = np.maximum.reduceat(values, starts).astype(float)
    return list(np.round(10 ** ((loudest - loudest.max()) / LEVELS_PER_DB / 20), 3).tolist())
