import csv
import io
import json
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from tests.clips import clip
from tests.processes import run
from voxseek import Archive
from voxseek.app.cli.main import main
from voxseek.app.cli.output import times
from voxseek.results import Segment

NAME = "=cmd|x \x1b[31m\nnews.wav"


@pytest.fixture
def voxseek(tmp_path, monkeypatch):
    """Runs a command beside query.wav, on an archive with recordings `wanted` and `other`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "query.wav").write_bytes(clip(0, 1))
    with Archive(tmp_path / "data") as archive:
        archive.add(clip(0), id="wanted", name=NAME, metadata={"note": "@SUM(A1)"})
        archive.add(clip(1), id="other", name="other.wav")

    def invoke(command, succeeds=True, **options):
        result = CliRunner().invoke(
            main, command, env={"VOXSEEK_DATA": "data"}, catch_exceptions=False, **options
        )
        assert (result.exit_code == 0) == succeeds, result.stderr
        return result.stdout if succeeds else result.stderr

    return invoke


def test_help_imports_none_of_the_engine():
    script = (
        "import sys; from voxseek.app.cli.main import main; main(['--help'], standalone_mode=False);"
        "print('heavy:', *{'numba', 'sqlalchemy', 'av', 'numpy', 'fastapi'} & set(sys.modules))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "search" in printed
    assert printed.splitlines()[-1] == "heavy:"


def test_a_search_with_cached_kernels_does_not_import_scipy(tmp_path):
    (tmp_path / "query.wav").write_bytes(clip(0, 1))
    with Archive(tmp_path / "data") as archive:
        for name in ("first airing", "second airing"):
            archive.add(clip(0), name=name)
    script = (
        "import sys; from voxseek.app.cli.main import main;"
        "main(['search', 'query.wav', '--data', 'data', '--neural', 'off'], standalone_mode=False);"
        "print('scipy.linalg' in sys.modules)"
    )
    command = [sys.executable, "-c", script]
    printed = [subprocess.check_output(command, cwd=tmp_path, text=True) for _ in range(2)][-1]
    assert "airing" in printed
    assert printed.splitlines()[-1] == "False"


def test_a_search_makes_no_archive(tmp_path):
    (tmp_path / "query.wav").write_bytes(clip(0))
    failed = run("search", tmp_path / "query.wav", "--data", tmp_path / "typo", check=False)
    assert (failed.returncode, failed.stdout, (tmp_path / "typo").exists()) == (1, "", False)
    assert "There is no archive" in failed.stderr


def test_the_demo_finds_its_synthetic_speaker():
    printed = CliRunner().invoke(main, "demo", catch_exceptions=False).stdout
    assert "synthetic" in printed
    best = printed.partition("talks at")[2].splitlines()[1:4]
    assert sorted(line.split()[4] for line in best) == [
        "programme-1.wav",
        "programme-3.wav",
        "programme-5.wav",
    ]


def test_every_format_gives_the_same_hit_and_keeps_names_as_text(voxseek):
    hit = json.loads(voxseek("search - --json --limit 1", input=clip(0, 1)))["hits"][0]
    start, end = hit["segments"][0].values()
    assert hit["name"] == NAME

    table = voxseek("search query.wav")
    assert len(table.splitlines()) == 3
    assert "\x1b" not in table
    assert f"0:{round(start):02}-0:{round(end):02}" in table.splitlines()[1]

    row = next(csv.DictReader(io.StringIO(voxseek("search query.wav --format csv"))))
    assert (row["name"], row["meta.note"], float(row["end"])) == (
        "'=cmd|x \\u001b[31m\nnews.wav",
        "'@SUM(A1)",
        end,
    )

    rttm = voxseek("search query.wav --format rttm").splitlines()[0].split()
    assert (len(rttm), rttm[2], float(rttm[3]), rttm[7]) == (10, "1", start, "query")
    assert float(rttm[4]) == pytest.approx(end - start)

    label = voxseek("search query.wav --format audacity").splitlines()[0].split("\t")
    assert (len(label), float(label[0]), float(label[1])) == (3, start, end)


def test_no_output_holds_a_terminal_escape(voxseek, tmp_path):
    text = "\x1b]0;title\x07\x9b2J\u202e\r."
    (tmp_path / f"{text}.txt").write_text("notes")
    (tmp_path / "sheet.csv").write_text(f'path,recorded_at\nquery.wav,"{text}"\n', encoding="utf-8")
    voxseek(["recordings", "update", "other", "--name", text, "--meta", f"{text}={text}"])
    shown = [
        *(
            voxseek(f"search query.wav --format {style}")
            for style in ("table", "json", "csv", "rttm", "audacity")
        ),
        *map(
            voxseek,
            ("recordings show other", "recordings list", "index . --workers 0", "index . --workers 0 --json"),
        ),
        voxseek("index . --metadata sheet.csv", succeeds=False),
        voxseek(["search", text], succeeds=False),
    ]
    for output in shown:
        assert "title" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e\r"), output
    assert text in [hit["name"] for hit in json.loads(shown[1])["hits"]]


def test_what_a_limit_or_a_date_filter_leaves_out_is_said(voxseek):
    def remarks(command):
        return CliRunner().invoke(main, f"{command} --data data").stderr

    assert "add --offset 1" in remarks("search query.wav --format csv --limit 1")
    assert "Cut short" not in remarks("search query.wav --format csv --limit 2")
    assert "2 people recur" in remarks("recurring --min-recordings 1 --limit 1")
    for command in ("search query.wav", "recordings list", "recurring", "recordings erase --dry-run"):
        said = remarks(f"{command} --after 2020-01-01")
        assert ("left out 2 recordings that have no date" in said, "Metadata" in said) == (True, False)
        assert "left out 1 recording " in remarks(f"{command} --after 2020-01-01 --meta note=@SUM(A1)")
    for one in ("wanted", "other"):
        voxseek(f"recordings update {one} --recorded-at 2019-01-01")
    assert remarks("search query.wav --after 2020-01-01").startswith("No voice passes the date filter.\n")


def test_a_table_joins_turns_across_short_pauses():
    spans = [(0, 4), (5.5, 9), (11, 15), (20, 30)]
    assert times([Segment(start=start, end=end) for start, end in spans]) == "0:00-0:15, 0:20-0:30"


def test_recordings_of_one_name_are_told_apart(voxseek, tmp_path):
    tapes = [tmp_path / year / "may" / "0531.wav" for year in ("2023", "2024")]
    for take, tape in enumerate(tapes, 2):
        tape.parent.mkdir(parents=True)
        tape.write_bytes(clip(0, take))
    with Archive(tmp_path / "data") as archive:
        archive.index(*tapes)
        archive.add(clip(2), id="copy", name="other.mp3")
    for command in ("search query.wav", "search query.wav --format audacity", "recordings list"):
        words = set(voxseek(command).replace(":", " ").split())
        assert words > {"other.mp3", "2023/may/0531.wav", "2024/may/0531.wav"}, command
    files = {line.split()[1] for line in voxseek("search query.wav --format rttm").splitlines()}
    assert files > {"2023/may/0531", "2024/may/0531", "other#other", "other#copy"}
    rows = csv.DictReader(io.StringIO(voxseek("search query.wav --format csv")))
    assert {row["path"] for row in rows} == {"", *map(str, tapes)}


def test_recordings_are_managed_from_the_terminal(voxseek, tmp_path):
    added = json.loads(voxseek("recordings add query.wav --id third --meta show=news --json"))
    assert (added["name"], added["status"]) == ("query.wav", "ready")
    assert "meta.desk: 2" in voxseek("recordings update third --meta desk=2 --remove-meta show")
    assert len(voxseek("recordings list --meta desk=2").splitlines()) == 2
    voxseek("recordings excerpt third --start 1 --end 2 --out part.wav")
    assert (tmp_path / "part.wav").stat().st_size == 44 + 32000
    assert "exists" in voxseek("recordings excerpt third --out query.wav", succeeds=False)
    voxseek(f"recordings model {added['voices'][0]['id']} --out voice.voxseek")
    assert "query.wav" in voxseek("search voice.voxseek --limit 1")
    for command in ("identify", "speakers enrol host", "compare query.wav"):
        assert "only a search" in voxseek(f"{command} voice.voxseek", succeeds=False)
    assert "Queued nothing" in voxseek("recordings retry third")
    assert voxseek("recordings erase --meta desk=2 --dry-run") == "third\n"
    voxseek("recordings erase --meta desk=2", input="n\n", succeeds=False)
    assert "3 ready" in voxseek("status")
    voxseek("recordings erase --meta desk=2 --yes")
    voxseek("recordings erase other")
    assert json.loads(voxseek("status --json"))["recordings"]["ready"] == 1
    assert "recording other" in voxseek("audit")
    voxseek("backup all.zip")
    voxseek("restore all.zip --data copy")
    assert "id: wanted" in voxseek("recordings show wanted --data copy")


def test_speakers_are_managed_from_the_terminal(voxseek):
    voxseek("speakers enrol draft query.wav")
    voxseek("speakers update draft --name host --watch 1")
    wanted, other = json.loads(voxseek("search --speaker host --json"))["hits"]
    voxseek(f"speakers enrol twin --voice {wanted['voice_id']}")
    voxseek("speakers merge twin host")
    voxseek(f"speakers reject host {other['voice_id']}")
    assert "not them" in voxseek("speakers show host")
    assert voxseek("identify --recording wanted").splitlines()[1].startswith("host")
    voxseek("recordings add query.wav")
    assert "query.wav" in voxseek("feed")
    assert "host" in voxseek("recurring")
    assert "host" in voxseek(f"person {json.loads(voxseek('recurring --json'))['people'][0]['id']}")
    assert json.loads(voxseek("review --json"))["next"] is None
    assert "same person" in voxseek("compare query.wav query.wav")
    voxseek("speakers forget host")
    assert voxseek("speakers list") == ""


def test_enrolling_a_known_name_in_other_capitals_is_remarked(voxseek):
    def remarks(name):
        return CliRunner().invoke(main, f"speakers enrol {name} query.wav --data data").stderr

    assert ["beside host" in remarks(name) for name in ("host", "host", "Host")] == [False, False, True]


def test_a_comparison_of_strangers_gives_no_odds_of_one_in_one(voxseek, speech_folder, tmp_path):
    verdicts = ""
    for path in sorted((speech_folder / "dev").iterdir())[::200]:
        (tmp_path / "stranger.opus").write_bytes(path.read_bytes())
        verdicts += voxseek("compare query.wav stranger.opus")
    assert "which most other people" in verdicts and "1 in 1 other" not in verdicts


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("search absent.wav", "absent.wav is not there"),
        ("search data", "a folder"),
        ("search", "--speaker NAME"),
        ("search host", "put --speaker"),
        ("search --recording other.wav", "no recording with the id"),
        ("status --data data/voxseek.db", "Name the folder"),
        ("recordings update other --name ' '", "only spaces"),
        ("recordings add query.wav --name ' '", "only spaces"),
        ("search query.wav --limit many", "limit"),
        ("search query.wav --meta show", "KEY=VALUE"),
        ("search query.wav --model query.wav", "not a whole model"),
        ("status --database mysql://localhost/db", "PostgreSQL"),
        ("recordings erase", "Give either"),
        ("search --speaker a --speaker b", "--speaker is given 2 times"),
        ("search query.wav --fold --no-fold", "--fold or --no-fold is given 2 times"),
        ("search query.wav --json --format csv", "either --json or --format"),
        ("recordings erase --before=2020-01-01 --before 2030-01-01 --yes", "--before is given 2 times"),
        ("index . --data one --data other", "--data is given 2 times"),
        ("recordings excerpt other --out x.mp4", "name it .wav"),
        ("speakers sample-audio host 1 --out x.MP3", "name it .wav"),
        ("recordings update other --recorded-at 0024-05-31", "from 1800 to 2999"),
    ],
)
def test_mistakes_get_a_message(voxseek, command, cause):
    assert cause in voxseek(command, succeeds=False)


def test_refusals_are_listed_and_dismissed(voxseek, tmp_path):
    (tmp_path / "broken.flac").write_bytes(b"fLaC" + bytes(100))
    cause = voxseek("recordings add broken.flac", succeeds=False).splitlines()[-1].removeprefix("Error: ")
    assert [part in voxseek("refusals list") for part in ("broken.flac", cause)] == [True, True]
    assert "--all" in voxseek("refusals dismiss", succeeds=False)
    voxseek("refusals dismiss --all")
    assert json.loads(voxseek("refusals list --json"))["refusals"] == []


def test_suggestions_are_confirmed_and_cut_and_their_speaker_ignored(voxseek, tmp_path):
    voxseek("speakers enrol host query.wav")
    voxseek("speakers confirm host")
    voxseek("clips --speaker host --out host.zip")
    voxseek("speakers update host --ignored")
    with Archive("data") as archive:
        assert archive.recording("wanted").voices[0].speaker == "host"
        assert archive.speaker("host").ignored
    with zipfile.ZipFile(tmp_path / "host.zip") as clips:
        assert any(name.endswith(".wav") for name in clips.namelist())


def test_labels_are_set_on_all_that_a_filter_finds(voxseek):
    change = "metadata update --contains note=sum --add topic=politics --add topic=weather"
    voxseek(f"{change} --dry-run")
    assert "topic" not in voxseek("metadata list")
    voxseek(f"{change} --yes")
    with Archive("data") as archive:
        topics = [archive.recording(id).metadata.get("topic") for id in ("wanted", "other")]
    assert topics == [["politics", "weather"], None]


def test_a_key_is_revoked(voxseek):
    key = voxseek("keys create newsroom --scope search").strip()
    with Archive("data") as archive:
        assert archive.services.access.authenticate(key) == ("newsroom", "search")
    voxseek("keys revoke newsroom")
    with Archive("data") as archive:
        assert archive.services.access.authenticate(key) is None
