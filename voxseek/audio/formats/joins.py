"""Where files were joined end to end. Most demuxers stop at the join, or lose their way in seeking."""

from collections.abc import Iterator

from voxseek.audio.formats import mpegts, ogg
from voxseek.audio.formats.signatures import OPENINGS, SIGNATURE
from voxseek.audio.source import Content

_SEARCH_BYTES = 2**27  # Every excerpt opens the file, so a large one is not searched all through.
_PADDING_BYTES = 4096


def joins(content: Content) -> Iterator[int]:
    """The offsets at which further files begin, as far as their bytes show."""
    if content.read(0, 4) == b"OggS":
        yield from ogg.joins(content)
    elif mpegts.is_transport_stream(content):
        yield from mpegts.programme_changes(content)
    else:
        offset = 0
        while size := _first_size(content.part(offset, content.size)):
            offset += size
            yield offset


def _first_size(content: Content) -> int | None:
    head = content.read(0, 128)
    if (end := _stated_end(content, head)) == content.size:
        return None
    if end and (found := SIGNATURE.search(content.read(end, _PADDING_BYTES))):
        return end + found.start()
    for pattern, lead in OPENINGS:
        if pattern.match(head, lead):
            return next((at - lead for at in content.find(pattern, 32, _SEARCH_BYTES)), None)
    return None


def _stated_end(content: Content, head: bytes) -> int | None:
    if head[8:12] == b"WAVE":
        return 8 + int.from_bytes(head[20:28] if head[12:16] == b"ds64" else head[4:8], "little")
    if head.startswith(b"FORM"):
        return 8 + int.from_bytes(head[4:8])
    if head.startswith(b"\x1aE\xdf\xa3") and 3 < (at := head.find(b"\x18S\x80g") + 4) < 100:
        width = 9 - head[at : at + 1].ljust(1, b"\0")[0].bit_length()  # of the segment's size
        return at + width + int.from_bytes(head[at : at + width]) % (1 << 7 * width)
    return _end_of_boxes(content) if head[4:8] == b"ftyp" else None


def _end_of_boxes(content: Content) -> int:
    at = 0
    while len(box := content.read(at, 16)) >= 8 and box[4:8].isalnum() and (at == 0 or box[4:8] != b"ftyp"):
        size = int.from_bytes(box[:4]) or content.size - at
        at += max(8, int.from_bytes(box[8:]) if size == 1 else size)
    return at
