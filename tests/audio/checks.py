import numpy as np
from scipy.signal import correlate

from voxseek.audio.decode import open_audio
from voxseek.common.units import RATE


def read(source, **settings):
    """The samples, [channels, n], and the stream that gave them."""
    with open_audio(source, **settings) as stream:
        return np.concatenate(list(stream), axis=1), stream


def part(samples, start, end):
    return samples[..., round(start * RATE) : round(end * RATE)]


def time_of(excerpt, whole, likeness=0.8):
    """Where in `whole` the sound of `excerpt` lies. It must really be there."""
    products = correlate(whole, excerpt, "valid")
    at = int(products.argmax())
    assert products[at] > likeness * np.linalg.norm(excerpt) * np.linalg.norm(whole[at : at + len(excerpt)])
    return at / RATE
