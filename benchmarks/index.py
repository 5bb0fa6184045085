"""Indexing speed and memory, beside a network that embeds all the audio.

    python -m benchmarks.index --network FILE.onnx [--case NAME]... [--json]

Times run from the file to committed prints and linked people, through the workers of `voxseek index`, once
they are warm. Short files are also timed to their prints alone, when they can be searched.
The network is timed on a slice of the same audio, on one core, and scaled to its length.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks import workloads
from benchmarks.stock_network import StockNetwork
from benchmarks.timing import lines
from indexer.pool import WorkerPool
from voxseek.archive import Archive
from voxseek.common.units import RATE
from voxseek.services.jobs.backlog import Progress

CASES = ("long", "compressed", "cores", "short", "neural", "shows", "memory")

Figures = dict[str, Any]


class Timing(NamedTuple):
    audio_seconds: float
    seconds: float
    cpu_seconds: float  # of this process and its children
    seconds_to_prints: float

    @property
    def real_time(self) -> float:
        return self.audio_seconds / self.seconds

    @property
    def real_time_to_prints(self) -> float:
        return self.audio_seconds / self.seconds_to_prints


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Threads and processes that start meanwhile inherit the limit. Only Linux offers it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(all_cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, all_cores)


def timed(action: Callable[[], object]) -> tuple[float, float]:
    def cpu() -> float:
        family = [psutil.Process(), *psutil.Process().children()]
        return sum(sum(member.cpu_times()[:2]) for member in family)

    cpu_before, started = cpu(), time.perf_counter()
    action()
    return time.perf_counter() - started, cpu() - cpu_before


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch
        self._samples = workloads.programme(options.speech, options.minutes * 60)
        self._wav = workloads.write_plain(scratch / "long.wav", self._samples)
        # At half the level, as a copy of a timed file would not be indexed again.
        self._warm_up = workloads.write_short(scratch / "warm-up", self._samples // 2, 8)
        workloads.write_plain(self._warm_up / "long.flac", self._samples[: 300 * RATE])
        for name in workloads.COMPRESSED:
            workloads.write_compressed(self._warm_up / name, self._samples[: 30 * RATE])

    def network_real_time(self) -> float:
        with on_cores(1):
            network = StockNetwork(str(self._options.network), threads=1)
            samples = self._samples[: self._options.slice * RATE] * np.float32(2**-15)
            pieces = np.array_split(samples, max(1, len(samples) // (workloads.SHORT_SECONDS * RATE)))
            network.embed(pieces[0])
            return len(samples) / RATE / timed(lambda: [network.embed(piece) for piece in pieces])[0]

    def index(self, *paths: Path, cores: int = 1, neural: bool = False, repeats: int = 1) -> Timing:
        """The median of some runs, each on a new archive."""
        runs = [self._index_once(paths, cores, neural) for _ in range(repeats)]
        return sorted(runs)[len(runs) // 2]

    def long(self) -> Figures:
        flac = workloads.write_plain(self._scratch / "long.flac", self._samples)
        return {
            "wav": self._against_network(self._one_wav, targets=[15, 25]),
            "flac": self._against_network(self.index(flac, repeats=self._options.repeats), targets=[25]),
        }

    def compressed(self) -> Figures:
        figures = {}
        for name in workloads.COMPRESSED:
            path = workloads.write_compressed(self._scratch / name, self._samples)
            with on_cores(1):
                bare = timed(partial(workloads.decode_bare, path))[0]
            figures[name] = {
                "seconds": self.index(path).seconds,
                "bare_decoding_seconds": bare,
                "target_seconds": self._one_wav.seconds + 1.2 * bare,
            }
        return figures

    def cores(self) -> Figures:
        one, two = self._several_wavs[1], self._several_wavs[2]
        return {
            "real_time_one_core": one.real_time,
            "real_time_two_cores": two.real_time,
            "speed_up": two.real_time / one.real_time,
            "target": 1.8,
        }

    def short(self) -> Figures:
        folder = workloads.write_short(self._scratch / "short", self._samples, self._options.files)
        timing = self.index(folder, cores=2)
        shutil.rmtree(folder)
        long = self._several_wavs[2]
        return {
            "files": self._options.files,
            "real_time_two_cores": timing.real_time_to_prints,
            "real_time_two_cores_with_linking": timing.real_time,
            "cpu_ms_a_file": 1000 * timing.cpu_seconds / self._options.files,
            "share_of_long_rate": timing.real_time_to_prints / long.real_time_to_prints,
            "share_of_long_rate_with_linking": timing.real_time / long.real_time,
            "target": 0.4,
        }

    def neural(self) -> Figures:
        return self._against_network(self.index(self._wav, neural=True), targets=[3])

    def shows(self) -> Figures:
        return self._against_network(self.index(self._options.shows, neural=True), targets=[3])

    def memory(self) -> Figures:
        """Of the real command with one worker, sampled while it runs."""
        times = max(1, round(self._options.hours * 60 / self._options.minutes))
        path = workloads.write_plain(self._scratch / "longest.wav", self._samples, times)
        command = [sys.executable, "-m", "voxseek.app.cli", "index", str(path), "--workers", "1"]
        command += ["--data", mkdtemp(dir=self._scratch), "--neural", "off"]
        largest = together = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            parent = psutil.Process(process.pid)
            while process.poll() is None:
                with suppress(psutil.Error):
                    sizes = [member.memory_full_info() for member in [parent, *parent.children()]]
                    largest = max(largest, *(size.rss for size in sizes))
                    # On Linux, pss counts the libraries that they share once.
                    together = max(together, sum(getattr(size, "pss", size.rss) for size in sizes))
                time.sleep(0.1)
        if process.returncode:
            raise SystemExit("voxseek index failed.")
        path.unlink()
        return {
            "hours": times * self._options.minutes / 60,
            "largest_process_mb": largest / 1e6,
            "all_processes_mb": together / 1e6,
            "target_mb": 500,
        }

    @cached_property
    def _one_wav(self) -> Timing:
        return self.index(self._wav, repeats=self._options.repeats)

    @cached_property
    def _several_wavs(self) -> dict[int, Timing]:
        # Each starts a sample later, as copies of one sound are indexed once.
        paths = [workloads.write_plain(self._scratch / f"long-{n}.wav", self._samples[n:]) for n in range(4)]
        return {cores: self.index(*paths, cores=cores) for cores in (1, 2)}

    def _against_network(self, timing: Timing, *, targets: list[int]) -> Figures:
        network = self.network_real_time()  # Anew each time: a shared machine's speed drifts.
        return timing._asdict() | {
            "real_time": timing.real_time,
            "network_real_time": network,
            "times_the_network": timing.real_time / network,
            "targets": targets,
        }

    def _index_once(self, paths: tuple[Path, ...], cores: int, neural: bool) -> Timing:
        network = str(self._options.network) if neural else "off"
        settings = {"workers": cores, "threads": cores, "neural": network}
        with (
            on_cores(cores),
            Archive(mkdtemp(dir=self._scratch), serving=True, **settings) as archive,
            WorkerPool(archive, grace=0) as pool,
        ):
            reports, printed_at = [], []

            def note(progress: Progress) -> None:
                if progress.stage != "done":  # That stage links.
                    printed_at.append(time.perf_counter())

            def index(*chosen: Path) -> None:
                run = archive.services.imports.start_import(*chosen)
                run.register()
                run.backlog.finish(pool.workers[0], work=False, on_progress=note)
                reports.append(run.report())

            index(self._warm_up)
            started = time.perf_counter()
            seconds, cpu_seconds = timed(lambda: index(*paths))
        if reports[-1].failed or reports[-1].copies or not reports[-1].new:
            raise SystemExit(f"Not everything was indexed: {reports[-1].model_dump_json()}")
        return Timing(reports[-1].audio_hours * 3600, seconds, cpu_seconds, printed_at[-1] - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    speech = Path(__file__).parents[2] / "shared" / "speech" / "dev.csv"
    parser.add_argument("--network", type=Path, required=True, help="an ONNX speaker model")
    parser.add_argument("--speech", type=Path, default=speech, help="a list of clips with their speakers")
    parser.add_argument("--shows", type=Path, help="a folder of programmes, for the case of that name")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--minutes", type=float, default=60, help="length of a long file")
    parser.add_argument("--files", type=int, default=10_000, help="number of short files")
    parser.add_argument("--hours", type=float, default=10, help="length of the file for peak memory")
    parser.add_argument("--slice", type=int, default=300, help="seconds that the network is timed on")
    parser.add_argument("--repeats", type=int, default=3, help="runs on one long file")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    cases = options.case or [case for case in CASES if case != "shows" or options.shows]
    if "shows" in cases and not options.shows:
        parser.error("the case `shows` needs --shows")

    with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
        bench = Bench(options, Path(scratch))
        figures: Figures = {"network_slice_seconds": options.slice}
        for case in cases:
            print(f"Timing {case}...", file=sys.stderr)
            figures[case] = getattr(bench, case)()
    print(json.dumps(figures) if options.json else "\n".join(lines(figures)))


if __name__ == "__main__":
    main()
