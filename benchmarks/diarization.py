"""Diarization error rate (DER) and speed on one core, beside sherpa-onnx with the same two networks.

A folder holds audio with an RTTM file beside each, or with one truth.csv (file, speaker, start, end).
DER is by pyannote.metrics, with a collar of 0.25 s and overlaps counted. Speed leaves decoding out.
"""

import argparse
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from threadpoolctl import threadpool_limits

from voxseek.audio.decode import read_audio
from voxseek.common.arrays import Floats
from voxseek.common.tables import read_table
from voxseek.common.units import RATE
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.neural import segmentation, source
from voxseek.neural.graph import as_trained, parsed
from voxseek.services.turns.reading import read_rttm
from voxseek.voices.find import find_voices

Turns = list[tuple[str, float, float]]
System = Callable[[Floats], Turns]

_BLOCK = 20 * RATE
_ERRORS = ("missed detection", "false alarm", "confusion")
_BOTH, _PEER = "Both passes", "sherpa-onnx"
_PEER_METADATA = {
    "num_speakers": "3",
    "powerset_max_classes": "2",
    "num_classes": "7",
    "sample_rate": "16000",
    "window_size": "160000",
    "receptive_field_size": "991",
    "receptive_field_shift": "270",
    "language": "any",
}


class Labelled(NamedTuple):
    samples: Floats
    turns: Turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("folders", nargs="+", type=Path)
    add("--model", type=Path, help="default: the packaged model")
    add("--network", default="auto", help="the embedding network, as for --neural")
    add("--segmentation", default="auto", help="the segmentation network")
    add("--files", type=int, help="so many of each folder, the longest first (default: all)")
    add("--minutes", type=float, nargs="*", default=[], help="also the first folder as one file so long")
    add("--peer-minutes", type=float, default=10, help="sherpa-onnx sits out a case with more audio")
    add("--peer-threshold", type=float, default=0.5, help="of its clustering (default: its own)")
    add("--memory-hours", type=float, help="also the peak memory of the second pass on so long a stream")
    options = parser.parse_args()
    truths = {folder: read_truth(folder) for folder in options.folders}
    if empty := [str(folder) for folder, truth in truths.items() if not truth]:
        parser.error(f"{', '.join(empty)} holds neither truth.csv nor audio with RTTM files")

    threadpool_limits(1)
    systems = own_systems(options)
    if options.peer_minutes:
        systems[_PEER] = peer(options)
    print("| Audio | System | DER | Missed | False alarm | Confusion | Voices a person | Times real time |")
    print("|---" * 8 + "|")
    for folder, truth in truths.items():
        paths = sorted(truth, key=lambda path: -max(end for *_, end in truth[path]))[: options.files]
        case = [Labelled(read_audio(path), truth[path]) for path in paths]
        compare(f"{folder.name}, {len(case)} files", case, systems, options.peer_minutes)
    first = truths[options.folders[0]]
    for minutes in options.minutes:
        compare(f"{minutes:g} minutes", [end_to_end(first, 60 * minutes)], systems, options.peer_minutes)
    if options.memory_hours:
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            megabytes, speed = pool.submit(streamed, list(first), options).result()
        print(f"\n{options.memory_hours:g} hours: {megabytes:.0f} MB at most, {speed:.0f} times real time")


def compare(name: str, case: list[Labelled], systems: dict[str, System], peer_minutes: float) -> None:
    seconds, speeds = sum(len(one.samples) for one in case) / RATE, {}
    for label, system in systems.items():
        if label == _PEER and seconds > 60 * peer_minutes:
            continue
        system(case[0].samples[: 11 * RATE])  # loads the kernels
        started = time.process_time()
        found = [_annotation(system(one.samples)) for one in case]
        speeds[label] = seconds / (time.process_time() - started)
        metric, truths = DiarizationErrorRate(collar=0.5), [_annotation(one.turns) for one in case]
        for one, true, said in zip(case, truths, found, strict=True):
            metric(true, said, uem=Timeline([Segment(0, len(one.samples) / RATE)]))
        rates = [f"{rate:.1%}" for rate in (abs(metric), *(metric[key] / metric["total"] for key in _ERRORS))]
        voices, people = (sum(len(one.labels()) for one in side) for side in (found, truths))
        speed = f"{speeds[label]:.1f}"
        if label == _PEER:
            speed += f" (both passes are {speeds[_BOTH] / speeds[label]:.1f} times as fast)"
        print(f"| {name} | {label} | {' | '.join(rates)} | {voices / people:.2f} | {speed} |", flush=True)


def own_systems(options: argparse.Namespace) -> dict[str, System]:
    model, networks = _loaded(options)

    def turns(samples: Floats, **given: Any) -> Turns:
        voices = find_voices(_blocks([samples]), model, **given)
        return [(str(number), *span) for number, voice in enumerate(voices) for span in voice.segments]

    def both(samples: Floats) -> Turns:
        turns(samples)
        return turns(samples, **networks)

    return {
        "First pass": turns,
        "Second pass, no embedding network": lambda samples: turns(samples, segmenter=networks["segmenter"]),
        _BOTH: both,
    }


def peer(options: argparse.Namespace) -> System:
    import onnx
    import sherpa_onnx as sherpa

    specs = {segmentation.DEFAULT: options.segmentation, source.DEFAULT: options.network}
    with TemporaryDirectory() as folder:
        paths = [f"{folder}/segmentation.onnx", f"{folder}/embedding.onnx"]
        for path, (default, spec) in zip(paths, specs.items(), strict=True):
            graph = as_trained(parsed(source.read_model(default if spec == "auto" else spec)[1], spec))
            onnx.helper.set_model_props(
                graph, _PEER_METADATA | {p.key: p.value for p in graph.metadata_props}
            )
            onnx.save(graph, path)
        pyannote = sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(paths[0])
        config = sherpa.OfflineSpeakerDiarizationConfig(
            sherpa.OfflineSpeakerSegmentationModelConfig(pyannote, num_threads=1),
            sherpa.SpeakerEmbeddingExtractorConfig(paths[1], num_threads=1),
            sherpa.FastClusteringConfig(threshold=options.peer_threshold),
        )
        diarizer = sherpa.OfflineSpeakerDiarization(config)
    return lambda samples: [
        (str(turn.speaker), turn.start, turn.end) for turn in diarizer.process(samples).sort_by_start_time()
    ]


def end_to_end(truth: dict[Path, Turns], seconds: float) -> Labelled:
    parts: list[Floats] = []
    turns: Turns = []
    paths = cycle(truth)
    while (at := sum(map(len, parts)) / RATE) < seconds:
        parts.append(read_audio(path := next(paths)))
        turns += [(who, at + a, min(at + b, seconds)) for who, a, b in truth[path] if at + a < seconds]
    return Labelled(np.concatenate(parts)[: round(seconds * RATE)], turns)


def streamed(paths: list[Path], options: argparse.Namespace) -> tuple[float, float]:
    """The peak megabytes and the speed of a fresh process, which also decodes."""

    def recordings() -> Iterator[Floats]:
        left = round(options.memory_hours * 3600 * RATE)
        for path in cycle(paths):
            yield (samples := read_audio(path)[:left])
            if not (left := left - len(samples)):
                return

    threadpool_limits(1)
    model, networks = _loaded(options)
    started = time.process_time()
    find_voices(_blocks(recordings()), model, **networks)
    speed = options.memory_hours * 3600 / (time.process_time() - started)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, speed


def _loaded(options: argparse.Namespace) -> tuple[Model, dict[str, Any]]:
    return load_model(options.model.read_bytes() if options.model else packaged_model()), {
        "segmenter": segmentation.load_segmenter(options.segmentation, threads=1),
        "network": source.load_network(options.network, threads=1),
    }


def _blocks(recordings: Iterable[Floats]) -> Iterator[Floats]:
    return (one[None, at : at + _BLOCK] for one in recordings for at in range(0, len(one), _BLOCK))


def read_truth(folder: Path) -> dict[Path, Turns]:
    truth: dict[Path, Turns] = defaultdict(list)
    if (folder / "truth.csv").exists():
        for row in read_table(folder / "truth.csv", required=[("file",), ("speaker",), ("start",), ("end",)]):
            turn = row.get("speaker"), float(row.get("start")), float(row.get("end"))
            truth[folder / row.get("file")].append(turn)
        return truth
    for path in sorted(folder.glob("*.*")):
        if path.suffix != ".rttm" and path.with_suffix(".rttm").exists():
            by_file = read_rttm(path.with_suffix(".rttm").read_bytes())
            truth[path] = [(turn.label, *turn.span) for turns in by_file.values() for turn in turns]
    return truth


def _annotation(turns: Turns) -> Annotation:
    annotation = Annotation()
    for track, (speaker, start, end) in enumerate(turns):
        annotation[Segment(start, end), track] = speaker
    return annotation


if __name__ == "__main__":
    main()
