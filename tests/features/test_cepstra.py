from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek.audio.spectra import FILTERS, HOP, WINDOW, mel_powers
from voxseek.audio.synthetic import utterance
from voxseek.common.units import RATE
from voxseek.features.cepstra import Cepstra, clip_frames
from voxseek.features.frames import Frames

SPEECH = np.concatenate([utterance(1, 6), np.zeros(2 * RATE, np.float32), 0.05 * utterance(2, 5)])
WHOLE = clip_frames(SPEECH)


def assert_same(frames, expected, tolerance=2e-3):
    np.testing.assert_array_equal(frames.index, expected.index)
    for name in ("aligning", "describing", "loudness"):
        np.testing.assert_allclose(getattr(frames, name), getattr(expected, name), atol=tolerance)


@given(st.integers(WINDOW, 2 * RATE))
def test_spectra_equal_numpys(length):
    samples = np.random.default_rng(length).standard_normal(length, np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP].astype(np.float64)
    tapered = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(WINDOW + 2)[1:-1]
    np.testing.assert_allclose(mel_powers(samples), np.abs(np.fft.rfft(tapered)) ** 2 @ FILTERS.T, rtol=1e-3)


@given(st.lists(st.integers(0, len(SPEECH)), max_size=12))
def test_chunking_changes_nothing(cuts):
    stream = Cepstra().stream()
    parts = [*(stream.feed(chunk) for chunk in np.split(SPEECH, sorted(cuts))), stream.finish()]
    joined = Frames(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Frames))
    )
    assert_same(joined, WHOLE)


@pytest.mark.parametrize("gain", [2.0**-14, -1.0, 2.0**15])
def test_level_changes_nothing(gain):
    assert_same(clip_frames(SPEECH * gain), WHOLE)


def test_dc_offset_changes_nothing():
    assert_same(clip_frames(SPEECH + np.float32(0.25)), WHOLE, tolerance=0.05)


def test_both_the_loud_and_the_quiet_talker_are_kept_and_the_gap_is_not():
    loud, gap, quiet = np.histogram(WHOLE.index, [0, 604, 792, 1300])[0]
    assert (loud > 400, gap, quiet > 330) == (True, 0, True)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        SPEECH[RATE : RATE + WINDOW - 1],
        np.zeros(5 * RATE),
        np.full(5 * RATE, 0.3),
        np.random.default_rng(0).normal(0, 0.1, 20 * RATE),
        np.sin(np.arange(5 * RATE) * 0.2),
    ],
    ids=["empty", "short", "silence", "constant", "hiss", "tone"],
)
def test_steady_sound_gives_no_frames(samples):
    assert len(clip_frames(samples.astype(np.float32)).index) == 0


@given(st.lists(st.tuples(st.integers(1, 4000), st.sampled_from([0, 1e-30, 1e-9, 1e-4, 1, 3e4])), min_size=1))
def test_sudden_changes_of_level_give_finite_features(stretches):
    gains = np.repeat([gain for _, gain in stretches], [length for length, _ in stretches])
    frames = clip_frames((gains * np.random.default_rng(0).standard_normal(len(gains))).astype(np.float32))
    assert all(np.isfinite(getattr(frames, field.name)).all() for field in fields(Frames))
