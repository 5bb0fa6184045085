import cmath
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

from voxseek.audio.synthetic import utterance
from voxseek.paper import cepstra, windows
from voxseek.paper.front_end import LINEAR, MEL, EtsiFrontEnd

SPEECH = utterance(1, 14)


def extracted(samples, cuts=(), front_end=None):
    stream = (front_end or EtsiFrontEnd()).stream()
    pieces = [*map(stream.feed, np.split(samples, sorted(cuts))), stream.finish()]
    return np.concatenate([p.index for p in pieces]), np.concatenate([p.aligning for p in pieces])


def etsi_frame(before, frame):
    """ES 201 108, one sum at a time."""
    energy = math.log(sum(x * x for x in frame))
    emphasised = [x - 0.97 * previous for x, previous in zip(frame, [before, *frame], strict=False)]
    windowed = [x * (0.54 - 0.46 * math.cos(2 * math.pi * n / 199)) for n, x in enumerate(emphasised)]
    bins = [
        abs(sum(x * cmath.exp(-2j * math.pi * n * k / 256) for n, x in enumerate(windowed)))
        for k in range(129)
    ]
    low, high = (2595 * math.log10(1 + hertz / 700) for hertz in (64, 4000))
    centres = [
        round(700 * (10 ** ((low + (high - low) * i / 24) / 2595) - 1) / 8000 * 256) for i in range(25)
    ]
    bands = []
    for left, centre, right in zip(centres, centres[1:], centres[2:], strict=False):
        rising = sum((i - left + 1) / (centre - left + 1) * bins[i] for i in range(left, centre + 1))
        falling = sum(
            (1 - (i - centre) / (right - centre + 1)) * bins[i] for i in range(centre + 1, right + 1)
        )
        bands.append(math.log(rising + falling))
    mel = [sum(f * math.cos(math.pi * i / 23 * (j - 0.5)) for j, f in enumerate(bands, 1)) for i in range(13)]
    return [energy, *mel]


def test_mel_cepstra_follow_the_standard():
    samples = np.random.default_rng(0).normal(0, 1000, 281).astype(np.float32)
    rows = cepstra.cepstra(samples)
    assert len(rows) == 2
    assert rows[1, :14] == pytest.approx(etsi_frame(float(samples[80]), samples[81:].tolist()), abs=2e-3)


@pytest.mark.parametrize("band", [3, 12, 20])
def test_linear_bands_are_evenly_spaced_over_the_telephone_band(band):
    hertz = 300 + 3100 * (band + 1) / 25
    tone = 1000 * np.sin(2 * np.pi * hertz * np.arange(201) / 8000) + np.random.default_rng(0).normal(
        0, 20, 201
    )
    linear = cepstra.cepstra(tone.astype(np.float32))[0, 14:]
    envelope = np.cos(np.outer(np.arange(24) + 0.5, np.arange(1, 17)) * np.pi / 24) @ linear
    assert envelope.argmax() == band


def test_the_offset_filter_is_the_standards_notch():
    samples = np.random.default_rng(0).normal(500, 100, 3000).astype(np.float32)
    state = np.zeros(2)
    filtered = np.concatenate([cepstra.without_offset(half, state) for half in np.split(samples, 2)])
    assert filtered == pytest.approx(lfilter([1, -1], [1, -0.999], samples), abs=1e-3)


def test_deltas_are_least_squares_slopes():
    values = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    assert cepstra.deltas(values)[4] == pytest.approx(np.polyfit(range(5), values[2:7], 1)[0], abs=1e-6)


@pytest.mark.parametrize(("frame", "start"), [(0, 0), (149, 0), (400, 250), (699, 400)])
def test_normalisation_over_300_frames(frame, start):
    values = np.random.default_rng(0).exponential(size=(700, 3))
    window, row = values[start : start + 300], frame - start
    quantiles = norm.ppf((rankdata(window, axis=0)[row] - 0.5) / 300)
    centred = window[row] - window.mean(axis=0)
    assert windows.warped(values, 300)[frame] == pytest.approx(quantiles)
    assert windows.mean_subtracted(values, 300)[frame] == pytest.approx(centred)
    assert windows.standardised(values, 300)[frame] == pytest.approx(centred / window.std(axis=0))


@settings(max_examples=10, deadline=None)
@given(st.lists(st.integers(0, len(SPEECH)), max_size=8))
def test_how_samples_are_cut_changes_nothing(cuts):
    (index, features), (whole_index, whole) = extracted(SPEECH, cuts), extracted(SPEECH)
    assert np.array_equal(index, whole_index)
    assert features[:, LINEAR] == pytest.approx(whole[:, LINEAR], abs=1e-3)
    assert np.mean(features[:, MEL] != whole[:, MEL]) < 1e-3  # Rounding may swap two ranks.


@pytest.mark.parametrize("warping", [True, False])
def test_the_level_is_taken_off(warping):
    front_end = EtsiFrontEnd(warping=warping)
    (index, loud), (quiet_index, quiet) = (
        extracted(SPEECH * gain, front_end=front_end) for gain in (1, 0.25)
    )
    assert np.array_equal(index, quiet_index)
    assert np.abs(loud - quiet).mean() < 1e-3
    assert np.abs(loud.mean(axis=0)).max() < 0.5


def test_only_speech_gives_frames():
    hiss = np.random.default_rng(0).normal(0, 0.001, 16_000 * 10).astype(np.float32)
    assert len(extracted(hiss)[0]) == len(extracted(hiss * 0)[0]) == len(extracted(hiss[:10])[0]) == 0
    hiss[16_000 * 4 : 16_000 * 7] += SPEECH[: 16_000 * 3]
    index, features = extracted(hiss)
    assert len(index) > 200
    assert index.min() >= 397
    assert index.max() <= 701
    assert features.shape[1] == 26 + 32
