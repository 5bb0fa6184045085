import numpy as np
import pytest

from tests.tiny_network import write_network
from voxseek.audio.decode import read_audio
from voxseek.common.units import RATE
from voxseek.errors import InvalidModel, Unavailable
from voxseek.neural.segmentation import DEFAULT, Segmenter, load_segmenter
from voxseek.neural.source import read_model


def test_quantising_changes_few_frames(segmenter, speech_folder):
    samples = read_audio(speech_folder / "meetings" / "ES2004a.flac", end=10)
    # An appended doc string changes the file's hash, so it is run as it stands.
    plain = Segmenter(read_model(DEFAULT, public=True)[1] + b"\x32\x01x", name="plain", threads=1)
    quick, exact = segmenter.activity([samples])[0], plain.activity([samples])[0]
    assert quick.shape == (1000, 3) and (exact > 0.5).any()
    assert not np.array_equal(quick, exact)
    assert np.mean((quick > 0.5) == (exact > 0.5)) > 0.98


def test_a_window_gives_the_same_in_any_batch(segmenter, speech_folder):
    windows = list(read_audio(speech_folder / "meetings" / "ES2004a.flac", end=20).reshape(10, -1))
    together, alone = segmenter.activity(windows), [segmenter.activity([one])[0] for one in windows]
    assert (together > 0.5).any() and np.mean((together > 0.5) == (np.array(alone) > 0.5)) > 0.99


def test_frames_lie_where_the_talk_is(segmenter, speech_folder):
    talk = read_audio(speech_folder / "moods" / "03-angry-0.opus", start=0.5, end=3.5)
    talking = np.flatnonzero(segmenter.activity([np.pad(talk, (5 * RATE, 2 * RATE))])[0].sum(axis=1) > 0.5)
    assert talking[[0, -1]] == pytest.approx([500, 800], abs=30)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(Unavailable):
        load_segmenter(str(tmp_path / "missing.onnx"), threads=1)
    with pytest.raises(InvalidModel, match="segmentation"):
        load_segmenter(str(write_network(tmp_path / "embedding.onnx")), threads=1)
