import numpy as np
import pytest

from voxseek.audio.synthetic import utterance
from voxseek.common.units import RATE


@pytest.mark.parametrize("seconds", [0, 0.01, 3.3, 31])
def test_an_utterance_has_the_length_asked_for(seconds):
    samples = utterance(0, seconds)
    assert (samples.shape, samples.dtype) == ((round(seconds * RATE),), np.float32)
    assert (np.abs(samples) < 1).all()


def test_the_speaker_and_the_seed_decide_the_sound():
    samples = utterance(3, 2, seed=1)
    np.testing.assert_array_equal(samples, utterance(3, 2, seed=1))
    for other in (utterance(3, 2, seed=2), utterance(4, 2, seed=1)):
        assert abs(np.corrcoef(samples, other)[0, 1]) < 0.2
