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
        RTTM.replace("First_guest <NA>", "First guest").replace("Host <NA>", "Host 0.93"),
        RTTM.replace("guest <NA> <NA>", "guest <NA> <NA> unsure"),
        '# start\tend\n"0.5"\t"2.5"\t"Host"\n3\t4.25\t"First\xa0guest"\t\n""\t""',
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


def test_labels_keep_their_numbers_and_quotes_and_compose_their_accents():
    rttm = RTTM.replace("Host", "Voice 2").replace("First_guest", "Zoe\u0308").replace("show", "cafe\u0301")
    turns = read_turns(f"{rttm}SPEAKER other 1 0 9 <NA> <NA> 7 <NA> <NA>".encode(), {"café"})
    assert [turn.label for turn in turns] == ["Voice 2", "Zoë"]
    labels = b'0\t1\t"Doc" Lee\n1\t2\t"""Doc"" Lee"'
    assert [turn.label for turn in read_turns(labels, set())] == ['"Doc" Lee'] * 2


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
        (RTTM.replace("Host", "<NA>").encode(), "Line 1 must read"),
        (RTTM.replace("1.25", "1 200.5").encode(), "Line 2 must read"),
        (b"0\t1 200.5\tHost", '"1 200.5" is not'),
        (b"#REF!\t2\tHost\n3\t4\tGuest", 'Line 1: "#REF!"'),
        (b"1.0;2.0;Host", "between tabs"),
        (b"1.0\t2.0", "who talks"),
        (b'{"turns": [{"start": 1, "end": 2}]}', "Turn 1 says neither"),
        (b'{"hits": []}', "no list of turns"),
    ],
)
def test_what_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_turns(content, {"show"})
