"""Looking into files: whether each is audio, how long, and which sound it holds.

This runs in a child process, so it imports nothing of the store.
"""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from voxseek.audio.decode import open_audio
from voxseek.audio.digest import digest_of, sampled_digest
from voxseek.audio.source import NotAudio
from voxseek.errors import AudioGone, UnreadableAudio, VoxseekError
from voxseek.features.envelope import EnvelopeMeter
from voxseek.files.objects import S3Object
from voxseek.files.paths import File, Readable, base_name, readable
from voxseek.files.s3 import BucketUnavailable
from voxseek.runtime.sandbox import Decoder, heartbeat
from voxseek.services.ingest.name_dates import date_in_name
from voxseek.services.ingest.walking import LeftOut, unreadable

_FETCHED_AT_ONCE = 8


class Sound(NamedTuple):
    file: File
    digest: str
    sampled_digest: str
    seconds: float | None  # as its header states
    tagged_at: float | None  # the date in its tags, or else its name
    seek_index: str | None = None  # of an object, as JSON


def examine(decoder: Decoder, files: Sequence[File]) -> list[Sound | LeftOut]:
    """A decoder that crashes or hangs costs the one file that it was at."""
    found: list[Sound | LeftOut] = []
    while rest := files[len(found) :]:
        try:
            with closing(decoder.stream(_look_into, rest)) as verdicts:
                for verdict in verdicts:
                    found.append(verdict)
        except BucketUnavailable:
            raise
        except VoxseekError as error:
            found += [LeftOut(file.path, str(error), True) for file in files[len(found) :][:1]]
    return found


def with_same_envelope(file: File, envelopes: dict[int, bytes]) -> list[int]:
    """The keys of the envelopes that are this file's. Decoding stops as soon as none is left."""
    meter, left = EnvelopeMeter(), {key: np.frombuffer(one, np.uint8) for key, one in envelopes.items()}
    try:
        with open_audio(readable(file)) as audio:
            for block in audio:
                start = len(meter.levels)
                meter.add(block)
                heartbeat(0)
                levels = np.array(meter.levels[start:], np.int16)
                parts = {key: one[start : start + len(levels)] for key, one in left.items()}
                left = {
                    key: left[key]
                    for key, part in parts.items()
                    if (abs(part - levels[: len(part)]) <= 1).all()
                }
                if not left:
                    break
    except UnreadableAudio:
        return []
    return [key for key, one in left.items() if abs(len(one) - len(meter.levels)) <= 1]


def _look_into(files: Sequence[File]) -> Iterator[Sound | LeftOut]:
    for file, source in zip(files, _prefetched(files), strict=True):
        try:
            yield _sound_in(file, source)
        except OSError as error:
            yield unreadable(file.path, error)
        except BucketUnavailable:  # It says nothing of the file, so the run ends here.
            raise
        except VoxseekError as error:
            lasts = not (isinstance(error, AudioGone) or isinstance(error.__cause__, OSError))
            yield LeftOut(file.path, str(error), not isinstance(error, NotAudio), file if lasts else None)
        except Exception as error:  # One strange file must not end the import of a million.
            yield LeftOut(file.path, f"It met a fault in Voxseek ({type(error).__name__}: {error}).", True)


def _prefetched(files: Sequence[File]) -> Iterator[Readable]:
    """A distant store takes longer to answer than a small file takes to examine."""
    ahead: deque[Readable] = deque()
    for source in map(readable, files):
        if isinstance(source, S3Object):
            source.prefetch()
        ahead.append(source)
        if len(ahead) == _FETCHED_AT_ONCE:
            yield ahead.popleft()
    yield from ahead


def _sound_in(file: File, source: Readable) -> Sound:
    source.open("rb").close()  # The system's refusal is told apart from a decoder's.
    with open_audio(source) as audio:
        if audio.declared_seconds is None:
            audio.check_length()
    tagged_at = audio.recorded_at.timestamp() if audio.recorded_at else date_in_name(base_name(file.path))
    digest = digest_of(source)
    seek_index = json.dumps(source.seek_index) if isinstance(source, S3Object) else None
    return Sound(file, digest, sampled_digest(source), audio.declared_seconds, tagged_at, seek_index)
