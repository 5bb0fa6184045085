"""Changes of the programme map table (PMT) in MPEG-TS, where FFmpeg keeps to the first PIDs and codecs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from voxseek.audio.source import Content

# A programme's number, and the type and PID of each of its sound streams.
_Table = tuple[bytes, tuple[bytes, ...]]

PACKET_SIZES = (188, 192, 204)
_SYNC = re.compile(b"|".join(b"G(?:.{%d}G){5}" % (size - 1) for size in PACKET_SIZES), re.DOTALL)
_TABLE = re.compile(rb"G[\x40-\x5f].[\x10-\x1f]\0\x02[\xb0-\xb3]", re.DOTALL)
_SOUND_TYPES = b"\x03\x04\x0f\x11\x80\x81\x82\x83\x84\x85\x86\x87"
_PRIVATE_TYPE = 6
_SOUND_DESCRIPTORS = b"\x05\x6a\x7a\x7b\x7c"  # which tell private sound from subtitles
_SAMPLES, _SHORTEST_STEP_BYTES = 256, 2**14
_MOST_PROGRAMMES = 8  # whose tables come between two of the one that is followed


def is_transport_stream(content: Content) -> bool:
    return bool(_SYNC.search(content.read(0, 2048)))


def programme_changes(content: Content) -> Iterator[int]:
    """Where the sound moves to other streams. The file is read through only between samples that differ."""
    lead = 4 if content.read(4, 3 * 192)[::192] == b"GGG" else 0  # Blu-ray's packets start with a time
    followed: _Table | None = None
    others: defaultdict[_Table, list[int]] = defaultdict(list)  # since the followed one was last seen
    step = max(_SHORTEST_STEP_BYTES, content.size // _SAMPLES)
    reached = 0
    for first in range(0, content.size, step):
        last = first + step
        if followed and not others and last < content.size:
            sample = islice(_tables(content, first, last), _MOST_PROGRAMMES)
            offset, latest = next((found for found in sample if found[1][0] == followed[0]), (0, None))
            if latest == followed:
                reached = offset
                continue
        tables, reached = _tables(content, reached, last), last
        for offset, table in tables:
            followed = followed or table
            others[table].append(offset)
            # One odd table is damage. A multiplex sends those of several programmes in turn.
            if table != followed and len(others[table]) == (
                3 if table[0] == followed[0] else _MOST_PROGRAMMES
            ):
                followed = table
                yield others[table][0] - lead
            if table == followed:
                others.clear()


def _tables(content: Content, first: int, last: int) -> Iterator[tuple[int, _Table]]:
    for offset in content.find(_TABLE, first, last):
        section = content.read(offset + 5, 183)
        end = min(len(section), int.from_bytes(section[1:3]) % 4096 - 1)
        at = 12 + int.from_bytes(section[10:12]) % 4096
        streams = []
        while at + 5 <= end:
            descriptors = section[at + 5 : at + 5 + int.from_bytes(section[at + 3 : at + 5]) % 4096]
            tags = bytes(_sound_tags(descriptors)) if section[at] == _PRIVATE_TYPE else b""
            if section[at] in _SOUND_TYPES or tags:
                streams.append(section[at : at + 3] + tags)
            at += 5 + len(descriptors)
        yield offset, (section[3:5], tuple(streams))


def _sound_tags(descriptors: bytes) -> Iterator[int]:
    while len(descriptors) >= 2:
        if descriptors[0] in _SOUND_DESCRIPTORS:
            yield descriptors[0]
        descriptors = descriptors[2 + descriptors[1] :]
