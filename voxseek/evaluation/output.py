"""Results as a table to read, a sheet of scores and a plot of DET curves."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from voxseek.common.tables import spreadsheet_safe
from voxseek.errors import InvalidInput
from voxseek.evaluation.results import MethodResult
from voxseek.paper.extra import imported

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])  # per cent
_FORMATS = {"eer": ".1%", "min_dcf": ".4f", "map": ".3f", "top1": ".3f"}
_HEADERS = (
    "method",
    "EER",
    "min DCF",
    "mAP",
    "top-1",
    "recall",
    "wrong",
    "trials",
    "targets",
    "unscored",
    "bytes",
    "us/trial",
)
_SEXES = {"f": "  female", "m": "  male"}


def table(results: Mapping[str, MethodResult]) -> str:
    rows = [list(_HEADERS)]
    for name, result in results.items():
        summary = result.summary()
        costs = [str(summary["unscored"]), str(summary["bytes"]), f"{summary['trial_us']:.2f}"]
        rows.append([name, *_accuracy(summary), *costs])
        rows += [[_SEXES[sex], *_accuracy(part), "", "", ""] for sex, part in summary["by_sex"].items()]
    notes = ["In brackets: 95% intervals over speakers."]
    if engines := next((result.engines for result in results.values() if result.engines), None):
        notes.append(f"recall, wrong: right and wrong matches a search, by {' and '.join(engines)}.")
    return "\n".join([*_aligned(rows), *notes])


def diarization_table(summaries: Mapping[str, Mapping[str, float]]) -> str:
    rows = [["recording", "DER", "missed", "false alarm", "confusion", "people", "voices"]]
    for name, summary in summaries.items():
        rates = [f"{summary[key]:.1%}" for key in ("der", "missed", "false_alarm", "confusion")]
        rows.append([name, *rates, str(summary["people"]), str(summary["voices"])])
    return "\n".join(_aligned(rows))


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def write_scores(results: Mapping[str, MethodResult], path: Path) -> None:
    trials = next(iter(results.values())).trials
    names = [spreadsheet_safe(recording.name) for recording in trials.recordings]
    rows = zip(
        trials.enrolled, trials.tested, trials.target, *(r.scores for r in results.values()), strict=True
    )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["enrolled", "test", "target", *results])
        writer.writerows([names[a], names[b], int(target), *scores] for a, b, target, *scores in rows)


def check_plot(path: Path) -> None:
    imported("matplotlib", "Drawing a plot")
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InvalidInput(f"A plot's file name must end in {', '.join(_PLOT_FORMATS)}.")


def plot_det(results: Mapping[str, MethodResult], path: Path) -> None:
    """Misses against false accepts, on axes that make normally distributed scores a straight line."""
    check_plot(path)
    figure = imported("matplotlib.figure", "Drawing a plot").Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    for name, result in results.items():
        curve = result.metrics.curve()
        x, y = (ndtri(rates.clip(1e-6, 1 - 1e-6)) for rates in (curve.false_accepts, curve.misses))
        axes.plot(x, y, label=f"{name} ({curve.eer:.1%})", linewidth=1.3)
    ticks, labels = ndtri(_TICKS / 100), [f"{tick:g}" for tick in _TICKS]
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    ends = ticks[0], ticks[-1]
    axes.set(xlim=ends, ylim=ends, aspect="equal", xlabel="False accepts (%)", ylabel="Misses (%)")
    axes.grid(alpha=0.3)
    axes.legend(title="Method (equal error rate)", loc="upper right")
    figure.savefig(path)


def _accuracy(summary: dict[str, Any]) -> list[str]:
    cells = [
        f"{summary[name]:{form}} [{' '.join(format(end, form) for end in summary['intervals'][name])}]"
        for name, form in _FORMATS.items()
    ]
    cells += [f"{summary[name]:.3f}" if name in summary else "" for name in ("recall", "wrong_matches")]
    return [*cells, str(summary["trials"]), str(summary["targets"])]
