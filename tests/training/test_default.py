import numpy as np
import pytest

from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput, UnreadableAudio
from voxseek.model.file import dump_model, load_model
from voxseek.model.network import PATCH
from voxseek.training.augmentation import CONDITIONS, Augmenter
from voxseek.training.compensation import fit_compensation
from voxseek.training.corpus import LEAST_SPEAKERS
from voxseek.training.examples import Examples
from voxseek.training.network import NetworkTrainer
from voxseek.training.recipes import train
from voxseek.voices.find import find_voices


def write_list(folder, speakers, seconds):
    for n in range(speakers):
        (folder / f"{n}.wav").write_bytes(wav_bytes(utterance(n, seconds)))
    (folder / "list.csv").write_text("path,speaker\n" + "".join(f"{n}.wav,s{n}\n" for n in range(speakers)))
    return folder / "list.csv"


def test_the_smallest_list_trains_the_same_working_model_twice(tmp_path):
    listed, said = write_list(tmp_path, LEAST_SPEAKERS + 1, 8), []
    (tmp_path / "0.wav").write_bytes(wav_bytes(np.zeros(3 * RATE, np.float32)))
    content, again = (dump_model(train(listed, seed=3, report=said.append)) for _ in range(2))
    assert content == again
    assert any("Leaving out" in line and "0.wav" in line for line in said)

    model, unseen = load_model(content), range(100, 106)
    indexed, asked = (
        [find_voices([utterance(n, 8, seed=seed)[None]], model)[0].statistics for n in unseen]
        for seed in (1, 2)
    )
    prints = np.array([np.frombuffer(model.scorer.encode(voice), np.uint8) for voice in indexed])
    assert [model.scorer.query([voice]).exact(prints).argmax() for voice in asked] == list(range(6))


@pytest.mark.parametrize(
    ("speakers", "seconds", "options", "message"),
    [
        (3, 2, {}, "names 3"),
        (LEAST_SPEAKERS, 2, {}, "s of speech from"),
        (1, 1, {"recipe": "other"}, "default, paper"),
        (1, 1, {"seed": -1}, "seed"),
    ],
)
def test_what_cannot_train_is_refused(tmp_path, speakers, seconds, options, message):
    with pytest.raises(InvalidInput, match=message):
        train(write_list(tmp_path, speakers, seconds), report=print, **options)


def test_an_unreadable_file_is_named(tmp_path):
    listed = write_list(tmp_path, LEAST_SPEAKERS, 0.5)
    (tmp_path / "7.wav").write_text("not audio")
    with pytest.raises(UnreadableAudio, match=r"7\.wav"):
        train(listed, report=print)


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    trainer = NetworkTrainer(9, rng)
    batch = (
        rng.standard_normal((16, 6, PATCH), np.float32),
        2 * rng.integers(5, size=16),
        np.array([2, 3]),
        0.1,
    )
    values = [*trainer.weights, trainer.projection, *trainer.biases, trainer.voices]
    for value, gradient in zip(values, trainer.gradients(*batch)[1], strict=True):
        step = 1e-3 * gradient / np.linalg.norm(gradient)
        value += step
        above = trainer.gradients(*batch)[0]
        value -= 2 * step
        below = trainer.gradients(*batch)[0]
        value += step
        assert (above - below) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.05)


def test_compensation_favours_voices_over_channels():
    rng = np.random.default_rng(0)
    voices = np.arange(600) // 6
    offsets = rng.normal(0, 1, (600, 200))
    offsets[:, :2] += rng.normal(0, 8, (600, 2))
    offsets[:, 2:12] += rng.normal(0, 2, (100, 10))[voices]
    examples = Examples(voices, np.full(600, 5.0), list(offsets.astype(np.float16)), [], None, None)
    compensation = fit_compensation(examples, rng)
    probes = compensation.centre + np.eye(200, dtype=np.float32)
    gains = np.array([np.linalg.norm(compensation.applied(probe)) for probe in probes])
    assert gains[:2].max() < 0.5 < np.median(gains[12:]) < gains[2:12].min() / 2


def test_conditions_keep_the_timing_and_a_telephone_cuts_the_treble():
    speech = utterance(0, 2)
    augmenter = Augmenter([speech], 3, np.random.default_rng(0))
    for kind in CONDITIONS * 10:
        augmented = augmenter.apply(speech, kind)
        power = np.abs(np.fft.rfft(augmented)) ** 2
        assert augmented.dtype == np.float32
        assert 0 <= len(augmented) - len(speech) < 0.1 * RATE
        assert (power[len(power) * 52 // 100 :].sum() < 1e-6 * power.sum()) == (kind == "telephone")
