import numpy as np
import pytest
from pytest import approx

from tests.audio.awkward import AWKWARD, amr_in_3gp, broadcast, joined, qcp, twice
from tests.audio.checks import part, read, time_of
from tests.audio.formats import FORMATS, amr, encoded, muxed, sound_file, speech, speech_file
from voxseek.audio import resampling
from voxseek.audio.channels import distinct_channels
from voxseek.audio.decode import open_audio, probe, read_audio
from voxseek.audio.digest import sound_digest
from voxseek.audio.formats import interleaved, joins, mpegts, recognise
from voxseek.audio.formats.framed import decoded_amr
from voxseek.audio.formats.track import new_decoder, stamped
from voxseek.audio.source import Content
from voxseek.common.units import RATE
from voxseek.errors import TooLarge, TooLong


@pytest.mark.parametrize("name", AWKWARD)
def test_all_the_sound_comes_out_on_one_channel_at_its_times(name):
    data = AWKWARD[name](speech())
    with open_audio(data) as stream:
        rows = np.concatenate(list(distinct_channels(stream)), axis=1)
    assert (stream.seconds, stream.damage) == (approx(20, abs=0.15), [])
    assert probe(data, max_seconds=21) in (None, approx(20, abs=0.3))
    energies = (rows**2).sum(axis=1)
    assert energies.max() > 0.99 * energies.sum()
    channel = int(energies.argmax())
    for start in (2, 12, 17):
        found = time_of(part(rows[channel], start, start + 2), speech(), likeness=0.6)
        assert found == approx(start, abs=0.1)
        excerpt = read_audio(data, channel=channel, start=start, end=start + 2)
        assert time_of(excerpt, rows[channel]) == approx(start, abs=0.04)
    with pytest.raises(TooLong):
        read(data, max_seconds=15)


def test_a_pause_of_amr_in_3gp_is_no_damage():
    samples, stream = read(amr_in_3gp(500, range(104, 204)))
    assert (stream.seconds, stream.damage) == (approx(10, abs=0.01), [])
    assert part(samples, 2.2, 3.9).std() < 1e-6 < part(samples, 4.09, 4.19).std()


def test_a_packet_of_amr_may_hold_speech_and_pauses():
    packet = stamped(amr(10, pause=range(3, 6)).removeprefix(b"#!AMR\n"), 0)
    frames = decoded_amr(new_decoder("amrnb", rate=8000, channels=1), [packet])
    assert [frame.to_ndarray().any() for frame in frames] == [True] * 3 + [False] * 3 + [True] * 4


def test_appended_amr_is_no_damage():
    stream = read(amr(100) * 2)[1]
    assert (stream.seconds, stream.damage) == (approx(4, abs=0.01), [])


def test_qcp_is_read():
    samples, stream = read(qcp(1000))
    assert (stream.seconds, stream.damage, samples.any()) == (approx(20, abs=0.01), [], True)


def test_a_track_that_begins_midway_gets_channels_of_its_own():
    first, second = np.split(speech(), 2)
    later = muxed([second, first], "mpegts", "mp2", 48_000, stamp=lambda time: time + 11)
    samples, stream = read(broadcast("mp2")(first) + later)
    assert (stream.channels, stream.damage) == (2, [])
    assert not part(samples[1], 0, 9.9).any()
    assert time_of(part(samples[1], 12, 14), speech()) == approx(2, abs=0.05)


@pytest.mark.parametrize("step", [20_000, 33_333, 50_000, 2**16])
def test_sampling_a_broadcast_finds_each_change_exactly(step, monkeypatch):
    content = Content(AWKWARD["there and back"](speech()))
    monkeypatch.setattr(mpegts, "_SHORTEST_STEP_BYTES", content.size)
    everywhere = list(mpegts.programme_changes(content))
    monkeypatch.setattr(mpegts, "_SHORTEST_STEP_BYTES", step)
    assert list(mpegts.programme_changes(content)) == everywhere and len(everywhere) == 3


def test_a_change_of_pid_that_no_sample_shows_is_read(monkeypatch):
    monkeypatch.setattr(mpegts, "programme_changes", lambda content: iter(()))
    samples, stream = read(AWKWARD["new PID"](speech()))
    assert stream.damage == []
    assert time_of(part(samples[0], 17, 19), speech()) == approx(17, abs=0.05)


@pytest.mark.parametrize("name", ["wav", "rf64", "aiff", "m4a", "mkv-video", "flac"])
def test_a_large_file_is_read_on_with_no_search(name, monkeypatch):
    monkeypatch.setattr(joins, "_SEARCH_BYTES", 0)
    data = speech_file(name) * 2
    assert read(data)[1].seconds == approx(40, abs=0.1)
    assert time_of(read_audio(data, start=35, end=37), speech()) == approx(15, abs=0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda wav: wav[: len(wav) // 2] + wav,
        lambda wav: wav + speech_file("m4a")[:50_000],
        lambda wav: wav + speech_file("m4a")[:50_000] + speech_file("m4a"),
    ],
    ids=["cut short", "unreadable at the end", "unreadable midway"],
)
def test_a_joined_file_that_is_lost_is_listed(make):
    stream = read(make(speech_file("wav")))[1]
    assert len(stream.damage) == 1 and stream.damage[0].start in (approx(10, abs=0.1), approx(20, abs=0.1))


def test_what_a_demuxer_leaves_unread_is_listed():
    stream = read(encoded(speech(), "wv", "wavpack", RATE) + speech_file("wav"))[1]
    assert stream.damage == [approx((20, 20), abs=0.1)]


def test_tags_after_a_wav_are_no_further_file():
    stream = read(speech_file("wav") + b"ID3\4\0\0\0\0\x7f\x7f" + bytes(16_383))[1]
    assert (stream.seconds, stream.damage) == (20, [])


def test_too_many_joined_files_are_refused(monkeypatch):
    monkeypatch.setattr(recognise, "_MOST_LINKS", 5)
    assert probe(sound_file(speech()[:RATE]) * 5) == 5
    with pytest.raises(TooLarge, match="more than 5"):
        probe(sound_file(speech()[:RATE]) * 6)


def test_the_digest_covers_every_joined_file():
    changed = np.r_[speech()[:-RATE], speech()[:RATE]]
    for make in (twice(sound_file), joined(broadcast("mp2"), broadcast("ac3", 300))):
        assert sound_digest(make(speech())) != sound_digest(make(changed))


def test_a_track_that_lags_far_behind_is_demuxed_by_itself(monkeypatch):
    data = muxed([speech()[: 3 * RATE], speech(), speech()[::-1]], "matroska", "flac", RATE)
    whole = read(data)[0]
    monkeypatch.setattr(interleaved, "_BACKLOG_BYTES", 50_000)
    np.testing.assert_array_equal(read(data)[0], whole)


def test_many_tracks_are_read_in_one_pass(monkeypatch):
    data, sizes = muxed([speech()] * 8, "mpegts", "mp2", 48_000), []
    original = Content.read
    monkeypatch.setattr(Content, "read", lambda *args: sizes.append(len(found := original(*args))) or found)
    assert read(data)[1].channels == 8
    assert sum(sizes) < 5 * len(data)


def test_silent_and_repeated_channels_are_not_resampled(monkeypatch):
    streams, original = [], resampling.soxr.ResampleStream
    data = FORMATS["wav-mu-law"](np.outer([0, 1, 0, 1, 1, 0, 0, 0] * 2, speech()))
    monkeypatch.setattr(resampling.soxr, "ResampleStream", lambda *args: streams.append(1) or original(*args))
    assert (read(data)[1].channels, len(streams)) == (16, 2)
