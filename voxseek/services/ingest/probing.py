"""Looking into files: whether each is audio, how long, and a digest to know it by after a move.

This runs in a child process, so it imports nothing of the store.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from voxseek.audio.decode import probe
from voxseek.audio.source import NotAudio
from voxseek.errors import VoxseekError
from voxseek.services.ingest.walking import LeftOut, unreadable
from voxseek.services.shared.local_files import File, sampled_digest


class Sound(NamedTuple):
    file: File
    digest: str
    seconds: float | None  # as its header states


class Refused(NamedTuple):
    """A verdict on the content, which holds until the file changes."""

    file: File
    left_out: LeftOut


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
