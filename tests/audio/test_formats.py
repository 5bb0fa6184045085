import io
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from pytest import approx

from tests.audio.checks import part, read, time_of
from tests.audio.formats import FORMATS, amr, encoded, muxed, piped_wav, sound_file, speech, speech_file
from voxseek.audio import synthetic
from voxseek.audio.decode import probe, read_audio, read_spans
from voxseek.audio.excerpt import excerpt_wav
from voxseek.audio.formats.dates import recorded_at
from voxseek.common.spans import Span
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput

pytestmark = pytest.mark.filterwarnings("error:The demuxer did not use")

# These keep no note of their encoder's delay.
LATE = {"wma": 0.05, "ts-video": 0.02}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_sound_at_the_same_times(name, tmp_path):
    path = tmp_path / "misnamed.m3u8"
    path.write_bytes(speech_file(name))
    samples, stream = read(path)
    assert (samples.dtype, stream.channels, stream.damage) == (np.float32, 1, [])
    assert stream.seconds == approx(20, abs=0.1)
    assert probe(path) == (None if name == "webm-browser" else approx(20, abs=0.3))
    assert samples.std() == approx(speech().std(), rel=0.15)
    assert time_of(part(samples[0], 17, 19), speech()) == approx(17, abs=LATE.get(name, 0.002))

    sought = read_audio(path, start=14.37, end=16.37)
    assert len(sought) == 2 * RATE
    assert time_of(sought, samples[0]) == approx(14.37, abs=0.002)


def test_amr_keeps_its_pauses():
    samples, stream = read(amr(500, pause=range(100, 200)))
    assert (stream.seconds, stream.damage) == (approx(10, abs=0.01), [])
    assert part(samples, 2.1, 3.9).std() < 1e-6 < part(samples, 4.1, 5).std()


@pytest.mark.parametrize("subtype", ["PCM_16", "ULAW", "GSM610"])
@pytest.mark.parametrize("stated", [0, 0xFFFFFFFF, 0x7FFFF000, 0x80000000, 6500])
def test_a_wav_with_the_wrong_length_is_read_whole(subtype, stated):
    samples, stream = read(piped_wav(speech(), stated, subtype, 8000))
    assert (stream.seconds, stream.damage) == (approx(20, abs=0.05), [])
    assert stream.declared_seconds == approx(20, abs=0.05)
    assert time_of(part(samples[0], 17, 19), speech()) == approx(17, abs=0.001)


def test_chunks_after_the_samples_are_not_sound():
    data = synthetic.wav_bytes(speech()) + b"cue " + (40_000).to_bytes(4, "little") + b"\x7f" * 40_000
    np.testing.assert_allclose(read_audio(data), speech(), atol=2e-5)


@pytest.mark.parametrize("kind", ["WAVEX", "FLAC"])
def test_eight_channels_keep_their_order(kind):
    rows = speech()[: 16 * RATE].reshape(8, -1)
    np.testing.assert_allclose(read(sound_file(rows, kind))[0], rows, atol=1e-4)


@pytest.mark.parametrize(("kind", "codec"), [("matroska", "flac"), ("mp4", "aac"), ("mpegts", "mp2")])
def test_sound_tracks_lie_side_by_side_though_one_ends_early(kind, codec):
    other = synthetic.utterance(2, 22)
    data = muxed([part(speech(), 0, 5), [other, other[::-1]]], kind, codec, RATE, video="mpeg4")
    samples, stream = read(data)
    assert (stream.channels, stream.damage, stream.seconds) == (3, [], approx(22, abs=0.15))
    assert time_of(part(samples[0], 2, 4), speech()) == approx(2, abs=0.05)
    assert not part(samples[0], 5.2, 22).any()
    assert time_of(read_audio(data, channel=1, start=19, end=21), other) == approx(19, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "codec"), [("mp3", "libmp3lame"), ("adts", "aac"), ("mpegts", "mp2"), ("ogg", "libopus")]
)
@pytest.mark.parametrize("first_is_stereo", [False, True])
def test_rate_and_layout_may_change_midway(kind, codec, first_is_stereo):
    halves = [part(speech(), 0, 10), part(speech(), 10, 20)]
    halves[not first_is_stereo] = [halves[not first_is_stereo]] * 2
    data = encoded(halves[0], kind, codec, 48_000) + encoded(halves[1], kind, codec, RATE)
    samples, stream = read(data)
    assert stream.seconds == approx(20, abs=0.3)
    assert time_of(part(samples[0], 3, 5), speech()) == approx(3, abs=0.02)
    assert time_of(part(samples[0], 17, 19), speech()) == approx(17, abs=0.2)
    assert time_of(read_audio(data, channel=0, start=16, end=18), samples[0]) == approx(16, abs=0.002)


def test_vorbis_files_end_to_end_are_one_recording():
    halves = [(part(speech(), 0, 10), 22_050), (part(speech(), 10, 20), RATE)]
    samples, stream = read(b"".join(sound_file(half, "OGG", "VORBIS", rate) for half, rate in halves))
    assert (stream.seconds, stream.damage) == (approx(20, abs=0.1), [])
    assert time_of(part(samples[0], 17, 19), speech()) == approx(17, abs=0.1)


def test_a_broadcast_clock_starts_anywhere():
    data = encoded(speech(), "mpegts", "mp2", 48_000, stamp=lambda time: time + 95_430)  # wraps midway
    samples, stream = read(data)
    assert (stream.seconds, stream.damage) == (approx(20, abs=0.1), [])
    assert time_of(read_audio(data, start=16, end=18), samples[0]) == approx(16, abs=0.002)


def test_an_offset_comes_off_and_digital_silence_stays():
    samples = read_audio(sound_file(np.r_[np.zeros(5 * RATE), speech() / 10 + 0.3], subtype="FLOAT"))
    assert not part(samples, 0, 5).any()
    np.testing.assert_allclose(part(samples, 5, 25), speech() / 10, atol=1e-4)


def test_the_downmix_of_opposite_channels_does_not_cancel():
    np.testing.assert_allclose(read_audio(sound_file([speech(), -speech()])), speech(), atol=1e-4)


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_spans_come_back_joined_in_the_order_asked(kind):
    rows = np.stack([np.tile(speech(), 3), np.tile(speech()[::-1], 3)])
    wanted = [(1, [Span(50, 52.5), Span(1, 2), Span(59, 70)]), (0, []), (0, [Span(1.5, 23), Span(35, 36)])]
    for (channel, spans), found in zip(wanted, read_spans(sound_file(rows, kind), wanted), strict=True):
        expected = np.concatenate([[], *(part(rows[channel], *span) for span in spans)])
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_excerpt_is_a_wav_of_the_part_asked_for():
    data = b"".join(excerpt_wav(speech_file("flac"), start=12, end=15))
    samples, rate = soundfile.read(io.BytesIO(data), dtype="float32")
    assert (rate, len(samples), int.from_bytes(data[40:44], "little")) == (RATE, 3 * RATE, 6 * RATE)
    assert time_of(samples, speech()) == approx(12, abs=0.001)


def test_an_excerpt_is_padded_to_its_length_and_fails_before_its_header():
    assert len(b"".join(excerpt_wav(speech_file("wav"), start=19, end=22.5))) == 44 + 7 * RATE
    with pytest.raises(InvalidInput, match="no channel 1"):
        next(excerpt_wav(speech_file("wav"), start=0, end=1, channel=1))


NOON = datetime(2019, 3, 4, 12, 30, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "codec", "tags", "options"),
    [
        (
            "wav",
            "pcm_s16le",
            {"origination_date": "2019-03-04", "origination_time": "12:30:05"},
            {"write_bext": "1"},
        ),
        ("wav", "pcm_s16le", {"date": "2019-03-04 12:30:05"}, {}),
        ("mp3", "libmp3lame", {"date": "2019-03-04T12:30:05"}, {}),
        ("ogg", "libopus", {"DATE": "2019-03-04T14:30:05+02:00"}, {}),
        ("flac", "flac", {"DATE": "2019-03-04T12:30:05Z"}, {}),
        ("mp4", "aac", {"creation_time": "2019-03-04T12:30:05Z"}, {}),
    ],
)
def test_the_date_comes_from_the_tags(kind, codec, tags, options):
    second = part(speech(), 0, 1)
    assert read(encoded(second, kind, codec, RATE, tags=tags, options=options))[1].recorded_at == NOON
    assert read(encoded(second, kind, codec, RATE, options=options))[1].recorded_at is None


@pytest.mark.parametrize(
    "text",
    ["1970-01-01T00:00:00Z", "1904-01-01", "2000-01-01 00:03:10", "0000-00-00", "2019", "9999-12-31", "?"],
)
def test_a_placeholder_is_no_date(text):
    assert recorded_at([{"date": text}]) is None
    assert recorded_at([{"date": text, "creation_time": "2019-03-04T12:30:05.000000Z"}]) == NOON
