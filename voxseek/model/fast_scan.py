"""PQ fast scan: sums of table look-ups over 4-bit codes, where one byte shuffle looks up 16 to 64.

The intrinsics share this file with their kernels because numba's cache misses edits in other files.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.runtime.jit import kernel

Sums = NDArray[np.int32]
Scalar = TypeVar("Scalar", bound=np.generic)


class Shuffle(NamedTuple):
    feature: str
    instruction: str
    lanes: int


SHUFFLES = {
    "avx512": Shuffle("+avx512bw", "llvm.x86.avx512.pshuf.b.512", 64),
    "avx2": Shuffle("+avx2", "llvm.x86.avx2.pshuf.b", 32),
    "neon": Shuffle("+neon", "llvm.aarch64.neon.tbl1.v16i8", 16),
}


def path_for(triple: str, features: str) -> str:
    """Go by what numba compiles for, not by the host: an instruction that the target lacks is fatal."""
    listed = features.split(",")
    if triple.startswith(("aarch64", "arm64")):  # LLVM lists no features on some systems; all have NEON.
        return "plain" if "-neon" in listed else "neon"
    return next((name for name in ("avx512", "avx2") if SHUFFLES[name].feature in listed), "plain")


PATH = path_for(*cpu_target.target_context.codegen().magic_tuple()[::2])
_LANES = SHUFFLES[PATH].lanes if PATH in SHUFFLES else 0
WIDEST = 64
_CACHE_LINE = 64
_COLUMNS_AT_ONCE = 4
_COLUMNS_IN_16_BITS = 128  # 2 * 128 * 255 < 2**16

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class Emitter:
    """Writes the vector code in LLVM's language, for one instruction set. Addresses are 64-bit integers."""

    def __init__(self, builder: Any, shuffle: Shuffle) -> None:
        self.builder, self.lanes = builder, shuffle.lanes
        self.bytes, self.words = ir.VectorType(_I8, self.lanes), ir.VectorType(_I16, self.lanes // 2)
        signature = ir.FunctionType(self.bytes, [self.bytes, self.bytes])
        self.shuffle = cgutils.get_or_insert_function(builder.module, signature, shuffle.instruction)

    def add_columns(self, sums: Any, codes: list[Any], tables: list[Any], table_stride: Any) -> None:
        """Add a vector of codes from each of some columns to 16-bit sums, kept as `_look_up` keeps them."""
        places = [sums, self._moved(sums, self.lanes)]
        totals = [self._load(place, self.words) for place in places]
        for column, table in zip(codes, tables, strict=True):
            halves = [self._load(self._moved(table, table_stride, n), ir.VectorType(_I8, 16)) for n in (0, 1)]
            repeated = [self._pick(half, half, [n % 16 for n in range(self.lanes)]) for half in halves]
            totals = self._look_up(self._load(column, self.bytes), repeated, totals)
        for place, total in zip(places, totals, strict=True):
            self._store(place, total)

    def add_rows(self, sums: Any, codes: Any, row_stride: Any, tables: Any, table_stride: Any) -> None:
        """Add a vector of codes from each of 16 rows to their 32-bit sums."""
        vectors = [self._load(self._moved(codes, row_stride, row), self.bytes) for row in range(16)]
        for _ in range(4):  # Four perfect shuffles transpose each block of 16 by 16 bytes.
            vectors = [
                self._interleave(vectors[n], vectors[n + 8], half) for n in range(8) for half in (0, 8)
            ]
        totals = [ir.Constant(self.words, None)] * 2
        for column, vector in enumerate(vectors):
            halves = [
                self._load(self._moved(tables, table_stride, 2 * column + n), self.bytes) for n in (0, 1)
            ]
            totals = self._look_up(vector, halves, totals)
        both, odd = totals
        even = self.builder.sub(both, self.builder.shl(odd, ir.Constant(self.words, 8)))
        wide = ir.VectorType(_I32, 16)
        total = self._load(sums, wide)
        for block in range(self.lanes // 16):
            order = [8 * block + row // 2 + row % 2 * self.lanes // 2 for row in range(16)]
            total = self.builder.add(total, self.builder.zext(self._pick(even, odd, order), wide))
        self._store(sums, total)

    def _look_up(self, codes: Any, tables: list[Any], totals: list[Any]) -> list[Any]:
        """Widening is costly: add pairs of bytes as words, and the odd bytes again to part them later."""
        build, (both, odd) = self.builder, totals
        low, high = (
            build.and_(codes, ir.Constant(self.bytes, 15)),
            build.lshr(codes, ir.Constant(self.bytes, 4)),
        )
        for table, half in zip(tables, (low, high), strict=True):
            found = build.bitcast(build.call(self.shuffle, [table, half]), self.words)
            both, odd = build.add(both, found), build.add(odd, build.lshr(found, ir.Constant(self.words, 8)))
        return [both, odd]

    def _interleave(self, first: Any, second: Any, start: int) -> Any:
        order = [n // 16 * 16 + start + n % 16 // 2 + n % 2 * self.lanes for n in range(self.lanes)]
        return self._pick(first, second, order)

    def _pick(self, first: Any, second: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(order)), order))

    def _moved(self, address: Any, stride: Any, steps: int = 1) -> Any:
        stride = _I64(stride) if isinstance(stride, int) else stride
        return self.builder.add(address, self.builder.mul(stride, _I64(steps)))

    def _load(self, address: Any, kind: Any) -> Any:
        return self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), typ=kind, align=1)

    def _store(self, address: Any, value: Any) -> None:
        self.builder.store(value, self.builder.inttoptr(address, value.type.as_pointer()), align=1)


@intrinsic  # type: ignore[untyped-decorator]
def _add_columns(context: Any, sums: Any, at: Any, codes: Any, tables: Any, table_stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums, at, codes, tables, table_stride = values
        if _LANES:
            codes = [builder.add(column, at) for column in cgutils.unpack_tuple(builder, codes)]
            tables = cgutils.unpack_tuple(builder, tables)
            Emitter(builder, SHUFFLES[PATH]).add_columns(sums, codes, tables, table_stride)

    return types.void(types.int64, types.int64, codes, tables, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add_rows(context: Any, sums: Any, codes: Any, row_stride: Any, tables: Any, table_stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if _LANES:
            Emitter(builder, SHUFFLES[PATH]).add_rows(*values)

    return types.void(*[types.int64] * 5), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], _I8.as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _I32(0), _I32(3), _I32(1)])

    return types.void(types.int64), emit


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A contiguous read-only view: numba would compile a kernel again for each other kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def arranged(tables: Bytes) -> Bytes:
    """[columns, 2, 16] -> [16, 2, blocks, 16], as transposed rows meet them, padded with zeros."""
    padded = np.zeros((-(-len(tables) // WIDEST) * WIDEST, 2, 16), np.uint8)
    padded[: len(tables)] = tables
    return np.ascontiguousarray(padded.reshape(-1, 16, 2, 16).transpose(1, 2, 0, 3))


@register_jitable  # type: ignore[untyped-decorator]
def _address(array: NDArray[Any]) -> np.int64:
    return np.int64(array.ctypes.data)


@register_jitable  # type: ignore[untyped-decorator]
def _found(tables: Bytes, column: int, code: int) -> np.int32:
    return np.int32(
        tables[column & 15, 0, column >> 4, code & 15] + tables[column & 15, 1, column >> 4, code >> 4]
    )


@register_jitable  # type: ignore[untyped-decorator]
def _four(values: Ints, first: int, base: int) -> tuple[int, int, int, int]:
    return base + values[first], base + values[first + 1], base + values[first + 2], base + values[first + 3]


@kernel
def sum_columns(tiles: Bytes, tables: Bytes, columns: Ints) -> Sums:
    """[tiles, bytes, width] -> [tiles, width], over some columns. Arrays are contiguous."""
    width, count = tiles.shape[2], len(columns)
    sums = np.zeros((len(tiles), width), np.int32)
    fast_width = width - width % WIDEST if _LANES else 0
    fast_count = count - count % _COLUMNS_AT_ONCE
    starts = columns * width
    upcoming = np.concatenate((starts[:fast_count], starts + tiles.strides[0]))
    table_starts = (columns & 15) * tables.strides[0] + (columns >> 4) * 16
    for number in range(len(tiles)):
        tile, total = tiles[number], sums[number]
        for first in range(0, fast_count if _LANES else 0, _COLUMNS_IN_16_BITS):
            words = np.zeros(fast_width, np.uint16)
            for group in range(first, min(first + _COLUMNS_IN_16_BITS, fast_count), _COLUMNS_AT_ONCE):
                codes, looks = (
                    _four(starts, group, _address(tile)),
                    _four(table_starts, group, _address(tables)),
                )
                ahead = _four(upcoming, group + _COLUMNS_AT_ONCE, _address(tile))
                for line in range(0, fast_width, _CACHE_LINE):
                    for address in ahead:
                        _prefetch(address + line)
                    for at in range(line, line + _CACHE_LINE, _LANES):
                        _add_columns(_address(words) + 2 * at, at, codes, looks, tables.strides[1])
            _widen(words, total)
        for n in range(count):
            for at in range(fast_width if n < fast_count else 0, width):
                total[at] += _found(tables, columns[n], tile[columns[n], at])
    return sums


@register_jitable  # type: ignore[untyped-decorator]
def _widen(words: NDArray[np.uint16], total: Sums) -> None:
    half = _LANES // 2
    for start in range(0, len(words), _LANES):
        source, target = words[start:], total[start:]
        for pair in range(half):
            odd = source[half + pair]
            target[2 * pair] += np.uint16(source[pair] - (odd << 8))
            target[2 * pair + 1] += odd


@kernel
def sum_rows(rows: Bytes, tables: Bytes) -> Sums:
    """[n, bytes] -> [n], over every column that has a table. Arrays are contiguous."""
    count, size = rows.shape
    span = tables.shape[2] * 16
    sums = np.zeros(count + 16, np.int32)
    if not _LANES:
        for row in range(count):
            for column in range(min(span, size)):
                sums[row] += _found(tables, column, rows[row, column])
        return sums[:count]
    flat = rows.reshape(-1)
    last = np.zeros(15 * size + span, np.uint8)
    for first in range(0, count, 16):
        codes = _address(flat) + first * size
        if first * size + len(last) > len(
            flat
        ):  # Vectors read on past a row's codes, but never past the array.
            for at in range(len(flat) - first * size):
                last[at] = flat[first * size + at]
            codes = _address(last)
        for at in range(0, span, _LANES):
            for line in range(16 * at, 16 * (at + _LANES), _CACHE_LINE):
                _prefetch(codes + 16 * size + line)
            _add_rows(_address(sums) + 4 * first, codes + at, size, _address(tables) + at, tables.strides[1])
    last[0] = 0  # Numba frees an array after its last use, and an address does not count as one.
    return sums[:count]


@kernel
def gather(part: Bytes, start: int, slots: Ints, rows: Bytes) -> None:
    """Copy to `rows` those of `slots` that lie in `part`, whose first row is slot `start`."""
    size = part.shape[1]
    for n in range(len(slots)):
        ahead = _address(part) + (slots[min(n + 6, len(slots) - 1)] - start) * size
        if 0 <= slots[n] - start < len(part):
            for line in range(0, size + _CACHE_LINE, _CACHE_LINE):
                _prefetch(ahead + line)
            source, target = part[slots[n] - start], rows[n]
            for at in range(size):
                target[at] = source[at]


@kernel
def dots_and_squares(rows: NDArray[np.int8], direction: NDArray[np.int16]) -> tuple[Floats, Floats]:
    """Each row's dot product with `direction`, and its squared length or 1 if that is more."""
    dots, squares = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        dot, square = np.int32(0), np.int32(0)
        for at in range(rows.shape[1]):
            value = np.int32(rows[n, at])
            dot = np.int32(dot + value * np.int32(direction[at]))
            square = np.int32(square + value * value)
        dots[n], squares[n] = dot, max(square, np.int32(1))
    return dots, squares


@kernel
def tile_of(rows: Bytes, columns: int) -> Bytes:
    """[n, bytes] -> [1, columns, n]"""
    tile = np.empty((1, columns, len(rows)), np.uint8)
    for first in range(0, len(rows), _CACHE_LINE):
        some = rows[first : first + _CACHE_LINE]
        for column in range(columns):
            target = tile[0, column, first:]
            for row in range(len(some)):
                target[row] = some[row, column]
    return tile
