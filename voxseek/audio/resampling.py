"""Band-limited resampling of a stream, with libsoxr."""

import numpy as np
import soxr

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE

_SILENT = -1


class Resampler:
    """Takes [channels, n] batches that are longer than the filter, but for the last.

    Many channels are silent or repeat another. For as long as that lasts, they are not converted.
    """

    def __init__(self, rate: int, channels: int, target: int = RATE) -> None:
        self._rates = rate, target
        self._streams = {0: soxr.ResampleStream(rate, target, 1)}
        self._originals = [0] + [_SILENT] * (channels - 1)  # the channel that each has equalled so far
        self._lengths: list[int] = []
        self._previous: Floats = np.zeros((channels, 0), np.float32)

    def convert(self, samples: Floats, *, last: bool) -> Floats:
        for channel in range(1, len(samples)):
            if not self._still_equal(samples, channel, self._originals[channel]):
                self._part(samples, channel)
        self._lengths.append(samples.shape[1])
        self._previous = samples
        rows = {at: stream.resample_chunk(samples[at], last=last) for at, stream in self._streams.items()}
        rows[_SILENT] = np.zeros_like(rows[0])
        return np.stack([rows[original] for original in self._originals])

    def _still_equal(self, samples: Floats, channel: int, original: int) -> bool:
        if original == _SILENT:
            return not samples[channel].any()
        return original == channel or np.array_equal(samples[channel], samples[original])

    def _part(self, samples: Floats, channel: int) -> None:
        """Find another original, or bring a new stream up to here. A filter recalls only the last batch."""
        for other in self._streams:
            if other < channel and all(
                np.array_equal(x[channel], x[other]) for x in (samples, self._previous)
            ):
                self._originals[channel] = other
                return
        stream = soxr.ResampleStream(*self._rates, 1)
        for length in self._lengths[:-1]:
            stream.resample_chunk(np.zeros(length, np.float32))
        stream.resample_chunk(self._previous[channel])
        self._streams[channel], self._originals[channel] = stream, channel
