"""`voxseek evaluate`"""

import json
import os
from pathlib import Path

import click

from voxseek.commandline.terminal import escaped

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.argument("source", metavar="LIST", type=_INPUT)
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
    help="Where a trial file's relative paths start. By default, its own folder.",
)
@click.option("--scores", type=_OUTPUT, help="Write every trial's scores to this CSV file.")
@click.option("--plot", type=_OUTPUT, help="Draw DET curves in this PNG, SVG or PDF file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def evaluate(
    source: Path,
    model: Path | None,
    methods: tuple[str, ...],
    test_seconds: float | None,
    join_sessions: bool,
    same_sex: bool,
    audio: Path | None,
    scores: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Measure error rates on labelled audio: a CSV list, or a Kaldi or VoxCeleb trial file."""
    from voxseek.evaluation import experiment, output
    from voxseek.evaluation.trial_files import read_trials
    from voxseek.model.file import load_model, packaged_model

    def report(message: str) -> None:
        click.echo(escaped(message, keep="\n"), err=True)

    for path in filter(None, [scores, plot]):
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise click.UsageError(f"Cannot write {path}: its folder is missing or read-only.")
        if path.exists() and any(map(path.samefile, filter(None, [source, model]))):
            raise click.UsageError(f"Writing {path} would replace an input.")
    if plot:
        output.check_plot(plot)
    trials = read_trials(source, audio=audio, join_sessions=join_sessions)
    for note in trials.notes:
        report(note)
    results = experiment.evaluate(
        trials.same_sex() if same_sex else trials,
        load_model(model.read_bytes() if model else packaged_model()),
        methods,
        test_seconds=test_seconds,
        report=report,
    )
    if as_json:
        click.echo(json.dumps({name: result.summary() for name, result in results.items()}, indent=2))
    else:
        click.echo(escaped(output.table(results), keep="\n"))
    if scores:
        output.write_scores(results, scores)
    if plot:
        output.plot_det(results, plot)
