"""Makers of ordinary files that are awkward to read. Each takes 16 kHz samples, and holds all of them."""

import io
import struct
from functools import partial

import av
import numpy as np

from tests.audio.formats import FORMATS, amr, encoded, muxed, piped_wav, resampled, sound_file
from voxseek.common.units import RATE


def coded(kind, codec, rate, **settings):
    return partial(encoded, kind=kind, codec=codec, rate=rate, **settings)


def joined(*makers):
    """Equal parts, each coded by itself, in one file."""
    return lambda x: b"".join(make(part) for make, part in zip(makers, np.split(x, len(makers)), strict=True))


def broadcast(codec, pid=256, clock=0, spread=(1,), **options):
    """A transport stream whose channels hold the sound at the gains in `spread`."""
    options = {"mpegts_start_pid": pid, "max_delay": 700_000} | options
    make = coded("mpegts", codec, 48_000, options={key: str(value) for key, value in options.items()})
    return lambda x: make(np.outer(spread, x), stamp=lambda time: time + clock + 1)


def late(kind, codec, rate, by=600):
    return coded(kind, codec, rate, bit_rate=64_000, stamp=lambda time: time + by)


def with_byte_rate(make, byte_rate):
    return lambda x: (data := make(x))[:28] + byte_rate.to_bytes(4, "little") + data[32:]


def dsf(samples):
    """One-bit DSD. The running sum of the bits follows that of the signal, as in a sigma-delta modulator."""
    ones = np.floor(np.cumsum(resampled(samples, 705_600)[0].astype(np.float64) / 2 + 0.5))
    data = np.packbits(np.diff(ones, prepend=0) > 0, bitorder="little").tobytes()
    count, data = 8 * len(data), data + b"\x55" * (-len(data) % 4096)
    layout = struct.pack("<4sQ6IQ2I", b"fmt ", 52, 1, 0, 1, 1, 705_600, 1, count, 4096, 0)
    head = struct.pack("<4s3Q", b"DSD ", 28, 92 + len(data), 0)
    return head + layout + struct.pack("<4sQ", b"data", 12 + len(data)) + data


def shorten(samples):
    """Shorten with no prediction: each block of 256 samples is Rice-coded as it is."""

    def rice(value, bits):
        return "0" * (value >> bits) + format(value % 2**bits + 2**bits, "b")

    head = sound_file(samples)[:44]
    values = np.rint(samples * 32767).astype(int)[: len(samples) // 256 * 256].reshape(-1, 256)
    bits = [rice(9, 2) + rice(field, 9) for field in (5, 1, 256, 0, 0, 0)]
    bits += [rice(9, 2), rice(len(head), 5), *(rice(byte, 8) for byte in head)]
    for block in np.where(values < 0, ~values << 1 | 1, values << 1).tolist():
        bits += [rice(0, 2), rice(11, 3), *(rice(value, 12) for value in block)]
    text = "".join([*bits, rice(4, 2)])
    return b"ajkg\2" + int(text + "0" * (-len(text) % 32), 2).to_bytes(-(-len(text) // 32) * 4)


def qcp(frames):
    """QCELP frames of 20 ms at an eighth of the full rate, which decode to noise."""
    codec = bytes.fromhex("416d7f5e15b1d011ba9100805fb4b97e")
    layout = struct.pack("<2B16sH80s5HI", 1, 0, codec, 1, b"Qcelp 13K", 13_000, 35, 160, 8000, 16, 1)
    layout += b"\3\1".ljust(36, b"\0")
    data = b"".join(b"\1" + bytes([at % 250, 0x55, 0x50]) for at in range(frames))
    body = b"QLCMfmt " + struct.pack("<I", 150) + layout + struct.pack("<4s3I", b"vrat", 8, 1, frames)
    body += struct.pack("<4sI", b"data", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def amr_in_3gp(frames, pause):
    buffer = io.BytesIO()
    with av.open(io.BytesIO(amr(frames, pause=pause))) as old, av.open(buffer, "w", format="3gp") as new:
        stream = new.add_stream_from_template(old.streams.audio[0], opaque=True)
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return buffer.getvalue()


def twice(make):
    return joined(make, make)


CENTRE, FRONT = (0, 0, 1, 0, 0, 0), (1, 1, 0, 0, 0, 0)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+delay_moov", "frag_duration": "2000000"}

AWKWARD = {
    "two surround tracks": lambda x: muxed([np.outer(CENTRE, x)] * 2, "matroska", "ac3", 48_000),
    "sixteen tracks": lambda x: muxed([0 * x, x, x, *[0 * x] * 13], "matroska", "flac", RATE),
    "sixty-four channels": lambda x: sound_file(np.outer(np.arange(64) % 9 == 8, x), "WAVEX", "ULAW", 8000),
    "new PID": joined(broadcast("mp2"), broadcast("mp2", 300, 10)),
    "new PID and clock": joined(broadcast("mp2", clock=5000), broadcast("mp2", 300)),
    "new codec": joined(broadcast("mp2"), broadcast("ac3", clock=10)),
    "new codec and PID": joined(broadcast("ac3"), broadcast("aac", 300, 10)),
    "new service": joined(broadcast("mp2"), broadcast("mp2", 300, 10, mpegts_service_id=7)),
    "new PID on Blu-ray": joined(
        *(broadcast(c, clock=t, mpegts_m2ts_mode=1) for c, t in [("ac3", 0), ("eac3", 10)])
    ),
    "there and back": joined(*(broadcast(c, clock=5 * n) for n, c in enumerate(["mp2", "ac3"] * 2))),
    "new stream in MPEG-PS": joined(late("mpeg", "mp2", 48_000, 1), late("mpeg", "ac3", 48_000, 11)),
    "surround, then stereo": joined(
        broadcast("ac3", spread=CENTRE), broadcast("ac3", clock=10, spread=(1, 1))
    ),
    "upmix, then stereo": joined(broadcast("ac3", spread=FRONT), broadcast("ac3", clock=10, spread=(1, 1))),
    "stereo, then surround": joined(
        broadcast("ac3", spread=(1, 1)), broadcast("ac3", clock=10, spread=CENTRE)
    ),
    "surround, then another codec": joined(broadcast("ac3", spread=CENTRE), broadcast("mp2", clock=10)),
    "right side, then mono": joined(lambda x: sound_file([0 * x, x]), sound_file),
    **{
        f"appended {name}": twice(FORMATS[name])
        for name in ("wav", "wav-piped", "wav-gsm", "rf64", "aiff", "sphere", "flac", "m4a", "webm-browser")
    },
    **{f"appended {kind}": twice(partial(sound_file, kind=kind)) for kind in ("AU", "CAF", "W64")},
    "appended fragmented MP4": twice(coded("mp4", "aac", 48_000, options=FRAGMENTED)),
    "appended Matroska": twice(coded("matroska", "flac", RATE)),
    "appended WavPack": twice(coded("wv", "wavpack", RATE)),
    "appended WMA": twice(FORMATS["wma"]),
    "appended FLV": twice(coded("flv", "pcm_s16le", 22_050)),
    "four WAVs that differ": joined(
        *(FORMATS[f"wav{kind}"] for kind in ("", "-mu-law", "-float", "-32-bit"))
    ),
    "WAV of no stated length, then WAV": joined(partial(piped_wav, stated=0), sound_file),
    "WAV, then MP3": joined(sound_file, FORMATS["mp3-cover-art"]),
    "ADPCM, byte rate too high": with_byte_rate(FORMATS["wav-adpcm"], 16_000),
    "ADPCM, byte rate too low": with_byte_rate(partial(sound_file, subtype="MS_ADPCM"), 1000),
    "GSM, byte rate wrong": with_byte_rate(FORMATS["wav-gsm"], 8000),
    "ADPCM in Wave64": coded("w64", "adpcm_ima_wav", RATE),
    "late Opus": late("ogg", "libopus", 48_000),
    "late by a day": late("ogg", "libopus", 48_000, 100_000),
    "late FLAC in Ogg": late("ogg", "flac", RATE),
    "late Matroska": late("matroska", "flac", RATE),
    "late WMA": late("asf", "wmav2", 44_100),
    "RealAudio": coded("rm", "real_144", 8000),
    "WTV": coded("wtv", "mp2", 48_000),
    "DSF": dsf,
    "Shorten": shorten,
    "SoX": coded("sox", "pcm_s32le", RATE),
    **{kind: partial(sound_file, kind=kind) for kind in ("IRCAM", "PVF", "SVX", "AVR")},
}
