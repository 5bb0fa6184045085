"""Hold the kernels to numpy. As a program, it checks the instruction set that numba was told to use."""

import numpy as np

from voxseek.model.fast_scan import PATH, arranged, read_only, sum_columns, sum_rows, tile_of


def check_sums(rng, count, columns, *, trailer=8, full=False):
    tables = rng.integers(255 if full else 0, 256, (columns, 2, 16), np.uint8)
    rows = rng.integers(0, 256, (count, columns + trailer), np.uint8)
    codes, every = rows[:, :columns], np.arange(columns)
    found = tables[every, 0, codes & 15].astype(np.int64) + tables[every, 1, codes >> 4]
    tables = read_only(arranged(tables))
    np.testing.assert_array_equal(sum_rows(read_only(rows), tables), found.sum(axis=1))

    tile = tile_of(rows, columns)
    np.testing.assert_array_equal(tile[0], codes.T)
    tiles = read_only(np.concatenate([tile, tile[:, :, ::-1]]))
    for chosen in (every, np.flatnonzero(rng.random(columns) < 0.3)):
        expected = found[:, chosen].sum(axis=1)
        np.testing.assert_array_equal(
            sum_columns(tiles, tables, read_only(chosen)), [expected, expected[::-1]]
        )


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for shape in [(0, 5), (1, 1), (17, 3), (64, 64), (200, 70), (333, 1024)]:
        check_sums(generator, *shape)
    check_sums(generator, 128, 1024, trailer=0, full=True)
    print(PATH)
