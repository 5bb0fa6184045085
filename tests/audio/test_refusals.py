import io
import tracemalloc
import zlib

import av
import numpy as np
import pytest

from tests.audio.checks import read
from tests.audio.formats import encoded, sound_file, speech, speech_file
from voxseek.audio import synthetic
from voxseek.audio.decode import open_audio, probe, read_audio
from voxseek.audio.source import NotAudio
from voxseek.common import limits
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput, TooLarge, TooLong, UnreadableAudio


def silent_video():
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as file:
        stream = file.add_stream("mpeg4", rate=25, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(np.zeros((72, 64), np.uint8), "yuv420p")
        file.mux(stream.encode(frame) + stream.encode(None))
    return buffer.getvalue()


NOT_AUDIO = {
    "empty": (lambda: b"", "empty"),
    "header only": (lambda: synthetic.wav_bytes(np.zeros(0, np.float32)), "no sound"),
    "broken header": (lambda: speech_file("wav")[:30], "header is damaged"),
    "text": (lambda: b"the quick brown fox jumps over the lazy dog\n" * 500, "text"),
    "cyrillic text": (lambda: "голос диктора в эфире ".encode("cp1251") * 500, "text"),
    "zeros": (lambda: bytes(100_000), "not audio"),
    "archive": (lambda: zlib.compress(speech().tobytes()), "not audio"),
    "samples with no header": (lambda: speech_file("wav")[44:], "not audio"),
    "mu-law with no header": (lambda: speech_file("wav-mu-law")[100:], "not audio"),
    "video": (silent_video, "no sound track"),
    "unfinished m4a": (lambda: speech_file("m4a")[:50_000], "index"),
    "one hertz": (lambda: synthetic.wav_bytes(speech(), rate=1), "sample rate"),
}


@pytest.mark.parametrize("name", NOT_AUDIO)
def test_what_is_not_audio_is_named(name):
    make, cause = NOT_AUDIO[name]
    with pytest.raises(UnreadableAudio, match=cause) as refusal:
        read_audio(make())
    is_damaged_audio = name in ("header only", "broken header", "unfinished m4a", "one hertz")
    assert isinstance(refusal.value, NotAudio) != is_damaged_audio


def test_random_bytes_are_never_audio():
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 20_000, 200):
        with pytest.raises(UnreadableAudio):
            probe(rng.bytes(size))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "gone.wav"):
        with pytest.raises(UnreadableAudio, match="no file"):
            probe(path)


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\nreal.mp3\n#EXT-X-ENDLIST\n",
        "[playlist]\nFile1=real.mp3\n",
    ],
)
@pytest.mark.parametrize("name", ["list.wav", "list.m3u8"])
def test_a_playlist_is_refused_though_its_file_is_there(text, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp3").write_bytes(speech_file("mp3-piped"))
    (tmp_path / name).write_text(text)
    with pytest.raises(UnreadableAudio, match="playlist"):
        read_audio(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["wav", "flac", "mp3-piped", "opus", "webm-browser", "m4a", "ts-video", "g722"]
)
def test_a_long_file_is_refused_without_decoding_but_a_part_of_it_is_read(name):
    with pytest.raises(TooLong, match="15 s"):
        probe(speech_file(name), max_seconds=15)
    assert read(speech_file(name), max_seconds=20)[1].seconds >= 19.9
    assert read(speech_file(name), start=2, end=12, max_seconds=15)[1].seconds == 10
    assert read(speech_file(name), start=12, max_seconds=15)[1].seconds == pytest.approx(8, abs=0.1)


def test_a_small_file_that_hides_its_length_is_refused_early():
    data = bytearray(sound_file(np.zeros(1800 * RATE, np.float32), "FLAC"))
    data[22:26] = RATE.to_bytes(4)  # The header now says one second.
    blocks = 0
    with pytest.raises(TooLong, match="25 minutes"), open_audio(bytes(data), max_seconds=1500) as stream:
        assert stream.declared_seconds == 1
        for _ in stream:
            blocks += 1
    assert blocks < 10


@pytest.mark.parametrize("pipe", [False, True])
def test_a_huge_leap_of_the_timestamps_is_refused(pipe):
    data = encoded(
        speech(), "matroska", "flac", RATE, pipe=pipe, stamp=lambda time: time + 10**6 * (time > 10)
    )
    with pytest.raises(TooLong, match="24 hours"):
        probe(data)
    with pytest.raises(TooLong), open_audio(data) as stream:
        next(iter(stream))


def test_too_many_channels_or_bytes_are_refused(monkeypatch):
    with pytest.raises(TooLarge, match="65 sound channels"):
        probe(synthetic.wav_bytes(np.zeros((65, RATE), np.float32)))
    monkeypatch.setattr(limits, "RECORDING_BYTES", 1000)
    with pytest.raises(TooLarge, match="larger"):
        probe(speech_file("wav"))


@pytest.mark.parametrize(
    "settings",
    [
        {"start": -1},
        {"start": 5, "end": 5},
        {"start": np.nan},
        {"end": np.nan},
        {"start": 25},
        {"channel": 1},
    ],
)
@pytest.mark.parametrize("name", ["wav", "flac", "mp3-piped"])
def test_a_part_that_is_not_there_is_invalid(name, settings):
    with pytest.raises(InvalidInput):
        read_audio(speech_file(name), **settings)


def test_memory_does_not_grow_with_length():
    data = encoded(speech(), "matroska", "flac", RATE, stamp=lambda time: time + 7200 * (time > 10))
    tracemalloc.start()
    with open_audio(data) as stream:
        total = sum(block.shape[1] for block in stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total / RATE == pytest.approx(7220, abs=0.1)
    assert peak < 20e6
