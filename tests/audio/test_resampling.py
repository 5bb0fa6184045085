import numpy as np
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from voxseek.audio.resampling import Resampler
from voxseek.audio.spectra import WINDOW, bin_powers
from voxseek.common.units import RATE


@settings(max_examples=30, deadline=None)
@given(st.sampled_from([8000, 11_025, 44_100, 48_000]), st.integers(1, 3), st.floats(0, 5))
def test_channels_convert_alike_wherever_they_part(rate, channels, parting):
    samples = np.random.default_rng(0).standard_normal((channels, 4 * rate + 77), np.float32)
    samples[:, : round(parting * rate)] = samples[0, : round(parting * rate)]
    resampler, starts = Resampler(rate, channels), range(0, samples.shape[1], rate)
    parts = [resampler.convert(samples[:, at : at + rate], last=at == starts[-1]) for at in starts]
    expected = [soxr.resample(row, rate, RATE) for row in samples]
    np.testing.assert_allclose(np.hstack(parts), expected, atol=1e-5)


def test_bin_powers_are_those_of_numpy():
    frames = np.random.default_rng(0).standard_normal((70, WINDOW), np.float32)
    taper = np.hanning(WINDOW).astype(np.float32)
    expected = np.abs(np.fft.rfft(frames * taper)[:, 5:117]) ** 2
    np.testing.assert_allclose(bin_powers(frames, taper, 5, 117), expected, rtol=1e-3, atol=1e-3)
