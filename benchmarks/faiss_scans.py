"""FAISS on ACE's prints: an exhaustive scan of the same codes, and indexes that only make a shortlist."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.model.codec import CENTROIDS, GROUP, Codec
from voxseek.model.prints import codes_of
from voxseek.scan.index import ScanIndex

Shortlist = Callable[[Floats, int], Ints]  # the best so many slots for a vector

BLOCKS = (32, 64)  # FAISS's default, and the size that is faster on some processors.

_BATCH, _SAMPLE = 8192, 4096
_LEADING_BYTES = (64, 128, 256, 640)
_COMPONENTS = (128, 512)


def on_codes(
    scan_index: ScanIndex, codec: Codec, *, threads: int, block: int = BLOCKS[0], leading: int | None = None
) -> Shortlist:
    """`IndexPQFastScan` on all of each print's codes, or on the `leading` bytes, which hold most energy."""
    groups = len(centroids := codec.centroids[: leading and 2 * leading])
    shards = []
    for batches in _shards(scan_index, threads):
        plain = faiss.IndexPQ(groups * GROUP, groups, CENTROIDS.bit_length() - 1, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(centroids.transpose(0, 2, 1).ravel(), plain.pq.centroids)
        plain.is_trained = True
        for codes in batches:
            plain.add_sa_codes(np.ascontiguousarray(codes[:, :leading]))
        shards.append(faiss.IndexPQFastScan(plain, block))
    return partial(_search, _joined(shards), lambda vector: codec.grouped(vector)[:groups])


def pruning(scan_index: ScanIndex, codec: Codec, threads: int) -> Iterator[tuple[str, Shortlist]]:
    """By the leading codes, and by principal components with and without inverted lists."""
    for leading in _LEADING_BYTES:
        yield f"fast scan of {leading} bytes", on_codes(scan_index, codec, threads=threads, leading=leading)
    count = len(scan_index.attribute("role"))
    sample = codec.decode(codes_of(scan_index.read(np.arange(0, count, 1 + count // _SAMPLE)).prints))
    energies, mixes = (one[..., ::-1][..., : _COMPONENTS[-1]] for one in np.linalg.eigh(sample @ sample.T))
    axes = sample.T @ mixes / np.sqrt(energies)
    parts = [
        np.concatenate([codec.decode(one) @ axes for one in some]) for some in _shards(scan_index, threads)
    ]
    lists = 2 ** int(np.log2(count) / 2)
    for size in _COMPONENTS:
        project = partial(np.matmul, np.ascontiguousarray(axes[:, :size].T))
        for kind, probes in (
            (f"PQ{size // 2}x4fs", [0]),
            (f"IVF{lists},PQ{size // 2}x4fs", [lists // 16, lists // 4]),
        ):
            trained = faiss.index_factory(size, kind, faiss.METRIC_INNER_PRODUCT)
            trained.train(parts[0][:50_000, :size])
            shards = [faiss.clone_index(trained) for _ in parts]
            for shard, part in zip(shards, parts, strict=True):
                shard.add(part[:, :size])
            for probed in probes:
                for shard in shards:
                    faiss.ParameterSpace().set_index_parameters(shard, f"nprobe={probed}" if probed else "")
                name = f"PCA{size},{kind}" + f" nprobe={probed}" * bool(probed)
                yield name, partial(_search, _joined(shards), project)


def _shards(scan_index: ScanIndex, threads: int) -> Iterator[Iterator[Bytes]]:
    """FAISS gives one query one thread, so it gets a shard for each thread."""
    for slots in np.array_split(np.arange(len(scan_index.attribute("role"))), threads):
        yield (
            codes_of(scan_index.read(some).prints) for some in np.array_split(slots, 1 + len(slots) // _BATCH)
        )


def _joined(shards: list[Any]) -> Any:
    joined = faiss.IndexShards(shards[0].d, len(shards) > 1, True)
    joined.metric_type = faiss.METRIC_INNER_PRODUCT
    for shard in shards:
        joined.add_shard(shard)
    return joined


def _search(index: Any, prepared: Callable[[Floats], Floats], vector: Floats, count: int) -> Ints:
    (slots,) = index.search(prepared(vector).reshape(1, -1), count)[1]
    return np.asarray(slots[slots >= 0])
