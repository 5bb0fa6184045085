"""Every feature through every interface, beside a network with FAISS.

    python -m benchmarks --network FILE.onnx [--size N]... [--case NAME]... [--json]

Indexing speed has `python -m benchmarks.index`, the scan alone `python -m benchmarks.scan`, and `status` and
listings at a million recordings `python -m benchmarks.listings`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks import archives, doors, service, workloads
from benchmarks.archives import Query
from benchmarks.doors import SPEAKER, VOXSEEK, Subject, serving
from benchmarks.peer import Peer
from benchmarks.service import Figures
from benchmarks.timing import lines, milliseconds, typical
from voxseek import Archive, Client
from voxseek.common import limits
from voxseek.common.units import RATE
from voxseek.runtime.machine import core_count

CASES = ("peer", "doors", "load", "restart", "lengths", "start")
LENGTHS = (3, 60, 600, 3600, 36_000)


class Suite:
    def __init__(self, options: argparse.Namespace, queries: Sequence[Query], scratch: Path) -> None:
        self._options, self._queries, self._scratch = options, queries, scratch
        self._clips = [scratch / f"query-{number}.wav" for number in range(min(12, len(queries)))]
        for path, query in zip(self._clips, queries, strict=False):
            path.write_bytes(query.wav)
        self._hour = workloads.programme(options.speech / "dev.csv", 3600)

    def prepare(self, data: Path) -> None:
        """Fill the scan cache, and enrol the speaker who is searched for by name."""
        with self._archive(data) as archive:
            hits = archive.search(self._queries[0].wav, limit=100).hits
            real = [hit for hit in hits if hit.name in self._queries[0].wanted | self._queries[0].left_out]
            for hit in real[:3]:
                archive.enrol(SPEAKER, voice=hit.voice_id)
            self._subject = Subject(self._clips, real[0].recording_id, real[0].voice_id)
            self._voices = archive.status().voices

    def peer(self, data: Path) -> Figures:
        with threadpool_limits(self._options.threads):
            peer = Peer(data, self._options.network, self._queries, self._options.threads)
        figures = {}
        for name, neural in (("ace", "off"), ("both", str(self._options.network))):
            with serving([*self._flags(data, neural), "--workers", "0"]) as (url, _), Client(url) as client:
                figures[name] = service.beside_peer(client, peer, self._queries)
        return figures

    def doors(self, data: Path) -> Figures:
        with self._archive(data) as archive:
            figures = {"library": doors.by_method(archive, self._subject)}
        with serving([*self._flags(data), "--workers", "1"]) as (url, _), Client(url) as client:
            figures["http"] = doors.by_method(client, self._subject)
            figures["page"] = doors.by_page(url, self._subject)
        return figures | {"command": doors.by_command(self._flags(data), self._subject)}

    def load(self, data: Path) -> Figures:
        long_file = self._written(3600)
        with serving([*self._flags(data), "--workers", "1"]) as (url, pid):
            return service.under_load(url, self._queries, long_file) | service.memory(data, pid, self._voices)

    def restart(self, data: Path) -> Figures:
        return service.restart(data, [*self._flags(data), "--workers", "0"], self._queries[0])

    def lengths(self, data: Path) -> Figures:
        """Adding, and searching with, audio of each length."""
        figures: Figures = {}
        with (
            self._archive(data) as archive,
            serving([*self._flags(data), "--workers", "1"]) as (url, _),
            Client(url) as client,
        ):
            both: dict[str, Archive | Client] = {"library": archive, "http": client}
            for door in both.values():
                door.erase(door.add(self._clips[0]).id)
            for seconds in LENGTHS:
                path = self._written(seconds)
                taken = figures[f"{seconds} s"] = {}
                for name, door in both.items():
                    taken[f"add, {name}"] = milliseconds(door.add, path, id="timed")
                    door.erase("timed")
                    if seconds <= limits.QUERY_SECONDS:
                        taken[f"search, {name}"] = median(
                            milliseconds(door.search, path, start=n / 100) for n in range(3)
                        )  # Each is a new clip.
                command = [*VOXSEEK, "index", path, "--data", self._scratch / str(seconds), "--neural", "off"]
                taken["index, command"] = milliseconds(
                    subprocess.run, command, check=True, capture_output=True
                )
                path.unlink()
        return figures

    def start(self, data: Path) -> Figures:
        commands = {
            "imports_ms": [sys.executable, "-c", "import numba, sqlalchemy, av"],
            "search_ms": [*VOXSEEK, "search", str(self._clips[0]), *self._flags(data)],
            "help_ms": [*VOXSEEK, "--help"],
            "status_ms": [*VOXSEEK, "status", *self._flags(data, str(self._options.network))],
            "list_ms": [*VOXSEEK, "recordings", "list", "--data", str(data)],
        }

        def run(command: Sequence[str]) -> None:
            subprocess.run(command, check=True, capture_output=True)

        index = [*VOXSEEK, "index", "--data", str(self._scratch / "start"), "--neural", "off"]
        return {name: typical(run, [command] * 8) for name, command in commands.items()} | {
            "index_one_clip_ms": typical(run, ([*index, str(clip)] for clip in self._clips[:8])),
            "target_without_a_kernel_ms": 500,
        }

    def _written(self, seconds: int) -> Path:
        samples = self._hour[: seconds * RATE]
        return workloads.write_plain(self._scratch / f"{seconds}.wav", samples, max(1, seconds // 3600))

    def _archive(self, data: Path) -> Archive:
        return Archive(data, neural=str(self._options.network), threads=self._options.threads)

    def _flags(self, data: Path, neural: str | None = None) -> list[str]:
        neural = neural or str(self._options.network)
        return ["--data", str(data), "--neural", neural, "--threads", str(self._options.threads)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--network", type=Path, required=True, help="an ONNX speaker model")
    parser.add_argument("--speech", type=Path, default=Path(__file__).parents[2] / "shared" / "speech")
    parser.add_argument("--size", type=int, action="append", help="voices; default: 1000, 100000 and 1000000")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--threads", type=int, default=core_count())
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the archives for later runs")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    sizes = sorted(options.size or (1000, 100_000, 1_000_000))
    stored, queries = archives.split(options.speech, options.queries)

    figures: Figures = {"threads": options.threads, "queries": len(queries)}
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1, "blas"))  # Its idle threads spin.
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="voxseek-bench-")))
        suite = Suite(options, queries, scratch)
        for size in sizes:
            data = archives.build(options.keep or scratch, size, stored, options.speech, options.network)
            suite.prepare(data)
            for case in options.case or CASES:
                if size == sizes[0] or case not in ("lengths", "start"):
                    print(f"Timing {case} on {size:,} voices...", file=sys.stderr)
                    figures.setdefault(f"{size} voices", {})[case] = getattr(suite, case)(data)
    print(json.dumps(figures) if options.json else "\n".join(lines(figures)))


if __name__ == "__main__":
    main()
