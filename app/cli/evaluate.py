"""`voxseek evaluate`"""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from voxseek.commandline.flags import flags
from voxseek.commandline.terminal import escaped
from voxseek.common.spans import Span

if TYPE_CHECKING:
    from voxseek.model.file import Model
    from voxseek.services.shared.networks import Networks

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.argument(
    "sources", metavar="LIST | RTTM...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@flags("neural", "segmentation", "threads")
@click.option("--model", type=_INPUT, envvar="VOXSEEK_MODEL", help="A file written by `voxseek train`.")
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    default=["default"],
    help="default, or with a paper model: gmm, monte-carlo, map-ace, e-ace, two-phase, events-llr, "
    "events-svm, fused. Options follow a colon, as in map-ace:prune=3,tree. May be repeated.",
)
@click.option("--test-seconds", type=float, help="Cut each test to this much speech, such as 30, 10 or 3.")
@click.option("--join-sessions", is_flag=True, help="Take all the clips of a session as one recording.")
@click.option("--same-sex", is_flag=True, help="Leave out trials between the sexes, which are easy.")
@click.option(
    "--audio",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where the audio of a trial file or RTTM file is. By default, its own folder.",
)
@click.option("--scores", type=_OUTPUT, help="Write every trial's scores to this CSV file.")
@click.option("--plot", type=_OUTPUT, help="Draw DET curves in this PNG, SVG or PDF file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def evaluate(
    sources: tuple[Path, ...],
    model: Path | None,
    methods: tuple[str, ...],
    test_seconds: float | None,
    join_sessions: bool,
    same_sex: bool,
    audio: Path | None,
    scores: Path | None,
    plot: Path | None,
    as_json: bool,
    **given: str | None,
) -> None:
    """Measure error rates on labelled audio.

    A CSV list, or a Kaldi or VoxCeleb trial file, measures searching. RTTM files, or folders of them, measure
    who speaks when.
    """
    from voxseek.evaluation import experiment, output
    from voxseek.evaluation.methods import Method, parse_method
    from voxseek.evaluation.trial_files import read_trials
    from voxseek.model.file import load_model, packaged_model
    from voxseek.services.shared.networks import Networks
    from voxseek.settings import Settings

    networks = Networks(Settings.load(**given), background=False)
    loaded = load_model(model.read_bytes() if model else packaged_model())
    if all(path.is_dir() or path.suffix.lower() == ".rttm" for path in sources):
        if methods != ("default",) or any([test_seconds, join_sessions, same_sex, scores, plot]):
            raise click.UsageError("RTTM files take none of the options for trials, such as --method.")
        _diarization(sources, audio, loaded, networks, as_json)
        return
    source, *others = sources
    if others:
        raise click.UsageError("Give one list or trial file, or else only RTTM files.")
    for path in filter(None, [scores, plot]):
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise click.UsageError(f"Cannot write {path}: its folder is missing or read-only.")
        if path.exists() and any(map(path.samefile, filter(None, [source, model]))):
            raise click.UsageError(f"Writing {path} would replace an input.")
    if plot:
        output.check_plot(plot)
    trials = read_trials(source, audio=audio, join_sessions=join_sessions)
    for note in trials.notes:
        _report(note)
    results = experiment.evaluate(
        trials.same_sex() if same_sex else trials,
        loaded,
        methods,
        test_seconds=test_seconds,
        network=networks.embedding.load(None) if Method() in map(parse_method, methods) else None,
        report=_report,
    )
    if as_json:
        click.echo(json.dumps({name: result.summary() for name, result in results.items()}, indent=2))
    else:
        click.echo(escaped(output.table(results), keep="\n"))
    if scores:
        output.write_scores(results, scores)
    if plot:
        output.plot_det(results, plot)


def _diarization(
    sources: tuple[Path, ...], audio: Path | None, model: "Model", networks: "Networks", as_json: bool
) -> None:
    from voxseek.errors import InvalidInput
    from voxseek.evaluation.diarization import audio_named, evaluate_diarization
    from voxseek.evaluation.output import diarization_table
    from voxseek.services.turns.reading import read_rttm

    files = [file for path in sources for file in (sorted(path.glob("*.[rR][tT][tT][mM]")) or [path])]
    truth: dict[Path, dict[str, list[Span]]] = {}
    for file in files:
        try:
            if file.is_dir() or not (recordings := read_rttm(file.read_bytes())):
                raise InvalidInput("There are no turns in RTTM here.")
        except InvalidInput as error:
            raise InvalidInput(f"{file}: {error}") from None
        for name, turns in recordings.items():
            stems = [file.stem, name] if len(recordings) == 1 else [name]
            people = truth.setdefault(audio_named(audio or file.parent, *stems), {})
            for turn in turns:
                people.setdefault(turn.label, []).append(turn.span)
    segmenter = networks.segmentation.load(None)
    network = networks.embedding.load(None) if segmenter else None
    talk = {path: people.values() for path, people in truth.items()}
    total, each = evaluate_diarization(talk, model, segmenter, network, _report)
    summaries = {str(path): errors.summary() for path, errors in each.items()}
    if as_json:
        click.echo(json.dumps(total.summary() | {"recordings": summaries}, indent=2))
    else:
        click.echo(escaped(diarization_table(summaries | {"all": total.summary()}), keep="\n"))


def _report(message: str) -> None:
    click.echo(escaped(message, keep="\n"), err=True)
