import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import unit
from voxseek.neural.joining import same_voice_groups
from voxseek.neural.prints import direction, joined, quantised, stacked

EAST, NORTH = bytes([127, 0]), bytes([0, 5])


@given(seed=st.integers(0, 2**32), dimension=st.integers(8, 512), size=st.sampled_from([1e-6, 1, 1e6]))
def test_a_byte_a_dimension_keeps_the_direction(seed, dimension, size):
    embedding = size * np.random.default_rng(seed).standard_normal(dimension, np.float32)
    assert stacked([quantised(embedding)])[0] @ unit(embedding) > 0.9995


def test_prints_count_by_the_seconds_that_were_embedded():
    np.testing.assert_allclose(direction([EAST, NORTH], [3, 4]), [0.6, 0.8], atol=1e-6)
    np.testing.assert_allclose(direction([EAST, NORTH], [9, 3600]), [0.6, 0.8], atol=1e-6)
    assert joined([EAST, NORTH], [3, 4]) == bytes([95, 127])


def test_empty_evidence_gives_no_nan():
    assert quantised(np.zeros(2, np.float32)) == joined([bytes(2)], [0]) == bytes(2)
    np.testing.assert_allclose(direction([EAST, bytes(2)], [0, 0]), [1, 0])


def groups_of(embed, speakers, channels=None, seconds=10):
    samples = [utterance(speaker, seconds, seed=n) for n, speaker in enumerate(speakers)]
    return same_voice_groups(embed, samples, list(map(embed, samples)), channels or [0] * len(speakers))


@pytest.mark.parametrize("shared", [0, 3])
def test_one_persons_voices_are_joined_however_alike_the_network_makes_everyone(network, shared):
    def embed(samples):
        return quantised(stacked([network.embed(samples)])[0] + shared * unit(np.ones(network.dimension)))

    assert groups_of(embed, [0, 1, 0, 2, 1, 3]) == [[0, 2], [1, 4], [3], [5]]


def test_channels_and_scraps_stay_apart(network):
    assert groups_of(network.embed, [0, 1, 0], channels=[0, 0, 1]) == [[0], [1], [2]]
    assert groups_of(network.embed, [0, 0], seconds=0.5) == [[0], [1]]
    assert groups_of(network.embed, []) == []


def test_voices_that_are_far_apart_cost_no_more_embedding():
    def embed(samples):
        raise AssertionError("embedded again")

    samples = [np.zeros(32_000, np.float32)] * 2
    assert same_voice_groups(embed, samples, [EAST, NORTH], [0, 0]) == [[0], [1]]
