import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding, ir

from tests.model.fast_scan_check import check_sums
from voxseek.model.fast_scan import PATH, SHUFFLES, Emitter, path_for


@settings(deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(0, 200), st.integers(1, 300), st.integers(0, 9))
def test_sums_equal_numpy(seed, count, columns, trailer):
    check_sums(np.random.default_rng(seed), count, columns, trailer=trailer)


def test_largest_sums_do_not_overflow():
    check_sums(np.random.default_rng(0), 128, 1024, full=True)


@pytest.mark.parametrize(
    ("path", "cpu", "features"), [("plain", "generic", "-neon"), ("avx2", "haswell", "+avx2")]
)
def test_other_paths_give_the_same_sums(path, cpu, features):
    if path == "avx2" and PATH not in ("avx2", "avx512"):
        pytest.skip("this processor has no AVX2")
    features = "" if path == "plain" and PATH != "neon" else features
    done = subprocess.run(
        [sys.executable, "-m", "tests.model.fast_scan_check"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.strip()) == (0, path), done.stderr


@pytest.mark.parametrize(
    ("path", "triple", "instruction"),
    [
        ("neon", "aarch64-unknown-linux-gnu", "tbl"),
        ("avx2", "x86_64-unknown-linux-gnu", "vpshufb"),
        ("avx512", "x86_64-unknown-linux-gnu", "vpshufb"),
    ],
)
def test_each_instruction_set_compiles_to_its_shuffle(path, triple, instruction):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple(triple).create_target_machine(features=SHUFFLES[path].feature)
    except RuntimeError:
        pytest.skip(f"this LLVM cannot compile for {triple}")
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 5), "scan")
    builder = ir.IRBuilder(function.append_basic_block())
    sums, codes, _, tables, table_stride = function.args
    emitter = Emitter(builder, SHUFFLES[path])
    emitter.add_rows(*function.args)
    emitter.add_columns(sums, [codes], [tables], table_stride)
    builder.ret_void()
    assert machine.emit_assembly(binding.parse_assembly(str(module))).count(instruction) >= 34


@pytest.mark.parametrize(
    ("triple", "features", "path"),
    [
        ("x86_64-pc-windows-msvc", "+avx,+avx2,-avx512bw", "avx2"),
        ("x86_64-unknown-linux-gnu", "+avx2,+avx512bw", "avx512"),
        ("x86_64-unknown-linux-gnu", "+sse2,-avx2", "plain"),
        ("arm64-apple-darwin24.0.0", "", "neon"),
        ("aarch64-unknown-linux-gnu", "+neon,+crc", "neon"),
        ("powerpc64le-unknown-linux-gnu", "", "plain"),
    ],
)
def test_the_path_follows_the_target(triple, features, path):
    assert path_for(triple, features) == path
