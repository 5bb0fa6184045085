import json
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.transcripts import srt, vtt, whisper
from voxseek.common.tokens import tokens
from voxseek.common.transcript import AssignedWords
from voxseek.errors import InvalidInput
from voxseek.services.transcripts.words import read_transcript

CUES = (0, 2, "Good evening, Zoë."), (2, 4, "It was in\n1990")


def said(content, *voices, corrected=False):
    words = AssignedWords(read_transcript(content, None), voices, corrected=corrected)
    return [words.texts[at] for at in range(len(voices))]


@pytest.mark.parametrize("write", [srt, vtt, whisper])
@pytest.mark.parametrize(("start", "newline"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"\n", b"\r")])
def test_each_format_gives_the_same_words(write, start, newline):
    assert read_transcript(start + write(*CUES).replace(b"\n", newline), 4).text == (
        " Good evening, Zoë. It was in 1990"
    )


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (srt((0, 1, r"{\an8}<i>Tom</i> &amp; <font color=red>Jerry</font> 1 < 2")), "Tom & Jerry 1 < 2"),
        (
            b"WEBVTT\nKind: captions\n\nNOTE no words\n\n"
            b"intro\n00:01.000 --> 00:02.000 line:0\n<v Host>a &lt;b&gt;",
            "a <b>",
        ),
        (
            vtt(
                (0, 2, " \none<00:00:01.000><c> two</c>"),
                (2, 2.01, "one two\n "),
                (2.01, 4, "one two\nthree"),
            ),
            "one two three",
        ),
        (srt((0, 1, "No."), (1, 2, "No.")), "No. No."),
        (srt((0, 1, "今天天气\n很好"), (1, 2, "我们走")), "今天天气很好我们走"),
        (srt((0, 1, "a\0b")), "a b"),
        (srt((0, 1, "\x1b[32mcafe\u0301\x1b[0m")), "café"),
        (
            b'{"segments": [{"start": 0, "end": 2, '
            b'"words": [{"word": "in", "start": 0, "end": 1}, {"word": "2014"}]}]}',
            "in 2014",
        ),
        (b'{"words": [{"word": "a", "start": 0, "end": 1}, {"word": "b", "start": 1, "end": 2}]}', "a b"),
        (
            json.dumps({"segments": [{"start": 0, "end": 1, "text": " No word times"}]}).encode(),
            "No word times",
        ),
    ],
)
def test_what_programs_write_becomes_plain_words(content, text):
    assert read_transcript(content, None).text.strip() == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no cues"),
        (b"Just some notes", "no cues"),
        (srt((0, 1, "é")).decode().encode("cp1252"), "UTF-8"),
        (srt(*CUES).replace(b"00:00:04,000", b"soon"), "Line 6"),
        (vtt(*CUES).replace(b"00:00:04.000", b"00:00:04,000"), "Line 6"),
        (srt((3, 1, "a")), "from 3 s to 1 s"),
        (srt((0, 1, "<i></i>")), "no words"),
        (srt((0, 1, "<a" * 9000)), "at most"),
        (srt((60, 61, "a")), "after the recording's end"),
        (whisper(*CUES)[:-9], "Whisper"),
        (b'{"segments": [{"start": NaN, "end": 1}]}', "start"),
        (b'{"title": "x"}', "segments"),
    ],
)
def test_what_cannot_be_read_is_refused(content, message):
    with pytest.raises(InvalidInput, match=message):
        read_transcript(content, 10)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("L\u2019ÉTÉ", "l'ete"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("İzmir", "izmir"),
        ("ΟΔΌΣ", "οδος"),
        ("e\u0301", "é"),
    ],
)
def test_case_and_accents_are_folded(one, other):
    assert tokens(one) == tokens(other)


def test_marks_that_are_letters_stay():
    assert tokens("がき") != tokens("かき")
    assert tokens("किताब पढ़ो")[0] == "किताब"


def test_a_late_cue_stays_whole_and_a_shared_one_is_split():
    turns = [(0, 4)], [(4, 8)]
    assert said(srt((0.6, 4.6, "This is all mine to say."), (4.6, 8, "Mine.")), *turns) == [
        {0: "This is all mine to say."},
        {0: "Mine."},
    ]
    assert said(srt((2, 6, "Are you well? Yes, I am quite well.")), *turns) == [
        {0: "Are you well?"},
        {0: "Yes, I am quite well."},
    ]
    assert said(whisper((0, 5, "a b c d e")), *turns) == [{0: "a b c d"}, {0: "e"}]


def test_words_in_a_pause_go_to_the_nearest_turn_unless_users_said_that_nobody_talks():
    content, turns = srt((0, 2, "One."), (4, 5, "Two."), (60, 62, "A song.")), [(0, 2), (9, 10)]
    assert said(content, turns) == [{0: "One. Two."}]
    assert said(content, turns, corrected=True) == [{0: "One."}]


def test_a_remark_during_a_long_turn_goes_to_the_one_who_made_it():
    content = whisper((0, 6, "a b c d e f"), (2, 3, "Right."))
    assert said(content, [(0, 6)], [(2, 3)]) == [{0: "a b c d e f"}, {0: "Right."}]


@given(
    st.lists(st.lists(st.floats(0.1, 2), min_size=2, max_size=6), min_size=1, max_size=3),
    st.lists(st.tuples(st.floats(0, 5), st.floats(0.1, 4), st.integers(1, 6)), min_size=1, max_size=6),
    st.sampled_from([srt, vtt, whisper]),
)
def test_every_word_is_in_one_turn(steps, shapes, write):
    voices = [list(pairwise(accumulate(own)))[::2] for own in steps]
    cues = [
        (round(start, 2), round(start + length, 2), " ".join(f"w{cue}x{at}" for at in range(count)))
        for cue, (start, length, count) in enumerate(shapes)
    ]
    given_out = [
        word for own in said(write(*cues), *voices) for text in own.values() for word in text.split()
    ]
    assert sorted(given_out) == sorted(word for *_, text in cues for word in text.split())
