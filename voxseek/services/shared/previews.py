"""Drawing and playing a clip that is not in the archive."""

from pathlib import Path

from voxseek.audio.decode import open_audio
from voxseek.common.units import RATE
from voxseek.features import envelope
from voxseek.results import Waveform
from voxseek.runtime.sandbox import heartbeat


def clip_waveform(source: Path | bytes, count: int) -> Waveform:
    """Run it in a decoder."""
    meter = envelope.EnvelopeMeter()
    with open_audio(source) as audio:
        for block in audio:
            meter.add(block)
            heartbeat(meter.samples / RATE)
    return Waveform(seconds=meter.samples / RATE, peaks=envelope.peaks(bytes(meter.levels), count))
