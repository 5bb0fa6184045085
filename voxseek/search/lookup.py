"""A query as tables of bytes, in which the kernels look up what each code adds to a dot product."""

from dataclasses import dataclass

import numpy as np

from voxseek.arrays import Bytes, Floats, Ints
from voxseek.search.kernels import Sums, arranged, read_only, sum_columns, sum_rows
from voxseek.search.prints import HEAD_BYTES
from voxseek.search.selection import best_of


@dataclass(frozen=True)
class Lookup:
    """A column is one byte of every print. A dot product over some columns is `step * sum of look-ups + sum of their biases`."""

    tables: Bytes
    step: np.float32
    biases: Floats  # [columns]
    energies: Floats  # [columns], how much each column's look-ups vary

    @classmethod
    def of(cls, products: Floats) -> "Lookup":
        """Round [code_bytes, 2, 16] products to bytes, on one scale so that their sums stay comparable."""
        by_code = np.zeros((16, 2 * (HEAD_BYTES + len(products))), np.float32)  # The head adds nothing.
        by_code[:, 2 * HEAD_BYTES :] = products.reshape(-1, 16).T
        lowest = by_code.min(axis=0)
        raised = by_code - lowest
        step = np.float32(max(raised.max(), 1e-20) / 255)
        rounded = np.rint(raised / step)
        biases = by_code.mean(axis=0) - step * rounded.mean(axis=0)
        energies = by_code.var(axis=0)
        tables = arranged(rounded.astype(np.uint8).T.reshape(-1, 2, 16))
        return cls(tables, step, biases[0::2] + biases[1::2], energies[0::2] + energies[1::2])

    def strongest(self, count: int, scan_bytes: int) -> Ints:
        return best_of(self.energies[:scan_bytes], count)

    def row_sums(self, prints: Bytes) -> Sums:
        return sum_rows(read_only(prints), read_only(self.tables))

    def tile_sums(self, tiles: Bytes, columns: Ints) -> Sums:
        return sum_columns(read_only(tiles), read_only(self.tables), read_only(columns))

    def dots(self, prints: Bytes) -> Floats:
        dots: Floats = self.row_sums(prints).astype(np.float32) * self.step + self.biases.sum()
        return dots
