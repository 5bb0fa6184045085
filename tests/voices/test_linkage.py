"""The second pass's decisions, on clusters whose cosines are given."""

import numpy as np
import pytest

from voxseek.voices.clusters import Cluster, Embedding, Estimate
from voxseek.voices.linkage import Linkage


def pair(*, ace, network, seconds=(20, 20), narrowband=(False, False)):
    """`network` is the plain cosine of up to 3 s of each, or None where they are not embedded."""

    def vector(number, cosine):
        return np.float32([cosine, (1 - cosine**2) ** 0.5] if number else [1, 0])

    clusters = [
        Cluster(Estimate(vector(n, ace), 1.0), solo, [np.array([[0, round(100 * solo)]])], solo, 0, [], [])
        for n, solo in enumerate(seconds)
    ]
    for n, cluster in enumerate(clusters if network is not None else ()):
        cluster.embeddings.append(Embedding(vector(n, network), min(cluster.solo, 3), narrowband[n]))
    return Linkage(clusters, np.zeros((2, 2), np.float32))


def voices(linkage):
    linkage.merge_sure()
    linkage.merge_voices(0)
    linkage.assign_remarks()
    return list(linkage.clusters.values())


@pytest.mark.parametrize(
    ("narrowband", "count"), [((False, False), 1), ((True, False), 1), ((True, True), 2)]
)
def test_two_callers_must_be_more_alike_than_others_to_be_one(narrowband, count):
    assert len(voices(pair(ace=0.4, network=0.57, narrowband=narrowband))) == count


def test_long_clusters_must_be_more_alike_than_brief_ones():
    assert len(voices(pair(ace=0.4, network=0.44, seconds=(60, 3)))) == 1
    assert len(voices(pair(ace=0.4, network=0.44, seconds=(60, 60)))) == 2


def test_ace_does_not_join_earlier_voices_that_the_network_told_apart():
    assert len(voices(pair(ace=0.7, network=None))) == 1
    assert len(voices(pair(ace=0.7, network=0.2))) == 2


@pytest.mark.parametrize(("network", "solo"), [(0.4, [21.2]), (0.0, [20, 1.2]), (None, [20])])
def test_a_remark_is_a_voice_only_if_the_network_finds_it_unlike_all(network, solo):
    found = voices(pair(ace=0.2, network=network, seconds=(20, 1.2)))
    assert [voice.solo for voice in found] == pytest.approx(solo)
    assert sum(len(voice.runs) for voice in found) == 2
