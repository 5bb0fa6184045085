from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.retrieval import scored
from benchmarks.accuracy.speech import read_clips
from benchmarks.accuracy.truth import Turn, read_truth
from voxseek.common.units import RATE
from voxseek.training.lists import by_session, read_list


def write_chapter(root, speaker, chapter, clips):
    folder = root / speaker / chapter
    folder.mkdir(parents=True)
    for number, samples in enumerate(clips):
        soundfile.write(folder / f"{speaker}-{chapter}-{number:04}.flac", samples, RATE)


def table(capsys, *arguments):
    main([*map(str, arguments), "--neural", "off"])
    header, _, *rows = (line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines())
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def hit(recording, match=False, start=0, end=10):
    return SimpleNamespace(
        recording_id=recording, match=match, segments=[SimpleNamespace(start=start, end=end)]
    )


def test_a_search_is_scored_without_its_own_session():
    indexed = {
        "same session": [Turn("a", "1", 0, 10)],
        "alone": [Turn("a", "2", 0, 10)],
        "in company": [Turn("a", "3", 0, 10), Turn("b", "1", 10, 20)],
        "missed": [Turn("a", "4", 0, 10)],
        "other": [Turn("b", "1", 0, 10)],
    }
    hits = [hit("same session", True), hit("in company", True, 4, 12), hit("other", True), hit("alone")]
    assert dict(scored(hits, Turn("a", "1", 0, 5), indexed)) == pytest.approx(
        {"mAP": (1 + 2 / 3) / 3, "Recall": 1 / 3, "Wrong": 1, "Time precision": 0.75, "Time recall": 0.6}
    )
    assert dict(scored(hits, Turn("c", "1", 0, 5), indexed)) == {"Wrong": 3, "Absent": True}
    assert dict(scored([], Turn("b", "1", 0, 5), indexed)) == {"Wrong": 0}
    assert dict(scored([], Turn("a", "1", 0, 5), indexed)) == {"Wrong": 0, "mAP": 0, "Recall": 0}


def test_librispeech_gives_six_clips_of_a_development_chapter(tmp_path):
    lengths = [4, 21, *[5] * 7]
    write_chapter(tmp_path / "dev-clean", "1", "10", [np.zeros(RATE * seconds) for seconds in lengths])
    write_chapter(tmp_path / "train-clean-100", "2", "20", [np.zeros(RATE * 5)])
    clips = read_clips(tmp_path, np.random.default_rng(0))
    assert [(clip.speaker, clip.session, len(clip.samples())) for clip in clips] == [
        ("1", "10", RATE * 5)
    ] * 6
    assert read_clips(tmp_path / "dev-clean", np.random.default_rng(0)) == clips


def test_real_speech_goes_through_every_archive(speech_folder, tmp_path, capsys, monkeypatch):
    by_speaker = {}
    for session in by_session(read_list(speech_folder / "dev.csv")):
        by_speaker.setdefault(session[0].speaker, []).append(session[0])
    for clips in [clips for clips in by_speaker.values() if len(clips) > 1][:8]:
        for clip in clips[:2]:
            write_chapter(tmp_path / "dev-other", clip.speaker, clip.session, [clip.samples()])
    monkeypatch.setenv("VOXSEEK_DATABASE", f"sqlite:///{tmp_path / 'real.db'}")
    kept = tmp_path / "kept"

    rows = table(capsys, tmp_path, "--keep", kept)
    assert len(rows) == 6 and not (tmp_path / "real.db").exists()
    assert (rows["clean"]["Recordings"], rows["clean"]["Searches"]) == ("14", "16")
    assert float(rows["clean"]["mAP"]) > 0.75  # Chance gives 0.25.
    assert all(row["Absent"] and row["mAP"] for row in rows.values())
    for path, turns in read_truth(kept / "conversations").items():
        assert soundfile.info(path).duration == pytest.approx(max(turn.end for turn in turns), abs=0.3)
    assert table(capsys, kept / "dev.csv", "--archive", "noisy") == {"noisy": rows["noisy"]}
    name = "programmes, clean queries"
    assert table(capsys, kept / "programmes", "--queries", kept / "clean") == {name: rows[name]}


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (None, "no LibriSpeech clips"),
        ("a.wav,x,1,0,5\na.wav,y,1,5,9", "--queries"),
        ("a.wav,x,1,0,soon", "line 2"),
        ("b.wav,x,1,0,5", "no file"),
    ],
)
def test_a_folder_that_cannot_be_measured_is_refused(tmp_path, capsys, truth, message):
    if truth:
        (tmp_path / "a.wav").touch()
        (tmp_path / "truth.csv").write_text(f"file,speaker,session,start,end\n{truth}\n")
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert message in capsys.readouterr().err
