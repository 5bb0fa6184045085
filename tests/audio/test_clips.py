import io
import shutil
import struct
import subprocess
from fractions import Fraction

import numpy as np
import pytest
import soundfile

from tests.conftest import need
from voxseek.audio import clips
from voxseek.audio.formats.timecode import read_timecode
from voxseek.common.spans import Span
from voxseek.common.timecode import FrameRate

PAL = FrameRate.named("25")
SPANS = [Span(0.5, 1.0), Span(1.0, 1.25), Span(14.0, 23.5)]


def ffmpeg(path, *arguments):
    command = [need(shutil.which("ffmpeg"), "ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "sine=r=48000:d=1"]
    subprocess.run([*command, *arguments, path], check=True)
    return path


def cut(source, spans, channel=None, origin=None):
    files = []
    for piece in clips.wav_clips(source, spans, channel, origin):
        if isinstance(piece, Span):
            files.append(bytearray())
        else:
            files[-1] += piece
    return list(map(bytes, files))


def noise(path, rate, subtype, seconds=24):
    samples = np.random.default_rng(0).uniform(-0.3, 0.6, (seconds * rate, 2))  # The offset must stay.
    soundfile.write(path, samples, rate, subtype)
    return soundfile.read(path)[0]


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "kept_as"),
    [
        ("a.wav", 44100, "PCM_16", "PCM_16"),
        ("a.wav", 48000, "PCM_24", "PCM_24"),
        ("a.wav", 48000, "FLOAT", "FLOAT"),
        ("a.wav", 8000, "ULAW", "PCM_16"),
        ("a.flac", 96000, "PCM_24", "PCM_24"),
    ],
)
def test_clips_hold_the_very_samples_of_the_source(tmp_path, name, rate, subtype, kept_as):
    samples = noise(tmp_path / name, rate, subtype)
    for channel, columns in ((None, slice(None)), (1, 1)):
        for (start, end), file in zip(SPANS, cut(tmp_path / name, SPANS, channel), strict=True):
            info = soundfile.info(io.BytesIO(file))
            assert (info.samplerate, info.subtype) == (rate, kept_as)
            wanted = samples[round(start * rate) : round(end * rate), columns]
            assert np.array_equal(soundfile.read(io.BytesIO(file))[0], wanted)


def test_a_lossy_source_is_cut_at_the_right_sample(tmp_path):
    noise(tmp_path / "a.wav", 44100, "PCM_16")
    for name in ("a.mp3", "a.m4a"):
        source = ffmpeg(tmp_path / name, "-i", tmp_path / "a.wav", "-map", "1", "-aac_pns", "0")
        decoded = ffmpeg(tmp_path / f"{name}.wav", "-i", source, "-map", "1", "-c:a", "pcm_f32le")
        wanted = soundfile.read(decoded)[0][14 * 44100 : round(23.5 * 44100)]
        found, rate = soundfile.read(io.BytesIO(cut(source, SPANS)[-1]))
        assert rate == 44100
        assert np.corrcoef(found.ravel(), wanted.ravel())[0, 1] > 0.999


def test_a_clip_is_split_when_too_large_and_padded_past_the_end(tmp_path, monkeypatch):
    samples = noise(tmp_path / "a.wav", 8000, "PCM_16", seconds=3)
    monkeypatch.setattr(clips, "_MOST_BYTES", 4 * 8000)
    parts = [soundfile.read(io.BytesIO(file))[0] for file in cut(tmp_path / "a.wav", [Span(1, 3.5)])]
    assert list(map(len, parts)) == [8000, 8000, 4000]
    assert np.array_equal(np.concatenate(parts), np.pad(samples[8000:], ((0, 4000), (0, 0))))


@pytest.mark.parametrize(
    ("name", "rate", "timecode", "named"),
    [
        ("a.mov", "30000/1001", "09:59:00;02", "29.97df"),
        ("a.mp4", "24000/1001", "01:00:00:23", "23.976"),
        ("a.mov", "30000/1001", "10:00:00:00", "29.97"),
        ("a.mxf", "25", "10:00:00:12", "25"),
        ("a.mxf", "30000/1001", "23:10:00;00", "29.97df"),
    ],
)
def test_video_states_its_timecode_and_frame_rate(tmp_path, name, rate, timecode, named):
    picture = ["-f", "lavfi", "-i", f"color=s=64x64:r={rate}:d=1", "-c:v", "mpeg2video"]
    found = read_timecode(ffmpeg(tmp_path / name, *picture, "-timecode", timecode), FrameRate.named("60"))
    assert (found.text(0), str(found.rate), found.has_video) == (timecode, named, True)


def test_broadcast_wav_states_its_time_and_clips_carry_it_on(tmp_path):
    source = ffmpeg(tmp_path / "a.wav", "-write_bext", "1", "-metadata", f"time_reference={36000 * 48000}")
    found = read_timecode(source, PAL)
    assert found.text(0.52) == "10:00:00:13"
    (file,) = cut(source, [Span(0.52, 1)], origin=found.origin)
    assert read_timecode(file, PAL).text(0) == "10:00:00:13"
    assert soundfile.info(io.BytesIO(file)).duration == 0.48

    ixml = (
        b"<BWFXML><SPEED><TIMECODE_RATE>30000/1001</TIMECODE_RATE><TIMECODE_FLAG>DF</TIMECODE_FLAG></SPEED>"
    )
    content = source.read_bytes() + b"iXML" + struct.pack("<I", 128) + ixml.ljust(128)
    found = read_timecode(b"RIFF" + struct.pack("<I", len(content) - 8) + content[8:], PAL)
    assert found == (FrameRate.named("29.97df"), Fraction(36000), False)


def test_other_files_have_no_timecode(tmp_path):
    assert read_timecode(ffmpeg(tmp_path / "a.wav", "-write_bext", "1"), PAL) == (PAL, None, False)
    assert read_timecode(bytes(8000), PAL) == (PAL, None, False)
