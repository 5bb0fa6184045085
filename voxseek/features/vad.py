"""Energy-based voice activity detection (VAD), against a sliding noise floor and peak."""

import numpy as np

from voxseek.common.arrays import Floats, Mask
from voxseek.runtime.jit import kernel

GROUP = 4  # frames are kept or dropped in groups of this many
REACH = 40  # groups on each side that set the noise floor and the peak

_SILENCE = 1e-20  # power of digital silence, which is no evidence of the noise floor
_LEAST_CONTRAST = 6.0  # decibels from floor to peak; steady noise and hum have less
_LEAST_RISE = 2.5
_RANGE = 50.0  # a floor further than this below the peak counts as this far
_SHARE = 0.22  # of the way from floor to peak, where speech begins


def detect_speech(power: Floats) -> tuple[Mask, Floats]:
    """From the power of whole groups of frames: each frame's verdict, and its decibels above the floor."""
    grouped = power.reshape(-1, GROUP).mean(axis=1)
    levels = 10 * np.log10(np.maximum(grouped, _SILENCE))
    speech, floors = _decide(levels, grouped > _SILENCE)
    loudness = 10 * np.log10(np.maximum(power, _SILENCE)) - floors.repeat(GROUP)
    return speech.repeat(GROUP), np.maximum(loudness, 0)


@kernel
def _decide(levels: Floats, audible: Mask) -> tuple[Mask, Floats]:
    speech = np.zeros(len(levels), np.bool_)
    floors = levels.copy()
    for group in range(len(levels)):
        if not audible[group]:
            continue
        floor = peak = levels[group]
        for other in range(max(0, group - REACH), min(len(levels), group + REACH + 1)):
            if audible[other]:
                floor, peak = min(floor, levels[other]), max(peak, levels[other])
        contrast = min(peak - floor, _RANGE)
        floors[group] = peak - contrast
        rise = levels[group] - floors[group]
        speech[group] = contrast > _LEAST_CONTRAST and rise > max(_LEAST_RISE, _SHARE * contrast)
    return speech, floors
