"""Storing users' corrections of who speaks when, with the prints that follow from them."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from voxseek.errors import Conflict
from voxseek.exports.annotation import rttm_spellings
from voxseek.inputs import (
    Document,
    TurnChange,
    TurnChangeOptions,
    checked_name,
    whole_document,
)
from voxseek.results import Turn, Turns
from voxseek.services.jobs import analysis, outcomes
from voxseek.services.jobs.naming import follow_names
from voxseek.services.jobs.waiting import finish_here
from voxseek.services.shared.core import Service
from voxseek.services.shared.present_turns import in_time_order
from voxseek.services.shared.sources import audio_of
from voxseek.services.turns import editing
from voxseek.services.turns.editing import EditedVoice
from voxseek.services.turns.exported import with_known_labels
from voxseek.services.turns.listing import TurnListings
from voxseek.services.turns.reading import read_turns
from voxseek.store import audit, jobs, recordings, speakers, state, voices
from voxseek.store.database import Connection, Row
from voxseek.store.jobs import Lane


class TurnService(Service):
    def replace_turns(
        self, recording_id: str, turns: Document, *, names: bool = False, wait: bool = True
    ) -> Turns:
        recording, present_voices = self._read(recording_id)
        brought = read_turns(whole_document(turns), rttm_spellings(recording.id, recording.name))
        brought = with_known_labels(brought, [Turn(**turn) for turn in in_time_order(present_voices, {})])
        self._store(
            recording, present_voices, editing.brought(present_voices, brought, recording, names=names)
        )
        return self._when_done(recording_id, wait)

    def change_turns(
        self, recording_id: str, *, wait: bool = True, **options: Unpack[TurnChangeOptions]
    ) -> Turns:
        change = TurnChange.checked(**options)
        recording, present_voices = self._read(recording_id)
        if change.people or change.reset:
            self._diarize_again(recording, change)
        else:
            self._store(recording, present_voices, editing.changed(present_voices, change, recording))
        return self._when_done(recording_id, wait)

    def _read(self, recording_id: str) -> tuple[Row, list[Row]]:
        with self._core.database.snapshot() as connection:
            recording = recordings.get_indexed(connection, checked_name(recording_id))
            return recording, voices.of_recordings(connection, [recording.key])

    def _when_done(self, recording_id: str, wait: bool) -> Turns:
        if wait:
            finish_here(self._core, recording_id)
        return TurnListings(self._opener).turns(recording_id)

    def _store(self, recording: Row, before: Sequence[Row], edited: Sequence[EditedVoice]) -> None:
        """Make the prints first, so that turns and prints change in one transaction."""
        core, rows = self._core, {row.id: row for row in before}
        _check_names(rows, edited)
        turns = [(voice.channel, voice.segments) for voice in edited]
        due = [at for at, voice in enumerate(edited) if _spans(rows.get(voice.id)) != voice.segments]
        source, model = audio_of(core, recording), core.scan_indexes.model_path(recording.model_id)
        printed = core.decoder.call(analysis.print_turns, source, model, turns, due)
        with core.database.write() as connection:
            latest = recordings.get_indexed(connection, recording.id)
            if _state_of(latest, voices.of_recordings(connection, [latest.key])) != _state_of(
                recording, before
            ):
                raise Conflict("The recording's voices changed meanwhile. Look at its turns, and try again.")
            kept = {voice.id for at, voice in enumerate(edited) if at not in due}
            arrival = outcomes.arrival_of(recording, before)
            new = [
                outcomes.voice_columns(recording.key, voice)
                | {"id": edited[at].id, "inherited_arrival": arrival}
                for at, voice in zip(due, printed, strict=True)
            ]
            voices.replace(connection, [row for row in before if row.id not in kept], recording.model_id, new)
            _move_names(connection, before, edited)
            recordings.update(connection, recording.key, corrected=True, people=None)
            # Queuing afresh also takes the recording from a worker that is at its second pass.
            archive = state.read(connection)
            if archive.neural_id or archive.segmentation_id:
                jobs.enqueue(connection, Lane.UPLOAD_NEURAL, [recording.key])
            if not core.networks.lanes(archive):  # Otherwise it follows the neural prints.
                jobs.enqueue(connection, Lane.UPLOAD_LINK, [recording.key])
            if jobs.lanes_due(connection, recording.key).intersection(jobs.INDEXING):
                jobs.enqueue(connection, Lane.BULK, [recording.key])
            audit.record(connection, "correct", f"turns of {recording.id}")
        follow_names(core)

    def _diarize_again(self, recording: Row, change: TurnChange) -> None:
        audio_of(self._core, recording)  # Without it, nothing could follow.
        with self._core.database.write() as connection:
            if recordings.get_indexed(connection, recording.id).corrected and not change.reset:
                raise Conflict("The turns were corrected by hand. Add `reset` to drop those corrections.")
            recordings.update(
                connection, recording.key, corrected=False, people=change.people, segmentation_id=None
            )
            second_pass = state.read(connection).segmentation_id and self._core.networks.segmentation.enabled
            jobs.enqueue(connection, Lane.UPLOAD_NEURAL if second_pass else Lane.UPLOAD, [recording.key])
            audit.record(connection, "correct", f"turns of {recording.id}")


def _spans(voice: Row | None) -> list[tuple[float, ...]] | None:
    return None if voice is None else list(map(tuple, voice.segments))


def _state_of(recording: Row, own: Sequence[Row]) -> Any:
    return recording.digest, recording.model_id, [(row.id, row.segments, row.speaker) for row in own]


def _check_names(before: Mapping[str, Row], edited: Sequence[EditedVoice]) -> None:
    for voice in edited:
        names = sorted({before[one].speaker for one in (voice.id, *voice.absorbed) if one in before} - {None})
        if len(names) > 1 and not voice.name:
            raise Conflict(
                f"That would make one voice of {' and '.join(names)}. Take back the wrong name first."
            )


def _move_names(connection: Connection, before: Sequence[Row], edited: Sequence[EditedVoice]) -> None:
    """Names, rejections and alerts stay with their voice, whatever stretches it now has."""
    for gone in {row.id for row in before} - {one for voice in edited for one in (voice.id, *voice.absorbed)}:
        speakers.detach(connection, gone)
    for voice in edited:
        stored = voices.get(connection, voice.id)
        speakers.follow(connection, [voice.id, *voice.absorbed], stored)
        if voice.name:
            speakers.label(
                connection, speakers.get_or_add(connection, voice.name).key, stored, confirmed=True
            )
