"""The network alone on whole files, as the peer of the speed benchmark ranks them."""

from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.accuracy.retrieval import HITS, average_precision, kept
from benchmarks.accuracy.truth import Truth, Turn
from benchmarks.normalised_cosine import NormalisedCosine
from benchmarks.stock_network import StockNetwork
from voxseek.audio.decode import read_audio
from voxseek.common.arrays import Floats


def peer_map(network: StockNetwork, truth: Truth, queries: dict[Path, Turn]) -> float:
    @cache
    def embedded(path: Path) -> Floats:
        return network.embed(read_audio(path))

    paths, indexed = list(kept(truth)), {str(path): turns for path, turns in kept(truth).items()}
    cosine, precisions = NormalisedCosine(np.array([embedded(path) for path in paths])), []
    for path, query in queries.items():
        best = cosine.ranked(cosine.centred(embedded(path)), np.arange(len(paths)))[:HITS]
        precisions.append(average_precision([str(paths[at]) for at in best], query, indexed))
    return fmean(one for one in precisions if one is not None)
