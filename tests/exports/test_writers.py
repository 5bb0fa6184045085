"""Each format is read back by somebody else's parser."""

import csv
import html
import io
from dataclasses import replace
from fractions import Fraction
from pathlib import PurePosixPath, PureWindowsPath

import opentimelineio as otio
import pympi
import pysubs2
import pytest
import webvtt
from hypothesis import example, given
from hypothesis import strategies as st

from voxseek.common.timecode import FrameRate, Timecode
from voxseek.exports import writers
from voxseek.exports.annotation import Annotation, voice_labels
from voxseek.exports.export import Export, file_stem
from voxseek.results import Turn
from voxseek.services.turns.reading import read_turns

PAL, NTSC = FrameRate.named("25"), FrameRate.named("29.97df")
MARKUP = '=<b>Zoë</b> & "co" |D:9 {\\an8} -->'
SPANS = [(0.0, 4.2), (3.0, 3.6), (61.04, 3725.5)]  # The second is an interjection.
LABELS = [MARKUP, "Voice 2", MARKUP]


def annotation(host=MARKUP, text="one\n\ntwo <i>", guest=None, **fields):
    cast = [("a", host, text), ("b", guest, None), ("a", host, None)]
    turns = [
        Turn(start=start, end=end, channel=0, voice_id=id, speaker=name, confirmed=bool(name), text=words)
        for (start, end), (id, name, words) in zip(SPANS, cast, strict=True)
    ]
    return Annotation("id", "the news.wav", "the news", turns, voice_labels(turns), **fields)


def written(format, *annotations, single=True):
    options = {"title": "all", "single": single, "metadata_keys": ["show"], "frame_rate": PAL}
    return "".join(writers.write(annotations, format, **options))


def edl_clips(text, rate):
    timeline = otio.adapters.read_from_string(text, "cmx_3600", rate=float(rate.exact))
    return list(timeline.find_clips())


def test_csv_keeps_text_as_text_and_gives_timecode():
    one = annotation(metadata={"show": "@x"}, timecode=Timecode(PAL, Fraction(36000)))
    rows = list(csv.DictReader(io.StringIO(written("csv", one).removeprefix("\ufeff"), newline="")))
    assert [(float(row["start"]), float(row["end"])) for row in rows] == SPANS
    assert [rows[0][key] for key in ("speaker", "confirmed", "text", "meta.show", "end_timecode")] == [
        f"'{MARKUP}",
        "true",
        "one\n\ntwo <i>",
        "'@x",
        "10:00:04:05",
    ]


def test_subrip_shows_markup_as_it_was_typed():
    cues = pysubs2.SSAFile.from_string(written("srt", annotation(text=None)), format_="srt")
    assert [(cue.start / 1000, cue.end / 1000) for cue in cues] == SPANS
    shown = [cue.text.replace("\u2060", "") for cue in cues]
    assert shown == LABELS
    (worded,) = pysubs2.SSAFile.from_string(written("srt", annotation()), format_="srt")
    assert worded.text.replace("\u2060", "") == f"{MARKUP}: one two <i>"


def test_webvtt_names_voices():
    cues = webvtt.from_string(written("vtt", annotation(text=None)))
    assert (cues[2].start, cues[2].end) == ("00:01:01.040", "01:02:05.500")
    assert [html.unescape(cue.voice) for cue in cues] == LABELS
    (worded,) = webvtt.from_string(written("vtt", annotation()))
    assert html.unescape(worded.text) == "one two <i>"


def test_elan_has_a_tier_for_each_voice(tmp_path):
    one = annotation(text="a\x1b<\uffff", path="/tapes/é #1.wav", timecode=Timecode(PAL, Fraction(3600)))
    (tmp_path / "a.eaf").write_text(written("eaf", one), encoding="utf-8")
    found = pympi.Elan.Eaf(str(tmp_path / "a.eaf"))
    assert {tier: found.get_annotation_data_for_tier(tier) for tier in found.get_tier_names()} == {
        MARKUP: [(0, 4200, "a\\u001b<\\uffff"), (61040, 3725500, "")],
        "Voice 2": [(3000, 3600, "")],
    }
    assert found.media_descriptors[0]["MEDIA_URL"] == "file:///tapes/%C3%A9%20%231.wav"
    assert ("start_timecode", "01:00:00:00") in found.properties


@pytest.mark.parametrize("rate", [PAL, NTSC, FrameRate.named("23.976")], ids=str)
def test_edl_markers_stand_at_source_timecode(rate):
    origin = rate.frame((10, 0, 0, 0)) / rate.exact
    text = written("edl", annotation(timecode=Timecode(rate, origin, has_video=True)))
    assert text.splitlines()[1] == f"FCM: {'' if rate.drop_frame else 'NON-'}DROP FRAME"
    clips = sorted(edl_clips(text, rate), key=lambda clip: clip.source_range.start_time)
    for clip, span in zip(clips, SPANS, strict=True):
        times = clip.source_range.start_time, clip.source_range.end_time_exclusive()
        assert [time.to_seconds() - origin for time in times] == pytest.approx(
            span, abs=float(1 / rate.exact)
        )
        assert clip.name == "the news.wav"
    assert text.count("|D:") == 3
    if not rate.drop_frame:  # The adapter reads no locator with a semicolon.
        assert [clip.markers[0].name.replace("¦", "|") for clip in clips] == LABELS


def test_an_edl_of_several_recordings_lays_turns_end_to_end():
    first = annotation(timecode=Timecode(PAL, Fraction(3600)))
    second = replace(first, name="b.mov", timecode=Timecode(NTSC, NTSC.frame((9, 0, 10, 29)) / NTSC.exact))
    text = written("edl", first, second, annotation(), single=False)
    clips = edl_clips(text, PAL)
    assert [clip.source_range.start_time.to_timecode() for clip in clips[::3]] == [
        "01:00:00:00",
        "09:00:10:24",
        "00:00:00:00",
    ]
    records = [line.split()[-2:] for line in text.splitlines() if line[:1].isdigit()]
    assert [start for start, _ in records] == ["01:00:00:00", *(end for _, end in records[:-1])]
    assert "09:00:10;29 AT 29.97df" in text
    assert text.count("times count from its start") == 3


NAMES = st.text(min_size=1).filter(str.strip)


@given(NAMES, st.none() | NAMES)
@example("Voice 2", None)
@example("a b", "a_b")
@example("#", "#")
def test_labels_tell_voices_apart_whatever_their_names(host, guest):
    for format in ("rttm", "audacity"):
        turns = read_turns(written(format, annotation(host, guest=guest)).encode(), [])
        assert [(turn.span.start, round(turn.span.end, 3)) for turn in turns] == SPANS
        assert turns[0].label == turns[2].label != turns[1].label


@given(st.text())
@example("../..\\CON")
@example("-rf")
@example("語" * 200)
def test_file_names_are_safe(text):
    name = file_stem(text)
    assert name == PurePosixPath(name).name == PureWindowsPath(name).name
    assert 0 < len(name.encode()) <= 80
    assert name.isprintable() and name[0] not in ".- " and name.upper() != "CON"


def test_saving_replaces_nothing_and_leaves_no_part(tmp_path):
    def failing():
        yield bytes(2**17)
        raise OSError

    with pytest.raises(OSError):
        Export.of("a", "csv", failing()).save(tmp_path / "a")
    Export.of("a", "csv", ["é"]).save(tmp_path / "a")
    with pytest.raises(FileExistsError):
        Export.of("a", "csv", ["b"]).save(tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == "é".encode()
