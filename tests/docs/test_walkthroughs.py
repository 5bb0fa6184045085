"""Each walk-through, on real speech, does what its page says."""

import csv
import json

import numpy as np
import pytest

from tests.docs.pages import WALKTHROUGHS, examples, run_examples
from tests.processes import serving
from tests.transcripts import whisper
from voxseek.audio.synthetic import wav_bytes
from voxseek.common.units import RATE
from voxseek.training.lists import read_list

SPEAKERS = ("1272", "1462", "174", "1988")
TURN = 15


@pytest.fixture
def people(speech_folder):
    """For each of four people, a function that gives a turn that they have not yet said."""
    clips = read_list(speech_folder / "dev.csv")

    def person(speaker):
        unsaid = (clip.samples() for clip in clips if clip.speaker == speaker)
        return lambda: np.concatenate([next(unsaid), next(unsaid), np.zeros(TURN * RATE)])[: TURN * RATE]

    return map(person, SPEAKERS)


def save(path, samples):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(wav_bytes(samples))


def in_turn(*people):
    return np.concatenate([say() for say in people])


def call(agent, caller):
    silence = np.zeros(TURN * RATE)
    return np.stack([np.concatenate([agent(), silence]), np.concatenate([silence, caller()])])


def test_a_radio_archive(people, tmp_path):
    page, (host, guest, second, third) = WALKTHROUGHS / "radio.md", people
    save(tmp_path / "radio/monday.wav", in_turn(host, guest))
    save(tmp_path / "radio/tuesday.wav", in_turn(host, second, third))
    save(tmp_path / "radio/wednesday.wav", in_turn(host, guest, second))
    save(tmp_path / "guest.wav", guest())
    (tmp_path / "radio.csv").write_text(examples(page, "csv")[0][1])

    searched, reported = run_examples(page, tmp_path)
    assert [day in searched for day in ("monday", "tuesday", "wednesday")] == [True, False, True]
    rows = {
        frozenset(line.split()) & {"Host", "Guest", "News", "Portraits"} for line in reported.splitlines()
    }
    assert {row for row in rows if len(row) == 2} == {
        frozenset(pair) for pair in [("Host", "News"), ("Host", "Portraits"), ("Guest", "News")]
    }
    turns = list(csv.DictReader((tmp_path / "guest.csv").read_text("utf-8-sig").splitlines()))
    assert {turn["recorded_at"][:10] for turn in turns} == {"2024-05-27", "2024-05-29"}
    assert all(TURN - 1 < float(turn["start"]) < float(turn["end"]) < 2 * TURN + 1 for turn in turns)


def test_a_set_of_calls(people, tmp_path):
    agent, wanted, second, third = people
    for name, caller in {"a": second, "b": wanted, "c": third}.items():
        save(tmp_path / f"calls/{name}.wav", call(agent, caller))
    for name in "reported.wav", "today.wav":
        save(tmp_path / name, call(agent, wanted))

    [printed] = run_examples(WALKTHROUGHS / "calls.md", tmp_path)
    lines = [line.split()[:2] for line in printed.splitlines()]
    assert (lines[0], lines[-1]) == (["Earlier:", "b.wav"], ["Alert:", "today.wav"])


def test_a_pipeline_with_whisper(people, tmp_path):
    host, guest, *_ = people
    save(tmp_path / "interview.wav", in_turn(host, guest))
    save(tmp_path / "guest.wav", guest())
    transcript = whisper((2, 4, "Tell us about the harbour."), (TURN + 2, TURN + 4, "The harbour was full."))
    (tmp_path / "interview.json").write_bytes(transcript)

    with serving(tmp_path / "data") as server:
        run_examples(WALKTHROUGHS / "whisper.md", tmp_path, server.url)
    [hit] = json.loads((tmp_path / "hits.json").read_bytes())["hits"]
    assert (hit["match"], [segment["text"] for segment in hit["segments"]]) == (
        True,
        ["The harbour was full."],
    )
    subtitles = (tmp_path / "interview.vtt").read_text()
    assert "<v Guest>The harbour was full." in subtitles
    assert "<v Guest>Tell us" not in subtitles
