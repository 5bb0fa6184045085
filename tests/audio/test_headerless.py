import numpy as np
import pytest
from pytest import approx

from tests.audio.checks import part, read, time_of
from tests.audio.formats import sound_file, speech, speech_file
from voxseek.audio.decode import probe, read_audio
from voxseek.audio.digest import sound_digest
from voxseek.audio.formats.headerless import with_header
from voxseek.audio.source import NotAudio
from voxseek.common.units import RATE
from voxseek.errors import UnreadableAudio

STATED = {
    "ulaw": ("ULAW", 8000),
    "UL": ("ULAW", 8000),
    "alaw": ("ALAW", 8000),
    "al": ("ALAW", 8000),
    "sln": ("PCM_16", 8000),
    "sln16": ("PCM_16", 16_000),
    "sln44": ("PCM_16", 44_100),
    "vox": ("VOX_ADPCM", 8000),
}


def written(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("extension", STATED)
def test_the_extension_states_the_format(extension, tmp_path):
    sound = np.r_[np.zeros(RATE, np.float32), speech()]
    path = written(tmp_path / f"call.{extension}", sound_file(sound, "RAW", *STATED[extension]))
    samples, stream = read(path)
    assert (stream.seconds, stream.damage) == (approx(21, abs=0.01), [])
    assert time_of(part(samples[0], 17, 19), sound) == approx(17, abs=0.001)
    np.testing.assert_allclose(read_audio(path, start=17, end=19), part(samples[0], 17, 19), atol=0.01)

    upload = with_header(path.name, path.read_bytes())
    np.testing.assert_array_equal(read(upload)[0], samples)
    assert sound_digest(upload) == sound_digest(path)


@pytest.mark.parametrize("name", ["wav", "sphere-mu-law", "flac", "mp3-variable-rate", "m4a", "opus"])
def test_a_header_counts_for_more_than_the_extension(name, tmp_path):
    assert probe(written(tmp_path / "call.sln", speech_file(name))) == probe(speech_file(name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.sln", b"\xef\xbb\xbf\r\nMicrosoft Visual Studio Solution File, Format Version 12.00\r\n"),
        ("wide.sln", "Microsoft Visual Studio Solution File\r\nGlobal\r\n".encode("utf-16")),
        ("getcwd.al", b"# NOTE: Derived from POSIX.pm.\npackage POSIX;\n"),
        ("castle.vox", b"VOX \x96\0\0\0MAIN" + bytes(100)),
        ("notes.txt", b"no audio\n"),
    ],
)
def test_other_files_with_these_extensions_are_skipped(name, content, tmp_path):
    with pytest.raises(NotAudio):
        probe(written(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("dictation.ds2", b"\3ds2" + bytes(3000), "Export it as WAV"),
        ("dictation.dss", b"\2dss" + bytes(3000), "as WAV"),
        ("message.amr", b"\2#!SILK_V3" + bytes(3000), "SILK decoder"),
        ("message", b"#!SILK_V3" + bytes(3000), "SILK decoder"),
        ("memo.MSV", bytes(3000), "export it as WAV"),
        ("samples.pcm", bytes(3000), "such as .ulaw"),
        ("failed download.mp3", b"<html>\nNot found\n</html>\n", "named like audio"),
        ("empty.wav", b"", "empty"),
        ("empty.ulaw", b"", "empty"),
    ],
)
def test_what_is_named_like_audio_fails_with_advice(name, content, advice, tmp_path):
    with pytest.raises(UnreadableAudio, match=advice) as refusal:
        probe(written(tmp_path / name, content))
    assert not isinstance(refusal.value, NotAudio)
