"""Asymmetric distance computation for PQ: a query as byte tables of what each code adds to a dot product."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.selection import best_of
from voxseek.model.codec import CENTROIDS
from voxseek.model.fast_scan import Sums, arranged, read_only, sum_columns, sum_rows
from voxseek.model.prints import HEAD_BYTES
from voxseek.runtime.jit import kernel


@dataclass(frozen=True)
class Lookup:
    """A column is one byte of every print. Over some columns, a dot product is `step * look-ups + biases`."""

    tables: Bytes
    step: np.float32
    biases: Floats  # [columns]
    energies: Floats  # [columns], how much each column's look-ups vary

    @classmethod
    def of(cls, products: Floats, head_bytes: int = HEAD_BYTES) -> "Lookup":
        """Round [code_bytes, 2, 16] products to bytes, on one scale so that their sums stay comparable."""
        tables, step, biases, energies = _rounded(products, head_bytes)
        return cls(arranged(tables), np.float32(step), biases, energies)

    def strongest(self, count: int, scan_bytes: int) -> Ints:
        return best_of(self.energies[:scan_bytes], count)

    def row_sums(self, prints: Bytes) -> Sums:
        return sum_rows(read_only(prints), read_only(self.tables))

    def tile_sums(self, tiles: Bytes, columns: Ints) -> Sums:
        return sum_columns(read_only(tiles), read_only(self.tables), read_only(columns))

    def dots(self, prints: Bytes) -> Floats:
        dots: Floats = self.row_sums(prints).astype(np.float32) * self.step + self.biases.sum()
        return dots


@kernel
def _rounded(products: Floats, skipped: int) -> tuple[Bytes, np.float32, Floats, Floats]:
    """The first `skipped` columns of a print hold no codes, and get tables of zeros."""
    halves = products.reshape(-1, CENTROIDS)
    lowest, widest = np.empty(len(halves), np.float32), np.float32(1e-20)
    for half in range(len(halves)):
        low = high = halves[half, 0]
        for code in range(CENTROIDS):
            low, high = min(low, halves[half, code]), max(high, halves[half, code])
        lowest[half], widest = low, max(widest, high - low)
    step = widest / np.float32(255)
    tables = np.zeros((skipped + len(products), 2, CENTROIDS), np.uint8)
    biases, energies = np.zeros(len(tables), np.float32), np.zeros(len(tables), np.float32)
    for half in range(len(halves)):
        column, total, squares, steps = skipped + half // 2, np.float32(0), np.float32(0), np.float32(0)
        for code in range(CENTROIDS):
            product = halves[half, code]
            rounded = np.rint((product - lowest[half]) / step)
            tables[column, half % 2, code] = rounded
            total, squares, steps = total + product, squares + product * product, steps + rounded
        biases[column] += (total - step * steps) / CENTROIDS
        energies[column] += squares - total * total / CENTROIDS
    return tables, step, biases, energies
