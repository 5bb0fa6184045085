"""Real speech in the formats that people have, and the check that a search finds the right person in it."""

import csv
import shutil
import subprocess
from collections import defaultdict

from tests.conftest import need

CODECS = {"mp3": "libmp3lame", "m4a": "aac", "opus": "libopus", "flac": "flac"}


def write_speech(speech_folder, folder, people=8):
    """`recordings/` has one file of each person, and `queries/` one more of some, from another session."""
    ffmpeg, sessions = need(shutil.which("ffmpeg"), "ffmpeg"), defaultdict(dict)
    with (speech_folder / "dev.csv").open() as file:
        for row in csv.DictReader(file):
            if float(row["seconds"]) >= 12:
                sessions[row["speaker"]].setdefault(row["session"], speech_folder / row["path"])
    chosen = [(speaker, [*own.values()]) for speaker, own in sorted(sessions.items()) if len(own) > 1][
        :people
    ]
    formats = list(CODECS)
    for side, (name, count) in enumerate({"recordings": people, "queries": len(formats)}.items()):
        (folder / name).mkdir(parents=True)
        for number, (speaker, clips) in enumerate(chosen[:count]):
            suffix = formats[(number + side) % len(formats)]
            coding = ["-ar", "48000", "-c:a", CODECS[suffix], "-metadata", "title=Интервью"]
            target = folder / name / f"{speaker}.{suffix}"
            subprocess.run(
                [ffmpeg, "-nostdin", "-v", "error", "-i", clips[side], *coding, target], check=True
            )
    return folder / "recordings", sorted((folder / "queries").iterdir())


def assert_right_person(query, result):
    assert result["hits"][0]["name"].partition(".")[0] == query.stem
