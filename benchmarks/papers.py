"""Set each finding of the two papers beside ours, in docs/internals/papers.md: python -m benchmarks.papers"""

import argparse
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_limits

from benchmarks.findings import ace, events
from benchmarks.findings.speed import Speed
from benchmarks.findings.study import Study
from voxseek.evaluation.output import plot_det
from voxseek.evaluation.trials import list_trials
from voxseek.model.file import Model, dump_model, load_model, model_id, packaged_model
from voxseek.paper.recipe import train_paper
from voxseek.training.lists import read_list

_ROOT = Path(__file__).resolve().parents[1]
_PLOTTED = ("gmm", "map-ace", "two-phase", "default", "events-llr:order=2", "events-svm:order=2")


def page(study: Study, default: Model, plot_name: str) -> str:
    trials, cohort = study.experiment.trials, study.scorer.cohort
    seconds = [len(one.index) / 100 for one in study.experiment.tests().speech]
    speed = Speed(study, default)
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
        machine=f"{platform.machine()} processor (`{get_host_cpu_name()}`)",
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--speech", type=Path, default=_ROOT.parent / "shared" / "speech", help="has train.csv, dev.csv"
    )
    parser.add_argument("--out", type=Path, default=_ROOT / "docs/internals/papers.md")
    parser.add_argument(
        "--cache", type=Path, help="keeps the model and scores, so that a second run only times"
    )
    arguments = parser.parse_args()

    def report(message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    with threadpool_limits(1), TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        if not (cache / "paper.npz").exists():
            model = train_paper(read_list(arguments.speech / "train.csv"), seed=0, report=report)
            (cache / "paper.npz").write_bytes(dump_model(model))
        content, listed = (cache / "paper.npz").read_bytes(), arguments.speech / "dev.csv"
        scores = cache / model_id(content + listed.read_bytes())
        scores.mkdir(exist_ok=True)
        trials = list_trials(read_list(listed), join_sessions=True).same_sex()
        study = Study(trials, load_model(content), scores, report)
        plot = arguments.out.with_suffix(".svg")
        arguments.out.write_text(page(study, load_model(packaged_model()), plot.name), encoding="utf-8")
        plot_det({method: study.result(method) for method in _PLOTTED}, plot)


if __name__ == "__main__":
    main()
