import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import programme
from voxseek.app.cli.main import main
from voxseek.common.spans import Span, merged
from voxseek.evaluation.diarization import diarization_errors

spans = st.builds(lambda a, b: Span(a / 7, (a + b) / 7), st.integers(0, 200), st.integers(1, 60))
talk = st.lists(st.lists(spans, min_size=1, max_size=4).map(merged), max_size=4)


@given(talk, talk)
def test_errors_agree_with_pyannote(true, found):
    core, metrics = (pytest.importorskip(f"pyannote.{name}") for name in ("core", "metrics.diarization"))

    def annotation(people):
        result = core.Annotation()
        for who, turns in enumerate(people):
            for turn in turns:
                result[core.Segment(*turn), who] = who
        return result

    everything = core.Timeline([core.Segment(0, 99)])
    theirs = metrics.DiarizationErrorRate(collar=0.5).compute_components(
        annotation(true), annotation(found), uem=everything
    )
    expected = [theirs[key] for key in ("total", "missed detection", "false alarm", "confusion")]
    assert diarization_errors(true, found)[:4] == pytest.approx(expected, abs=1e-4)


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


def rttm(name, *turns):
    return "".join(f"SPEAKER {name} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for who, a, b in turns)


def test_rttm_files_give_the_error_rate(tmp_path):
    for name in ("right", "wrong"):
        (tmp_path / f"{name}.wav").write_bytes(programme((3, 10), (1, 25)))
    (tmp_path / "all.rttm").write_text(
        rttm("right", ("A", 0, 10), ("B", 10, 35)) + rttm("wrong", ("A", 0, 35))
    )
    figures = json.loads(evaluate(tmp_path, "--json").stdout)
    right, wrong = figures["recordings"].values()
    assert right["der"] < 0.1
    assert wrong["confusion"] == pytest.approx(10 / 35, abs=0.05)
    assert figures["der"] == pytest.approx((right["der"] + wrong["der"]) / 2, abs=0.01)
    assert f"{figures['der']:.1%}" in evaluate(tmp_path / "all.rttm").stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (rttm("gone", ("A", 0, 1)), [], "no audio named"),
        ("SPEAKER a 1 soon", [], "a.rttm: Line 1"),
        ("", [], "no turns"),
        (rttm("a", ("A", 0, 1)), ["--same-sex"], "options for trials"),
    ],
)
def test_bad_rttm_files_name_their_cause(tmp_path, text, options, cause):
    (tmp_path / "a.rttm").write_text(text)
    done = evaluate(tmp_path / "a.rttm", *options)
    assert done.exit_code and cause in done.stderr
