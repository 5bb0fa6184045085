"""Looking into files: whether each is audio, how long, and a digest to know it by after a move."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from voxseek.audio.decode import probe
from voxseek.audio.source import NotAudio
from voxseek.clips import Decoder
from voxseek.errors import UnreadableAudio, VoxseekError
from voxseek.services.walking import File, LeftOut, unreadable
from voxseek.store.audio import private
from voxseek.store.recordings import path_digest

_BLOCKS, _BLOCK_BYTES = 16, 8192


class Sound(NamedTuple):
    file: File
    digest: str
    seconds: float | None  # as its header states


class Refused(NamedTuple):
    """A verdict on the content, which holds until the file changes."""

    file: File
    left_out: LeftOut


def sampled_digest(path: bytes) -> str:
    """Of the size and of blocks spread from the first byte to the last, so a long file costs no more."""
    with Path(os.fsdecode(path)).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(b"sampled:%d:" % size)
        for block in range(_BLOCKS):
            file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()


def look_into(files: Sequence[File]) -> Iterator[Sound | Refused | LeftOut]:
    for file in files:
        try:
            yield Sound(file, sampled_digest(file.path), probe(Path(os.fsdecode(file.path))))
        except OSError as error:
            yield unreadable(file.path, error)
        except VoxseekError as error:
            left_out = LeftOut(file.path, str(error), not isinstance(error, NotAudio))
            yield left_out if isinstance(error.__cause__, OSError) else Refused(file, left_out)
        except Exception as error:  # One strange file must not end the import of a million.
            yield LeftOut(file.path, f"It met a fault in Voxseek ({type(error).__name__}: {error}).", True)


class Examiner:
    """Remembers what it refused in a cache file, so that the next run need not open those files again."""

    def __init__(self, decoder: Decoder, cache: Path) -> None:
        self._decoder = decoder
        self._notes = cache / f"refused-{version('voxseek')}.jsonl"  # A new version may read more formats.
        self._refused: dict[str, tuple[str, bool]] = {}
        with suppress(FileNotFoundError), self._notes.open("rb") as notes:
            for line in notes:
                with suppress(ValueError):  # A kill can cut a line short.
                    state, reason, failed = json.loads(line)
                    self._refused[state] = (reason, failed)

    def refused_before(self, file: File) -> LeftOut | None:
        verdict = self._refused.get(_state(file))
        return LeftOut(file.path, *verdict) if verdict else None

    def examine(self, files: Sequence[File]) -> list[Sound | LeftOut]:
        found: list[Sound | Refused | LeftOut] = []
        while rest := files[len(found) :]:
            try:
                with closing(self._decoder.stream(look_into, rest)) as verdicts:
                    for verdict in verdicts:
                        found.append(verdict)
            except UnreadableAudio as error:  # The decoder crashed or hung on the next file.
                found += [LeftOut(file.path, str(error), True) for file in files[len(found) :][:1]]
        self._note([verdict for verdict in found if isinstance(verdict, Refused)])
        return [verdict.left_out if isinstance(verdict, Refused) else verdict for verdict in found]

    def _note(self, refused: Sequence[Refused]) -> None:
        if refused:
            self._notes.parent.mkdir(mode=0o700, exist_ok=True)
            lines = (json.dumps([_state(file), why.reason, why.failed]) for file, why in refused)
            with open(self._notes, "ab", opener=private) as notes:
                notes.write("".join(f"\n{line}" for line in lines).encode())


def _state(file: File) -> str:
    return path_digest(b"%d:%d:%s" % (file.size, file.changed, file.path))[:32]
