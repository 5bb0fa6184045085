"""Who is who among some voices of the archive, without labels."""

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.model.interfaces import Scorer
from voxseek.runtime.jit import kernel
from voxseek.scoring.calibration import ONE_PERSON, cohort_deviates
from voxseek.scoring.pairs import Pairs

_PROBES = 6
ROWS_MEASURED = 64  # So many voices, each against all, show how the scores of pairs are spread.
SAME_PERSON = 3.5  # deviates


def ace_likeness(scorer: Scorer, prints: Bytes, pairs: Pairs | None = None) -> Floats:
    """[n, n] deviates between prints, by the cohort: it knows one person even in an archive of one person."""
    if len(prints) < 3:
        return np.zeros((len(prints), len(prints)), np.float32)
    products = (pairs or Pairs(scorer)).cosines(prints)

    # Scoring every pair as a search would is too slow, so a few searches set the scale of the products.
    probes = [scorer.query([row.tobytes()]) for row in prints[:_PROBES]]
    apart = ~np.eye(len(probes), len(prints), dtype=np.bool_)
    deviates = np.array([cohort_deviates(probe, probe.exact(prints)) for probe in probes])[apart]
    probed = products[: len(probes)][apart]
    slope = deviates.std() / max(probed.std(), 1e-6)

    # Move the lowest tenth, which are strangers, to where the normal curve has it, unless all are one person.
    offset = deviates.mean() - slope * probed.mean()
    lift = np.quantile(products[:ROWS_MEASURED], 0.1) * slope + offset + 1.28
    lift *= np.interp(lift, ONE_PERSON, (1, 0))
    return np.asarray(products * np.float32(slope) + np.float32(offset - lift))


def people_of(likeness: Floats) -> Ints:
    """A label from 0 up for each voice, given [n, n] deviates."""
    return np.asarray(np.unique(_linked(likeness.copy(), SAME_PERSON), return_inverse=True)[1])


@kernel
def _linked(likeness: Floats, least: float) -> Ints:
    """Average linkage by a chain of nearest neighbours, down to `least`. Overwrites `likeness`."""
    count = len(likeness)
    labels, sizes, chain = np.arange(count), np.ones(count, np.float32), np.empty(count, np.int64)
    waiting = np.ones(count, np.bool_)
    for start in range(count):
        length = 0
        while length or waiting[start]:
            if not length:
                chain[0], length = start, 1
            last = chain[length - 1]
            waiting[last] = False
            nearest = chain[length - 2] if length > 1 else -1
            best = likeness[last, nearest] if length > 1 else least
            for other in range(count):
                if waiting[other] and likeness[last, other] > best:
                    nearest, best = other, likeness[last, other]
            if nearest < 0:
                length = 0
            elif waiting[nearest]:
                chain[length], length = nearest, length + 1
            else:
                kept, gone = min(last, nearest), max(last, nearest)
                weight = sizes[gone] / (sizes[kept] + sizes[gone])
                for other in range(count):
                    likeness[kept, other] += weight * (likeness[gone, other] - likeness[kept, other])
                    likeness[other, kept] = likeness[kept, other]
                    if labels[other] == gone:
                        labels[other] = kept
                sizes[kept] += sizes[gone]
                waiting[kept], length = True, length - 2
    return labels
