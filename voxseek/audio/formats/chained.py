"""Files joined end to end, each with its own header, clock and perhaps rate."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate

import av

from voxseek.audio.formats.containers import ContainerTrack, open_container, sound_streams
from voxseek.audio.formats.track import Track
from voxseek.audio.source import Content


class ChainedTrack(Track):
    tick = 1e-6

    def __init__(self, links: list[Content], first: av.AudioStream) -> None:
        self.codec, self.rate = first.codec_context.name, first.codec_context.sample_rate
        self.channels = first.codec_context.layout.nb_channels
        self._links = links
        self._bounds = [0.0, *accumulate(map(_seconds, links))]
        self.seconds = self._bounds[-1]

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | None]:
        for link, first, last in zip(self._links, self._bounds, self._bounds[1:], strict=False):
            if last < start:
                continue
            with ExitStack() as resources:
                if (track := _track(link, resources)) is None:
                    yield None
                    continue
                for frame in track.frames(max(0.0, start - first), end - first):
                    if frame and frame.pts is not None:
                        frame.pts = round((first + frame.pts * track.tick - track.origin) / self.tick)
                    yield frame

    def coded(self) -> Iterator[bytes]:
        for link in self._links:
            with ExitStack() as resources:
                if track := _track(link, resources):
                    yield from track.coded()

    def lasts_beyond(self, seconds: float) -> bool:
        return self._bounds[-1] > seconds


def _track(link: Content, resources: ExitStack) -> Track | None:
    try:
        streams = sound_streams(resources.enter_context(open_container(link)))
    except av.FFmpegError:
        return None
    return ContainerTrack(link, streams[0], resources) if streams else None


def _seconds(link: Content) -> float:
    with ExitStack() as resources:
        track = _track(link, resources)
        return max(0.0, track.seconds or 0.0) if track else 0.0
