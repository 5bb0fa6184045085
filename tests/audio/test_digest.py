import io

import av
import numpy as np
import pytest

from tests.audio.formats import FORMATS, sound_file, speech, speech_file
from voxseek.audio.digest import sound_digest
from voxseek.common.units import RATE


def retagged(data, kind):
    buffer = io.BytesIO()
    with av.open(io.BytesIO(data)) as old, av.open(buffer, "w", format=kind) as new:
        new.metadata.update(title="A new title " * 50, date="2019-03-04")
        stream = new.add_stream_from_template(old.streams.audio[0], opaque=True)
        for packet in old.demux(audio=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("wav", "wav"),
        ("wav-adpcm", "wav"),
        ("aiff", "aiff"),
        ("flac", "flac"),
        ("mp3-cover-art", "mp3"),
        ("mp3-piped", "mp3"),
        ("opus", "ogg"),
        ("vorbis", "ogg"),
        ("m4a", "ipod"),
        ("mkv-video", "matroska"),
    ],
)
def test_tags_and_pictures_do_not_count(name, kind):
    data = retagged(speech_file(name), kind)
    assert data != speech_file(name)
    assert sound_digest(data) == sound_digest(speech_file(name))


@pytest.mark.parametrize("name", ["wav", "flac", "mp3-piped", "opus", "m4a", "ts-video"])
def test_a_moment_of_other_sound_counts(name):
    silence = np.zeros((2, 30 * RATE), np.float32)
    silence[0, 7 * RATE : 8 * RATE] = speech()[:RATE]
    silence[1, 7 * RATE : 8 * RATE] = speech()[-RATE:]
    assert sound_digest(FORMATS[name](silence[0])) != sound_digest(FORMATS[name](silence[1]))


def test_the_same_bytes_at_another_rate_are_other_sound():
    data = sound_file(speech())
    assert sound_digest(data) != sound_digest(data[:24] + (8000).to_bytes(4, "little") + data[28:])
