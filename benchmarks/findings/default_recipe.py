"""The default recipe on the papers' trials and timed tasks. It needs no model of the paper recipe."""

from collections.abc import Callable

import numpy as np

from benchmarks.findings.speed import archive_seconds, baseline_seconds, machine, times_table
from benchmarks.findings.study import CUT_NAMES, CUTS, errors, table
from voxseek.evaluation.experiment import Experiment
from voxseek.evaluation.trials import Trials
from voxseek.model.ace import survivor_count
from voxseek.model.file import load_model, packaged_model
from voxseek.model.gmm import fit_gmm
from voxseek.paper.costs import Costs
from voxseek.paper.front_end import MEL, EtsiFrontEnd
from voxseek.paper.recipe import PAPERS
from voxseek.paper.speech import Speech
from voxseek.paper.top_n import TopNGmm

HEADING = "## The default recipe\n"
_SECTION = """
The packaged model, by ACE alone and at 16 kHz, on the same trials and tasks. Its first phase keeps the share
that it would of a million prints. The baseline is timed again beside it, with a briefly fitted mixture of the
same size, on an {machine}. `--default-only` measures just this section.

{accuracy}

{times}
"""


def section(trials: Trials, report: Callable[[str], None]) -> str:
    model, clips = load_model(packaged_model()), [recording.clips[0] for recording in trials.recordings]
    results = Experiment(trials, model, cuts=CUTS, report=report).results("default", CUTS)
    rows = [["All", *map(errors, results)]]
    for sex, name in ("m", "Men"), ("f", "Women"):
        rows.append([name, *(errors(result.by_sex()[sex]) for result in results)])

    report("Timing the default recipe")
    front_end = EtsiFrontEnd(warping=PAPERS.warping)
    points = np.concatenate([piece.aligning[:, MEL] for clip in clips for piece in clip.frames(front_end)])
    fitted = fit_gmm(points, PAPERS.gaussians, rng=np.random.default_rng(0), rounds=2)
    diagonal = TopNGmm(fitted.weights, fitted.means, fitted.covariances)
    mixture = diagonal.refitted(points, PAPERS.covariance, top=PAPERS.top)
    target = Speech(points[-300:], np.zeros(300, np.int64), np.arange(300))
    baseline = baseline_seconds(mixture, target, points[: int(Costs.frames)])
    seconds = archive_seconds(model, clips, survivor_count(10**6, 20) / 10**6)
    return HEADING + _SECTION.format(
        machine=machine(),
        accuracy=table(["EER / DCF", *CUT_NAMES], rows),
        times=times_table(baseline, "Default recipe", seconds),
    )
