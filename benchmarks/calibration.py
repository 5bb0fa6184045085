"""Fit the numbers of scoring, and count wrong matches where that is hardest.

python -m benchmarks.calibration fit    --network FILE.onnx --sets FOLDER   rewrites tuning.py and cohort.npz
python -m benchmarks.calibration check  --network FILE.onnx --sets FOLDER
python -m benchmarks.calibration ablate --network FILE.onnx --sets FOLDER
python -m benchmarks.calibration simulate --voices 1000000

FOLDER holds the archives clean, noisy and telephone, as `benchmarks.accuracy --keep FOLDER` writes them.
Prints are kept in --cache: empty it for another model.
"""

import argparse
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases import Case, Scored, cases_of, query_of, scored
from benchmarks.embedded import Embedder
from benchmarks.simulated import SimulatedScorer, World
from benchmarks.trials import Tally, Voices
from voxseek.common.arrays import Doubles, Floats, unit
from voxseek.common.tables import read_table
from voxseek.model.file import load_model, packaged_model
from voxseek.model.interfaces import Scorer
from voxseek.neural.source import load_network
from voxseek.scoring import tuning as tuning_module
from voxseek.scoring.ace_norm import AceNorm
from voxseek.scoring.calibration import chance
from voxseek.scoring.neural_norm import PACKAGED_COHORT, NeuralNorm, packaged_cohort
from voxseek.scoring.sample import SAMPLE
from voxseek.scoring.tuning import TUNING, Tuning
from voxseek.scoring.verification import MATCH_CHANCE, pair_scores
from voxseek.training.lists import read_list

_CONDITIONS = ("plain", "telephone", "rough", "telephone", "mild")
_COHORT_SIZE, _HELD_OUT, _COHORT_SECONDS = 512, 250, 7
_READ_SPEECH = ("clean", "noisy", "telephone")
_TAIL_PAIRS = 100
_COMPARED = 700
_BATCH = 50_000

_ABLATIONS: dict[str, dict[str, float]] = {
    "The whole method": {},
    "Calls lose the packaged cohort's plain mean, not its nearest members'": {"packaged_temperature": 1e9},
    "No centring on the archive": {"centring_prior": 1e9},
    "The archive's plain mean, not its nearest impostors'": {"archive_temperature": 1e9},
    "The usual spread, not the archive's": {"spread_prior": 1e9},
    "Every voice counts as an impostor": {"same_person": 2, "ace_same_person": 1e9},
    "No telephone shift": {"telephone_shift": 0},
    "No session shift": {"session_shift": 0},
    "No ACE": {"ace_weight": 0, "session_shift": 0},
}


def write_cohort(embedder: Embedder, speech: Path) -> Voices:
    """Readers of English, and Common Voice for its languages and microphones. Returns more of the latter."""
    rows = read_table(speech / "train.csv", required=[["speaker"], ["seconds"]])
    long = {row.get("speaker") for row in rows if float(row.get("seconds")) >= _COHORT_SECONDS}
    clips = {clip.speaker: clip for clip in read_list(speech / "train.csv") if clip.speaker in long}
    chosen = [clip for source in ("ls", "cv") for name, clip in clips.items() if name.startswith(source)]
    voices = embedder.clips("training", chosen[: _COHORT_SIZE + _HELD_OUT], _CONDITIONS)
    on_telephone = np.resize(np.array(_CONDITIONS) == "telephone", _COHORT_SIZE)
    np.savez(PACKAGED_COHORT, embeddings=voices.neural[:_COHORT_SIZE], on_telephone=on_telephone)
    packaged_cohort.cache_clear()
    return voices[_COHORT_SIZE:]


def _upper_spread(scores: Doubles | Floats) -> float:
    return float(np.sqrt(2 * np.mean(np.maximum(scores, 0) ** 2)))


def _decade(z_scores: Doubles | Floats) -> float:
    """The tail's slope from the knee outwards, as far as the data reach."""
    knee, far = np.quantile(z_scores, [0.99, 1 - _TAIL_PAIRS / len(z_scores)])
    return float((far - knee) / np.log10(0.01 * len(z_scores) / _TAIL_PAIRS))


def with_neural_figures(tuning: Tuning, voices: Voices) -> Tuning:
    """From one clip of each of many people, none of them in the packaged cohort."""
    embeddings, apart = unit(voices.neural), ~np.eye(len(voices), dtype=np.bool_)
    norm = NeuralNorm(embeddings, packaged_cohort(), tuning)
    normalised = norm.normalise(embeddings)
    z_scores, vectors = norm.z_scores(normalised, normalised), unit(normalised.vectors)
    spread = _upper_spread((vectors @ vectors.T)[apart])
    return replace(tuning, neural_spread=spread, decade=_decade(z_scores[apart]))


def with_ace_figures(tuning: Tuning, sets: list[Voices], scorer: Scorer) -> Tuning:
    """From speech that the model was not trained on: its own training speakers score far too evenly."""
    trials = [
        (voices, [query_of(scorer, row.tobytes()) for row in voices.prints[::2]], impostors)
        for voices in sets
        for impostors in [voices.people[::2, None] != voices.people]
    ]
    shares = np.concatenate(
        [
            np.array([one.chance(one.exact(voices.prints)) for one in asked])[mask]
            for voices, asked, mask in trials
        ]
    )
    median = float(np.median(odds := np.log10((1 - shares) / shares)))
    tuning, z_scores = replace(tuning, ace_median=median, ace_spread=_upper_spread(odds - median)), []
    for voices, asked, mask in trials:
        norm = AceNorm(scorer, voices.prints[:: len(voices) // SAMPLE + 1], tuning)
        z_scores.append(np.array([norm.z_scores(one, norm.odds(one, voices.prints)) for one in asked])[mask])
    return replace(tuning, decade=max(tuning.decade, _decade(np.concatenate(z_scores))))


def least_surplus(results: list[Scored], cases: list[Case], *, neural: bool) -> float:
    """By how much the bar must rise for the archive that errs most to make just the wrong matches it may."""
    pairs = zip(results, cases, strict=True)
    return max(result.surplus(case.tolerated[neural]) for result, case in pairs if case.binds)


def with_knees(tuning: Tuning, cases: list[Case], scorer: Scorer) -> Tuning:
    neural, ace = (
        least_surplus([scored(case, scorer, tuning, neural=on) for case in cases], cases, neural=on)
        for on in (True, False)
    )
    return replace(
        tuning,
        neural_knee=tuning.neural_knee + neural * tuning.decade,
        ace_knee=tuning.ace_knee + ace * tuning.decade,
    )


def write_tuning(tuning: Tuning) -> None:
    path = Path(tuning_module.__file__)
    text = path.read_text()
    for name, value in asdict(tuning).items():
        text = re.sub(rf"(?<=    {name}: float = )\S+", str(round(value, 3)), text)
    path.write_text(text)
    print(text)


def check(cases: list[Case], scorer: Scorer) -> None:
    print("| Archive | Both engines | ACE alone |\n|---|---|---|")
    for case in cases:
        cells = (scored(case, scorer, TUNING, neural=on).figures() for on in (True, False))
        print(f"| {case.name} |", *("{:.3f} / {:.2f} / {:.2f} |".format(*cell) for cell in cells), flush=True)


def check_pairs(sets: Mapping[str, Voices], scorer: Scorer) -> None:
    """What `compare` says of two clips: that they match, or that it cannot tell."""
    print("\n| Speech | Engines | One person | Two people |\n|---|---|---|---|")
    for (name, whole), neural in product(sets.items(), (True, False)):
        voices = whole[:: 1 + len(whole) // _COMPARED]
        embeddings = unit(voices.neural) if neural else None
        asked = [query_of(scorer, row.tobytes()) for row in voices.prints]
        apart, in_one_room = pair_scores(scorer, asked, voices.prints, embeddings)
        matched = chance(in_one_room) <= MATCH_CHANCE
        undecided = (chance(apart) <= MATCH_CHANCE) & ~matched
        same = voices.people[:, None] == voices.people
        masks = same & (voices.sessions[:, None] != voices.sessions), ~same
        cells = (f"{matched[mask].mean():.1%} / {undecided[mask].mean():.1%} |" for mask in masks)
        print(f"| {name} | {'Both' if neural else 'ACE'} |", *cells)


def ablate(cases: list[Case], scorer: Scorer) -> None:
    """Every variant gets the one threshold at which the worst archive holds, so that recalls compare."""
    print("| |", *(f"{case.name} |" for case in cases))
    print("|---" * (1 + len(cases)) + "|")
    variants = {name: (replace(TUNING, **change), True) for name, change in _ABLATIONS.items()}
    for name, (tuning, known) in (
        variants | {"No packaged cohort, as for other networks": (TUNING, False)}
    ).items():
        results = [scored(case, scorer, tuning, neural=True, known_network=known) for case in cases]
        surplus = least_surplus(results, cases, neural=True)
        print(f"| {name} |", *("{:.3f} / {:.2f} / {:.2f} |".format(*one.figures(surplus)) for one in results))


def simulated_cases(voices: int) -> Iterator[tuple[str, Voices, Voices]]:
    wanted, absent = np.arange(40) % 4, voices + np.arange(160)
    world = World(voices + len(absent))
    queries = world.voices(np.concatenate([wanted, absent]))
    for name, regular in (("four people 20 times", 80), ("four regulars are half", voices // 2)):
        speakers = np.arange(voices)
        speakers[:regular] %= 4
        archive = Voices.of(world.voices(speakers[at : at + _BATCH]) for at in range(0, voices, _BATCH))
        yield f"{name}, of {voices:,} voices", archive, queries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["fit", "check", "ablate", "simulate"])
    parser.add_argument("--network", default="auto", help="the default network, as for `voxseek serve`")
    parser.add_argument("--speech", type=Path, default=Path(__file__).parents[2] / "shared" / "speech")
    parser.add_argument("--sets", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("build/prints"))
    parser.add_argument("--voices", type=int, default=100_000, help="size of the simulated archive")
    options = parser.parse_args()
    threadpool_limits(1)
    if options.task == "simulate":
        for name, archive, queries in simulated_cases(options.voices):
            for neural in (False, True):
                figures = Tally().add(archive, queries, SimulatedScorer(), neural=neural).figures()
                print(json.dumps({"case": name, "neural": neural, **figures}), flush=True)
        return
    if not options.sets:
        parser.error("give --sets")
    model = load_model(packaged_model())
    embedder = Embedder(model, load_network(options.network, threads=1), options.cache)
    folders = [options.speech / name for name in ("web", "moods")]
    folders += [options.sets / name for name in _READ_SPEECH]
    sets = {folder.name: embedder.archive(folder) for folder in folders}
    cases = list(cases_of(sets))
    if options.task == "fit":
        tuning = with_neural_figures(TUNING, write_cohort(embedder, options.speech))
        tuning = with_ace_figures(tuning, [sets[name] for name in _READ_SPEECH], model.scorer)
        write_tuning(with_knees(tuning, cases, model.scorer))
    elif options.task == "check":
        check(cases, model.scorer)
        check_pairs(sets, model.scorer)
    else:
        ablate([case for case in cases if case.ablated], model.scorer)


if __name__ == "__main__":
    main()
