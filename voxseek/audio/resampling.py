"""Converting a stream's rate to 16 kHz."""

import numpy as np
import soxr

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE


class Resampler:
    """Takes [channels, n] batches of a second or more, but for the last.

    Much speech is one signal on every channel. That is converted once, for as long as it lasts.
    """

    def __init__(self, rate: int, channels: int) -> None:
        self._streams = [soxr.ResampleStream(rate, RATE, 1) for _ in range(channels)]
        self._parted = channels == 1
        self._shared_lengths: list[int] = []
        self._last_shared: Floats = np.zeros(0, np.float32)

    def convert(self, samples: Floats, *, last: bool) -> Floats:
        if not self._parted:
            if (samples[1:] == samples[0]).all():
                self._shared_lengths.append(samples.shape[1])
                self._last_shared = samples[0]
                return np.tile(self._streams[0].resample_chunk(samples[0], last=last), (len(samples), 1))
            self._part()
        pairs = zip(self._streams, samples, strict=True)
        return np.stack([stream.resample_chunk(row, last=last) for stream, row in pairs])

    def _part(self) -> None:
        """Bring the other streams to where the first is. A filter forgets all before the last batch."""
        self._parted = True
        for stream in self._streams[1:]:
            for length in self._shared_lengths[:-1]:
                stream.resample_chunk(np.zeros(length, np.float32))
            stream.resample_chunk(self._last_shared)
