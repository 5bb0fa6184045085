"""Where a recording's audio is."""

import os
from contextlib import suppress
from pathlib import Path

from voxseek.errors import AudioGone
from voxseek.services.shared.core import Core
from voxseek.services.shared.local_files import File, file_at, sampled_digest
from voxseek.store.database import Row


def audio_of(core: Core, recording: Row) -> Path:
    """The audio that a recording's times refer to. Takes a row of a recording, or of one of its voices."""
    path = file_of(core, recording)
    if not recording.stored and not is_in_place(recording):
        raise AudioGone("The file has changed since it was indexed. Run `voxseek index` on it again.")
    return path


def file_of(core: Core, recording: Row) -> Path:
    """A recording's file, whatever it now holds."""
    if recording.stored:
        path = core.audio.path(recording.stored)
        problem = "The uploaded audio is not in the data folder. Every process needs the same --data."
    elif recording.path:
        path = Path(os.fsdecode(recording.path))
        problem = "The recording is offline: its file is out of reach."
    else:
        raise AudioGone("The audio has been erased; only its prints are kept.")
    if not os.access(path, os.R_OK):
        raise AudioGone(problem)
    return path


def is_unchanged(recording: Row, file: File) -> bool:
    return (recording.file_size, recording.file_changed) == (file.size, file.changed)


def is_in_place(recording: Row) -> bool:
    """Whether the path of a recording still holds the same content."""
    with suppress(OSError):
        path = Path(os.fsdecode(recording.path))
        return path.is_file() and (
            is_unchanged(recording, file_at(recording.path, path.stat()))
            or sampled_digest(recording.path) == recording.digest
        )
    return False
