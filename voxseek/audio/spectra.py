"""Mel power spectra of overlapping frames."""

from functools import cache

import numpy as np

from voxseek.arrays import Floats
from voxseek.jit import kernel
from voxseek.model.parts import FRAMES_PER_SECOND, RATE

WINDOW = 512
HOP = RATE // FRAMES_PER_SECOND
BANDS = 64

_BATCH = 128  # frames transformed at once: they stay in the processor's cache
_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)


def band_edges() -> Floats:
    """Band `b` rises from edge `b` to edge `b + 1` and falls to edge `b + 2`, in hertz."""
    return (np.geomspace(700 + 40, 700 + 7600, BANDS + 2) - 700).astype(np.float32)


@cache
def _filters() -> Floats:
    hertz, edges = np.fft.rfftfreq(WINDOW, 1 / RATE), band_edges()
    triangles = np.stack([np.interp(hertz, edges[b : b + 3], [0, 1, 0]) for b in range(BANDS)], axis=1)
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / RATE))[:, None] ** 2
    return np.asarray(triangles / triangles.sum(axis=0) * emphasis, np.float32)


def mel_powers(samples: Floats) -> Floats:
    """[frames, BANDS] for every whole window in `samples`, free of any DC offset."""
    count = max(0, (len(samples) - WINDOW) // HOP + 1)
    powers = np.zeros((count, BANDS), np.float32)
    tapered = np.zeros((_BATCH, WINDOW), np.float32)
    for first in range(0, count, _BATCH):
        size = min(_BATCH, count - first)
        stretch = samples[first * HOP : (first + size - 1) * HOP + WINDOW]
        if stretch.any():
            _taper(stretch, _TAPER, tapered[:size])
            spectrum = np.fft.rfft(tapered[:size], norm="ortho")
            powers[first : first + size] = (spectrum.real**2 + spectrum.imag**2) @ _filters()
    return powers


@kernel
def _taper(samples: Floats, taper: Floats, out: Floats) -> None:
    for t in range(len(out)):
        frame = samples[t * HOP : t * HOP + WINDOW]
        total = 0.0
        for n in range(WINDOW):
            total += frame[n]
        offset = np.float32(total / WINDOW)
        for n in range(WINDOW):
            out[t, n] = (frame[n] - offset) * taper[n]
