from pathlib import Path

import pytest

from voxseek.errors import InvalidInput, TooLarge
from voxseek.evaluation.trial_files import read_trials
from voxseek.evaluation.trials import MOST_PAIRED, list_trials
from voxseek.training.lists import Clip


def pairs(trials):
    names = [Path(recording.name).stem for recording in trials.recordings]
    return {
        (names[a], names[b]): bool(t)
        for a, b, t in zip(trials.enrolled, trials.tested, trials.target, strict=True)
    }


def write(folder, **files):
    for name in "a.wav", "b.wav", "c.wav":
        (folder / name).touch()
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_bytes(content.encode())
    return folder / "trials"


def test_pairs_from_one_session_are_left_out():
    labels = [("a", "host", "1"), ("b", "host", "1"), ("c", "host", "2"), ("d", "guest", "1")]
    clips = [Clip(Path(name), speaker, session) for name, speaker, session in labels]
    trials = list_trials(clips)
    assert {pair: target for pair, target in pairs(trials).items() if pair[0] == "a"} == {
        ("a", "c"): True,
        ("a", "d"): False,
    }
    assert trials.notes == ("Left out 2 pairs from one session.",)
    assert [len(recording.clips) for recording in list_trials(clips, join_sessions=True).recordings] == [
        2,
        1,
        1,
    ]


def test_a_list_without_sessions_says_so():
    trials = list_trials([Clip(Path("a"), "host"), Clip(Path("b"), "host")])
    assert "no sessions" in trials.notes[0]
    with pytest.raises(InvalidInput, match="sex column"):
        trials.same_sex()


def test_too_long_a_list_is_refused():
    with pytest.raises(TooLarge):
        list_trials([Clip(Path(str(n)), "host") for n in range(MOST_PAIRED + 1)])


@pytest.mark.parametrize(
    "content",
    [
        "1 a.wav b.wav\n0 a.wav c.wav\n",
        "\ufeff# A comment\r\n\r\n 1  a.wav  b.wav \r\n0\ta.wav\tc.wav\t\r\n1 a.wav b.wav",
        "a.wav b.wav target\na.wav c.wav NonTarget\n",
    ],
)
def test_trial_files_of_paths(tmp_path, content):
    trials = read_trials(write(tmp_path, trials=content))
    assert pairs(trials) == {("a", "b"): True, ("a", "c"): False}
    assert trials.speakers.tolist() == [0, 0, 1]


def test_the_audio_may_lie_elsewhere(tmp_path):
    (tmp_path / "audio").mkdir()
    write(tmp_path / "audio")
    (tmp_path / "trials").write_text("1 a.wav b.wav\n")
    assert read_trials(tmp_path / "trials", audio=tmp_path / "audio").recordings[1].clips[0].path.is_file()
    with pytest.raises(InvalidInput, match=r"line 1: there is no file .*--audio"):
        read_trials(tmp_path / "trials")


def test_kaldi_tables_name_speakers_segments_and_sexes(tmp_path):
    path = write(
        tmp_path,
        trials="host u3 target\nhost r3 nontarget\n",
        wav_scp="r1 a.wav\nr2 b.wav\nr3 c.wav\n",
        segments="u1 r1 0 1.5\nu2 r1 2 -1\nu3 r2 1 2\n",
        utt2spk="u1 host\nu2 host\n",
        spk2gender="host f\n",
    )
    host, same, other = read_trials(path).recordings
    assert [(c.path.name, c.start, c.end, c.sex) for c in host.clips] == [
        ("a.wav", 0, 1.5, "f"),
        ("a.wav", 2, None, "f"),
    ]
    assert host.speaker == same.speaker != other.speaker


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trials": "1 a.wav b.wav\n2 a.wav c.wav\n"}, "line 2: .* is not a trial"),
        ({"trials": "1 a.wav b.wav\n0 a.wav b.wav\n"}, "line 2: .* opposite label"),
        ({"trials": "x b.wav target\n", "wav_scp": "x sox a.wav -t wav - |\n"}, "Commands are not run"),
        ({"trials": "x b.wav target\n", "segments": "x a.wav 3 2\n"}, "segments file"),
    ],
)
def test_a_bad_trial_is_named(tmp_path, files, message):
    with pytest.raises(InvalidInput, match=message):
        read_trials(write(tmp_path, **files))


def test_a_list_whose_rows_look_like_trials_is_still_a_list(tmp_path):
    path = write(tmp_path, trials="speaker\tpath\tsession\n1\ta.wav\tx\n1\tb.wav\ty\n0\tc.wav\tz\n")
    assert len(read_trials(path).target) == 6
