"""Cepstra of telephone-band frames: mel ones as in ETSI ES 201 108, and linear ones for acoustic events."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxseek.common.arrays import Doubles, Floats
from voxseek.runtime.jit import kernel

RATE = 8000
WINDOW, HOP = 200, 80
MEL_CEPSTRA, LINEAR_CEPSTRA = 13, 16

_FFT = 256
_MEL_BANDS, _LINEAR_BANDS = 23, 24
_LOG_FLOOR = -50.0


@kernel
def without_offset(samples: Floats, state: Doubles) -> Floats:
    """The standard's notch at 0 Hz. `state` holds the last input and output, and is updated."""
    result = np.empty_like(samples)
    last_in, last_out = state[0], state[1]
    for n, sample in enumerate(samples):
        last_out = sample - last_in + 0.999 * last_out
        last_in = sample
        if abs(last_out) < 1e-12:  # In digital silence it would decay to subnormal numbers, which are slow.
            last_out = 0.0
        result[n] = last_out
    state[0], state[1] = last_in, last_out
    return result


def frame_count(samples: int) -> int:
    return max(0, (samples - 1 - WINDOW) // HOP + 1)


def cepstra(samples: Floats) -> Floats:
    """[frames, 1 + 13 + 16]: log energy, mel cepstra 0 to 12 and linear cepstra 1 to 16.

    Samples are on the scale of 16-bit integers. The first one only serves the pre-emphasis of the second.
    """
    if not frame_count(len(samples)):
        return np.zeros((0, 1 + MEL_CEPSTRA + LINEAR_CEPSTRA), np.float32)
    frames = sliding_window_view(samples[1:], WINDOW)[::HOP]
    emphasised = sliding_window_view(samples[1:] - np.float32(0.97) * samples[:-1], WINDOW)[::HOP]
    spectrum = np.abs(np.fft.rfft(emphasised * np.hamming(WINDOW).astype(np.float32), _FFT))
    energy = _log(np.einsum("tn,tn->t", frames, frames))
    mel = _log(spectrum @ _mel_filters()) @ _cosines(_MEL_BANDS)[:, :MEL_CEPSTRA]
    linear = _log(spectrum @ _linear_filters()) @ _cosines(_LINEAR_BANDS)[:, 1 : LINEAR_CEPSTRA + 1]
    return np.column_stack([energy, mel, linear])


def deltas(features: Floats) -> Floats:
    """The slope of a line through five frames. The first and last frames are repeated at the ends."""
    padded = np.pad(features, ((2, 2), (0, 0)), mode="edge")
    return np.asarray((padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10, np.float32)


def _log(values: Floats) -> Floats:
    return np.log(np.maximum(values, np.float32(np.exp(_LOG_FLOOR))))


@cache
def _mel_filters() -> Floats:
    """The standard's triangles, whose corners lie on whole bins, from 64 Hz to half the rate."""
    hertz = np.geomspace(700 + 64, 700 + RATE / 2, _MEL_BANDS + 2) - 700
    corners = np.rint(hertz / RATE * _FFT)
    return _triangles(corners[:-2] - 1, corners[1:-1], corners[2:] + 1)


@cache
def _linear_filters() -> Floats:
    corners = np.linspace(300, 3400, _LINEAR_BANDS + 2) / RATE * _FFT
    return _triangles(corners[:-2], corners[1:-1], corners[2:])


def _triangles(lows: Doubles, centres: Doubles, highs: Doubles) -> Floats:
    bins = np.arange(_FFT // 2 + 1)[:, None]
    sides = np.minimum((bins - lows) / (centres - lows), (highs - bins) / (highs - centres))
    return np.asarray(np.maximum(sides, 0), np.float32)


@cache
def _cosines(bands: int) -> Floats:
    return np.cos(np.outer(np.arange(bands) + 0.5, np.arange(bands)) * np.pi / bands).astype(np.float32)
