"""The running service: beside the peer, under load, in memory and at a restart."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import psutil

from benchmarks.archives import Query
from benchmarks.doors import SPEAKER, serving
from benchmarks.peer import TOP, Peer
from benchmarks.timing import milliseconds
from voxseek.client import Client

Figures = dict[str, Any]

_HITS = 20
_CLIENTS, _SEARCHES = 8, 120


def beside_peer(client: Client, peer: Peer, queries: Sequence[Query]) -> Figures:
    """Measuring accuracy comes first, and warms both sides. Then they take turns, to meet the same load."""
    found = [[hit.name for hit in client.search(query.wav, limit=TOP).hits] for query in queries]
    peer_found = [peer.search(query.wav, TOP) for query in queries]
    taken = [
        (
            milliseconds(client.search, (wav := query.fresh()), limit=_HITS),
            milliseconds(client.search, wav, limit=_HITS, metadata={"show": "news"}),
            milliseconds(client.search, speaker=SPEAKER, limit=_HITS),
            milliseconds(peer.search, query.wav, _HITS),
        )
        for query in queries
    ]
    clip, again, name, theirs = map(median, zip(*taken, strict=True))
    results = [client.search(query.fresh(), limit=_HITS) for query in queries]
    return {
        "clip_ms": clip,
        "clip_again_filtered_ms": again,
        "name_ms": name,
        "peer_ms": theirs,
        "clip_times_as_fast": theirs / clip,
        "name_times_as_fast": theirs / name,
        "map": mean(map(Query.average_precision, queries, found)),
        "peer_map": mean(map(Query.average_precision, queries, peer_found)),
        "peer_index": peer.index_name,
        "phases_ms": {
            phase: median(one.phases_ms[phase] for one in results) for phase in results[0].phases_ms
        },
    }


def under_load(url: str, queries: Sequence[Query], long_file: Path) -> Figures:
    def clips() -> list[bytes]:
        return [query.fresh() for query in islice(cycle(queries), _SEARCHES)]

    with Client(url) as client, ThreadPoolExecutor(_CLIENTS) as pool:
        list(map(client.search, clips()[: len(queries)]))
        alone = milliseconds(list, map(client.search, clips()))
        together = milliseconds(lambda: list(pool.map(client.search, clips())))
        done = threading.Event()
        added: list[str] = []

        def keep_indexing() -> None:
            """Two are in the queue, so that the worker is never idle."""
            while not done.wait(0.05):
                if not any(client.recording(one).status == "queued" for one in added[-1:]):
                    added.append(client.add(long_file, name=str(len(added)), wait=False).id)

        feeder = pool.submit(keep_indexing)
        done.wait(1)
        taken = [milliseconds(client.search, clip) for clip in clips()]
        done.set()
        feeder.result()
        for one in added:
            client.erase(one)
    return {
        "one_client_per_second": 1000 * _SEARCHES / alone,
        "eight_clients_per_second": 1000 * _SEARCHES / together,
        "indexing_median_ms": median(taken),
        "indexing_p99_ms": float(np.quantile(taken, 0.99)),
        "recordings_indexed_meanwhile": len(added),
    }


def memory(data: Path, pid: int, voices: int) -> Figures:
    """The scan cache is mapped from files, and so shared. The rest is each process's own."""
    written = {
        path.name: 512 * path.stat().st_blocks for path in (data / "cache").glob("*/*")
    }  # They are sparse.
    neural = sum(size for name, size in written.items() if "neural" in name or "sketches" in name)
    used = psutil.Process(pid).memory_info()
    return {
        "cache_bytes_a_voice": (sum(written.values()) - neural) / voices,
        "neural_bytes_a_voice": neural / voices,
        "own_mb": (used.rss - getattr(used, "shared", 0)) / 1e6,
    }


def restart(data: Path, flags: Sequence[str], query: Query) -> Figures:
    def read_cache() -> None:
        buffer = bytearray(2**22)
        for path in (data / "cache").glob("*/*"):
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    def start_and_search() -> None:
        url, _ = stack.enter_context(serving(flags))
        stack.enter_context(Client(url)).search(query.wav)

    with ExitStack() as stack:
        return {"first_search_ms": milliseconds(start_and_search), "read_cache_ms": milliseconds(read_cache)}
