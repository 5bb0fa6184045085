"""Power spectra of frames, by mel band or by Fourier bin.

The Fourier transform runs on many frames at once, one frame to each lane of the processor's vectors.
A table of complex numbers is a flat array of rows, each `_LANES` real parts and then as many imaginary.
"""

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.runtime.jit import kernel

WINDOW = 512
HOP = RATE // FRAMES_PER_SECOND
BANDS = 64

# Band b rises from edge b to edge b + 1 and falls to edge b + 2, in hertz.
EDGES = np.geomspace(700 + 40, 700 + 7600, BANDS + 2) - 700

_LANES = 64
_ROW = 2 * _LANES
_POINTS = WINDOW // 2  # even samples are the real parts of a transform of half the size, odd the imaginary
_QUARTER = _POINTS // 4 * _ROW
_SPAN = _LANES + WINDOW // HOP  # hops that a batch of frames touches
_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
_TURNS = np.exp(-2j * np.pi * np.arange(WINDOW) / WINDOW).astype(np.complex64)
_REVERSED = np.array([int(f"{n:08b}"[::-1], 2) for n in range(_POINTS)])


def _mel_filters() -> Floats:
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = np.stack([np.interp(hertz, EDGES[b : b + 3], [0, 1, 0]) for b in range(BANDS)])
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / RATE)) ** 2
    return np.asarray(triangles / triangles.sum(axis=1, keepdims=True) * emphasis / WINDOW, np.float32)


FILTERS = _mel_filters()  # [BANDS, bins], pre-emphasis included
_FIRST_BINS = (FILTERS > 0).argmax(axis=1)
_END_BINS = _FIRST_BINS + (FILTERS > 0).sum(axis=1)


@kernel
def mel_powers(samples: Floats) -> Floats:
    """[frames, BANDS] for every whole window in `samples`, free of any DC offset."""
    count = max(0, (len(samples) - WINDOW) // HOP + 1)
    powers = np.zeros((count, BANDS), np.float32)
    table, spare = np.empty(_POINTS * _ROW, np.float32), np.empty(_POINTS * _ROW, np.float32)
    for first in range(0, count, _LANES):
        stretch = samples[first * HOP : (first + _SPAN) * HOP]
        if _is_silent(stretch):
            continue
        if len(stretch) < _SPAN * HOP:
            stretch = np.concatenate((stretch, np.zeros(_SPAN * HOP - len(stretch), np.float32)))
        _load(stretch, table)
        _transform(table, spare)
        _band_powers(spare, powers[first : first + _LANES])
    return powers


@kernel
def bin_powers(frames: Floats, taper: Floats, low: int, high: int) -> Floats:
    """[n, WINDOW] -> [n, high - low], the powers of some Fourier bins above the first."""
    powers = np.empty((len(frames), high - low), np.float32)
    table, spare = np.zeros(_POINTS * _ROW, np.float32), np.empty(_POINTS * _ROW, np.float32)
    for first in range(0, len(frames), _LANES):
        some, found = frames[first : first + _LANES], powers[first : first + _LANES]
        for lane in range(_LANES):
            frame = some[min(lane, len(some) - 1)]
            for n in range(WINDOW):
                table[n * _LANES + lane] = frame[n] * taper[n]
        _transform(table, spare)
        for k in range(high - low):
            for lane in range(len(some)):
                found[lane, k] = spare[(low + k) * _LANES + lane]
    return powers


@kernel
def _is_silent(samples: Floats) -> bool:
    """`any` would not vectorise."""
    bits = np.uint32(0)
    words = samples.view(np.uint32)
    for n in range(len(words)):
        bits = np.uint32(bits | words[n])
    return not bits


@kernel
def _transform(table: Floats, bins: Floats) -> None:
    """From frames in `table`, which is overwritten, to the power of each bin."""
    for block in (1, 16):
        _butterflies(table, bins, block)
        _butterflies(bins, table, 4 * block)
    _untangle(table, bins)


@kernel
def _load(samples: Floats, table: Floats) -> None:
    offsets = np.empty(_LANES, np.float32)
    for lane in range(_LANES):
        frame, total = samples[lane * HOP :], 0.0
        for n in range(WINDOW):
            total += frame[n]
        offsets[lane] = total / WINDOW
    columns = np.empty((HOP, _SPAN), np.float32)
    for hop in range(_SPAN):
        for n in range(HOP):
            columns[n, hop] = samples[hop * HOP + n]
    for n in range(WINDOW):
        column, row = columns[n % HOP, n // HOP :], table[n * _LANES :]
        for lane in range(_LANES):
            row[lane] = (column[lane] - offsets[lane]) * _TAPER[n]


@kernel
def _butterflies(source: Floats, target: Floats, block: int) -> None:
    """One radix-4 stage of Pease's transform. Four stages leave the rows in bit-reversed order."""
    for row in range(_POINTS // 4):
        x, y = source[row * _ROW :], target[4 * row * _ROW :]
        turn = 2 * (row - row % block)
        once, twice, thrice = _TURNS[turn], _TURNS[2 * turn], _TURNS[3 * turn]
        for lane in range(_LANES):
            a, b = _get(x, lane), _get(x, lane + _QUARTER)
            c, d = _get(x, lane + 2 * _QUARTER), _get(x, lane + 3 * _QUARTER)
            across = _turned_right(b - d)
            _put(y, lane, a + c + (b + d))
            _put(y, lane + _ROW, (a + c - (b + d)) * twice)
            _put(y, lane + 2 * _ROW, (a - c + across) * once)
            _put(y, lane + 3 * _ROW, (a - c - across) * thrice)


@kernel
def _untangle(table: Floats, bins: Floats) -> None:
    """From the transforms of the even and the odd samples to the powers of the whole."""
    for k in range(1, _POINTS):
        x, mirror = table[_REVERSED[k] * _ROW :], table[_REVERSED[_POINTS - k] * _ROW :]
        turn, row = _TURNS[k], bins[k * _LANES :]
        for lane in range(_LANES):
            a, b = _get(x, lane), _get(mirror, lane).conjugate()
            double = a + b + _turned_right(a - b) * turn
            row[lane] = (double.real * double.real + double.imag * double.imag) * np.float32(0.25)


@kernel
def _band_powers(bins: Floats, powers: Floats) -> None:
    total = np.empty(_LANES, np.float32)
    for band in range(BANDS):
        total[:] = 0
        for k in range(_FIRST_BINS[band], _END_BINS[band]):
            weight, row = FILTERS[band, k], bins[k * _LANES :]
            for lane in range(_LANES):
                total[lane] += weight * row[lane]
        for lane in range(len(powers)):
            powers[lane, band] = total[lane]


@kernel
def _get(table: Floats, at: int) -> complex:
    return complex(table[at], table[at + _LANES])


@kernel
def _put(table: Floats, at: int, value: complex) -> None:
    table[at], table[at + _LANES] = value.real, value.imag


@kernel
def _turned_right(value: complex) -> complex:
    return complex(value.imag, -value.real)
