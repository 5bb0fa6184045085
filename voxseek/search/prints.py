"""The layout of a print: product codes, then four little-endian 16-bit fixed-point numbers."""

from typing import NamedTuple

import numpy as np

from voxseek.arrays import Bytes, Floats

TRAILER_BYTES = 8
SCANNED_TRAILER_BYTES = 6  # Phase 1 has no use for the seconds.

# One step of each number. Seconds are stored as log2(1 + seconds).
GAIN_STEP, WEIGHT_STEP, OFFSET_STEP, SECONDS_STEP = 2.0**-12, 2.0**-7, 2.0**-10, 2.0**-11
OFFSET_ZERO = 32.0


class Trailer(NamedTuple):
    """Against the print's own cohort, a dot product with its codes scores `dot * gain * weight - offset`."""

    gain: Floats  # 1 / length of the decoded vector
    weight: Floats  # 1 / spread of the best cohort scores
    offset: Floats  # their mean / their spread
    seconds: Floats  # of speech


def pack(codes: Bytes, trailer: Trailer) -> Bytes:
    steps = [
        trailer.gain / GAIN_STEP,
        trailer.weight / WEIGHT_STEP,
        (trailer.offset + OFFSET_ZERO) / OFFSET_STEP,
        np.log2(1 + trailer.seconds) / SECONDS_STEP,
    ]
    numbers = np.stack(steps, axis=1).round().clip(0, 2**16 - 1).astype("<u2")
    return np.hstack([codes, numbers.view(np.uint8)])


def trailer_of(prints: Bytes) -> Trailer:
    gain, weight, offset, seconds = prints[:, -TRAILER_BYTES:].copy().view("<u2").T.astype(np.float32)
    return Trailer(
        gain * GAIN_STEP,
        weight * WEIGHT_STEP,
        offset * OFFSET_STEP - OFFSET_ZERO,
        2 ** (seconds * SECONDS_STEP) - 1,
    )
