"""What a user would assemble instead: the network on the clip, FAISS on centred embeddings, and AS-norm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import sqlalchemy as sa

from benchmarks.archives import Query
from benchmarks.normalised_cosine import NormalisedCosine
from benchmarks.stock_network import StockNetwork
from benchmarks.timing import milliseconds
from voxseek.audio.decode import read_audio
from voxseek.common.arrays import Floats
from voxseek.neural.prints import stacked
from voxseek.store import tables
from voxseek.store.database import Database, database_url

TOP = 100
RECALL = 0.98


class Peer:
    def __init__(self, data: Path, network: Path, queries: Sequence[Query], threads: int) -> None:
        faiss.omp_set_num_threads(threads)
        self._network = StockNetwork(str(network), threads)
        database = Database(database_url(None, data))
        with database.read() as connection:
            query = sa.select(tables.recordings.c.name, tables.voices.c.neural_print).join(tables.voices)
            self._names, prints = zip(*connection.execute(query), strict=True)
        database.close()
        self._cosine = NormalisedCosine(stacked(prints))
        asked = np.array([self._embedded(query.wav) for query in queries])
        self.index_name, self._index = _fastest(self._cosine.vectors, asked)

    def search(self, wav: bytes, limit: int) -> list[str]:
        (shortlist,) = self._index.search((query := self._embedded(wav))[None], TOP)[1]
        return [self._names[at] for at in self._cosine.ranked(query, shortlist)[:limit]]

    def _embedded(self, wav: bytes) -> Floats:
        return self._cosine.centred(self._network.embed(read_audio(wav)))


def _fastest(vectors: Floats, queries: Floats) -> tuple[str, Any]:
    """The quickest of FAISS's flat, quantised and inverted indexes that keeps 0.98 of the exact top 100."""
    lists = 2 ** int(np.log2(len(vectors)) / 2)
    kinds = {
        "Flat": [""],
        "SQ8": [""],
        f"PQ{vectors.shape[1] // 2}x4fs,RFlat": [f"k_factor_rf={factor}" for factor in (2, 4, 8, 16, 64)],
        f"IVF{lists},SQ8": [f"nprobe={2**power}" for power in range(int(np.log2(lists)) + 1)],
    }
    exact = faiss.knn(queries, vectors, TOP, faiss.METRIC_INNER_PRODUCT)[1]
    best: tuple[float, str, Any] = (np.inf, "", None)
    for kind, settings in kinds.items():
        index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
        index.train(vectors[:: max(1, len(vectors) // 50_000)])
        index.add(vectors)
        for setting in settings:
            faiss.ParameterSpace().set_index_parameters(index, setting)
            found = index.search(queries, TOP)[1]
            if np.mean([np.isin(*pair).mean() for pair in zip(exact, found, strict=True)]) >= RECALL:
                taken = np.median([milliseconds(index.search, one[None], TOP) for one in queries[:10]])
                best = min(best, (float(taken), f"{kind} {setting}".strip(), index), key=lambda one: one[0])
                break
    return best[1:]
