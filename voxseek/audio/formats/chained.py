"""Files joined end to end, each with its own header, clock and perhaps codec, as one recording."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import av

from voxseek.audio.formats.track import RUN_UP_SECONDS, SHORTEST_LOSS, Join, Media, Track
from voxseek.audio.source import Content

MediaOpener = Callable[[Content, ExitStack], Media]

_PADDING_SECONDS = 0.2  # by which the last frame of a link may overlap the next


class Link(NamedTuple):
    content: Content
    tracks: int
    start: float
    end: float
    can_seek: bool
    damaged: bool  # it is lost, or some time before it


class Chain:
    """Lays links out in time. They are opened again as they are read, so many cost little memory."""

    def __init__(self, open_media: MediaOpener) -> None:
        self.open_media = open_media
        self.links: list[Link] = []
        self.tracks: list[Track] = []
        self.seconds = 0.0
        self._origin = self._clock = math.nan  # a broadcast clock at time zero, and at the last link's end

    def add(self, content: Content, tracks: list[Track]) -> None:
        start, damaged = self.seconds, not tracks
        if tracks:
            first = tracks[0]
            gap = first.origin + first.delay - self._clock
            if -_PADDING_SECONDS < gap < first.longest_gap < math.inf:  # The clock runs on.
                start, damaged = first.origin - self._origin, gap > SHORTEST_LOSS
            lengths = [max(0.0, track.length()) for track in tracks]
            self.seconds = start + max(lengths)
            self._origin, self._clock = first.origin - start, first.origin + lengths[0]
        can_seek = all(track.can_seek() for track in tracks)
        self.links.append(Link(content, len(tracks), start, self.seconds, can_seek, damaged))
        for index in range(len(self.tracks), len(tracks)):
            self.tracks.append(ChainedTrack(self, index, tracks[index]))


class ChainedTrack(Track):
    """The first sound track of each link, or the second of each, and so on."""

    tick = 1e-6

    def __init__(self, chain: Chain, index: int, first: Track) -> None:
        self.codec, self.rate, self.channels = first.codec, first.rate, first.channels
        self.longest_gap = first.longest_gap
        self._chain, self._index = chain, index

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | Join | None]:
        links = self._chain.links
        # The times after a link whose clock was reset are known only by reading it.
        start = min([start, *(link.start for link in links if not link.can_seek)])
        for link in links:
            if link.end < start - RUN_UP_SECONDS:
                continue
            if link.damaged:
                yield None
            if self._index < link.tracks:
                yield Join()
                with self._opened(link) as track:
                    yield from self._frames_of(track, link, start, end)

    def lasts_beyond(self, seconds: float) -> bool:
        return self.length() > seconds

    def length(self) -> float:
        return self._chain.seconds

    def coded(self) -> Iterator[bytes]:
        for link in self._chain.links:
            if self._index < link.tracks:
                with self._opened(link) as track:
                    yield from track.coded()

    def can_seek(self) -> bool:
        return all(link.can_seek for link in self._chain.links)

    @contextmanager
    def _opened(self, link: Link) -> Iterator[Track]:
        with ExitStack() as resources:
            yield self._chain.open_media(link.content, resources).tracks[self._index]

    def _frames_of(
        self, track: Track, link: Link, start: float, end: float
    ) -> Iterator[av.AudioFrame | Join | None]:
        for frame in track.frames(max(0.0, start - link.start), end - link.start):
            if isinstance(frame, av.AudioFrame) and frame.pts is not None:
                frame.pts = round((link.start + frame.pts * track.tick - track.origin) / self.tick)
            yield frame
        self.seconds = track.seconds and link.start + track.seconds
        if track.cut_short or (track.seconds and track.seconds > track.length() + SHORTEST_LOSS):
            yield None
