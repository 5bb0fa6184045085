"""Writing 16-bit WAV files, whole or as a stream."""

import struct

import numpy as np

from voxseek.common.arrays import Floats


def wav_head(size: int, channels: int, rate: int) -> bytes:
    """The header for `size` bytes of samples."""
    layout = struct.pack("<HHIIHH", 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    return struct.pack("<4sI8sI16s4sI", b"RIFF", 36 + size, b"WAVEfmt ", 16, layout, b"data", size)


def pcm_bytes(samples: Floats) -> bytes:
    """[n] or [channels, n] samples, interleaved."""
    return np.rint(samples.T * 32768).clip(-32768, 32767).astype("<i2").tobytes()
