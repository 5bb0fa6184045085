import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxseek.common.tables import read_table, spreadsheet_safe
from voxseek.errors import InvalidInput
from voxseek.training.lists import Clip, by_session, read_list

REQUIRED = [("path", "file"), ("speaker",)]


def written(folder, content):
    path = folder / "list.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("path,speaker\na b.wav,007\n", 2),
        ("\ufeffpath,speaker\r\na b.wav,007", 2),
        ("path,speaker\ra b.wav,007\r", 2),
        ("path;speaker;;\na b.wav;007;;\n;;;\n", 2),
        ("sep=;\nspeaker;file\n007;a b.wav\n", 3),
        ("path\tspeaker\na b.wav\t007\n", 2),
        ('Calls, week 1; all\n\n,,\n, Path , "SPEAKER"\n\n, a b.wav , "007"\n', 6),
        ("path,speaker,note\npath,speaker,note\na b.wav,007\n", 3),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content, line):
    (row,) = read_table(written(tmp_path, content), required=REQUIRED)
    assert (row.get("path", "file"), row.get("speaker"), row.get("note"), row.line) == (
        "a b.wav",
        "007",
        "",
        line,
    )


def test_headers_keep_their_spelling(tmp_path):
    (row,) = read_table(written(tmp_path, "File; Recorded At \na,b.wav;1,5\n"), required=[["file"]])
    assert row.cells == {"File": "a,b.wav", "Recorded At": "1,5"}
    assert row.header("recorded_at") == "Recorded At"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Title\npath;who\na;b\n", 'line 2: the header has no column "speaker"'),
        ("path,speaker,Speaker\n", "line 1: two columns"),
        ("path,speaker\na,b\nc,d,e\n", "line 3: 3 cells under 2 columns"),
        ('path,speaker\na,b\nc,"d\ne,f', "line 3: a quote is opened and never closed"),
        ('path,speaker\nc,"d', "line 2: a quote is opened and never closed"),
        ("path,speaker\né,b\n".encode("cp1252"), "CSV UTF-8"),
        ("path,speaker\na,b\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_message_names_the_line_and_cause(tmp_path, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_table(written(tmp_path, content), required=REQUIRED)


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"Cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv", required=REQUIRED)


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.text('a1é ,;|"\t\n').map(lambda text: f"<{text}>"), min_size=2, max_size=2), max_size=4
    ),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["path", "speaker"], *rows])
    read = read_table(written(tmp_path_factory.getbasetemp(), text.getvalue()), required=REQUIRED)
    assert [list(row.cells.values()) for row in read] == rows


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", " =a", "\t=a"])
def test_formulas_stay_text(text):
    assert spreadsheet_safe(text) == "'" + text
    assert spreadsheet_safe("a" + text) == "a" + text


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "calls").mkdir()
    (tmp_path / "calls" / "a.wav").touch()
    (tmp_path / "b.wav").touch()
    return tmp_path


def test_a_list_with_every_column(folder):
    content = (
        "File;Speaker;Session;Gender;Channel;Start;End\n"
        "calls\\a.wav;host;monday;Female;1,0;1,5;1:02:03,5\n"
        f"{folder / 'b.wav'};guest;0;;;;\n"
        "b.wav;guest;;N/A;;0;\n"
    )
    assert read_list(written(folder, content)) == [
        Clip(folder / "calls" / "a.wav", "host", "monday", "f", 1, 1.5, 3723.5),
        Clip(folder / "b.wav", "guest"),
    ]


def test_labels_and_accents_as_other_programs_write_them(folder):
    (folder / "\xe9.wav").touch()
    (clip,) = read_list(written(folder, "path,speaker,session\ne\u0301.wav,he\u0301,7.0\n"))
    assert (clip.path.is_file(), clip.speaker, clip.session) == (True, "h\xe9", "7")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c.wav,host", "there is no file"),
        ("b.wav,", "the speaker is empty"),
        ("b.wav,Host", '"Host" is "host" above'),
        ("b.wav,host,1", 'the sex is "1"'),
        ("b.wav,host,,left", 'the channel is "left"'),
        ("b.wav,host,,64", 'the channel is "64"'),
        ("b.wav,host,,,-1", 'the start is "-1"'),
        ("b.wav,host,,,1e999", "past the longest recording"),
        ('b.wav,host,,,"1,234"', "can be read two ways"),
        ("b.wav,host,,,5,5", "is not after the start"),
        ("calls/a.wav,guest", "line 2 lists the same audio"),
    ],
)
def test_a_bad_row_of_a_list_is_named(folder, row, message):
    with pytest.raises(InvalidInput, match=f"line 3: .*{message}"):
        read_list(written(folder, f"path,speaker,sex,channel,start,end\ncalls/a.wav,host\n{row}\n"))


def test_without_a_session_only_the_file_groups_clips(folder):
    rows = [
        "b.wav,host,,1",
        "b.wav,host,,2",
        "calls/a.wav,host,,1",
        "b.wav,guest,x,3",
        "calls/a.wav,guest,x,3",
    ]
    clips = read_list(written(folder, "\n".join(["path,speaker,session,start", *rows])))
    assert by_session(clips) == [clips[:2], clips[2:3], clips[3:]]
