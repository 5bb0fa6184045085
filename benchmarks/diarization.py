"""The diarization error rate, by pyannote.metrics: `python -m benchmarks.diarization FOLDER...`.

A folder holds audio with an RTTM file beside each, or with one truth.csv (file, speaker, start, end).
"""

import argparse
from collections import defaultdict
from pathlib import Path

from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from voxseek.audio.decode import open_audio
from voxseek.common.tables import read_table
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.voices.find import find_voices

Turns = list[tuple[str, float, float]]

# pyannote's collar is the whole width: 0.5 forgives 0.25 s on each side of a true boundary.
_SCORINGS = {"strict": {}, "0.25 s collar, no overlap": {"collar": 0.5, "skip_overlap": True}}
_ERRORS = ("missed detection", "false alarm", "confusion")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="default: the packaged model")
    args = parser.parse_args()
    truths = {folder: read_truth(folder) for folder in args.folders}
    for folder, truth in truths.items():
        if not truth:
            parser.error(f"{folder} holds neither truth.csv nor audio with RTTM files")
    model = load_model(args.model.read_bytes() if args.model else packaged_model())
    print("| Folder | Scoring | DER | Missed | False alarm | Confusion | Voices found | Speakers |")
    print("|---" * 8 + "|")
    for folder, truth in truths.items():
        metrics = {name: DiarizationErrorRate(**options) for name, options in _SCORINGS.items()}
        voices = speakers = 0
        for path, turns in truth.items():
            found, seconds = _diarized(path, model)
            reference = _annotation(turns)
            voices, speakers = voices + len(found.labels()), speakers + len(reference.labels())
            for metric in metrics.values():
                metric(reference, found, uem=Timeline([Segment(0, seconds)]))
        for name, metric in metrics.items():
            rates = [abs(metric), *(metric[error] / metric["total"] for error in _ERRORS)]
            cells = [folder.name, name, *(f"{rate:.1%}" for rate in rates), str(voices), str(speakers)]
            print(f"| {' | '.join(cells)} |")


def read_truth(folder: Path) -> dict[Path, Turns]:
    truth: dict[Path, Turns] = defaultdict(list)
    if (folder / "truth.csv").exists():
        for row in read_table(folder / "truth.csv", required=[("file",), ("speaker",), ("start",), ("end",)]):
            turn = row.get("speaker"), float(row.get("start")), float(row.get("end"))
            truth[folder / row.get("file")].append(turn)
        return truth
    for path in sorted(folder.glob("*.*")):
        if path.suffix != ".rttm" and path.with_suffix(".rttm").exists():
            lines = [line.split() for line in path.with_suffix(".rttm").read_text("utf-8").splitlines()]
            truth[path] = [
                (cells[7], float(cells[3]), float(cells[3]) + float(cells[4]))
                for cells in lines
                if cells[:1] == ["SPEAKER"]
            ]
    return truth


def _diarized(path: Path, model: Model) -> tuple[Annotation, float]:
    with open_audio(path) as audio:
        voices = find_voices(audio, model)
    turns = [(f"voice-{n}", *segment) for n, voice in enumerate(voices) for segment in voice.segments]
    return _annotation(turns), audio.seconds


def _annotation(turns: Turns) -> Annotation:
    annotation = Annotation()
    for track, (speaker, start, end) in enumerate(turns):
        annotation[Segment(start, end), track] = speaker
    return annotation


if __name__ == "__main__":
    main()
