"""An upload, from its bytes on disk to a queued recording."""

from voxseek.audio.decode import probe
from voxseek.audio.digest import digest_and_seek_index
from voxseek.errors import Conflict
from voxseek.files.paths import base_name
from voxseek.inputs import NewRecording
from voxseek.services.ingest.name_dates import date_in_name
from voxseek.services.ingest.refusals import noting_refusal
from voxseek.services.shared.core import Core
from voxseek.services.shared.uploads import keeping
from voxseek.store import files, jobs, places, recordings, refusals, seek_indexes, state
from voxseek.store.audio import Upload
from voxseek.store.database import Connection, Row


def accept(core: Core, upload: Upload, new: NewRecording) -> str:
    """Make the upload a recording, unless it is one already. Returns the recording's id."""
    name = str(NewRecording.checked(name=new.name or upload.filename or upload.digest[:12]).name)
    with noting_refusal(core, name):
        core.decoder.call(probe, upload.path)
        digest, seek_index = core.decoder.call(digest_and_seek_index, upload.path)
    digests = [digest, upload.digest]  # Format 1 knew an upload by its bytes.

    with keeping(core, upload) as connection:
        refusals.remove_upload(connection, name)
        known = recordings.with_id(connection, new.id) if new.id else _sent_before(connection, digests, name)
        if known is None:
            recording_id = new.id or state.new_id()
            given: dict[str, object] = {"id": recording_id, "name": name, "metadata": new.metadata}
            named_at = date_in_name(upload.filename or "") or date_in_name(name)  # until its tags are read
            given |= {"recorded_at": named_at, "tagged_at": named_at} | recordings.given_date(new.recorded_at)
            audio = {"digest": digest, "stored": upload.stored, "uploaded_as": name}
            (key,) = recordings.add(connection, [given | audio])
            seek_indexes.put(connection, key, upload.path.name, seek_index)
            jobs.enqueue(connection, jobs.Lane.UPLOAD, [key])
            return recording_id

        is_other_audio = known.digest not in digests or known.is_sample
        if is_other_audio or known.stored:
            upload.discard()
        if is_other_audio:
            raise Conflict(f"The id {known.id!r} holds other audio. Erase that recording, or use another id.")
        if not known.stored:
            seek_indexes.put(connection, known.key, upload.path.name, seek_index)
        recordings.describe(connection, known, new.metadata, new.recorded_at)
        # The name that it came with does not undo a renaming.
        renames = new.id and new.name not in (None, known.uploaded_as)
        recordings.update(
            connection,
            known.key,
            name=name if renames else known.name,
            uploaded_as=name if renames else known.uploaded_as or name,
            digest=digest,
            stored=known.stored or upload.stored,
            offline=False,
        )
        files.resume_jobs(connection, known.key)
        if known.status == "failed" or not (known.stored or known.path):
            jobs.index_again(connection, jobs.Lane.UPLOAD, [known.key])
        return str(known.id)


def _sent_before(connection: Connection, digests: list[str], name: str) -> Row | None:
    """The recording of this sound that has this name, came with it, or is in a file of this name."""
    if named := recordings.with_sound_and_name(connection, digests, name):
        return named
    known = places.of_recordings(connection, [row.key for row in files.with_digests(connection, digests)])
    keys = (place.recording_key for place in known if base_name(place.path) == name.rpartition("/")[2])
    return next((recordings.by_key(connection, key) for key in keys), None)
