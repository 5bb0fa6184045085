"""Set each finding of the two papers beside ours, in docs/internals/papers.md: python -m benchmarks.papers"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.findings import ace, default_recipe, events
from benchmarks.findings.speed import Speed, machine
from benchmarks.findings.study import Study
from voxseek.evaluation.output import plot_det
from voxseek.evaluation.trials import Trials, list_trials
from voxseek.model.file import dump_model, load_model, model_id
from voxseek.paper.recipe import train_paper
from voxseek.training.lists import read_list

_ROOT = Path(__file__).resolve().parents[1]
_PLOTTED = ("gmm", "map-ace", "two-phase", "default", "events-llr:order=2", "events-svm:order=2")


def page(study: Study, plot_name: str) -> str:
    trials, cohort = study.experiment.trials, study.scorer.cohort
    seconds = [len(one.index) / 100 for one in study.experiment.tests().speech]
    speed = Speed(study)
    template = Path(__file__).with_name("findings") / "page.md"
    return template.read_text(encoding="utf-8").format(
        sessions=len(trials.recordings),
        speakers=trials.speakers.max() + 1,
        seconds=np.median(seconds),
        trials=len(trials.target),
        targets=trials.target.sum(),
        gaussians=len(study.scorer.ubm.weights),
        leaves=study.ubm.shortlists.tree.size,
        words=len(study.scorer.codec.words),
        cohort=len(cohort.sexes),
        cohort_seconds=np.median(np.diff(cohort.speech.bounds)) / 100,
        machine=machine(),
        plot=plot_name,
        accuracy=ace.accuracy(study),
        baseline=ace.baseline(study),
        approximation=ace.approximation(study),
        shortcuts=ace.shortcuts(study),
        sequences=events.sequences(study),
        dictionary=events.dictionary(study),
        fusion=events.fusion(study),
        counts=speed.counts(),
        tree_findings=speed.tree_findings(),
        tree=speed.tree(),
        times=speed.times(),
    )


def report(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def paper_findings(speech: Path, trials: Trials, cache: Path, plot: Path) -> str:
    cache.mkdir(parents=True, exist_ok=True)
    if not (cache / "paper.npz").exists():
        model = train_paper(read_list(speech / "train.csv"), seed=0, report=report)
        (cache / "paper.npz").write_bytes(dump_model(model))
    content = (cache / "paper.npz").read_bytes()
    scores = cache / model_id(content + (speech / "dev.csv").read_bytes())
    scores.mkdir(exist_ok=True)
    study = Study(trials, load_model(content), scores, report)
    plot_det({method: study.result(method) for method in _PLOTTED}, plot)
    return page(study, plot.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--speech", type=Path, default=_ROOT.parent / "shared" / "speech", help="has train.csv, dev.csv"
    )
    parser.add_argument("--out", type=Path, default=_ROOT / "docs/internals/papers.md")
    parser.add_argument(
        "--cache", type=Path, help="keeps the model and scores, so that a second run only times"
    )
    parser.add_argument(
        "--default-only", action="store_true", help="rewrite the default recipe's section alone"
    )
    arguments = parser.parse_args()

    speech, out = arguments.speech, arguments.out
    trials = list_trials(read_list(speech / "dev.csv"), join_sessions=True).same_sex()
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        if arguments.default_only:
            findings = out.read_text(encoding="utf-8").partition(default_recipe.HEADING)[0]
        else:
            findings = paper_findings(
                speech, trials, arguments.cache or Path(scratch), out.with_suffix(".svg")
            )
        out.write_text(f"{findings.rstrip()}\n\n{default_recipe.section(trials, report)}", encoding="utf-8")


if __name__ == "__main__":
    main()
