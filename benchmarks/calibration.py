"""Count wrong matches where calibration is hardest.

python -m benchmarks.calibration LIST.csv [--neural MODEL]    real clips, one person in each
python -m benchmarks.calibration --voices 1000000             simulated voices
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.distractors import distractors
from benchmarks.simulated import SimulatedScorer, World
from benchmarks.trials import Tally, Voices
from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.model.ace import AceScorer
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.model.interfaces import Scorer
from voxseek.neural.network import Network
from voxseek.neural.prints import EMBEDDED_SECONDS
from voxseek.neural.source import load_network
from voxseek.training.lists import read_list
from voxseek.voices.find import whole_statistics

Trial = tuple[Voices, Voices]  # an archive and queries for it

SHORT_SECONDS = 3
_DRAWS = 12
_QUERIES = 30
_BATCH = 50_000


def hear(list_path: Path, model: Model, network: Network | None) -> tuple[Voices, Voices]:
    """The list's clips, whole and cut to their middle three seconds."""

    def voice(samples: Floats, person: int, session: int) -> Voices:
        ace = model.scorer.encode(whole_statistics(samples, model.front_end, model.ubm))
        neural = network.embed(samples[: round(EMBEDDED_SECONDS * RATE)]) if network else b""
        rows = np.frombuffer(ace, np.uint8)[None], np.frombuffer(neural, np.int8)[None]
        return Voices(*rows, np.array([person]), np.array([session]))

    whole, short, numbers = [], [], dict[object, int]()
    for clip in read_list(list_path):
        labels = [numbers.setdefault(label, len(numbers)) for label in (clip.speaker, clip.occasion)]
        samples = clip.samples()
        start = max(0, len(samples) - SHORT_SECONDS * RATE) // 2
        whole.append(voice(samples, *labels))
        short.append(voice(samples[start : start + SHORT_SECONDS * RATE], *labels))
    return Voices.of(whole), Voices.of(short)


def drawn(voices: Voices, *, regulars: int, others: int) -> Iterator[Trial]:
    """Archives with every clip of some regulars and one clip each of other people.

    The queries are clips of the regulars and of people who are left out.
    """
    rng = np.random.default_rng(0)
    people, counts = np.unique(voices.people, return_counts=True)
    for _ in range(_DRAWS):
        mixed = voices[rng.permutation(len(voices))]
        often = np.isin(
            mixed.people, rng.choice(people[counts >= np.median(counts)], regulars, replace=False)
        )
        rest = mixed[~often]
        once = rest[np.sort(np.unique(rest.people, return_index=True)[1])[:others]]
        absent = rest[~np.isin(rest.people, once.people)]
        yield Voices.of([mixed[often], once]), Voices.of([mixed[often][:_QUERIES], absent[:_QUERIES]])


def padded(archive: Voices, scorer: AceScorer, count: int) -> Voices:
    """Add prints of people who do not exist, which no network has heard."""
    prints, nobody = np.concatenate(list(distractors(scorer, count))), np.full(count, -1)
    return Voices.of(
        [archive, Voices(prints, np.zeros((count, archive.neural.shape[1]), np.int8), nobody, nobody)]
    )


def real_cases(whole: Voices, short: Voices, scorer: Scorer, voices: int) -> dict[str, list[Trial]]:
    archive = whole[~np.isin(whole.people, np.unique(whole.people)[7::8])]
    half_heard = replace(archive, neural=archive.neural * (np.arange(len(archive)) % 2 == 0)[:, None])
    cases = {
        "whole clips": [(archive, whole[::2])],
        "three-second queries": [(archive, short[::2])],
        "half not yet heard": [(half_heard, whole[::2])],
        "the wanted person is half": list(drawn(whole, regulars=1, others=20)),
        "three regulars are half": list(drawn(whole, regulars=3, others=55)),
        "five people": list(drawn(whole, regulars=1, others=4)),
    }
    if voices > len(archive) and isinstance(scorer, AceScorer):
        cases[f"among {voices:,} voices"] = [(padded(archive, scorer, voices - len(archive)), whole[::4])]
    return cases


def simulated_cases(voices: int) -> Iterator[tuple[str, list[Trial]]]:
    wanted, absent = np.arange(40) % 4, voices + np.arange(160)
    world = World(voices + len(absent))
    queries = world.voices(np.concatenate([wanted, absent]))
    for name, regular in (("four people 20 times", 80), ("four regulars are half", voices // 2)):
        speakers = np.arange(voices)
        speakers[:regular] %= 4
        archive = Voices.of(world.voices(speakers[at : at + _BATCH]) for at in range(0, voices, _BATCH))
        yield f"{name}, of {voices:,} voices", [(archive, queries)]


def report(name: str, trials: list[Trial], scorer: Scorer) -> None:
    for neural in (False, True) if trials[0][0].neural.any() else (False,):
        tally = Tally()
        for archive, queries in trials:
            tally.add(archive, queries, scorer, neural=neural)
        print(
            json.dumps({"case": name, "neural": neural, "searches": len(tally.wrong), **tally.figures()}),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "list", type=Path, nargs="?", help="clips with speaker and session (default: simulate)"
    )
    parser.add_argument("--neural", default="off", help="as for `voxseek serve`")
    parser.add_argument("--voices", type=int, default=100_000, help="size of the large archive")
    options = parser.parse_args()
    threadpool_limits(1)
    if options.list is None:
        for name, trials in simulated_cases(options.voices):
            report(name, trials, SimulatedScorer())
        return
    model = load_model(packaged_model())
    network = None if options.neural == "off" else load_network(options.neural, threads=1)
    for name, trials in real_cases(*hear(options.list, model, network), model.scorer, options.voices).items():
        report(name, trials, model.scorer)


if __name__ == "__main__":
    main()
