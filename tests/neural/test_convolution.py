import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from voxseek.neural.convolution import Convolution


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@given(
    taps=pairs(1, 3),
    stride=pairs(1, 2),
    padding=pairs(0, 2),
    dilation=st.integers(1, 2),
    channels=pairs(1, 40),
    size=pairs(5, 20),
    normed=st.booleans(),
    relu=st.booleans(),
    unused=st.integers(0, 3),
    level=st.sampled_from([0, 1e-6, 1, 1e6]),
)
def test_it_is_the_convolution(taps, stride, padding, dilation, channels, size, normed, relu, unused, level):
    rng, (outputs, inputs) = np.random.default_rng(0), channels
    weights = rng.standard_normal((outputs, *taps, inputs), np.float32)
    bias, norm = level * weights[:, 0, 0, 0], tuple(rng.standard_normal((2, inputs), np.float32))
    values = level * rng.standard_normal((*size, inputs + unused), np.float32)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "relu": relu}
    found = Convolution(weights, bias, norm=norm if normed else None, **options)(values)

    values = np.maximum(values[..., :inputs] * norm[0] + norm[1], 0) if normed else values[..., :inputs]
    padded = np.pad(values, [padding[:1] * 2, padding[1:] * 2, (0, 0)])
    windows = sliding_window_view(padded, (dilation * (taps[0] - 1) + 1, taps[1]), (0, 1))
    expected = (
        np.einsum("tfcab,oabc->tfo", windows[:: stride[0], :: stride[1], :, ::dilation], weights) + bias
    )
    tolerance = 2e-4 * np.abs(values).max() * np.abs(weights).sum(axis=(1, 2, 3)).max() + 1e-20
    np.testing.assert_allclose(found, np.maximum(expected, 0) if relu else expected, atol=tolerance)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_sum_does_not_overflow(sign):
    layer = Convolution(np.ones((1, 5, 1, 1024), np.float32), np.zeros(1, np.float32))
    assert layer(np.full((5, 1, 1024), sign, np.float32)).item() == pytest.approx(sign * 5120, rel=0.01)


def test_arrays_that_do_not_fit_never_reach_the_kernel():
    layer = Convolution(np.ones((32, 1, 1, 8), np.float32), np.zeros(32, np.float32))
    with pytest.raises(ValueError, match="does not fit"):
        layer(np.ones((3, 1, 7), np.float32))
    with pytest.raises(ValueError, match="does not fit"):
        layer(np.ones((3, 1, 8), np.float32), onto=np.ones((2, 1, 32), np.float32))


def test_both_vector_widths_give_the_same(tmp_path):
    """LLVM splits vectors that the processor lacks, so the other width runs here too."""
    script = f"""
from voxseek.model import fast_scan
fast_scan.PATH = "avx2" if fast_scan.PATH == "avx512" else "avx512"
from {__name__} import sample
print(sample())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert float(done.stdout or "nan") == pytest.approx(sample(), rel=1e-5), done.stderr


def sample():
    weights, values = np.random.default_rng(0).standard_normal((2, 40, 3, 3, 5), np.float32)
    found = Convolution(weights, weights[:, 0, 0, 0], padding=(1, 1), relu=True)(values[:, 0])
    return float(found.ravel() @ np.arange(found.size))
