"""Where a recording's audio is."""

import os

from voxseek.audio.digest import digest_of, sampled_digest
from voxseek.common.digests import SOUND
from voxseek.errors import AudioGone, TooLarge, UnreadableAudio, VoxseekError
from voxseek.files.paths import File, Readable, base_name, file_at, is_object, readable
from voxseek.files.s3 import BucketUnavailable
from voxseek.services.shared.core import Core
from voxseek.store import places, seek_indexes
from voxseek.store.database import Row

_CHANGED = "The file has changed since it was indexed. Run `voxseek index` on it again."


def audio_of(core: Core, recording: Row) -> Readable:
    """The audio that a recording's times refer to. Takes a row of a recording, or of one of its voices."""
    if recording.replaced:
        raise AudioGone(_CHANGED)
    return file_of(core, recording)


def file_of(core: Core, recording: Row) -> Readable:
    """A file that holds the recording's sound, which may not have been indexed yet."""
    key = getattr(recording, "recording_key", recording.key)
    if recording.stored and is_object(url := recording.stored.encode()):
        if (file := file_at(url)) is None:
            raise AudioGone("The uploaded audio is no longer in its bucket.")
        return _with_seek_index(core, key, base_name(url), file)
    if recording.stored:
        path = core.audio.path(recording.stored)
        if not os.access(path, os.R_OK):
            raise AudioGone(
                "The uploaded audio is not in the data folder. Every process needs the same --data,"
                " unless --uploads names a bucket."
            )
        return path
    if not (recording.path or recording.offline):
        raise AudioGone("The audio has been erased; only its prints are kept.")
    with core.database.read() as connection:
        known = places.of_recordings(connection, [key])
    problem: VoxseekError = AudioGone("The recording is offline: its file is out of reach.")
    for place in sorted(known, key=lambda place: (place.missing, is_object(place.path))):
        try:
            if file := file_at(place.path):
                if is_unchanged(place, file) or _holds(core, file, recording.digest):
                    return _with_seek_index(core, key, places.state_digest(file), file)
                problem = problem if isinstance(problem, BucketUnavailable) else AudioGone(_CHANGED)
        except BucketUnavailable as error:
            problem = error
    raise problem


def check_unchanged(core: Core, recording: Row, source: Readable) -> None:
    """After a job has read `source`: what it made of a file that changed meanwhile belongs to no sound."""
    if file_of(core, recording) != source:
        raise AudioGone(_CHANGED)


def is_unchanged(place: Row, file: File | None) -> bool:
    return file is not None and (place.size, place.changed) == (file.size, file.changed)


def _with_seek_index(core: Core, key: int, name: str, file: File) -> Readable:
    if not is_object(file.path):
        return readable(file)
    with core.database.read() as connection:
        return readable(file, seek_indexes.find(connection, key, name))


def _holds(core: Core, file: File, digest: str) -> bool:
    try:
        if digest.startswith(SOUND):
            return core.decoder.call(digest_of, readable(file)) == digest
        return sampled_digest(readable(file)) == digest
    except (OSError, TooLarge, UnreadableAudio):
        return False
