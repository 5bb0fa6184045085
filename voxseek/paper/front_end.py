"""MFCC and LFCC front ends of the two papers, run side by side on the same frames of speech."""

from dataclasses import dataclass

import numpy as np
import soxr

from voxseek.common.arrays import Doubles, Floats
from voxseek.common.units import RATE
from voxseek.features.frames import Frames, FrontEnd
from voxseek.paper import cepstra, windows

_MEL, _LINEAR = 2 * cepstra.MEL_CEPSTRA, 2 * cepstra.LINEAR_CEPSTRA

# The columns of `Frames.aligning`. `Frames.describing` holds the mel ones before they are normalised.
MEL = slice(0, _MEL)
LINEAR = slice(_MEL, _MEL + _LINEAR)

_DETECTING_WINDOW = 600
_PIECE = 30 * RATE  # bounds the memory that a long clip takes on its way through


@dataclass(frozen=True)
class EtsiFrontEnd(FrontEnd, kind="paper/front-end"):
    window: int = 300  # frames of speech over which features are normalised
    warping: bool = True  # without it, only the mean is subtracted

    def stream(self) -> "_EtsiStream":
        return _EtsiStream(self)


class _EtsiStream:
    """Rows carry their frame number and energy or loudness in front of their features."""

    def __init__(self, settings: EtsiFrontEnd) -> None:
        self._settings = settings
        self._resampler = soxr.ResampleStream(RATE, cepstra.RATE, 1, dtype="float32")
        self._notch = np.zeros(2)
        self._samples: Floats = np.zeros(1, np.float32)
        self._count = 0
        static, full = 2 + (_MEL + _LINEAR) // 2, 2 + _MEL + _LINEAR
        self._detecting = windows.Sliding(_detected, _DETECTING_WINDOW, takes=static, gives=full)
        self._normalising = windows.Sliding(self._normalised, settings.window, takes=full, gives=full + _MEL)

    def feed(self, samples: Floats) -> Frames:
        pieces = np.split(samples, range(_PIECE, len(samples), _PIECE))
        return _frames(np.concatenate([self._rows(piece, last=False) for piece in pieces]))

    def finish(self) -> Frames:
        return _frames(self._rows(np.zeros(0, np.float32), last=True))

    def _rows(self, samples: Floats, *, last: bool) -> Doubles:
        narrow = self._resampler.resample_chunk(np.ascontiguousarray(samples, np.float32), last=last)
        held = np.concatenate([self._samples, cepstra.without_offset(narrow * 32768, self._notch)])
        static = cepstra.cepstra(held)
        self._samples = held[len(static) * cepstra.HOP :].copy()
        numbers = self._count + np.arange(len(static), dtype=np.float64)
        self._count += len(static)
        rows = self._detecting.feed(np.column_stack([numbers, static]), last=last)
        return self._normalising.feed(rows[rows[:, 1] > 0], last=last)

    def _normalised(self, rows: Doubles) -> Doubles:
        features, window = rows[:, 2:], self._settings.window
        normalise = windows.warped if self._settings.warping else windows.mean_subtracted
        mel, linear = normalise(features[:, MEL], window), windows.standardised(features[:, LINEAR], window)
        return np.hstack([rows[:, :2], mel, linear, features[:, MEL]])


def _detected(rows: Doubles) -> Doubles:
    """Add deltas, and put in place of the energy a loudness that is zero outside speech."""
    speech, loudness = windows.detect_speech(rows[:, 1], _DETECTING_WINDOW)
    mel, linear = np.hsplit(rows[:, 2:].astype(np.float32), [cepstra.MEL_CEPSTRA])
    features = np.hstack([mel, cepstra.deltas(mel), linear, cepstra.deltas(linear)])
    return np.column_stack([rows[:, 0], loudness * speech, features])


def _frames(rows: Doubles) -> Frames:
    aligning, describing = (part.astype(np.float32) for part in np.hsplit(rows[:, 2:], [_MEL + _LINEAR]))
    return Frames(rows[:, 0].astype(np.int64), aligning, describing, rows[:, 1].astype(np.float32))
