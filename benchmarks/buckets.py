"""What indexing, a re-run and an excerpt cost in a bucket, in requests and bytes.

    python -m benchmarks.buckets s3://BUCKET/EMPTY-PREFIX

It writes synthetic speech there in several formats, and removes it afterwards.
"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import av
import click
import numpy as np

from voxseek import Archive
from voxseek.audio import synthetic
from voxseek.common.units import RATE
from voxseek.files import s3

_FORMATS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac", "opus": "libopus"}
_EXCERPT_SECONDS = 10


def write_speech(path: Path, minutes: int) -> None:
    speech = synthetic.utterance(1, 60).astype(np.float32)[None]
    with av.open(str(path), "w") as file:
        stream = file.add_stream(_FORMATS[path.suffix[1:]], rate=RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = 64_000
        stream.codec_context.options = {"aac_coder": "fast"}
        for _ in range(minutes):
            frame = av.AudioFrame.from_ndarray(speech, "fltp", "mono")
            frame.rate = RATE
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


@click.command(help=__doc__)
@click.argument("prefix")
@click.option("--minutes", default=30, show_default=True)
def main(prefix: str, minutes: int) -> None:
    used: Counter[str] = Counter()

    def count(model: Any, parsed: Any, **_: Any) -> None:
        used.update(requests=1, bytes=parsed["ContentLength"] if model.name == "GetObject" else 0)

    def spent() -> str:
        cost = f"{used['requests']} requests, {used['bytes'] / 1e6:.2f} MB"
        used.clear()
        return cost

    s3._client().meta.events.register("after-call.s3", count)
    click.echo("| Format | Size | Index | Run again | Excerpt |\n|---|---|---|---|---|")
    for suffix in _FORMATS:
        folder = f"{prefix.removesuffix('/')}/{suffix}"
        with (
            tempfile.TemporaryDirectory() as scratch,
            Archive(scratch, neural="off", segmentation="off") as archive,
        ):
            write_speech(path := Path(scratch, f"speech.{suffix}"), minutes)
            s3.put(path, url := f"{folder}/{path.name}")
            try:
                used.clear()
                cells = [suffix, f"{path.stat().st_size / 1e6:.1f} MB"]
                for _ in range(2):
                    archive.index(folder)
                    cells.append(spent())
                [recording], start = archive.recordings().recordings, 0.9 * 60 * minutes
                archive.excerpt(recording.id, start=start, end=start + _EXCERPT_SECONDS)
                click.echo(f"| {' | '.join([*cells, spent()])} |")
            finally:
                s3.remove(url)


if __name__ == "__main__":
    main()
