"""What FFmpeg misses in Ogg files: lost pages, a cut, and files joined end to end."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from voxseek.audio.formats.track import Packet
from voxseek.audio.source import Content

_FIRST_PAGE = re.compile(rb"(?s)OggS\x00\x02\x00{8}(.{4})")  # and its serial number
_HEADER_BYTES = 1024  # the first pages of one link's streams lie this close together
_LONG_BYTES = 2**27


def timed_by_page_ends(packets: Iterator[Packet], tick: float) -> Iterator[Packet]:
    """An Ogg page states when it ends, but FFmpeg times it from the page before, even across lost pages."""
    held: list[Packet] = []
    for _, group in groupby(packets, attrgetter("pos")):
        page = list(group)
        if held and held[-1].pts is not None and page[0].pts is not None:
            lost = page[0].pts - held[-1].pts - (held[-1].duration or 0)
            if lost * tick > 0.1:
                for packet in held:
                    packet.pts = None if packet.pts is None else packet.pts + lost
        yield from held
        held = page
    yield from held


def ends_within_page(content: Content) -> bool:
    page = _last_page(content)
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def joins(content: Content) -> Iterator[int]:
    """Where the links of a chained file begin, as a radio stream joins its items."""
    serials = _FIRST_PAGE.findall(content.read(0, _HEADER_BYTES))
    # A long file that ends under the serial number that it began with is spared the search.
    if content.size > _LONG_BYTES and _last_page(content)[14:18] in serials:
        return
    link = 0
    for offset in content.find(_FIRST_PAGE, 0, content.size):
        if offset > link + _HEADER_BYTES:
            link = offset
            yield offset


def _last_page(content: Content) -> bytes:
    tail = content.read(max(0, content.size - 2**16), 2**16)
    return tail[tail.rfind(b"OggS\0") :]
