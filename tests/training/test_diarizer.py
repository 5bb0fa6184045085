import dataclasses

import numpy as np
import pytest

from tests.voices.recordings import accuracy, speech, talk, voices_of
from voxseek.audio.synthetic import wav_bytes
from voxseek.common.units import RATE
from voxseek.model.file import dump_model, load_model
from voxseek.training import sounds
from voxseek.training.diarizer import fit_diarizer
from voxseek.training.lists import Clip
from voxseek.training.perceptron import averaged, fit_perceptron


@pytest.mark.parametrize("make", [sounds.music, sounds.tones, sounds.noise])
@pytest.mark.parametrize("seconds", [0.01, 2.5])
def test_sounds_are_seeded_and_varied_with_unit_power(make, seconds):
    first, again, *others = (make(seconds, np.random.default_rng(seed)) for seed in (0, *range(8)))
    assert np.array_equal(first, again)
    for samples in others:
        assert samples.dtype == np.float32 and samples.shape == (round(seconds * RATE),)
        assert np.isfinite(samples).all()
        if seconds > 1:
            assert np.mean(samples**2) == pytest.approx(1, abs=1e-3) and not np.allclose(samples, first)


def test_a_perceptron_learns_a_curved_boundary_in_any_units():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((2000, 2), np.float32)
    inside, inputs = np.sum(points**2, axis=1) < 1.4, points * np.float32([100, 0.1]) + 5
    options = {"width": 12, "steps": 1000, "decay": 0.01, "input_noise": 0.0}
    fits = [fit_perceptron(inputs, inside.astype(np.float32), rng, **options) for _ in range(2)]
    odds = averaged(fits).log_odds(inputs)
    assert np.mean((odds > 0) == inside) > 0.95
    assert odds == pytest.approx(np.mean([fit.log_odds(inputs) for fit in fits], axis=0), abs=1e-2)


def test_a_diarizer_fitted_on_a_few_clips_works_after_saving(model, tmp_path):
    clips = []
    for speaker, samples in enumerate([speech(100, 8), speech(101, 8), speech(102, 1), np.zeros(5 * RATE)]):
        clips.append(Clip(tmp_path / f"{speaker}.wav", str(speaker)))
        clips[-1].path.write_bytes(wav_bytes(samples))
    diarizer = fit_diarizer(model.front_end, model.ubm, clips, seed=0)
    assert len(dump_model(diarizer)) < 2**20
    fitted = load_model(dump_model(dataclasses.replace(model, diarizer=diarizer)))
    samples, truth = talk((0, 15), (1, 15), (0, 10))
    voices = voices_of(samples, fitted)
    assert all(min(accuracy(voices, spans)) > 0.8 for spans in truth.values())
