"""Naming a clip among ten thousand enrolled speakers.

    python -m benchmarks.identify --network FILE.onnx [--crowd made-up|training]

Real speakers are enrolled from one session and asked for from another. Every fourth is left out, and should
stay unknown. The others are made-up prints, or fewer but real: training speakers, each at five speeds.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks import archives
from benchmarks.timing import lines, milliseconds
from voxseek.archive import Archive
from voxseek.audio.synthetic import wav_bytes
from voxseek.common.units import RATE
from voxseek.training.augmentation import at_speed
from voxseek.training.lists import Clip, read_list

_SPEAKERS = 10_000
_SPEEDS = (0.85, 0.92, 1, 1.08, 1.16)


def _training_crowd(speech: Path) -> Iterator[bytes]:
    for clip in archives.searchable_training_clips(speech):
        samples = clip.samples()[: archives.CLIP_SECONDS * RATE]
        yield from (wav_bytes(at_speed(samples, speed)) for speed in _SPEEDS)


def measure(archive: Archive, asked: Sequence[Clip], known: set[str]) -> dict[str, float]:
    named = [(clip.speaker, archive.identify(clip.path).voices[0]) for clip in asked]
    present = [(speaker, voice) for speaker, voice in named if speaker in known]
    return {
        "speakers": archive.status().speakers,
        "clips": len(named),
        "ms": median(milliseconds(archive.identify, clip.path) for clip in asked[:40]),
        "first_candidate_right": mean(voice.candidates[0].name == speaker for speaker, voice in present),
        "named_rightly": mean(voice.speaker == speaker for speaker, voice in present),
        "named_wrongly": mean(voice.speaker not in (speaker, None) for speaker, voice in present),
        "unknown_named": mean(voice.speaker is not None for speaker, voice in named if speaker not in known),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--network", type=Path, required=True, help="an ONNX speaker model")
    parser.add_argument("--speech", type=Path, default=Path(__file__).parents[2] / "shared" / "speech")
    parser.add_argument("--crowd", choices=["made-up", "training"], default="made-up")
    options = parser.parse_args()
    clips = read_list(options.speech / "dev.csv")
    sessions = {clip.speaker: clip.session for clip in clips}
    known = {speaker for number, speaker in enumerate(sessions) if number % 4}
    stored = [clip for clip in clips if clip.speaker in known and clip.session == sessions[clip.speaker]][::2]
    asked = [clip for clip in clips if clip.session != sessions[clip.speaker]][::2]
    speaker_of = {clip.path.name: clip.speaker for clip in stored}
    size = _SPEAKERS - len(known) + len(stored) if options.crowd == "made-up" else 0
    figures = {}
    with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
        data = archives.build(Path(scratch), size, stored, options.speech, options.network)
        with Archive(data, neural=str(options.network)) as archive:
            for wav in _training_crowd(options.speech) if options.crowd == "training" else []:
                archive.add(wav)
            for recording in archives.all_recordings(archive):
                for voice in recording.voices[:1]:
                    archive.enrol(speaker_of.get(recording.name, recording.id), voice=voice.id)
        for name, neural in (("ace", "off"), ("both", str(options.network))):
            with Archive(data, neural=neural) as archive:
                figures[name] = measure(archive, asked, known)
    print("\n".join(lines(figures)))


if __name__ == "__main__":
    main()
