from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import clip
from tests.folders import listed, put
from voxseek.common.tables import Row
from voxseek.errors import InvalidInput
from voxseek.services.ingest.sheet_dates import read_dates


def sheet(folder, text):
    return put(folder.parent / "sheet.csv", text.encode())


def dates(*cells, order=None):
    rows = [Row(Path("sheet.csv"), line, {"date": cell}) for line, cell in enumerate(cells, 2)]
    return [moment and f"{moment:%Y-%m-%d %H:%M:%S}" for moment in read_dates(rows, "date", order)]


def test_a_sheet_describes_files_and_a_changed_one_needs_no_indexing(archive, folder):
    text = "\ufeffArchive list;;;\r\nFile;Name;Recorded at;Show\r\nradio/a.wav;Opening;31.05.2024;News\r\n"
    report = archive.index(folder, metadata=sheet(folder, text + "deep\\C.WAV;;01.02.2024 14:30;Talk\r\n"))
    found = listed(archive, folder)
    assert (report.described, report.unused_rows) == (2, [])
    assert (found["a.wav"].name, found["a.wav"].metadata) == ("Opening", {"Show": "News"})
    assert (found["deep/c.wav"].name, found["deep/c.wav"].recorded_at) == (
        "c.wav",
        datetime(2024, 2, 1, 14, 30, tzinfo=UTC),
    )
    changed = sheet(folder, text + "c;;;\r\nb.wav;;;Talk\r\n")
    report = archive.index(folder, metadata=changed, wait=False)
    assert (report.described, report.queued) == (2, 0)
    assert [hit.name for hit in archive.search(clip(0), metadata={"Show": "Talk"}).hits] == ["b.wav"]
    assert archive.index(folder, metadata=changed).described == 0


def test_rows_that_name_no_file_or_several_are_reported(local, folder):
    put(folder / "other" / "c.wav", clip(3, seconds=3))
    put(folder / "other" / "a.wav", clip(4, seconds=3))
    text = "path,show\nc.wav,x\nwrong/b.wav,x\n,x\na.wav,top\nradio/a.wav,y\n"
    report = local.index(folder, metadata=sheet(folder, text), wait=False)
    assert [(row.line, row.reason.split(".")[0]) for row in report.unused_rows] == [
        (2, "It matches 2 files"),
        (3, "It matches no indexed file"),
        (4, "It matches no indexed file"),
        (6, "Line 5 describes the same file"),
    ]
    described = {name: one.metadata for name, one in listed(local, folder).items() if one.metadata}
    assert described == {"a.wav": {"show": "top"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,date\na.wav,2024-01-01\nb.wav,01/02/2024\n", 'line 3: the date "01/02/2024" .* --dates dmy'),
        ("path,show\na.wav,x\na.wav,y\n", "line 3: .* on line 2 too"),
        (f"path,name\na.wav,{'x' * 2000}\n", "line 2: name"),
        ("path,show\n", "no rows"),
        ("clip,show\na.wav,x\n", 'no column "path"'),
    ],
)
def test_a_faulty_sheet_changes_nothing(local, folder, text, message):
    with pytest.raises(InvalidInput, match=message):
        local.index(folder, metadata=sheet(folder, text))
    assert not local.settings.data.exists()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-31T16:30:00+02:00",
        "2024-05-31 14:30 UTC",
        "2024/5/31 14:30",
        "5/31/2024 2:30:00 PM",
        "31.05.2024, 14:30",
        "31-May-2024 14:30",
        "Friday, May 31st, 2024 2:30\u202fp.m.",
    ],
)
def test_spellings_of_one_moment(cell):
    assert dates(cell) == ["2024-05-31 14:30:00"]


def test_the_order_comes_from_the_option_or_the_column():
    assert dates("01/02/2024", order="mdy") == ["2024-01-02 00:00:00"]
    assert dates("01/02/68", order="dmy") == ["1968-02-01 00:00:00"]
    assert dates("01/02/2024", "", "13/02/2024")[:2] == ["2024-02-01 00:00:00", None]
    assert dates("02/02/2024 12:05 AM") == ["2024-02-02 00:05:00"]


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024"],
        ["01/02/2024", "13/02/2024", "02/13/2024"],
        ["31/05/24"],
        ["45443"],
        ["87"],
        ["May 24"],
        ["1990-91"],
        ["c. 1990"],
        ["30/02/2024"],
        ["2024-13-01"],
    ],
)
def test_dates_are_not_guessed(cells):
    with pytest.raises(InvalidInput, match=f'line 2: .*"{cells[0]}"'):
        dates(*cells)


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), st.sampled_from("/.-"))
def test_any_moment_survives_each_order(moment, mark):
    for order, pattern in {"dmy": "%d/%m/%Y %H:%M:%S", "mdy": "%m/%d/%Y %I:%M:%S %p"}.items():
        assert dates(moment.strftime(pattern.replace("/", mark)), order=order) == [
            f"{moment:%Y-%m-%d %H:%M:%S}"
        ]


def test_a_sheet_from_a_windows_machine(local, folder):
    text = "File name,Date recorded\nD:\\Archive\\deep\\c.wav,2024-05-31\n"
    assert local.index(folder, metadata=sheet(folder, text), wait=False).unused_rows == []
    assert listed(local, folder)["deep/c.wav"].recorded_at == datetime(2024, 5, 31, tzinfo=UTC)


@pytest.mark.parametrize("indexed", ["", "2024", "2024/0531.wav"])
@pytest.mark.parametrize(
    ("rows", "used"),
    [
        ([r"D:\Radio\2023\0531.wav", r"D:\Radio\2024\0531.wav"], 1),
        ([r"D:\Tapes\2023\0531.wav", r"D:\Tapes\2024\0601.wav"], None),
        ([r"D:\Radio\2023\0531.wav"], None),
        ([r"\\server\share\2023\0531.wav", r"\\server\share\2024\0531.wav"], 1),
        (["2023/0531.wav", "/radio/2023/0531.wav"], None),
    ],
)
def test_a_row_whose_folders_contradict_the_file_is_not_used(local, tmp_path, indexed, rows, used):
    folder = put(tmp_path / "radio" / "2024" / "0531.wav", clip(0, seconds=4)).parents[1]
    text = "path,row\n" + "".join(f"{row},{number}\n" for number, row in enumerate(rows))
    report = local.index(folder / indexed, metadata=sheet(folder, text), wait=False)
    assert local.recordings().recordings[0].metadata == ({} if used is None else {"row": str(used)})
    assert [row.line - 2 for row in report.unused_rows] == [n for n in range(len(rows)) if n != used]


def test_an_empty_cell_takes_back_only_what_a_sheet_set(archive, folder):
    archive.index(folder, metadata=sheet(folder, "path,show,desk,note\na.wav,News,1,\n"), wait=False)
    recording = listed(archive, folder)["a.wav"]
    archive.update(recording.id, metadata={"note": "mine", "desk": "2"})
    archive.index(folder, metadata=sheet(folder, "path,show,desk,note\na.wav,,,\n"), wait=False)
    assert archive.recording(recording.id).metadata == {"note": "mine", "desk": "2"}


def test_labels_edited_by_hand_outlast_cells_that_have_not_changed(archive, folder):
    text = "path,show,topics[],desk\na.wav,News,art;war,1\n"
    archive.index(folder, metadata=sheet(folder, text), wait=False)
    recording = listed(archive, folder)["a.wav"]
    archive.update(recording.id, metadata={"show": "Talk", "topics": ["art", "war", "mine"], "desk": None})
    assert archive.index(folder, metadata=sheet(folder, text), wait=False).described == 0
    archive.index(folder, metadata=sheet(folder, text.replace("News", "Sport")), wait=False)
    assert archive.recording(recording.id).metadata == {"show": "Sport", "topics": ["art", "war", "mine"]}


def test_a_name_and_date_edited_by_hand_outlast_cells_that_have_not_changed(local, folder):
    text = "path,name,date\na.wav,News,May 2024\n"
    local.index(folder, metadata=sheet(folder, text), wait=False)
    edited = local.update(listed(local, folder)["a.wav"].id, name="Mine", recorded_at="1985-03")
    assert local.index(folder, metadata=sheet(folder, text), wait=False).described == 0
    assert local.recording(edited.id) == edited
    local.index(folder, metadata=sheet(folder, text.replace("May", "June")), wait=False)
    assert (local.recording(edited.id).name, local.recording(edited.id).recorded_at.month) == ("Mine", 6)


def test_years_months_and_several_values(local, folder):
    text = (
        "path,date,topics[],cast [;],note,length [s]\n"
        'a.wav,1990,war; peace |art,"Doe, J.; Roe, M.","one; two, three|four",1;2\n'
        "b.wav,May 1990,war;,,,\n"
        "deep/c.wav,31/05/1990,,,,\n"
    )
    assert local.index(folder, metadata=sheet(folder, text), wait=False).described == 3
    found = listed(local, folder)
    assert [(f"{one.recorded_at:%Y-%m-%d}", one.date_precision) for _, one in sorted(found.items())] == [
        ("1990-01-01", "year"),
        ("1990-05-01", "month"),
        ("1990-05-31", None),
    ]
    assert found["a.wav"].metadata == {
        "topics": ["war", "peace", "art"],
        "cast": ["Doe, J.", "Roe, M."],
        "note": "one; two, three|four",
        "length [s]": "1;2",
    }
    assert found["b.wav"].metadata == {"topics": "war"}
    assert local.index(folder, metadata=sheet(folder, text), wait=False).described == 0
    sharper = sheet(folder, "path,date,topics[]\na.wav,1990-01,\n")
    assert local.index(folder, metadata=sharper, wait=False).described == 1
    now = listed(local, folder)["a.wav"]
    assert (now.date_precision, "topics" in now.metadata) == ("month", False)
