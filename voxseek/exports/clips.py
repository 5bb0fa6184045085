"""Clips in a ZIP file that is sent while it is written, with a table of them."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from zipfile import ZIP_DEFLATED, ZipFile

from voxseek.common.spans import Span
from voxseek.errors import AudioGone, UnreadableAudio
from voxseek.exports import tables
from voxseek.exports.annotation import Annotation, stem
from voxseek.exports.export import file_stem
from voxseek.files.s3 import BucketUnavailable
from voxseek.results import Turn

# Cuts some turns of one voice: each clip's span, and after it the pieces of its file.
Cutter = Callable[[Annotation, Sequence[Turn]], Iterator[Span | bytes]]

_COLUMNS = ["speaker", "confirmed", "recording_id", "name", "start", "end"]


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def zipped(annotations: Iterable[Annotation], cut: Cutter) -> Iterator[bytes]:
    """A rebroadcast is cut only if no earlier airing could be. What is lacking is listed in missing.csv."""
    pipe = _Pipe()
    clips: list[list[object]] = []
    missing: list[list[object]] = []
    taken: set[str] = set()
    aired: set[tuple[str | None, str]] = set()
    # Unpackers that read as a stream need deflate to find an entry's end. Level 0 costs no time.
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=0) as archive:
        for one in annotations:
            for voice_id in dict.fromkeys(turn.voice_id for turn in one.turns):
                turns = [turn for turn in one.turns if turn.voice_id == voice_id]
                speaker, original = turns[0].speaker, one.rebroadcast_of.get(voice_id)
                if original and (speaker, original) in aired:
                    continue
                about = [speaker, turns[0].confirmed, one.recording_id, one.name]
                title = f"{file_stem(one.labels[voice_id])} - {file_stem(stem(one.name))}"
                entry = None
                try:
                    for piece in cut(one, turns):
                        if isinstance(piece, Span):
                            if entry:
                                entry.close()
                            name = _free_name(f"{title} - {_time(piece.start)}", taken)
                            entry = archive.open(name, "w")
                            clips.append([name, *about, round(piece.start, 3), round(piece.end, 3)])
                        elif entry:
                            entry.write(piece)
                            yield pipe.take()
                    aired.add((speaker, original or one.recording_id))
                except (AudioGone, BucketUnavailable, UnreadableAudio) as error:
                    missing.append([*about, turns[0].start, turns[-1].end, str(error)])
                finally:
                    if entry:
                        entry.close()
        archive.writestr("clips.csv", "".join(tables.table(["file", *_COLUMNS], clips)))
        if missing:
            archive.writestr("missing.csv", "".join(tables.table([*_COLUMNS, "cause"], missing)))
    yield pipe.take()


def _time(seconds: float) -> str:
    whole = int(seconds)
    return f"{whole // 3600:02}h{whole // 60 % 60:02}m{whole % 60:02}s"


def _free_name(wanted: str, taken: set[str]) -> str:
    """Free also where the file system ignores case."""
    name, repeats = wanted, 1
    while name.casefold() in taken:
        name = f"{wanted} ({(repeats := repeats + 1)})"
    taken.add(name.casefold())
    return f"{name}.wav"
