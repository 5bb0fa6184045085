"""Storing and erasing the transcripts that users send."""

from voxseek.errors import Conflict, NotFound
from voxseek.inputs import Document, checked_name, whole_document
from voxseek.results import TranscriptSummary
from voxseek.services.shared.core import Service
from voxseek.services.shared.erasing import erasing
from voxseek.services.transcripts.words import read_transcript
from voxseek.store import audit, recordings, transcripts


class Transcripts(Service):
    def set_transcript(self, recording_id: str, transcript: Document) -> TranscriptSummary:
        database = self._core.database
        with database.read() as connection:
            recording = recordings.get(connection, checked_name(recording_id))
        read = read_transcript(whole_document(transcript), None if recording.replaced else recording.seconds)
        with database.write() as connection:
            latest = recordings.get(connection, recording.id)
            if (latest.key, latest.digest) != (recording.key, recording.digest):
                raise Conflict(
                    "The recording got other sound meanwhile. Check the transcript, and try again."
                )
            transcripts.put(connection, recording, read, source=None)
            audit.record(connection, "correct", f"transcript of {recording.id}")
        timed = bool(read.words["timed"].any())
        return TranscriptSummary(recording_id=recording.id, words=len(read.words), word_times=timed)

    def erase_transcript(self, recording_id: str) -> None:
        with erasing(self._core) as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            if not transcripts.remove(connection, recording.key):
                raise NotFound(f"The recording {recording.id!r} has no transcript.")
            transcripts.set_aside_sidecars(connection, recording.key)
            audit.record(connection, "erase", f"transcript of {recording.id}")
