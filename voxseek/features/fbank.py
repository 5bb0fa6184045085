"""Kaldi's log mel filter bank, which speaker networks take as input."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE

BANDS = 80
FRAME, _STEP, _FFT = 400, 160, 512
_LOWEST_HERTZ = 20.0
_PREEMPHASIS = 0.97
_NOMINAL_RMS = 0.05  # -26 dBov, the usual level of speech (ITU-T P.56).

WINDOWS = {
    "hamming": np.hamming(FRAME).astype(np.float32),
    "hanning": np.hanning(FRAME).astype(np.float32),
    "povey": (np.hanning(FRAME) ** 0.85).astype(np.float32),
    "rectangular": np.ones(FRAME, np.float32),
}


def _triangles() -> Floats:
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / RATE) / 700)
    edges, width = np.linspace(np.log1p(_LOWEST_HERTZ / 700), mels[-1], BANDS + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / width), np.float32)


_TRIANGLES = _triangles()


def log_fbank(samples: Floats, window: str) -> Floats:
    """[n] samples, at least `FRAME` of them -> [frames, BANDS]."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::_STEP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames[:, 1:] -= _PREEMPHASIS * frames[:, :-1]
    frames[:, 0] *= 1 - _PREEMPHASIS
    spectrum = np.fft.rfft(frames * WINDOWS[window], _FFT)
    energies = (spectrum.real**2 + spectrum.imag**2) @ _TRIANGLES
    return np.asarray(np.log(np.maximum(energies, np.finfo(np.float32).eps)), np.float32)


@dataclass(frozen=True)
class FbankConfig:
    """The features that a network was trained on."""

    window: str = "hamming"
    unit_scale: bool = False  # Samples within ±1, where Kaldi's are 16-bit integers.

    @property
    def key(self) -> bytes:
        """Differs wherever the features do. It is part of a network's id, so its form must stay."""
        return f"{self.window} {_NOMINAL_RMS if self.unit_scale else 'int16'}".encode()

    def extract(self, samples: Floats) -> Floats:
        """The filter bank less its mean over time, which the level of the samples does not change."""
        gain = 32768.0
        if self.unit_scale:  # Quiet speech would reach the log's floor, and the mean cannot undo that.
            gain = _NOMINAL_RMS / max(float(samples.std(dtype=np.float64)), 1e-9)
        features = log_fbank(samples * np.float32(gain), self.window)
        return np.asarray(features - features.mean(axis=0))
