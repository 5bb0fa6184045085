from voxseek.runtime.jit import kernel
from voxseek.runtime.sandbox import InProcess


def test_compiling_counts_as_progress():
    double, beats = kernel(eval("lambda x: 2 * x")), []  # With no source file, it has no cache.
    assert InProcess().call(double, 4, on_heartbeat=beats.append) == 8
    assert beats
