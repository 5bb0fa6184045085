import io
import json
import zipfile

import numpy as np
import pytest
import soundfile

from tests.clips import clip, programme
from tests.services.reports.conftest import table
from tests.transcripts import srt
from voxseek.audio.synthetic import utterance
from voxseek.errors import InvalidInput, NotFound


def listed(archive, **options):
    found = archive.appearances(**options).appearances
    return [(one.speaker, one.recording_id, one.rebroadcast_of) for one in found]


def totals(archive, **options):
    return [(row.speaker, row.group, row.seconds) for row in archive.talk_time(**options).rows]


def test_appearances(station):
    station.enrol("host", clip(0, 7))  # An enrolled clip is no appearance.
    assert listed(station, speaker=["guest", "host"]) == [
        ("host", "first", None),
        ("guest", "first", None),
        ("host", "second", None),
        ("host", "repeat", "first"),
        ("guest", "repeat", "first"),
        ("guest", "undated", None),
    ]
    assert {id for _, id, _ in listed(station, speaker=["host", "critic"], together=True)} == {"second"}
    assert listed(station, speaker="host", metadata={"show": "night"}) == [("host", "repeat", None)]
    assert listed(station, speaker="host", hit_channel=1) == []
    assert station.appearances(after="2024-01-01").undated == 1
    assert "jingle" not in {name for name, _, _ in listed(station)}
    assert listed(station, speaker="jingle") == [("jingle", "second", None)]

    streamed = json.loads(station.export_appearances().read())
    assert streamed == station.appearances().model_dump(mode="json")
    rows = table(station.export_appearances(speaker="host", format="csv").read())
    assert [[row[key] for key in ("speaker", "start", "meta.show", "rebroadcast_of")] for row in rows] == [
        ["host", "0.0", "news", ""],
        ["host", "0.0", "news", ""],
        ["host", "16.0", "news", ""],
        ["host", "0.0", "night", "first"],
    ]
    labels = station.export_appearances(speaker="guest", format="audacity").read().decode()
    assert labels.splitlines()[0] == "8.000\t14.000\tfirst.wav: guest"
    none = station.export_appearances(speaker="critic", format="vtt", hit_recording="first")
    assert none.read() == b"WEBVTT\n\n"

    station.reject("guest", voice=station.recording("undated").voices[0].id)
    assert [id for _, id, _ in listed(station, speaker="guest")] == ["first", "repeat"]
    station.forget("critic")
    station.services.opener.open().read_log.flush()
    log = [entry.subject for entry in station.audit(limit=1000).entries if entry.action == "export"]
    assert any("appearances as csv" in subject and "host" in subject for subject in log)
    assert not any("critic" in subject for subject in log)

    for wrong, error in [
        ({"speaker": "nobody"}, NotFound),
        ({"hit_recording": "none"}, NotFound),
        ({"together": True}, InvalidInput),
        ({"format": "srt"}, InvalidInput),
        ({"frame_rate": "26"}, InvalidInput),
    ]:
        with pytest.raises(error):
            station.export_appearances(**wrong)


def test_talk_time_and_companions_count_rebroadcasts_once(station):
    assert totals(station) == [("host", None, 17), ("guest", None, 15), ("critic", None, 7)]
    assert totals(station, fold=False, limit=1) == [("host", None, 25)]
    assert totals(station, speaker="guest", by="year") == [
        ("guest", "2023", 6),
        ("guest", "2024", 6),
        ("guest", None, 9),
    ]
    assert totals(station, speaker="host", by="meta.show") == [("host", "news", 17), ("host", "night", 8)]
    assert totals(station, speaker="critic", before="2024-01-01") == [("critic", None, 0)]
    assert table(station.export_talk_time(speaker="critic", by="month").read()) == [
        {
            "speaker": "critic",
            "month": "2024-01",
            "seconds": "7.0",
            "confirmed_seconds": "7.0",
            "recordings": "1",
            "rebroadcasts": "0",
        }
    ]

    def pairs(**options):
        return [tuple(pair.model_dump().values()) for pair in station.companions(**options).pairs]

    assert pairs() == [("critic", "host", 1, 7, 9), ("guest", "host", 1, 6, 8)]
    assert pairs(speaker="host", fold=False) == [("host", "guest", 2, 16, 12), ("host", "critic", 1, 9, 7)]

    station.erase("second")  # The host leads only by way of the rebroadcast: 16 s, 8 of them new.
    station.replace_turns("undated", b"0\t3\tguest", names=True)
    assert totals(station, limit=1) == [("guest", None, 9)]
    with pytest.raises(InvalidInput):
        station.talk_time(by="show")


def test_a_suggested_name_counts_until_another_is_confirmed(station):
    voice_id = station.add(clip(2, 4), id="new").voices[0].id
    found = station.appearances(speaker="critic").appearances
    assert [(one.speaker, one.confirmed) for one in found] == [("critic", True), ("critic", False)]
    (row,) = station.talk_time(speaker="critic").rows
    assert (row.seconds, row.confirmed_seconds) == (pytest.approx(7 + found[1].seconds), 7)
    assert listed(station, speaker="critic", confirmed_only=True) == [("critic", "second", None)]
    station.enrol("guest", voice=voice_id)
    assert listed(station, hit_recording="new") == [("guest", "new", None)]
    assert totals(station, speaker="critic") == [("critic", None, 7)]


def test_words_choose_among_the_turns(station):
    station.set_transcript(
        "second", srt((0, 5, "Good evening"), (5, 12, "The café"), (16, 20, "A Café, then"))
    )
    (found,) = station.appearances(speaker="host", text="CAFE").appearances
    assert [(one.start, one.text) for one in found.segments] == [(16, "A Café, then")]
    rows = table(station.export_appearances(text="cafe", format="csv").read())
    assert [(row["speaker"], row["text"]) for row in rows] == [
        ("critic", "The café"),
        ("host", "A Café, then"),
    ]
    assert station.export_clips(speaker="host", text="evening").read().count(b"RIFF") == 1


def test_clips_skip_rebroadcasts_unless_the_first_airing_is_gone(station):
    def saved():
        return zipfile.ZipFile(io.BytesIO(station.export_clips(speaker="..\\hōst").read()))

    station.update_speaker("host", new_name="..\\hōst")
    files = saved()
    assert files.testzip() is None
    names = ["hōst - first - 00h00m00s.wav", *(f"hōst - second - 00h00m{at}s.wav" for at in ("00", "16"))]
    assert files.namelist() == [*names, "clips.csv"]
    assert [row["file"] for row in table(files.read("clips.csv"))] == names
    source, rate = soundfile.read(io.BytesIO(programme((0, 5), (2, 7), (3, 4), (0, 4), take=1)))
    assert np.array_equal(soundfile.read(io.BytesIO(files.read(names[2])))[0], source[16 * rate :])

    station.add(programme((0, 7), take=5), id="lost", recorded_at="2020-01-01")
    station.replace_turns("lost", b"0\t7\t..\\h\xc5\x8dst", names=True)
    first = programme((0, 8), (1, 6))
    for path in (station.settings.data / "audio").rglob("*"):
        if path.is_file() and path.read_bytes() in (first, programme((0, 7), take=5)):
            path.unlink()
    assert [row["recording_id"] for row in table(saved().read("missing.csv"))] == ["lost", "first", "repeat"]


@pytest.mark.parametrize("format", ["json", "rttm", "audacity"])
def test_exported_turns_go_back_in_unchanged(archive, format):
    left = np.concatenate([utterance(0, 8), np.zeros(8 * 16000), utterance(2, 8)])
    right = np.concatenate([np.zeros(8 * 16000), utterance(1, 8), np.zeros(8 * 16000)])
    soundfile.write(call := io.BytesIO(), np.stack([left, right], axis=1), 16000, format="WAV")
    archive.add(call.getvalue(), id="a call", name="in/a call.wav")
    archive.add(clip(3), name="in/a call.mp3")
    voices = archive.recording("a call").voices
    assert len(voices) == 3
    archive.enrol("Jo_Ann B", voice=[voice.id for voice in voices if voice.channel == 0])
    before = archive.turns("a call").turns
    exports = [archive.export_turns("a call", format=format)]
    exports += [archive.export_turns(format="rttm")] if format == "rttm" else []
    for content in [export.read() for export in exports]:
        for names in (False, True):
            assert archive.replace_turns("a call", content, names=names).turns == before
    assert [speaker.name for speaker in archive.speakers().speakers] == ["Jo_Ann B"]


def test_hits_say_who_was_searched_for(station):
    labels = station.export_hits(clip(1, 8), name="the mayor.mp3", format="audacity", limit=1).read()
    assert labels.decode().splitlines()[0].endswith(": guest")
    station.forget("guest")
    rttm = station.export_hits(clip(1, 8), name="the mayor.mp3", format="rttm", limit=1, all_matches=True)
    found = {(line.split()[1], line.split()[7]) for line in rttm.read().decode().splitlines()}
    assert found == {(id, "the_mayor") for id in ("first", "repeat", "undated")}
    assert {row["searched_for"] for row in table(station.export_hits(speaker="host").read())} == {"host"}
