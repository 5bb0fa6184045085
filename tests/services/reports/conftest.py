import csv
import io

import pytest

from tests.clips import programme

NAMES = ["host", "guest", "critic", "jingle"]
# The speakers of each recording with their seconds, its take, date and show. "repeat" airs "first" again.
SCHEDULE = {
    "repeat": ([(0, 8), (1, 6)], 0, "2024-02-01", "night"),
    "first": ([(0, 8), (1, 6)], 0, "2023-12-31", "news"),
    "second": ([(0, 5), (2, 7), (3, 4), (0, 4)], 1, "2024-01-15", "news"),
    "undated": ([(1, 9)], 2, None, None),
}


def fill(archive):
    """Takes an `Archive` or a `Client`."""
    for id, (cast, take, date, show) in SCHEDULE.items():
        metadata = {"show": show} if show else {}
        archive.add(programme(*cast, take=take), id=id, name=f"{id}.wav", recorded_at=date, metadata=metadata)
        labels, start = "", 0
        for speaker, seconds in cast:
            labels += f"{start}\t{(start := start + seconds)}\t{NAMES[speaker]}\n"
        archive.replace_turns(id, labels.encode(), names=True)
    archive.update_speaker("jingle", ignored=True)
    return archive


@pytest.fixture
def station(archive):
    return fill(archive)


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
