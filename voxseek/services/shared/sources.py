"""Where a recording's audio is."""

import os
from pathlib import Path

from voxseek.common.digests import SOUND
from voxseek.errors import AudioGone, TooLarge, UnreadableAudio
from voxseek.services.shared.core import Core
from voxseek.services.shared.local_files import File, digest_of, file_at, local_path, sampled_digest
from voxseek.store import places
from voxseek.store.database import Row

_CHANGED = "The file has changed since it was indexed. Run `voxseek index` on it again."


def audio_of(core: Core, recording: Row) -> Path:
    """The audio that a recording's times refer to. Takes a row of a recording, or of one of its voices."""
    if recording.replaced:
        raise AudioGone(_CHANGED)
    return file_of(core, recording)


def file_of(core: Core, recording: Row) -> Path:
    """A file that holds the recording's sound, which may not have been indexed yet."""
    if recording.stored:
        path = core.audio.path(recording.stored)
        if not os.access(path, os.R_OK):
            raise AudioGone(
                "The uploaded audio is not in the data folder. Every process needs the same --data."
            )
        return path
    if not (recording.path or recording.offline):
        raise AudioGone("The audio has been erased; only its prints are kept.")
    with core.database.read() as connection:
        known = places.of_recordings(connection, [getattr(recording, "recording_key", recording.key)])
    problem = "The recording is offline: its file is out of reach."
    for place in sorted(known, key=lambda place: place.missing):
        if file := file_at(place.path):
            if is_unchanged(place, file) or _holds(core, file, recording.digest):
                return local_path(place.path)
            problem = _CHANGED
    raise AudioGone(problem)


def check_unchanged(core: Core, recording: Row, source: Path) -> None:
    """After a job has read `source`: what it made of a file that changed meanwhile belongs to no sound."""
    if file_of(core, recording) != source:
        raise AudioGone(_CHANGED)


def is_unchanged(place: Row, file: File | None) -> bool:
    return file is not None and (place.size, place.changed) == (file.size, file.changed)


def _holds(core: Core, file: File, digest: str) -> bool:
    try:
        if digest.startswith(SOUND):
            return core.decoder.call(digest_of, local_path(file.path)) == digest
        return sampled_digest(file.path) == digest
    except (OSError, TooLarge, UnreadableAudio):
        return False
