"""Audio files to time indexing on, made from a list of real speech."""

from collections import defaultdict
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.training.lists import read_list

Samples = NDArray[np.int16]

SHORT_SECONDS = 10
# File name: codec, sample rate, layout and bits a second.
COMPRESSED = {
    "stereo-44k.mp3": ("libmp3lame", 44_100, "stereo", 128_000),
    "mono-16k.m4a": ("aac", 16_000, "mono", 32_000),
    "mono-48k.opus": ("libopus", 48_000, "mono", 32_000),
}


def programme(list_path: Path, seconds: float, speakers: int = 5) -> Samples:
    """The speakers with the most clips take turns. Their clips come round again to fill the time."""
    clips = defaultdict(list)
    for clip in read_list(list_path):
        clips[clip.speaker].append(clip)
    cast = sorted(clips.values(), key=len, reverse=True)[:speakers]
    turns = [clip.samples() for own in cast for clip in own]
    order = np.random.default_rng(0).permutation(len(turns))
    return np.resize(np.concatenate([levelled(turns[at]) for at in order]), round(seconds * RATE))


def levelled(samples: Floats) -> Samples:
    return np.asarray(samples * (20_000 / np.abs(samples).max()), np.int16)


def write_plain(path: Path, samples: Samples, times: int = 1) -> Path:
    path.parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(times):
            file.write(samples)
    return path


def write_short(folder: Path, samples: Samples, count: int) -> Path:
    length = SHORT_SECONDS * RATE
    for number, start in enumerate(np.linspace(0, len(samples) - length, count).astype(int)):
        write_plain(folder / f"{number:05}.wav", samples[start : start + length])
    return folder


def write_compressed(path: Path, samples: Samples) -> Path:
    codec, rate, layout, bits = COMPRESSED[path.name]
    resampler = soxr.ResampleStream(RATE, rate, 1, dtype="int16")
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout, bit_rate=bits)
        assert isinstance(stream, av.AudioStream)
        for start in range(0, len(samples), 10 * RATE):
            part = resampler.resample_chunk(samples[start : start + 10 * RATE])
            frame = av.AudioFrame.from_ndarray(part[None], format="s16", layout="mono")
            frame.sample_rate = rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def decode_bare(path: Path) -> None:
    """The least that any reader must do: no resampling, no mixing, no samples handed to Python."""
    with av.open(path) as container:
        for _ in container.decode(audio=0):
            pass
