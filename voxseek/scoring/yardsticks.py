"""The scale on which products of prints compare across an archive: how its other people score."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from voxseek.common.arrays import Floats, Ints

_STRANGERS = 384
_BEST_SHARE, _FEWEST_BEST, _GOOD_SHARE = 0.04, 5, 0.4
_PRIOR_STRANGERS = 40


def strangers_among(people: Ints) -> Ints:
    """One voice of each of some people, so that a regular counts no more than anyone else."""
    return np.sort(np.unique(people, return_index=True)[1])[:_STRANGERS]


@dataclass(frozen=True)
class Yardstick:
    """Goes by the strangers who are most like a voice: the few telephone calls of a studio archive are all
    alike, and would pass for one person against the rest."""

    strangers: Floats  # at least 8 unit vectors

    def deviates(self, vectors: Floats, products: Floats) -> Floats:
        """From the [n, n] `products` of unit `vectors`: how far two stand out for each other."""
        best, good = self._bands(np.sort(vectors @ self.strangers.T, axis=1))
        normal_best, normal_good = self._normal_bands
        share = len(self.strangers) / (len(self.strangers) + _PRIOR_STRANGERS)
        unit = (share * (best - good) + (1 - share) * self._usual_gap) / (normal_best - normal_good)
        one_sided = (products - best) / unit + normal_best
        return np.asarray((one_sided + one_sided.T) / 2, np.float32)

    def _bands(self, ascending: Floats) -> tuple[Floats, Floats]:
        """The means of the best few scores and of the next ones. The very best may be the person's own."""
        count = ascending.shape[-1]
        best = max(min(_FEWEST_BEST, count // 4), round(_BEST_SHARE * count))
        good = max(2 * best, round(_GOOD_SHARE * count))
        others = ascending[..., -2::-1]
        return others[..., :best].mean(axis=-1), others[..., best:good].mean(axis=-1)

    @cached_property
    def _normal_bands(self) -> tuple[Floats, Floats]:
        count = len(self.strangers)
        expected = [NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)]
        return self._bands(np.array(expected, np.float32))

    @cached_property
    def _usual_gap(self) -> float:
        best, good = self._bands(np.sort(self.strangers @ self.strangers.T, axis=1))
        return max(float(np.mean(best - good)), 1e-3)
