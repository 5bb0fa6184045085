import pytest

from voxseek.errors import InvalidInput
from voxseek.services.turns.reading import read_turns

RTTM = (
    "SPEAKER show 1 0.5 2 <NA> <NA> Host <NA> <NA>\nSPEAKER show 1 3 1.25 <NA> <NA> First_guest <NA> <NA>\n"
)


@pytest.mark.parametrize(
    "text",
    [
        RTTM,
        "\ufeff;; made by hand\r\n" + RTTM.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        RTTM.replace("show 1", "another-name 0").replace("First_guest", "First guest"),
        "SPKR-INFO show 1 <NA> <NA> <NA> unknown Host <NA>\n" + RTTM.replace(" <NA>\n", "\n"),
        RTTM + "SPEAKER other 1 0 9 <NA> <NA> Caller <NA> <NA>",
        "0,500000\t2,500000\tHost\n\\\t100.0\t900.0\n3.0\t4.25\tFirst guest",
        '{"turns": [{"start": 0.5, "end": 2.5, "speaker": "Host"},'
        ' {"start": 3, "end": 4.25, "speaker": "First guest"}]}',
    ],
)
def test_every_way_to_write_them_gives_the_same_turns(text):
    turns = read_turns(text.encode(), {"show"})
    assert [(turn.name, turn.channel or 0, turn.span) for turn in turns] == [
        ("Host", 0, (0.5, 2.5)),
        ("First guest", 0, (3, 4.25)),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no turns"),
        (RTTM.encode("utf-16"), "not UTF-8"),
        (RTTM.replace("0.5", "nan").encode(), "Line 1: a turn cannot"),
        (RTTM.replace("1.25", "-1").encode(), "Line 2: a turn cannot"),
        (RTTM.replace("1.25", "soon").encode(), 'Line 2: "soon"'),
        (RTTM.encode() + b"SPEAKER show 1 5", "Line 3 must read"),
        (RTTM.replace("show", "a", 1).replace("show", "b").encode(), "has turns for a, b"),
        (b"1.0\t2.0", "who talks"),
        (b'{"turns": [{"start": 1, "end": 2}]}', "Turn 1 says neither"),
        (b'{"hits": []}', "no list of turns"),
    ],
)
def test_what_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_turns(content, {"show"})
