"""Mel-frequency cepstral coefficients (MFCC) with deltas and sliding CMVN: the default front end."""

from dataclasses import dataclass

import numpy as np

from voxseek.audio.spectra import BANDS, EDGES, HOP, mel_powers
from voxseek.common.arrays import Floats, Ints
from voxseek.features.frames import Frames, FrontEnd
from voxseek.features.vad import GROUP, REACH, detect_speech
from voxseek.runtime.jit import kernel

# Describing features: cepstra 1 to 63, then the deltas of cepstra 0 to 32. None depends on the level.
CEPSTRA = BANDS - 1
DELTAS = 33
DESCRIBING = CEPSTRA + DELTAS
# Aligning features: cepstra 0 to 11, then their deltas.
_COARSE = 12
ALIGNING = 2 * _COARSE

# [BANDS, BANDS], from log mel powers to cepstra
COSINES = np.cos(np.outer(np.arange(BANDS) + 0.5, np.arange(BANDS)) * np.pi / BANDS).astype(np.float32)
COSINES /= np.linalg.norm(COSINES, axis=0)

_NORMALISING_REACH = 152  # frames on each side
_CONTEXT = _NORMALISING_REACH + REACH * GROUP  # no frame further away has any effect
_MASKING = 3e-5  # of a frame's mean power, added to each band so that empty bands stay steady
_CENTRES = EDGES[1:-1]
# Speech is detected in the telephone band, with most of the pre-emphasis undone.
_DETECTING = np.where((_CENTRES > 180) & (_CENTRES < 3800), 1000 / _CENTRES, 0).astype(np.float32)


@dataclass(frozen=True)
class Cepstra(FrontEnd, kind="default/cepstra"):
    def stream(self) -> "CepstraStream":
        return CepstraStream()


class CepstraStream:
    """Holds back the last few seconds, until the sound after them is known."""

    def __init__(self) -> None:
        self._samples: Floats = np.zeros(0, np.float32)
        self._powers: Floats = np.zeros((0, BANDS), np.float32)
        self._first = 0  # the number of the first frame held
        self._done = 0  # how many of those held were given out already, and stay as context

    def feed(self, samples: Floats) -> Frames:
        samples = np.concatenate([self._samples, samples], dtype=np.float32)
        powers = mel_powers(samples)
        self._samples = samples[len(powers) * HOP :].copy()
        self._powers = np.concatenate([self._powers, powers])
        return self._release(held_back=_CONTEXT)

    def finish(self) -> Frames:
        return self._release(held_back=0)

    def _release(self, held_back: int) -> Frames:
        whole = len(self._powers) // GROUP * GROUP
        end = max(self._done, whole - held_back)
        frames = _frames(self._powers[:whole], self._done, end, self._first)
        dropped = max(0, end - _CONTEXT)
        self._powers = self._powers[dropped:]
        self._first, self._done = self._first + dropped, end - dropped
        return frames


def clip_frames(samples: Floats) -> Frames:
    """What a stream gives for a whole clip, in one piece."""
    powers = mel_powers(samples)
    whole = len(powers) // GROUP * GROUP
    return _frames(powers[:whole], 0, whole, 0)


def _frames(powers: Floats, start: int, end: int, first: int) -> Frames:
    """The speech among rows `start` to `end` of `powers`, whose row 0 is frame `first`."""
    speech, loudness = detect_speech(powers @ _DETECTING)
    rows = np.flatnonzero(speech)
    low, high = np.searchsorted(rows, [start, end])
    aligning = np.empty((high - low, ALIGNING), np.float32)
    describing = np.empty((high - low, DESCRIBING), np.float32)
    if high > low:
        masked = _masked(powers)
        cepstra = np.log(masked, out=masked) @ COSINES
        _describe(cepstra, rows[low:high], describing)
        _normalise(cepstra, rows, low, aligning)
    return Frames(rows[low:high] + first, aligning, describing, loudness[rows[low:high]])


@kernel
def _masked(powers: Floats) -> Floats:
    """Raise the valleys of each frame. Digital silence beside a sound takes its floor from that sound."""
    totals = np.zeros(len(powers), np.float32)
    for t in range(len(powers)):
        total = np.float32(0)
        for band in range(BANDS):
            total += powers[t, band]
        totals[t] = total
    masked = np.empty_like(powers)
    for t in range(len(powers)):
        near = max(totals[max(t - 2, 0)], totals[min(t + 2, len(powers) - 1)])
        floor = np.float32(_MASKING / BANDS * max(totals[t], 0.01 * near) + 1e-30)
        for band in range(BANDS):
            masked[t, band] = powers[t, band] + floor
    return masked


@kernel
def _delta(cepstra: Floats, t: int, out: Floats) -> None:
    last = len(cepstra) - 1
    before, after = cepstra[max(t - 1, 0)], cepstra[min(t + 1, last)]
    earlier, later = cepstra[max(t - 2, 0)], cepstra[min(t + 2, last)]
    for c in range(len(out)):
        out[c] = np.float32(0.1) * (after[c] - before[c]) + np.float32(0.2) * (later[c] - earlier[c])


@kernel
def _describe(cepstra: Floats, rows: Ints, out: Floats) -> None:
    for n, t in enumerate(rows):
        for c in range(CEPSTRA):
            out[n, c] = cepstra[t, c + 1]
        _delta(cepstra, t, out[n, CEPSTRA:])


@kernel
def _normalise(cepstra: Floats, rows: Ints, low: int, out: Floats) -> None:
    """Standardise the frames from `rows[low]` on by the speech within reach of each."""
    coarse = np.empty((len(rows), ALIGNING), np.float32)
    for n, t in enumerate(rows):
        for c in range(_COARSE):
            coarse[n, c] = cepstra[t, c]
        _delta(cepstra, t, coarse[n, _COARSE:])
    sums, squares = np.zeros(ALIGNING), np.zeros(ALIGNING)
    oldest = newest = 0
    for n in range(low, low + len(out)):
        while newest < len(rows) and rows[newest] <= rows[n] + _NORMALISING_REACH:
            for c in range(ALIGNING):
                sums[c] += coarse[newest, c]
                squares[c] += np.float64(coarse[newest, c]) ** 2
            newest += 1
        while rows[oldest] < rows[n] - _NORMALISING_REACH:
            for c in range(ALIGNING):
                sums[c] -= coarse[oldest, c]
                squares[c] -= np.float64(coarse[oldest, c]) ** 2
            oldest += 1
        share = 1 / (newest - oldest)
        for c in range(ALIGNING):
            mean = sums[c] * share
            variance = np.float32(squares[c] * share - mean * mean + 0.01)
            out[n - low, c] = np.float32(coarse[n, c] - mean) / np.sqrt(variance)
