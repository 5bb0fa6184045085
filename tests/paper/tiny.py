"""A model of the paper recipe that trains in seconds, on synthetic voices."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.model.file import dump_model, load_model
from voxseek.paper.recipe import Recipe, train_paper
from voxseek.training.lists import Clip

TINY = Recipe(gaussians=64, top=5, em_rounds=6, leaves=100, words=200, symbols=(16, 32))


def voice_bytes(speaker, seed=0, seconds=8):
    return wav_bytes(utterance(speaker, seconds, seed=seed))


def sex_of(speaker):
    """By the pitch that the synthetic voice gets."""
    return "f" if speaker * 0.618034 % 1 > 0.5 else "m"


def write_clips(folder, speakers, sessions, seconds=8):
    clips = []
    for speaker in speakers:
        for session in range(1, sessions + 1):
            path = folder / f"speaker-{speaker}-{session}.wav"
            path.write_bytes(voice_bytes(speaker, session, seconds))
            clips.append(Clip(path, f"speaker-{speaker}", str(session), sex_of(speaker)))
    return clips


@cache
def tiny_model_bytes():
    with TemporaryDirectory() as folder:
        clips = write_clips(Path(folder), range(100, 124), sessions=1)
        return dump_model(train_paper(clips, seed=0, report=lambda message: None, recipe=TINY))


@cache
def tiny_model():
    return load_model(tiny_model_bytes())
