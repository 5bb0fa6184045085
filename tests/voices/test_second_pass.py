"""The real segmentation network on real speech."""

import tracemalloc
from itertools import cycle, groupby, islice
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from tests.paper.tiny import tiny_model
from tests.tiny_network import write_network
from tests.voices.recordings import accuracy, assert_found, programme, voices_of
from voxseek.audio.decode import read_audio
from voxseek.common.spans import Span, duration, merged, overlap
from voxseek.common.units import RATE
from voxseek.neural.prints import quantised, stacked
from voxseek.neural.source import load_network
from voxseek.training import sounds
from voxseek.training.lists import read_list
from voxseek.voices import second_pass
from voxseek.voices.clusters import is_narrowband
from voxseek.voices.find import find_voices


@pytest.fixture(scope="module")
def readers(speech_folder):
    """Half a minute each of four people."""
    clips = read_list(speech_folder / "dev.csv")
    sessions = {key[0]: list(own) for key, own in groupby(clips, lambda clip: (clip.speaker, clip.session))}
    long = [own for own in sessions.values() if len(own) >= 6][::5][:4]
    speech = [np.concatenate([clip.samples() for clip in own[:6]])[: 30 * RATE] for own in long]
    return [0.05 * samples / samples.std() for samples in speech]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return load_network(str(write_network(tmp_path_factory.mktemp("network") / "tiny.onnx")), threads=1)


@pytest.fixture
def diarize(model, segmenter):
    return lambda samples, **options: voices_of(samples, model, segmenter=segmenter, **options)


def conversation(readers, *turns):
    return programme([(who, readers[who][start * RATE : end * RATE]) for who, start, end in turns])


def meeting(speech_folder, name):
    truth = {}
    for line in (speech_folder / "meetings" / f"{name}.rttm").read_text().splitlines():
        _, _, _, start, length, _, _, who, *_ = line.split()
        truth.setdefault(who, []).append(Span(float(start), float(start) + float(length)))
    return read_audio(speech_folder / "meetings" / f"{name}.flac"), truth


def test_the_people_of_a_real_meeting_are_found(diarize, speech_folder):
    samples, truth = meeting(speech_folder, "ES2004a")
    voices = diarize(samples)
    assert len(voices) <= len(truth)
    for spans in sorted(truth.values(), key=duration)[-3:]:
        precision, recall = accuracy(voices, spans)
        assert precision > 0.8 and recall > 0.6


def test_room_noise_is_nobodys_talk_in_either_pass(diarize, model, speech_folder):
    samples, _ = meeting(speech_folder, "trn04")  # Nobody talks before 14 s.
    for voices in diarize(samples), voices_of(samples, model):
        assert sum(overlap(voice.segments, [Span(0, 13.5)]) for voice in voices) < 2
        assert sum(overlap(voice.segments, [Span(14, 30)]) for voice in voices) > 10


def test_a_mumble_amid_talk_is_not_dropped_as_music(diarize, speech_folder):
    samples, truth = meeting(speech_folder, "trn05")
    talk = max(truth.values(), key=duration)
    found = merged(span for voice in diarize(samples) for span in voice.segments)
    assert overlap(found, talk) > 0.95 * duration(talk)


def test_telephone_speech_is_told_from_wideband_speech(readers, speech_folder):
    for samples in *readers, meeting(speech_folder, "dev00")[0]:
        speech = samples[2 * RATE : 5 * RATE]
        assert not is_narrowband(speech)
        assert is_narrowband(soxr.resample(soxr.resample(speech, RATE, 8000), 8000, RATE))


def test_the_first_pass_keeps_a_quiet_talker(model, readers):
    samples, truth = programme([(0, readers[0]), (1, readers[1][: 10 * RATE] / 6)])
    samples += np.random.default_rng(0).normal(0, 0.001, len(samples)).astype(np.float32)
    assert min(accuracy(voices_of(samples, model), truth[1])) > 0.75


@pytest.mark.parametrize("seconds", [2, 10])
def test_a_clip_of_one_person_is_one_voice_with_its_print(diarize, readers, network, seconds):
    for samples in readers:
        clip = samples[RATE : (1 + seconds) * RATE]
        (voice,) = diarize(clip, network=network, offset=50.0)
        assert overlap(voice.segments, [Span(50, 50 + seconds)]) == pytest.approx(duration(voice.segments))
        assert duration(voice.segments) > 0.6 * seconds
        own, whole = stacked([voice.neural_print, network.embed(clip)])
        assert own @ whole > 0.8


@pytest.mark.parametrize("length", [0, 1, 400, RATE // 2, 30 * RATE])
def test_silence_and_scraps_are_no_voice(model, segmenter, readers, length):
    for samples in np.zeros(length, np.float32), readers[0][RATE:][: length % RATE]:
        assert find_voices([samples[None]], model, segmenter=segmenter) == []


def test_music_and_tones_between_turns_are_nobodys(diarize, readers, speech_folder):
    violins = read_audio(speech_folder / "music" / "hungarian-dance.opus")[: 20 * RATE]
    tones = 0.05 * sounds.tones(10, np.random.default_rng(2))
    parts = [(None, violins), (0, readers[0][: 15 * RATE]), (None, tones), (1, readers[1][: 15 * RATE])]
    samples, truth = programme(parts)
    assert_found(diarize(samples), truth, least=0.8)


def test_music_alone_is_no_voice(diarize, speech_folder):
    assert diarize(read_audio(speech_folder / "music" / "hungarian-dance.opus")) == []


def test_two_people_can_talk_at_once_and_that_is_in_no_print(diarize, readers):
    first, second = (samples[: 18 * RATE] for samples in readers[:2])
    voices = diarize(np.pad(first, (0, 14 * RATE)) + np.pad(second, (14 * RATE, 0)))
    assert_found(voices, {0: [Span(0, 18)], 1: [Span(14, 32)]}, least=0.8)
    both = overlap(*(voice.segments for voice in voices))
    assert both > 2
    assert sum(overlap(voice.surest, [Span(14, 18)]) for voice in voices) < 1
    assert sum(voice.statistics.seconds for voice in voices) < 32 - both


def test_voices_are_linked_across_chunks_whatever_the_blocks(diarize, readers, monkeypatch):
    monkeypatch.setattr(second_pass, "CHUNK", 24 * RATE)
    samples, truth = conversation(readers, (0, 0, 15), (1, 0, 15), (2, 0, 8), (0, 15, 30), (1, 15, 30))
    small, large = (diarize(samples, block=block) for block in (100_003, 10**7))
    assert_found(small, truth, least=0.75)
    assert [voice.segments for voice in small] == [voice.segments for voice in large]
    for voice in small:
        assert duration(voice.surest) <= 12.001
        assert max(overlap(voice.surest, spans) for spans in truth.values()) > 0.9 * duration(voice.surest)


@pytest.mark.parametrize("common", [0, 1, 100])
def test_a_network_with_other_cosines_does_not_merge_people(diarize, readers, network, common):
    """What all of a network's embeddings have in common raises every cosine."""

    def embed(samples):
        return quantised(np.append(stacked([network.embed(samples)]), common))

    samples, truth = conversation(readers, (0, 0, 12), (1, 0, 12), (2, 0, 12), (0, 12, 24))
    voices = diarize(samples, network=SimpleNamespace(embed=embed))
    assert_found(voices, truth, least=0.75)
    assert len({voice.neural_print for voice in voices} - {None}) >= 1 + 2 * (common < 100)


def test_each_distinct_channel_has_its_own_voices(diarize, readers):
    left, right = (samples[: 8 * RATE] for samples in readers[:2])
    call = np.stack([np.pad(left, (0, 8 * RATE)), np.pad(right, (8 * RATE, 0))])
    assert sorted(voice.channel for voice in diarize(call, people=1)) == [0, 1]
    assert [voice.channel for voice in diarize(np.stack([left, left]))] == [0]


def test_another_recipe_gets_the_same_turns_and_its_own_statistics(diarize, segmenter, readers):
    samples, _ = conversation(readers, (0, 0, 14), (1, 0, 9))
    paper, default = voices_of(samples, tiny_model(), segmenter=segmenter), diarize(samples)
    assert len(paper) == 2
    assert [voice.segments for voice in paper] == [voice.segments for voice in default]
    for voice in paper:
        assert 0.4 < voice.statistics.seconds / duration(voice.segments) <= 1
        assert len(tiny_model().scorer.encode(voice.statistics)) == tiny_model().scorer.print_bytes


@pytest.mark.parametrize("second", [False, True])
def test_a_known_number_of_people_is_kept(model, segmenter, readers, second):
    samples, truth = conversation(readers, (0, 0, 12), (1, 0, 12), (2, 0, 12))
    three, two = (
        voices_of(samples, model, segmenter=segmenter if second else None, people=n) for n in (3, 2)
    )
    assert_found(three, truth, least=0.75)
    assert len(two) == 2
    seconds = [sum(voice.statistics.seconds for voice in voices) for voices in (two, three)]
    assert seconds[0] == pytest.approx(seconds[1])


def test_memory_does_not_grow_with_length(model, segmenter, readers, monkeypatch):
    monkeypatch.setattr(second_pass, "CHUNK", 20 * RATE)
    turns = [samples[None, : 10 * RATE] for samples in readers[:2]]

    def peak(count):
        tracemalloc.start()
        try:
            assert len(find_voices(islice(cycle(turns), count), model, segmenter=segmenter)) == 2
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(24) < 1.2 * peak(8)
