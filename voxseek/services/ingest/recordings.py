"""Adding, playing and changing recordings."""

import os
import shutil
from contextlib import closing
from typing import Unpack

from voxseek.common import limits
from voxseek.errors import Conflict, InvalidInput, Overloaded
from voxseek.features import envelope
from voxseek.inputs import (
    Audio,
    GivenMetadata,
    GivenMetadataChange,
    NewRecording,
    Part,
    PartOptions,
    RecordingChange,
    When,
    binary_file,
    checked_name,
    existing_file,
    file_name,
)
from voxseek.results import Affected, Recording, Waveform
from voxseek.services.ingest.catalogue import Catalogue
from voxseek.services.ingest.refusals import noting_refusal
from voxseek.services.ingest.uploading import accept
from voxseek.services.jobs.waiting import finish_here, is_settled
from voxseek.services.shared.core import Service
from voxseek.services.shared.excerpts import Excerpt
from voxseek.services.shared.sources import audio_of
from voxseek.store import jobs, recordings
from voxseek.store.audio import Upload
from voxseek.store.database import batches


class RecordingService(Service):
    def receive(self, max_bytes: int = limits.RECORDING_BYTES, *, name: str | None = None) -> Upload:
        """A file to stream audio into, for `add`. Close it afterwards."""
        core = self._opener.open(create=True)
        return core.audio.receive(max_bytes, name)

    def add(
        self,
        audio: Audio | Upload,
        *,
        name: str | None = None,
        id: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadata | None = None,
        wait: bool = True,
    ) -> Recording:
        new = NewRecording.checked(name=name, id=id, recorded_at=recorded_at, metadata=metadata or {})
        if isinstance(audio, Upload):
            recording_id = accept(self._core, audio, new)
        else:
            with closing(self._copied(audio, new.name)) as upload:
                recording_id = accept(self._core, upload, new)
        if wait:
            finish_here(self._core, recording_id)
        return Catalogue(self._opener).recording(recording_id)

    def is_settled(self, recording_id: str) -> bool:
        return is_settled(self._core, recording_id)

    def update(
        self,
        recording_id: str,
        *,
        name: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadataChange | None = None,
    ) -> Recording:
        change = RecordingChange.checked(name=name, recorded_at=recorded_at, metadata=metadata or {})
        with self._core.database.write() as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            if change.name is not None:
                recordings.update(connection, recording.key, name=change.name)
            recordings.describe(connection, recording, change.metadata, change.recorded_at)
        return Catalogue(self._opener).recording(recording_id)

    def retry(self, recording_id: str | None = None) -> Affected:
        with self._core.database.write() as connection:
            key = None if recording_id is None else recordings.get(connection, checked_name(recording_id)).key
            failed = recordings.ids_to_retry(connection, key)
            for keys in batches(list(failed)):
                jobs.index_again(connection, jobs.Lane.BULK, keys)
        return Affected(recordings=len(failed), ids=list(failed.values())[:1000])

    def excerpt(self, recording_id: str, **options: Unpack[PartOptions]) -> bytes:
        return b"".join(self.stream_excerpt(recording_id, **options))

    def stream_excerpt(self, recording_id: str, **options: Unpack[PartOptions]) -> Excerpt:
        part = Part.checked(**options)
        with self._core.database.read() as connection:
            recording = recordings.get(connection, checked_name(recording_id))
        if recording.seconds is None:
            raise Conflict("The recording can be played once it is indexed.")
        if part.start >= recording.seconds:
            raise InvalidInput(f"start ({part.start:g} s) is past the end ({recording.seconds:g} s).")
        end = min(part.end or recording.seconds, recording.seconds)
        source = audio_of(self._core, recording)
        self._core.read_log.record("export", f"audio of {recording.id}")
        return Excerpt(self._opener.decoder, source, part.start, end, part.channel)

    def waveform(self, recording_id: str, *, count: int = 1000) -> Waveform:
        if not 1 <= count <= 100_000:
            raise InvalidInput("count must be between 1 and 100,000.")
        with self._core.database.read() as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            levels = recordings.read_envelopes(connection, [recording.key]).get(recording.key, b"")
        return Waveform(seconds=recording.seconds or 0, peaks=envelope.peaks(levels, count))

    def refuse_when_queue_is_full(self) -> None:
        with self._core.database.read() as connection:
            if jobs.has_at_least(connection, jobs.Lane.UPLOAD, self.settings.max_queue):
                raise Overloaded(f"{self.settings.max_queue:,} uploads are waiting for a worker. Try later.")

    def _copied(self, audio: Audio, name: str | None) -> Upload:
        if isinstance(audio, (str, os.PathLike)):
            path = existing_file(audio)
            with noting_refusal(self._opener.open(create=True), name or file_name(audio)):
                limits.refuse_above(limits.RECORDING_BYTES, path.stat().st_size)
            with path.open("rb") as file:
                return self._copied(file, name)
        upload = self.receive(name=name)
        upload.filename = file_name(audio)
        try:
            with noting_refusal(self._core, name or upload.filename):
                shutil.copyfileobj(binary_file(audio), upload, 2**20)
        except BaseException:
            upload.close()
            raise
        return upload
