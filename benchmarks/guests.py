"""Whether guests who talk once, for 15 s, are found in a three-hour programme of 40 speakers.

    python -m benchmarks.guests [--network FILE.onnx] [--seed N]

Each guest is searched for with a clip from another session. The hosts' clips repeat to fill the time.
"""

import argparse
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import workloads
from benchmarks.timing import lines
from voxseek.archive import Archive
from voxseek.common.spans import Span, duration, overlap
from voxseek.common.units import RATE
from voxseek.results import Talk
from voxseek.training.lists import Clip, read_list

_HOURS, _HOSTS, _GUESTS, _GUEST_SECONDS = 3, 40, 20, 15


class Guest(NamedTuple):
    turn: Span
    query: Clip

    def is_found_in(self, voice: Talk) -> bool:
        """The voice is mostly the guest, and holds most of their turn."""
        spans = [Span(part.start, part.end) for part in voice.segments]
        return overlap(spans, [self.turn]) > max(duration(spans), _GUEST_SECONDS) / 2


def programme(clips: list[Clip], rng: np.random.Generator) -> tuple[workloads.Samples, list[Guest]]:
    own = defaultdict(list)
    for at in rng.permutation(len(clips)):
        own[clips[at].speaker].append(clips[at])
    guests = [some for some in own.values() if len({clip.session for clip in some}) > 1][:_GUESTS]
    hosts = [clip for some in [some for some in own.values() if some not in guests][:_HOSTS] for clip in some]
    host_turns = cycle(workloads.levelled(hosts[at].samples()) for at in rng.permutation(len(hosts)))
    turns, found, length = [], [], 0
    for number in range(_GUESTS + 1):
        while length < (number + 1) / (_GUESTS + 1) * _HOURS * 3600 * RATE:
            turns.append(next(host_turns))
            length += len(turns[-1])
        for first, *others in guests[number : number + 1]:
            session = [first, *(clip for clip in others if clip.session == first.session)]
            talk = np.concatenate([clip.samples() for clip in session])[: _GUEST_SECONDS * RATE]
            query = next(clip for clip in others if clip.session != first.session)
            found.append(Guest(Span(length / RATE, (length + len(talk)) / RATE), query))
            turns.append(workloads.levelled(talk))
            length += len(talk)
    return np.concatenate(turns), found


def measure(path: Path, guests: list[Guest], data: Path, neural: str) -> dict[str, int]:
    with Archive(data, neural=neural) as archive:
        voices = archive.add(path).voices
        firsts = [archive.search(guest.query.path, limit=1).hits[0] for guest in guests]
    return {
        "voices": len(voices),
        "guests": len(guests),
        "with_a_voice_of_their_own": sum(any(map(guest.is_found_in, voices)) for guest in guests),
        "first_hit": sum(map(Guest.is_found_in, guests, firsts)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--speech", type=Path, default=Path(__file__).parents[2] / "shared/speech/dev.csv")
    parser.add_argument("--network", type=Path, help="an ONNX speaker model, to measure both engines too")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    samples, guests = programme(read_list(options.speech), np.random.default_rng(options.seed))
    engines = {"ace": "off"} | ({"both": str(options.network)} if options.network else {})
    with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
        path = workloads.write_plain(Path(scratch, "programme.wav"), samples)
        figures = {
            name: measure(path, guests, Path(scratch, name), neural) for name, neural in engines.items()
        }
    print("\n".join(lines(figures)))


if __name__ == "__main__":
    main()
