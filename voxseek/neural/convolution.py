"""Dynamically quantised convolution in 16-bit integers, which x86 multiplies twice as fast as floats.

Arrays are [time, frequency, channels]. The intrinsic shares this file with its kernel because numba's cache
misses edits in other files.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from voxseek.common.arrays import Floats
from voxseek.model.fast_scan import PATH
from voxseek.runtime.jit import kernel

Shorts = NDArray[np.int16]
Pair = tuple[int, int]  # along time, and along frequency

PAYS_OFF = PATH in ("avx2", "avx512")  # The code is right on any processor.

_LANES = 16 if PATH == "avx512" else 8
_ROWS, _COLUMNS = 6, 2 * _LANES  # Twelve vectors of sums stay in registers.
_ROWS_IN_CACHE = 8 * _ROWS
_PEAK = 4095  # of a quantised input. The weights get the rest of a 32-bit sum, which so cannot overflow.
_NO_FLOOR = np.finfo(np.float32).min
_I16, _I32, _I64 = (ir.IntType(bits) for bits in (16, 32, 64))


class Convolution:
    """A layer, with the batch norm and ReLU that may come before it, and the ReLU that may follow."""

    def __init__(
        self,
        weights: Floats,  # [outputs, time, frequency, inputs]
        bias: Floats,
        *,
        stride: Pair = (1, 1),
        padding: Pair = (0, 0),
        dilation: int = 1,  # along time
        norm: tuple[Floats, Floats] | None = None,  # gains and shifts
        relu: bool = False,
    ) -> None:
        self.outputs, taps, width, self.inputs = weights.shape
        self._stride, self._padding, self._dilation = stride, padding, dilation
        self._span = (dilation * (taps - 1) + 1, width)
        self._floors = (0 if norm else _NO_FLOOR, 0 if relu else _NO_FLOOR)
        self._norm = np.array(norm or [np.ones(self.inputs), np.zeros(self.inputs)], np.float32)
        if self._norm.shape != (2, self.inputs) or bias.shape != (self.outputs,):
            raise ValueError("A layer's norm or bias does not fit its weights.")
        spare = -self.outputs % _COLUMNS
        runs = np.pad(
            weights.reshape(self.outputs, taps, -1), [(0, spare), (0, 0), (0, width * self.inputs % 2)]
        )
        sizes, room = np.abs(runs).reshape(len(runs), -1), 2**31 // _PEAK - runs[0].size
        steps = np.maximum(sizes.sum(axis=1) / room, sizes.max(axis=1) / 32_000) + np.float32(1e-30)
        codes = np.rint(runs / steps[:, None, None]).astype(np.int16).view(np.int32)  # in pairs
        self._codes = np.ascontiguousarray(
            codes.reshape(-1, _COLUMNS, *codes.shape[1:]).transpose(0, 2, 3, 1)
        )
        self._affine = np.array([steps, np.pad(bias, (0, spare))], np.float32)

    def __call__(self, values: Floats, *, onto: Floats | None = None) -> Floats:
        """Only the first `inputs` channels count. The result is added `onto` a residual in place."""
        times, bands = (
            (size + 2 * padding - span) // stride + 1
            for size, padding, span, stride in zip(
                values.shape[:2], self._padding, self._span, self._stride, strict=True
            )
        )
        shape = (times, bands, self._affine.shape[1])
        result = np.empty(shape, np.float32) if onto is None else onto
        if values.shape[2] < self.inputs or result.shape != shape or not result.flags.c_contiguous:
            raise ValueError(f"An array of {values.shape} does not fit this layer.")
        before, after = map(np.float32, self._floors)
        values = np.ascontiguousarray(values, np.float32)
        codes, step = _quantised(values, self._norm, before, self._padding)
        _multiply(
            codes,
            step,
            self._codes,
            self._affine,
            self._stride,
            self._dilation,
            after,
            onto is not None,
            result,
        )
        return result[..., : self.outputs]


@kernel
def _quantised(values: Floats, norm: Floats, floor: np.float32, padding: Pair) -> tuple[Shorts, float]:
    """The normalised values among zeros, with a spare time at the end, and the size of a step."""
    times, bands, stored = values.shape
    channels = norm.shape[1]
    codes = np.zeros((times + 2 * padding[0] + 1, bands + 2 * padding[1], channels), np.int16)
    # Long loops vectorise best, so all bands are one run unless there are channels to skip.
    joined = bands if stored == channels else 1
    gains, shifts = np.empty(joined * channels, np.float32), np.empty(joined * channels, np.float32)
    for at in range(len(gains)):
        gains[at], shifts[at] = norm[0, at % channels], norm[1, at % channels]
    source, target = values.reshape(-1, joined * stored), codes.reshape(len(codes), -1)
    bits = np.float32(1e-30).view(np.int32)  # Sizes order as their bits do, and only that vectorises.
    for row in range(len(source)):
        run = source[row]
        for at in range(len(gains)):
            value = run[at] * gains[at] + shifts[at]
            bits = max(bits, np.float32(abs(value if value > floor else floor)).view(np.int32))
    scale = np.float32(_PEAK) / np.int32(bits).view(np.float32)
    for row in range(len(source)):
        time, band = divmod(row * joined, bands)
        run, rounded = source[row], target[time + padding[0], (band + padding[1]) * channels :]
        for at in range(len(gains)):
            value = run[at] * gains[at] + shifts[at]
            raised = (value if value > floor else floor) * scale + np.float32(_PEAK + 1.5)
            rounded[at] = np.int32(raised) - np.int32(_PEAK + 1)  # `rint` would not vectorise.
    return codes, float(1 / scale)


@kernel
def _multiply(
    codes: Shorts,
    step: float,
    weights: NDArray[np.int32],  # [panels, taps, pairs, _COLUMNS]
    affine: Floats,
    stride: Pair,
    dilation: int,
    floor: np.float32,
    adding: bool,
    result: Floats,
) -> None:
    times, bands, width = result.shape
    rows, outputs = times * bands, result.reshape(-1, width)
    starts = np.zeros(rows + _ROWS, np.int64)  # in bytes
    for time in range(times):
        for band in range(bands):
            starts[time * bands + band] = (
                time * stride[0] * codes.strides[0] + band * stride[1] * codes.strides[1]
            )
    scales, apart = np.empty(width, np.float32), dilation * codes.strides[0]
    for at in range(width):
        scales[at] = affine[0, at] * step
    for first in range(0, rows, _ROWS_IN_CACHE):
        for panel in range(len(weights)):
            column = panel * _COLUMNS
            for row in range(first, min(first + _ROWS_IN_CACHE, rows), _ROWS):
                tile = outputs[row : row + _ROWS, column:]
                _tile(
                    codes,
                    starts[row:],
                    apart,
                    weights[panel],
                    scales[column:],
                    affine[1, column:],
                    floor,
                    adding,
                    tile,
                )


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    context: Any,
    codes: Any,
    starts: Any,
    apart: Any,
    weights: Any,
    scales: Any,
    bias: Any,
    floor: Any,
    adding: Any,
    tile: Any,
) -> Any:
    """`_ROWS` by `_COLUMNS` results, or as many rows as `tile` has. A row's taps are `apart` bytes apart."""

    def emit(context: Any, build: Any, signature: Any, values: Any) -> None:
        codes, starts, apart, weights, scales, bias, floor, adding, tile = (
            context.make_array(kind)(context, build, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        words, floats = ir.VectorType(_I32, _LANES), ir.VectorType(ir.FloatType(), _LANES)

        def place(array: Any, offset: Any, kind: Any) -> Any:
            moved = build.gep(array.data, [offset], source_etype=ir.IntType(8))
            return build.bitcast(moved, kind.as_pointer())

        def load(array: Any, offset: Any, kind: Any) -> Any:
            return build.load(place(array, offset, kind), typ=kind, align=1)

        sums = [[cgutils.alloca_once_value(build, words(None)) for _ in range(2)] for _ in range(_ROWS)]
        firsts = [load(starts, _I64(8 * row), _I64) for row in range(_ROWS)]
        taps, pairs, _ = cgutils.unpack_tuple(build, weights.shape)
        with cgutils.for_range(build, taps) as tap, cgutils.for_range(build, pairs) as pair:
            at = build.mul(build.add(build.mul(tap.index, pairs), pair.index), _I64(4 * _COLUMNS))
            halves = [load(weights, build.add(at, _I64(4 * _LANES * half)), words) for half in range(2)]
            along = build.add(build.mul(tap.index, apart), build.mul(pair.index, _I64(4)))
            for first, own in zip(firsts, sums, strict=True):
                inputs = _repeated(build, load(codes, build.add(first, along), _I32))
                for half, total in zip(halves, own, strict=True):
                    build.store(build.add(build.load(total), _paired_products(build, inputs, half)), total)

        rows, row_bytes = (cgutils.unpack_tuple(build, sizes)[0] for sizes in (tile.shape, tile.strides))
        floors = _repeated(build, floor)
        for row, own in enumerate(sums):
            with build.if_then(build.icmp_signed("<", _I64(row), rows), likely=True):
                for half, total in enumerate(own):
                    column = _I64(4 * _LANES * half)
                    at = build.add(build.mul(_I64(row), row_bytes), column)
                    value = build.fmul(build.sitofp(build.load(total), floats), load(scales, column, floats))
                    value = build.fadd(value, load(bias, column, floats))
                    value = build.select(adding, build.fadd(value, load(tile, at, floats)), value)
                    value = build.select(build.fcmp_ordered(">", value, floors), value, floors)
                    build.store(value, place(tile, at, floats), align=1)

    return types.void(codes, starts, apart, weights, scales, bias, floor, adding, tile), emit


def _repeated(build: Any, scalar: Any) -> Any:
    one = build.insert_element(ir.VectorType(scalar.type, _LANES)(None), scalar, _I32(0))
    return build.shuffle_vector(one, one, ir.VectorType(_I32, _LANES)(None))


def _paired_products(build: Any, left: Any, right: Any) -> Any:
    """Multiply 16-bit halves and add each pair of products. LLVM makes one `pmaddwd` of it."""
    narrow, wide = ir.VectorType(_I16, 2 * _LANES), ir.VectorType(_I32, 2 * _LANES)
    products = build.mul(*(build.sext(build.bitcast(one, narrow), wide) for one in (left, right)))
    picks = (ir.VectorType(_I32, _LANES)(list(range(first, 2 * _LANES, 2))) for first in (0, 1))
    return build.add(*(build.shuffle_vector(products, products, pick) for pick in picks))
