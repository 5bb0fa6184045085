"""Chooses the writer for some turns."""

from collections.abc import Iterable, Iterator, Sequence

from voxseek.common.timecode import FrameRate
from voxseek.exports import edl, elan, labels, subtitles, tables
from voxseek.exports.annotation import Annotation

WITH_TIMECODE = ("csv", "edl", "eaf")
OF_ONE_RECORDING = {"srt": subtitles.srt, "vtt": subtitles.vtt, "eaf": elan.eaf}


def write(
    annotations: Iterable[Annotation],
    format: str,
    *,
    title: str,
    single: bool,
    metadata_keys: Sequence[str],
    frame_rate: FrameRate,
    rebroadcasts: bool = False,
) -> Iterator[str]:
    """`single` says that one recording was asked for."""
    if format == "csv":
        yield from tables.turns(annotations, metadata_keys, rebroadcasts=rebroadcasts)
    elif format == "rttm":
        yield from labels.rttm(annotations)
    elif format == "audacity":
        yield from labels.audacity(annotations, titled=not single)
    elif format == "edl" and not single:
        yield from edl.stringout(annotations, title, frame_rate)
    else:
        for one in annotations:
            yield from edl.markers(one, frame_rate) if format == "edl" else OF_ONE_RECORDING[format](one)
