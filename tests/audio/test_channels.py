import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from tests.audio.checks import read
from tests.audio.formats import encoded
from voxseek.audio.channels import distinct_channels
from voxseek.audio.synthetic import utterance
from voxseek.common.units import RATE
from voxseek.training.sounds import music

LENGTH = 42 * RATE
HOST_TURN = np.arange(LENGTH) // (3.5 * RATE) % 2 == 0
FIRST, SECOND = utterance(1, 42), utterance(2, 42)
HOST, GUEST = FIRST * HOST_TURN, SECOND * ~HOST_TURN
BOTH = HOST + GUEST


def hiss(seed):
    return np.random.default_rng(seed).normal(0, 3e-4, LENGTH)


def late(samples, milliseconds):
    return np.roll(samples, milliseconds * RATE // 1000)


def in_room(samples, seed):
    response = np.random.default_rng(seed).normal(0, 0.04, 6400) * 0.999 ** np.arange(6400)
    response[seed] = 1
    return fftconvolve(samples, response)[:LENGTH]


def kept_shares(rows, talkers):
    """[talkers, channels]: the share of each talker's energy that lies where each channel is kept."""
    rows = np.array(rows, dtype=np.float32)
    blocks = np.split(rows, [20 * RATE, 40 * RATE], axis=1)
    result = np.concatenate(list(distinct_channels(blocks)), axis=1)
    assert ((result == rows) | (result == 0)).all()
    return np.array([(result != 0) @ talker**2 / (talker @ talker) for talker in talkers])


COPIES = {
    "identical": lambda: [BOTH, BOTH],
    "out of phase": lambda: [BOTH, -0.7 * BOTH],
    "delayed": lambda: [BOTH + hiss(0), late(BOTH, 7) + hiss(1)],
    "delayed by a frame": lambda: [BOTH + hiss(0), late(BOTH, 33) + hiss(1)],
    "the first delayed by two frames": lambda: [late(BOTH, 50) + hiss(0), BOTH + hiss(1)],
    "the first delayed by a tenth of a second": lambda: [late(BOTH, 100), BOTH],
    "delayed by a tenth of a second": lambda: [BOTH, late(BOTH, 100)],
    "first far quieter": lambda: [BOTH / 10 + hiss(0) / 5, BOTH + hiss(1)],
    "first quieter by the margin": lambda: [BOTH / 2.82 + hiss(0), BOTH + hiss(1)],
    "first dead": lambda: [hiss(0), BOTH],
    "second dead": lambda: [BOTH, hiss(0)],
    "first zero": lambda: [0 * BOTH, BOTH],
    "lossy": lambda: [BOTH, read(encoded(BOTH, "mp4", "aac", RATE, bit_rate=16_000))[0][0, :LENGTH]],
    "panned": lambda: [HOST + GUEST / 2, HOST / 2 + GUEST],
    "spaced": lambda: [in_room(HOST + 0.7 * GUEST, 1) + hiss(0), in_room(0.7 * HOST + GUEST, 30) + hiss(1)],
    "surround": lambda: [BOTH / 5, BOTH / 5 + hiss(0), BOTH, hiss(1), late(BOTH, 10) / 9, 0 * BOTH],
    "over stereo music": lambda: [BOTH + music(42, np.random.default_rng(seed)) / 100 for seed in (0, 1)],
    "rising gains": lambda: [BOTH, 2 * BOTH, 4 * BOTH],
}


@pytest.mark.parametrize("name", COPIES)
def test_copies_come_out_once_and_on_one_channel(name):
    shares = kept_shares(COPIES[name](), [HOST, GUEST]).mean(axis=0)
    assert shares.max() > 0.98
    assert shares.sum() < 1.02


BLEED = {
    "strong": lambda: [HOST + 0.3 * GUEST, GUEST + 0.3 * HOST],
    "faint": lambda: [HOST + 0.05 * GUEST + hiss(0), GUEST + 0.05 * HOST + hiss(1)],
    "through a room": lambda: [HOST + in_room(GUEST, 20) / 8, GUEST + in_room(HOST, 30) / 8],
    "unequal gains": lambda: [HOST + GUEST / 6, (GUEST + HOST / 6) / 3],
    "line echo": lambda: [HOST + late(GUEST, 180) / 10 + hiss(0), GUEST + late(HOST, 110) / 10 + hiss(1)],
    "none": lambda: [HOST, GUEST],
}


@pytest.mark.parametrize("name", BLEED)
def test_each_side_of_a_call_keeps_its_channel_without_the_bleed(name):
    np.testing.assert_allclose(kept_shares(BLEED[name](), [HOST, GUEST]), np.eye(2), atol=0.08)


@pytest.mark.parametrize(("gain", "bleed", "least"), [(1, 0, 0.98), (0.02, 0, 0.98), (1, 0.15, 0.9)])
def test_people_who_talk_at_once_are_both_kept(gain, bleed, least):
    rows = [FIRST + bleed * SECOND, gain * (SECOND + bleed * FIRST)]
    assert kept_shares(rows, [FIRST, SECOND]).diagonal().min() > least


def test_two_commentaries_over_the_same_music_are_both_kept():
    bed = music(42, np.random.default_rng(0)) / 200
    assert kept_shares([FIRST + bed, SECOND + bed], [FIRST, SECOND]).diagonal().min() > 0.9


def test_mono_passes_untouched():
    block = FIRST[None]
    assert next(distinct_channels([block])) is block


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.integers(1, 40_000), min_size=1, max_size=3),
    st.lists(st.sampled_from([0, 1e-30, 1e-6, 1, -1, 3e4]), min_size=2, max_size=4),
)
def test_blocks_keep_their_shapes_and_a_lone_sound_is_never_lost(lengths, gains):
    blocks = [np.outer(gains, FIRST[3000 : 3000 + length]).astype(np.float32) for length in lengths]
    for block, result in zip(blocks, distinct_channels(blocks), strict=True):
        assert (result.shape, result.dtype) == (block.shape, np.float32)
        assert result.any() == block.any()
