"""Which channels of a recording carry sound of their own."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxseek.arrays import Floats


def distinct_channels(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Yield [channels, n] blocks of the same shapes, with copies and bleed zeroed."""
    for block in blocks:
        if len(block) > 1:
            products = block @ block.T
            power = np.diag(products)
            copies = np.triu(products**2 > 0.8 * np.outer(power, power), 1).any(axis=0)
            block = block * ~copies[:, None]
        yield block
