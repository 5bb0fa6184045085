"""Bytes and CPU time for each voice of a large archive, from which to size a cluster. It needs no Ray."""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.distractors import distractors
from voxseek.common.spans import Span
from voxseek.model.ace import AceScorer
from voxseek.model.file import load_model, model_id, packaged_model
from voxseek.scan.contents import FIELDS
from voxseek.scan.cosine import CosineQuery, sketch_bytes
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, RECORDED, Rows
from voxseek.scoring.sample import fusion_of
from voxseek.services.jobs.analysis import PrintedVoice
from voxseek.services.jobs.outcomes import voice_columns
from voxseek.store import recordings, schema, state, voices
from voxseek.store.change_log import follow
from voxseek.store.database import Database, database_url

NEURAL_BYTES = 192
_VOICES_IN_A_RECORDING = 4
_TURNS = [Span(4137 * turn / 100, (4137 * turn + 921) / 100) for turn in range(20)]
_WRITTEN_AT_ONCE = 1000
_REPEATS = 15


def fill_database(database: Database, scorer: AceScorer, active: str, count: int) -> None:
    rng = np.random.default_rng(0)
    for batch in distractors(scorer, count):
        for prints in np.split(batch, range(_WRITTEN_AT_ONCE, len(batch), _WRITTEN_AT_ONCE)):
            new = [
                {"name": "programme.wav", "status": "ready", "digest": rng.bytes(32).hex()}
                for _ in prints[::_VOICES_IN_A_RECORDING]
            ]
            with database.write() as connection:
                keys = recordings.add(connection, new)
                columns = [
                    voice_columns(
                        keys[at // _VOICES_IN_A_RECORDING], PrintedVoice(0, _TURNS, _TURNS[:4], bytes(row))
                    )
                    | {"neural_id": "0" * 16, "neural_print": rng.bytes(NEURAL_BYTES)}
                    for at, row in enumerate(prints)
                ]
                voices.add(connection, active, columns)


def grow_scan_index(scan_index: ScanIndex, scorer: AceScorer, count: int) -> None:
    """Past the processor's caches, without the cost of a database that large."""
    rng, first = np.random.default_rng(1), len(scan_index.attribute("role"))
    with scan_index.writing() as writer:
        for prints in distractors(scorer, count - first, seed=1):
            attributes = np.zeros(len(prints), ATTRIBUTES)
            attributes["role"], attributes["embedded"] = RECORDED, True
            neural = rng.integers(-127, 128, (len(prints), NEURAL_BYTES), np.int8)
            writer.put(first + np.arange(len(prints)), Rows(prints, neural, attributes))
            first += len(prints)


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def storage(database: Database, scan_index: ScanIndex, scorer: AceScorer, count: int) -> dict[str, float]:
    def size() -> int:
        with database.read() as connection:
            return int(connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one())

    with database.write() as connection:
        state.change(connection, neural_id="0" * 16, neural_bytes=NEURAL_BYTES)
        active = state.read(connection).model_id
    empty = size()
    fill_database(database, scorer, active, count)
    with database.read() as connection:
        connection.exec_driver_sql("ANALYZE")
        [current] = state.models_in_use(connection)
    neural_bytes = NEURAL_BYTES + sketch_bytes(NEURAL_BYTES)
    fact_bytes = sum(field.itemsize for field in FIELDS.values())
    return {
        "database_bytes": (size() - empty) / count,
        "shard_bytes": scorer.print_bytes + scorer.scan_bytes + neural_bytes + fact_bytes,
        "searcher_bytes": fact_bytes,
        "load_ns": 1e9 * cpu_seconds(partial(follow, scan_index, database, current)) / count,
    }


def searching(scan_index: ScanIndex, scorer: AceScorer) -> dict[str, float]:
    """The steps take turns, so that none finds its data in the processor's cache."""
    rng, count = np.random.default_rng(2), len(scan_index.attribute("role"))
    allowed, seconds = scan_index.attribute("role") == RECORDED, []

    def searcher() -> None:
        np.packbits(scan_index.attribute("role") == RECORDED)
        fusion_of(scan_index, scorer)

    def nearest(query: CosineQuery) -> None:
        scan_index.exact(query, scan_index.survivors(query, allowed, count // 100))

    for row in scan_index.read(np.arange(_REPEATS)).prints:
        query, direction = scorer.query([bytes(row)]), rng.standard_normal(NEURAL_BYTES, np.float32)
        steps: dict[str, Callable[[], object]] = {
            "phase_1_ns": partial(scan_index.best_rough, query, allowed, count // 100),
            "phase_2_ns": partial(
                scan_index.exact, query, scan_index.survivors(query, allowed, count // 100)
            ),
            "neural_scan_ns": partial(nearest, CosineQuery(direction)),
            "searcher_ns": searcher,
        }
        seconds.append([cpu_seconds(step) for step in steps.values()])
    return dict(zip(steps, (1e9 * np.median(seconds, axis=0) / count).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", help="the URL of an empty PostgreSQL database, which it fills")
    parser.add_argument("--stored", type=int, default=50_000, help="voices in the database")
    parser.add_argument("--scanned", type=int, default=1_000_000, help="voices in the scan index")
    args = parser.parse_args()
    content = packaged_model()
    model = load_model(content)
    scorer = model.scorer
    assert isinstance(scorer, AceScorer)
    sizes = {"print_bytes": scorer.print_bytes, "scan_bytes": scorer.scan_bytes}
    with (
        TemporaryDirectory() as folder,
        closing(Database(database_url(args.database, Path(folder)))) as database,
        closing(ScanIndex(Path(folder), **sizes, neural_bytes=NEURAL_BYTES, threads=1)) as scan_index,
        threadpool_limits(1, "blas"),
    ):
        if database.file or schema.schema_version(database) is not None:
            parser.error("the database must be PostgreSQL, and hold no archive")
        schema.migrate(database)
        with database.write() as connection:
            state.activate_model(connection, model_id(content), model.recipe, content)
        figures = storage(database, scan_index, scorer, args.stored)
        grow_scan_index(scan_index, scorer, args.scanned)
        figures |= searching(scan_index, scorer)
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
