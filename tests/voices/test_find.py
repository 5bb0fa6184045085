import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest

from tests.voices.recordings import accuracy, assert_found, programme, speech, talk, voices_of
from voxseek.common.spans import Span, duration, overlap
from voxseek.common.units import RATE
from voxseek.training import sounds
from voxseek.training.augmentation import Augmenter
from voxseek.voices.find import find_voices, whole_statistics


def sound(make, seconds, seed):
    return 0.05 * make(seconds, np.random.default_rng(seed))


@pytest.mark.parametrize("speaker", range(6))
@pytest.mark.parametrize("seconds", [2, 3, 20])
def test_one_speaker_is_one_voice(model, speaker, seconds):
    assert_found(voices_of(speech(speaker, seconds), model), {speaker: [Span(0, seconds)]})


@pytest.mark.parametrize("kind", ["rough", "telephone"])
def test_a_bad_channel_does_not_split_a_voice(model, kind):
    conditions = Augmenter([], 2, np.random.default_rng(0))
    for speaker in range(6):
        assert len(voices_of(0.05 * conditions.apply(speech(speaker, 20), kind), model)) == 1


@pytest.mark.parametrize(
    "turns",
    [
        [(0, 8), (1, 6)],
        [(2, 4), (4, 4)] * 4,
        [(0, 9), (3, 7), (5, 8), (0, 6), (5, 5)],
        [(speaker, 10) for speaker in range(6)],
    ],
)
def test_turns_go_to_their_speakers(model, turns):
    samples, truth = talk(*turns)
    voices = voices_of(samples, model)
    assert_found(voices, truth)
    talked = [duration(voice.segments) for voice in voices]
    assert talked == sorted(talked, reverse=True)


def test_a_voice_holds_the_statistics_of_its_own_speech(model):
    samples, _ = talk((0, 12), (1, 8))
    found = [voice.statistics for voice in voices_of(samples, model)]
    alone = [whole_statistics(part, model.front_end, model.ubm) for part in np.split(samples, [12 * RATE])]
    assert [own.seconds for own in found] == pytest.approx([own.seconds for own in alone], abs=0.6)
    prints = np.array([np.frombuffer(model.scorer.encode(own), np.uint8) for own in found + alone])
    vectors = model.scorer.vectors(prints)
    assert (vectors[:2] @ vectors[2:].T).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("samples", [0, 1, 400, RATE // 2])
def test_too_little_speech_is_no_voice(model, samples):
    assert find_voices([speech(0, 2)[None, :samples]], model) == []


def test_silence_is_no_voice(model):
    assert find_voices([], model) == []
    assert voices_of(np.zeros(30 * RATE, np.float32), model) == []


@pytest.mark.parametrize("make", [sounds.music, sounds.tones, sounds.noise])
def test_other_sounds_are_no_voice(model, make):
    assert [seed for seed in range(12) if voices_of(sound(make, 15, seed), model)] == []


def test_interludes_belong_to_nobody(model):
    samples, truth = programme(
        [
            (None, sound(sounds.music, 10, 0)),
            (0, speech(0, 15)),
            (None, sound(sounds.tones, 6, 1)),
            (1, speech(1, 15)),
            (None, np.zeros(60 * RATE)),
            (0, speech(0, 15, 1)),
            (None, sound(sounds.music, 10, 2)),
        ]
    )
    assert_found(voices_of(samples, model), truth)


@pytest.mark.parametrize("speaker", range(4))
def test_speech_over_music_is_a_voice(model, speaker):
    samples = speech(speaker, 20) + 0.3 * sound(sounds.music, 20, speaker)
    assert_found(voices_of(samples, model), {speaker: [Span(0, 20)]})


def test_a_long_monologue_is_one_voice_and_its_surest_speech_is_spread(model):
    samples, truth = talk(*[(1, 60)] * 7)
    (voice,) = voices = voices_of(samples, model)
    assert_found(voices, truth, least=0.99)
    assert 11 <= duration(voice.surest) <= 15
    assert all(end - start >= 2 for start, end in voice.surest)
    assert voice.surest[0].start < 110 and voice.surest[-1].end > 310


@pytest.mark.parametrize("speakers", [(0,), (3,), (1, 2)])
def test_looped_audio_has_the_voices_of_one_round(model, speakers):
    samples, truth = programme([(speaker, speech(speaker, 10.013)) for speaker in speakers] * 18)
    assert_found(voices_of(samples, model), truth)


def test_speakers_are_linked_across_windows_and_a_brief_guest_is_kept(model):
    samples, truth = talk(*[(0, 40), (1, 30), (2, 30)] * 2, (3, 15), *[(1, 40), (0, 30), (2, 30)] * 2)
    voices = voices_of(samples, model)
    assert_found(voices, truth)
    for voice in voices:
        assert accuracy([voice], voice.surest)[1] == pytest.approx(1)
        assert max(overlap(voice.surest, spans) for spans in truth.values()) > 0.95 * duration(voice.surest)


def test_the_size_of_the_blocks_changes_nothing(model):
    samples, _ = talk(*[(0, 40), (1, 30), (2, 30)] * 3)
    small, large = (voices_of(samples, model, block=block) for block in (100_003, 10**7))
    assert [voice.segments for voice in small] == [voice.segments for voice in large]
    assert [voice.surest for voice in small] == [voice.surest for voice in large]


def test_times_follow_the_offset_and_end_with_the_audio(model):
    (voice,) = voices_of(speech(0, 5), model, offset=100.0)
    assert voice.surest == voice.segments
    assert 100 <= voice.segments[0].start < 100.5 and 104.5 < voice.segments[-1].end <= 105


def test_each_channel_has_its_own_voices(model):
    left, _ = programme([(0, speech(0, 12)), (None, np.zeros(8 * RATE))])
    right, _ = programme([(None, np.zeros(12 * RATE)), (1, speech(1, 8))])
    first, second = voices_of(np.stack([left, right]), model)
    assert (first.channel, second.channel) == (0, 1)
    assert min(accuracy([second], [Span(12, 20)])) > 0.9


def test_memory_does_not_grow_with_length(model):
    turns = [speech(speaker, 30, speaker)[None] for speaker in range(3)]
    find_voices(turns, model)

    def peak(count):
        tracemalloc.start()
        try:
            assert len(find_voices(islice(cycle(turns), count), model)) == 3
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(80) < 1.3 * peak(20)
