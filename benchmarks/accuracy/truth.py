"""Who talks when in a folder of audio: its truth.csv, with the columns file, speaker, session, start, end."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from voxseek.common.tables import read_table

_EVERY = 8  # one speaker in so many is kept out of the archives


class Turn(NamedTuple):
    speaker: str
    session: str
    start: float
    end: float


Truth = dict[Path, list[Turn]]


def read_truth(folder: Path) -> Truth:
    truth: Truth = defaultdict(list)
    for row in read_table(folder / "truth.csv", required=[("file",), ("speaker",), ("start",), ("end",)]):
        file = row.get("file")
        session = file if row.get("session") in ("", "0") else row.get("session")  # as in a list
        try:
            turn = Turn(row.get("speaker"), session, float(row.get("start")), float(row.get("end")))
        except ValueError:
            raise row.error("the start and the end must be seconds, such as 83.5.") from None
        if not (folder / file).is_file():
            raise row.error(f"there is no file {folder / file}.")
        truth[folder / file].append(turn)
    return dict(truth)


def write_truth(truth: Truth, folder: Path) -> None:
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["file", *Turn._fields])
        writer.writerows([path.name, *turn] for path, turns in truth.items() for turn in turns)


def single_speaker(truth: Truth) -> dict[Path, Turn]:
    """The files of one person, each with its first turn."""
    return {path: turns[0] for path, turns in truth.items() if len({turn.speaker for turn in turns}) == 1}


def absent_speakers(speakers: Iterable[str]) -> set[str]:
    """Those who are searched for and not indexed, so that some searches should match nobody."""
    return set(sorted(set(speakers))[_EVERY - 1 :: _EVERY])
