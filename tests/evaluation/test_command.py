import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from tests.paper.tiny import tiny_model, tiny_model_bytes, write_clips
from tests.tiny_network import write_network
from voxseek.app.cli.main import main
from voxseek.audio.synthetic import wav_bytes
from voxseek.errors import InvalidInput
from voxseek.evaluation.experiment import Experiment, evaluate
from voxseek.evaluation.trials import list_trials
from voxseek.paper.adaptation import AdaptedGmms, map_adapted
from voxseek.paper.gmm_system import GmmSystem

METHODS = ["default", "gmm", "map-ace", "e-ace", "two-phase", "events-llr", "events-svm", "fused"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("speech"), range(6), sessions=2)


@pytest.fixture(scope="module")
def folder(clips):
    folder = clips[0].path.parent
    rows = [f"{clip.path.name},{clip.speaker},{clip.session},{clip.sex}" for clip in clips]
    (folder / "list.csv").write_text("\n".join(["path,speaker,session,sex", *rows]))
    (folder / "paper.npz").write_bytes(tiny_model_bytes())
    return folder


@pytest.fixture(scope="module")
def experiment(clips):
    return Experiment(list_trials(clips), tiny_model(), cuts=[None, 1.0, 99.0], report=lambda message: None)


def run(folder, *options, source="list.csv"):
    arguments = ["evaluate", folder / source, "--model", folder / "paper.npz", *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_every_method_is_reported_exported_and_drawn(folder, tmp_path):
    methods = [f"--method={name}" for name in METHODS]
    done = run(
        folder, *methods, "--json", "--scores", tmp_path / "scores.csv", "--plot", tmp_path / "det.png"
    )
    assert done.exit_code == 0, done.output
    figures = json.loads(done.stdout)
    assert list(figures) == METHODS
    for name, own in figures.items():
        assert own["eer"] < (0.45 if name.startswith("events") else 0.15)
        assert own["intervals"]["map"][0] <= own["map"] <= own["intervals"]["map"][1]
        assert (own["trials"], own["targets"], own["unscored"], set(own["by_sex"])) == (
            132,
            12,
            0,
            {"f", "m"},
        )
    assert figures["default"]["bytes"] == tiny_model().scorer.print_bytes

    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    same, other = ([float(row["gmm"]) for row in rows if row["target"] == label] for label in "10")
    assert (len(same), len(other)) == (12, 120)
    assert np.mean(same) > np.mean(other) + 2
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_trials_that_cannot_be_scored_are_counted(folder, tmp_path):
    (folder / "silent.wav").write_bytes(wav_bytes(np.zeros(32_000, np.float32)))
    (folder / "broken.wav").write_bytes(b"not audio")
    (folder / "=a.wav").write_bytes((folder / "speaker-0-1.wav").read_bytes())
    others = [
        "1 =a.wav speaker-0-2.wav",
        "0 =a.wav speaker-1-1.wav",
        "0 =a.wav silent.wav",
        "1 broken.wav =a.wav",
    ]
    (folder / "trials.txt").write_text("\n".join(others))
    done = run(folder, "--scores", tmp_path / "scores.csv", source="trials.txt")
    assert done.exit_code == 0, done.output
    assert all(word in done.stderr for word in ("silent.wav", "broken.wav", "2 of 4 trials", "no sessions"))
    assert done.stdout.splitlines()[1].split()[-5:-2] == ["2", "1", "2"]
    assert (tmp_path / "scores.csv").read_text().splitlines()[1].startswith("'=a.wav,speaker-0-2.wav,1,")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "other"], "Choose from default, gmm"),
        (["--method", "gmm:prune=3"], 'no option "prune"'),
        (["--method", "e-ace:top=0"], "whole number from 1"),
        (["--method", "e-ace:covariance=full,tree"], "global covariance alone"),
        (["--method", "gmm:tree,top=9"], "at most the top 5"),
        (["--method", "e-ace:shortlist=2"], "top 5 Gaussians at least"),
        (["--method", "events-llr:symbols=7"], "16 and 32 symbols"),
        (["--test-seconds", "nan"], "at least 0.5 s"),
        (["--plot", "det.doc"], ".png"),
        (["--scores", "absent/scores.csv"], "folder is missing"),
    ],
)
def test_bad_options_are_refused_before_any_audio_is_read(folder, options, message):
    done = run(folder, *options)
    assert done.exit_code != 0
    assert message in done.stderr
    assert "Reading" not in done.stderr


def test_the_list_is_never_overwritten(folder):
    assert "would replace an input" in run(folder, "--scores", folder / "list.csv").stderr


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert ".[paper]" in run(folder, "--plot", folder / "det.png").stderr


def test_the_packaged_model_has_only_the_default_method(folder):
    done = CliRunner().invoke(main, ["evaluate", str(folder / "list.csv"), "--json", "--test-seconds", "3"])
    assert json.loads(done.stdout)["default"]["eer"] < 0.2
    refused = CliRunner().invoke(main, ["evaluate", str(folder / "list.csv"), "--method", "gmm"])
    assert refused.exit_code != 0
    assert "--recipe paper" in refused.stderr


def test_both_kinds_of_trial_are_needed(clips):
    with pytest.raises(InvalidInput, match="two sessions"):
        evaluate(list_trials([replace(clip, session="1") for clip in clips]), tiny_model())
    with pytest.raises(InvalidInput, match="two people"):
        evaluate(list_trials(clips[:2]), tiny_model())


@pytest.mark.parametrize("method", ["default", "gmm", "e-ace"])
def test_a_cut_shortens_only_tests_that_are_longer(experiment, method):
    whole, short, long = experiment.results(method, [None, 1.0, 99.0])
    assert {len(one.index) for one in experiment.tests(1.0).speech} == {100}
    assert long.scores == pytest.approx(whole.scores, abs=1e-4)
    assert short.scores[short.trials.target].mean() < whole.scores[whole.trials.target].mean()


@pytest.mark.parametrize(
    "method",
    [
        "monte-carlo:draws=2000",
        "gmm:tree,weights=both",
        "gmm:covariance=diagonal",
        "map-ace:weights=none",
        "map-ace:top=3,covariance=full",
        "e-ace:shortlist=20,compressed",
        "e-ace:compressed=words",
        "two-phase",
        "default",
    ],
)
def test_approximations_follow_the_frames(experiment, method):
    (frames,), (other,) = experiment.results("gmm"), experiment.results(method)
    assert 0.75 < np.corrcoef(frames.scores, other.scores)[0, 1] < 1 - 1e-6


def test_zt_norm_of_a_system_matches_an_archives(experiment, monkeypatch):
    """They differ only in that an archive's cohort models come from compressed prints."""

    class CompressedCohort(GmmSystem):
        def __init__(self, options, ubm, scorer, targets, cohort):
            super().__init__(options, ubm, scorer, targets, cohort)
            members = map_adapted(scorer.ubm, self._compressed(cohort), scorer.relevance, weights=False)
            rest = self._models[len(self._sex_models) + len(members) :]
            self._models = AdaptedGmms.stacked([self._sex_models, members, rest])

    (archive,) = experiment.results("default")
    monkeypatch.setattr("voxseek.evaluation.experiment.GmmSystem", CompressedCohort)
    assert experiment.results("e-ace:tree,compressed")[0].scores == pytest.approx(archive.scores, abs=1e-2)


@pytest.mark.parametrize(("norm", "side"), [("z", "enrolled"), ("t", "tested")])
def test_a_norm_is_a_straight_line_for_each_recording_of_its_side(experiment, norm, side):
    (raw,), (normed,) = experiment.results("e-ace:norm=none"), experiment.results(f"e-ace:norm={norm}")
    rows = (getattr(raw.trials, side) == 3) & (raw.trials.of_sex("f") | (norm == "t"))
    assert np.corrcoef(raw.scores[rows], normed.scores[rows])[0, 1] == pytest.approx(1, abs=1e-5)
    assert np.corrcoef(raw.scores, normed.scores)[0, 1] < 0.999


def test_shuffling_changes_sequences_and_keeps_single_events(experiment):
    def scores(method):
        return experiment.results(method)[0].scores

    assert scores("events-llr:order=1,shuffle=both") == pytest.approx(scores("events-llr:order=1"))
    assert np.corrcoef(scores("events-llr:shuffle=test"), scores("events-llr"))[0, 1] < 0.9


def test_the_default_method_counts_what_a_search_would_match(folder, tmp_path):
    network = write_network(tmp_path / "tiny.onnx")
    arguments = ["evaluate", str(folder / "list.csv"), "--json", "--scores", str(tmp_path / "scores.csv")]
    alone, both = (
        json.loads(CliRunner().invoke(main, [*arguments, *options]).stdout)["default"]
        for options in ([], ["--neural", str(network), "--test-seconds", "3"])
    )
    assert (alone["engines"], both["engines"]) == (["ace"], ["ace", "neural"])
    assert both["bytes"] == alone["bytes"] + 64
    with (tmp_path / "scores.csv").open() as file:
        matches = [
            row["target"] for row in csv.DictReader(file) if 12 / (1 + 10 ** float(row["default"])) <= 0.1
        ]
    assert both["recall"] == pytest.approx(matches.count("1") / 12, abs=1e-4)
    assert both["wrong_matches"] == pytest.approx(matches.count("0") / 11, abs=1e-4)
    assert alone["recall"] > 0.5 and "recall" in both["by_sex"]["f"]
