"""Makers of audio files as people have them. Each takes [n] or [channels, n] samples at 16 kHz."""

import io
from fractions import Fraction
from functools import cache, partial

import av
import numpy as np
import soundfile
import soxr

from voxseek.audio import synthetic
from voxseek.common.units import RATE


def resampled(samples, rate):
    rows = np.atleast_2d(samples).astype(np.float32)
    return rows if rate == RATE else np.ascontiguousarray(soxr.resample(rows.T, RATE, rate).T)


def sound_file(samples, kind="WAV", subtype="PCM_16", rate=RATE, tags=()):
    rows = resampled(samples, rate)
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", rate, len(rows), subtype, format=kind) as file:
        for key, value in dict(tags).items():
            setattr(file, key, value)
        for first in range(0, rows.shape[1], rate):  # The Vorbis encoder crashes on one long write.
            file.write(rows[:, first : first + rate].T)
    return buffer.getvalue()


class Pipe:
    """A file that cannot seek, so that a muxer cannot go back to its header."""

    def __init__(self, buffer):
        self.write = buffer.write


def muxed(
    tracks, kind, codec, rate, *, bit_rate=None, video=None, pipe=False, tags=(), options=(), stamp=None
):
    """Encode each of `tracks` as a sound track. `stamp` maps a packet's true time to the one written."""
    buffer = io.BytesIO()
    with av.open(Pipe(buffer) if pipe else buffer, "w", format=kind, container_options=dict(options)) as file:
        file.metadata.update(dict(tags))
        picture = _picture_stream(file, video) if video else None
        tracks = [resampled(track, rate) for track in tracks]
        streams = [file.add_stream(codec, rate=rate, layout=f"{len(track)}c") for track in tracks]
        for stream in streams:
            stream.codec_context.bit_rate = bit_rate or stream.codec_context.bit_rate or 0
            stream.codec_context.options = {"compression_level": "9" if codec == "libmp3lame" else "0"}
            if codec == "aac":
                stream.codec_context.options["aac_coder"] = "fast"
        packets = (
            _pictures(picture, 1 if video == "png" else 25 * tracks[0].shape[1] // rate) if video else []
        )
        for stream, track in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(track, "fltp", stream.codec_context.layout.name)
            frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
            fifo = av.AudioFifo()
            fifo.write(frame)
            for part in [*fifo.read_many(rate // 25, partial=True), None]:
                packets += stream.encode(part)
        for packet in sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base):
            if stamp:
                packet.pts = packet.dts = round(stamp(packet.pts * packet.time_base) / packet.time_base)
            file.mux(packet)
    return buffer.getvalue()


def _picture_stream(file, codec):
    stream = file.add_stream(codec, rate=25)
    stream.codec_context.width, stream.codec_context.height = 64, 48
    stream.codec_context.pix_fmt = "rgb24" if codec == "png" else "yuv420p"
    return stream


def _pictures(stream, count):
    frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 90, np.uint8), "rgb24").reformat(
        format=stream.codec_context.pix_fmt
    )
    packets = []
    for frame.pts in range(count):
        packets += stream.encode(frame)
    return packets + stream.encode(None)


def encoded(samples, kind, codec, rate, **settings):
    return muxed([samples], kind, codec, rate, **settings)


def piped_wav(samples, stated, subtype="PCM_16", rate=RATE):
    data = bytearray(sound_file(samples, "WAV", subtype, rate))
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = stated.to_bytes(4, "little")
    return bytes(data)


def amr(frames, *, pause=range(0)):
    """AMR frames of 20 ms that decode to a buzz, since PyAV has no encoder. Those in `pause` hold no data."""
    bodies = np.random.default_rng(0).integers(0, 256, (frames, 31), dtype=np.uint8)
    return b"#!AMR\n" + b"".join(
        b"|" if at in pause else b"<" + body.tobytes() for at, body in enumerate(bodies)
    )


def _of(kind, codec, rate, **settings):
    return partial(encoded, kind=kind, codec=codec, rate=rate, **settings)


FORMATS = {
    "wav": sound_file,
    "wav-8-bit": partial(sound_file, subtype="PCM_U8", rate=22_050),
    "wav-24-bit-96k": partial(sound_file, kind="WAVEX", subtype="PCM_24", rate=96_000),
    "wav-32-bit": partial(sound_file, subtype="PCM_32", rate=44_100),
    "wav-float": partial(sound_file, subtype="FLOAT", rate=48_000),
    "wav-double": partial(sound_file, subtype="DOUBLE"),
    "wav-mu-law": partial(sound_file, subtype="ULAW", rate=8000),
    "wav-a-law": partial(sound_file, subtype="ALAW", rate=8000),
    "wav-gsm": partial(sound_file, subtype="GSM610", rate=8000),
    "wav-adpcm": partial(sound_file, subtype="IMA_ADPCM"),
    "wav-piped": _of("wav", "pcm_s16le", RATE, pipe=True),
    "rf64": partial(sound_file, kind="RF64"),
    "aiff": partial(sound_file, kind="AIFF", rate=44_100),
    "sphere": partial(sound_file, kind="NIST"),
    "sphere-mu-law": partial(sound_file, kind="NIST", subtype="ULAW", rate=8000),
    "flac": partial(sound_file, kind="FLAC", rate=44_100),
    "flac-piped": _of("flac", "flac", RATE, pipe=True),
    "mp3-cover-art": _of("mp3", "libmp3lame", 44_100, bit_rate=64_000, video="png"),
    "mp3-piped": _of("mp3", "libmp3lame", RATE, bit_rate=48_000, pipe=True),
    "mp3-variable-rate": partial(sound_file, kind="MP3", subtype="MPEG_LAYER_III", rate=22_050),
    "mp2": _of("mp2", "mp2", 48_000, bit_rate=96_000),
    "adts": _of("adts", "aac", 24_000, bit_rate=48_000),
    "vorbis": partial(sound_file, kind="OGG", subtype="VORBIS", rate=22_050),
    "opus": _of("ogg", "libopus", 48_000, bit_rate=48_000),
    "m4a": _of("ipod", "aac", 22_050, bit_rate=48_000),
    "webm-browser": _of("webm", "libopus", 48_000, bit_rate=48_000, pipe=True),
    "wma": _of("asf", "wmav2", 44_100, bit_rate=64_000),
    "gsm": partial(sound_file, kind="RAW", subtype="GSM610", rate=8000),
    "g722": _of("g722", "g722", RATE),
    "mp4-video": _of("mp4", "aac", 24_000, bit_rate=48_000, video="mpeg4"),
    "mkv-video": _of("matroska", "ac3", 48_000, bit_rate=96_000, video="mpeg4"),
    "mxf-video": _of("mxf", "pcm_s16le", 48_000, video="mpeg2video"),
    "ts-video": _of(
        "mpegts", "mp2", 48_000, bit_rate=96_000, video="mpeg2video", options={"max_delay": "700000"}
    ),
}


@cache
def speech():
    return synthetic.utterance(1, 20)


@cache
def speech_file(name):
    return FORMATS[name](speech())
