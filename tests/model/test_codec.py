import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from voxseek.model.codec import fit_codec


def gaussian(seed, count, dimension):
    return np.random.default_rng(seed).standard_normal((count, dimension), np.float32)


def round_trip(codec, vectors):
    return codec.decode(np.array([codec.encode(vector) for vector in vectors]))


def lost_share(codec, vectors):
    """One less each dimension's squared correlation with its decoded self."""
    decoded = round_trip(codec, vectors)
    energies = (decoded**2).sum(axis=0) * (vectors**2).sum(axis=0)
    return 1 - (decoded * vectors).sum(axis=0) ** 2 / np.maximum(energies, 1e-9)


@settings(deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 70), st.integers(1, 40))
def test_codes_decode_and_multiply_consistently(seed, count, dimension, budget):
    codec = fit_codec(gaussian(seed, count, dimension), code_bytes=budget, seed=seed, rounds=3)
    vector, query = gaussian(seed + 1, 2, dimension)
    codes = codec.encode(vector)
    decoded = codec.decode(codes[None])[0]
    assert len(codes) == codec.code_bytes <= budget

    every = np.arange(len(codes))
    products = codec.products(query)
    looked_up = products[every, 0, codes & 15].sum() + products[every, 1, codes >> 4].sum()
    np.testing.assert_allclose(looked_up, decoded @ query, atol=1e-3)

    gaps = codec.grouped(vector)[:, :, None] - codec.centroids / codec.stretches[:, None, None]
    chosen = codec.grouped(vector) - codec.grouped(decoded) / codec.stretches[:, None]
    np.testing.assert_allclose((chosen**2).sum(axis=1), (gaps**2).sum(axis=1).min(axis=1), atol=1e-4)


def test_one_bit_a_dimension_keeps_two_thirds_of_the_energy():
    codec = fit_codec(gaussian(0, 3000, 64), code_bytes=8, seed=0)
    assert lost_share(codec, gaussian(1, 500, 64)).mean() < 0.37


def test_bits_go_to_the_strong_dimensions():
    scale = np.repeat([5, 1, 0.01], [8, 48, 24]).astype(np.float32)
    codec = fit_codec(gaussian(0, 3000, 80) * scale, code_bytes=10, seed=0)
    lost = lost_share(codec, gaussian(1, 500, 80) * scale)
    assert lost[:8].max() < 0.03
    assert lost[8:56].mean() < 0.4
    np.testing.assert_allclose(lost[56:], 1)


def test_coarse_and_fine_dimensions_keep_their_shares_of_a_dot_product():
    scale = np.repeat([5, 1], [8, 48]).astype(np.float32)
    codec, vectors = (
        fit_codec(gaussian(0, 3000, 56) * scale, code_bytes=10, seed=0),
        gaussian(1, 500, 56) * scale,
    )
    products = round_trip(codec, vectors) * vectors / scale**2
    np.testing.assert_allclose([products[:, :8].mean(), products[:, 8:].mean()], 1, atol=0.05)


def test_the_seed_fixes_the_codebooks():
    first, again, other = (fit_codec(gaussian(0, 200, 16), code_bytes=2, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.codebooks, again.codebooks)
    assert not np.array_equal(first.codebooks, other.codebooks)
