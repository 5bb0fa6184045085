from itertools import groupby

import numpy as np
import pytest

from tests.voices.recordings import accuracy, programme, voices_of
from voxseek.audio.decode import read_audio
from voxseek.common.units import RATE
from voxseek.training.lists import read_list


@pytest.fixture(scope="module")
def clips(speech_folder):
    return read_list(speech_folder / "dev.csv")


def test_single_clips_stay_whole(model, clips):
    recordings = [clip.samples() for clip in clips[::28]]
    assert sum(len(voices_of(samples, model)) != 1 for samples in recordings) <= 1
    assert all(len(voices_of(samples[RATE : 3 * RATE], model)) == 1 for samples in recordings)


def test_music_is_no_voice(model, speech_folder):
    pieces = sorted((speech_folder / "music").glob("*.opus"))
    assert [voices_of(read_audio(path), model) for path in pieces] == [[], []]


def test_a_brief_guest_is_found_among_many(model, clips):
    sessions = {key[0]: list(own) for key, own in groupby(clips, lambda clip: (clip.speaker, clip.session))}
    guest, *others = list(sessions.values())[:13]
    parts = [(clip.speaker, clip.samples()) for session in others for clip in session[:3]]
    parts.append(("guest", np.concatenate([clip.samples() for clip in guest])[: 15 * RATE]))
    samples, truth = programme([parts[at] for at in np.random.default_rng(0).permutation(len(parts))])
    voices = voices_of(samples, model)
    assert min(accuracy(voices, truth["guest"])) > 0.85
    assert min(np.mean([accuracy(voices, spans) for spans in truth.values()], axis=0)) > 0.85
