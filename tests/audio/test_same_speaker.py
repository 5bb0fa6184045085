"""However a recording was saved, the packaged model finds the same speaker at the same times."""

from functools import cache

import numpy as np
import pytest

from tests.audio.formats import FORMATS, encoded, muxed, piped_wav, sound_file, speech, speech_file
from voxseek.audio.decode import open_audio
from voxseek.audio.synthetic import utterance
from voxseek.common.spans import Span, duration, overlap
from voxseek.common.units import RATE
from voxseek.model.file import load_model, packaged_model
from voxseek.voices.find import find_voices

SPEAKER = 1  # of `speech`


@cache
def model():
    return load_model(packaged_model())


def voices_in(data):
    with open_audio(data) as stream:
        return find_voices(stream, model())


@cache
def prints():
    voices = [find_voices([utterance(speaker, 10, seed=7)[None]], model())[0] for speaker in range(6)]
    return np.array([np.frombuffer(model().scorer.encode(voice.statistics), np.uint8) for voice in voices])


def speaker_of(voice):
    return model().scorer.query([voice.statistics]).exact(prints()).argmax()


@cache
def clean_segments():
    return voices_in(speech_file("wav"))[0].segments


def assert_same_as_clean(data, delay=0):
    (voice,) = voices_in(data)
    assert speaker_of(voice) == SPEAKER
    expected = [Span(start + delay, end + delay) for start, end in clean_segments()]
    assert overlap(voice.segments, expected) > 0.9 * max(duration(voice.segments), duration(expected))


@pytest.mark.parametrize("name", FORMATS)
def test_in_each_format(name):
    assert_same_as_clean(speech_file(name))


MISHAPS = {
    "very quiet": lambda x: sound_file(x / 200),
    "very quiet, as floats": lambda x: sound_file(x / 1e5, subtype="FLOAT"),
    "floats on the scale of integers": lambda x: sound_file(x * 32768, subtype="FLOAT"),
    "clipped": lambda x: sound_file((x * 15).clip(-1, 1)),
    "offset": lambda x: sound_file(x / 10 + 0.4, rate=44_100),
    "piped": lambda x: piped_wav(x, 0),
    "out of phase": lambda x: encoded([x, -x], "mp3", "libmp3lame", RATE, bit_rate=64_000),
    "one side dead": lambda x: sound_file([np.random.default_rng(0).normal(0, 1e-4, len(x)), x]),
    "eight copies": lambda x: sound_file([x * gain for gain in np.linspace(1, 0.3, 8)], "WAVEX"),
}


@pytest.mark.parametrize("name", MISHAPS)
def test_after_a_mishap(name):
    assert_same_as_clean(MISHAPS[name](speech()))


def test_between_minutes_of_digital_silence():
    silence = np.zeros(185 * RATE, np.float32)
    assert_same_as_clean(sound_file(np.concatenate([silence, speech(), silence]), "FLAC"), delay=185)


@pytest.mark.parametrize("as_tracks", [False, True])
def test_each_side_of_a_call_with_bleed(as_tracks):
    turn = np.arange(40 * RATE) // (5 * RATE) % 2 == 0
    host, guest = utterance(2, 40) * turn, utterance(3, 40) * ~turn
    rows = [host + guest / 8, guest + host / 8]
    voices = voices_in(muxed(rows, "matroska", "flac", RATE) if as_tracks else sound_file(rows))
    assert sorted((voice.channel, speaker_of(voice)) for voice in voices) == [(0, 2), (1, 3)]
    for voice in voices:
        turns = [Span(start, start + 5) for start in range(5 * voice.channel, 40, 10)]
        assert overlap(voice.segments, turns) > 0.85 * max(duration(voice.segments), 20)
