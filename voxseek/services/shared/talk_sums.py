"""Talk time by group, with each rebroadcast counted once: a group-by on columns of voices."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Doubles, Ints, Mask

Voices = Mapping[str, Ints]  # at least "recording_key", "airing" and "microseconds"


class Sums(NamedTuple):
    groups: Ints  # ascending
    seconds: Doubles
    confirmed_seconds: Doubles
    recordings: Ints
    first_airings: Ints  # the recordings that are no rebroadcast


def taken(voices: Voices, chosen: Ints | Mask) -> Voices:
    return {name: column[chosen] for name, column in voices.items()}


def sums_by(groups: Ints, voices: Voices) -> Sums:
    """Of the airings of one piece of audio in a group, the one that comes first in `voices` counts."""
    distinct, groups = np.unique(groups, return_inverse=True)
    counted = np.unique(_paired(groups, voices["airing"]), return_index=True)[1]
    places, talk = _paired(groups, voices["recording_key"]), voices["microseconds"][counted]

    def seconds(weights: Ints) -> Doubles:
        return np.asarray(np.bincount(groups[counted], weights, len(distinct)) / 1e6).round(2)

    def recordings(some: Ints) -> Ints:
        ordered = np.sort(some)
        return np.bincount(ordered[np.diff(ordered, prepend=-1) > 0] % max(1, len(distinct)))

    confirmed = voices["confirmed"][counted] if "confirmed" in voices else 0
    return Sums(
        distinct, seconds(talk), seconds(talk * confirmed), recordings(places), recordings(places[counted])
    )


def _paired(groups: Ints, keys: Ints) -> Ints:
    return np.asarray(keys * (groups.max(initial=0) + 1) + groups)
