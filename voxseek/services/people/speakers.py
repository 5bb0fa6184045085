"""Named speakers: enrolling them, correcting them, and watching for them."""

from collections.abc import Sequence
from typing import Unpack

from voxseek.errors import Conflict, InvalidInput
from voxseek.inputs import (
    Audio,
    Enrolment,
    Paging,
    Part,
    PartOptions,
    SpeakerChange,
    checked_name,
    file_name,
)
from voxseek.results import Enrolled, Feed, Speaker
from voxseek.services.jobs.naming import follow_names
from voxseek.services.people.answers import answered
from voxseek.services.people.directory import SpeakerDirectory
from voxseek.services.people.enrolment import store_sample
from voxseek.services.search import resolve, speaker_file, speaker_query
from voxseek.services.shared.core import Service
from voxseek.services.shared.erasing import erase_unused_samples, erasing
from voxseek.services.shared.excerpts import Excerpt
from voxseek.services.shared.sources import audio_of
from voxseek.store import alerts, audit, speakers, state, voices
from voxseek.store import recordings as stored_recordings
from voxseek.store.database import Connection, Row

# A sample is doubted when this share of other people would sound as much like the rest.
_DOUBTFUL_CHANCE = 0.05


class Speakers(Service):
    def enrol(
        self,
        name: str,
        audio: Audio | None = None,
        *,
        voice: str | Sequence[str] | None = None,
        title: str | None = None,
        **options: Unpack[PartOptions],
    ) -> Enrolled:
        name, asked = checked_name(name), Enrolment.checked(voice=voice, title=title, **options)
        resolve.exactly_one(audio=audio, voice=asked.voice)

        core = self._core if audio is None else self._opener.open(create=True)
        with core.database.read() as connection:
            known = speakers.find(connection, name)
        warnings: list[str] = []
        added: list[str] = []

        def label(connection: Connection, voice_id: str) -> None:
            speaker, found = speakers.get_or_add(connection, name), voices.get(connection, voice_id)
            if known and known.key != speaker.key:
                raise Conflict(f"{name!r} was renamed or forgotten meanwhile, so nothing was enrolled.")
            if found.speaker != name:
                added.append(voice_id)
            if found.speaker not in (None, name):
                warnings.append(f"This voice was a sample of {found.speaker}, and no longer is.")
            speakers.label(connection, speaker.key, found, confirmed=True)
            audit.record(connection, "enrol", f"voice {voice_id}", speaker_key=speaker.key)

        if audio is None:
            resolve.refuse_part(asked, "a voice")
            voice_ids = asked.voice or []
            with core.database.write() as connection:
                for voice_id in voice_ids:
                    label(connection, voice_id)
        else:
            part = Part(channel=asked.channel, start=asked.start, end=asked.end)
            title = asked.title or file_name(audio) or "enrolled clip"
            voice_id, about_clip = store_sample(core, name, audio, part, title, label)
            voice_ids, warnings = [voice_id], warnings + about_clip
        speaker = self._followed(name)
        sample = next((sample for sample in speaker.samples if sample.voice_id == voice_ids[0]), None)
        if sample is None:
            raise Conflict("The voice was erased or given to another speaker meanwhile.")
        warnings += [doubt for voice_id in voice_ids for doubt in self._doubts(name, voice_id)]
        return Enrolled(
            speaker=speaker, sample=sample, added=bool(added), warnings=list(dict.fromkeys(warnings))
        )

    def reject(self, name: str, *, voice: str) -> Speaker:
        with self._core.database.write() as connection:
            speaker = speakers.get(connection, checked_name(name))
            speakers.label(
                connection, speaker.key, voices.get(connection, checked_name(voice)), confirmed=False
            )
            audit.record(connection, "reject", f"voice {voice}", speaker_key=speaker.key)
        return self._followed(name)

    def remove_sample(self, name: str, sample_id: str) -> Speaker:
        with erasing(self._core) as connection:
            speaker = speakers.get(connection, checked_name(name))
            label = speakers.get_label(connection, speaker, sample_id)
            speakers.unlabel(connection, label.key)
            erase_unused_samples(connection)
            audit.record(connection, "erase", f"sample {sample_id}", speaker_key=speaker.key)
        return self._followed(name)

    def sample_audio(self, name: str, sample_id: str) -> bytes:
        return b"".join(self.stream_sample_audio(name, sample_id))

    def stream_sample_audio(self, name: str, sample_id: str) -> Excerpt:
        with self._core.database.snapshot() as connection:
            speaker = speakers.get(connection, checked_name(name))
            label = speakers.get_label(connection, speaker, sample_id)
            clip = stored_recordings.by_key(connection, label.recording_key)
        if not clip.is_sample:
            raise InvalidInput(f"That is no clip but a voice in the recording {clip.id!r}. Take an excerpt.")
        source = audio_of(self._core, clip)
        self._core.read_log.record("export", f"audio of sample {sample_id}", speaker_key=speaker.key)
        return Excerpt(self._opener.decoder, source, 0, clip.seconds)

    def update_speaker(
        self,
        name: str,
        *,
        new_name: str | None = None,
        ignored: bool | None = None,
        watch: float | None = None,
    ) -> Speaker:
        change = SpeakerChange.checked(name=new_name, ignored=ignored, watch=watch)
        values = change.model_dump(exclude_none=True)
        with self._core.database.write() as connection:
            speaker = speakers.get(connection, checked_name(name))
            renamed = change.name and change.name != speaker.name
            if renamed and (
                taken := speakers.named_in_any_case(connection, str(change.name)) - {speaker.name}
            ):
                raise Conflict(f"There is a speaker named {min(taken)!r}. Merge them if they are one person.")
            if change.watch and not speaker.watch:
                values["watched_from"] = state.read(connection).last_key
            if values:
                speakers.update(connection, speaker.key, **values)
                audit.record(
                    connection,
                    "change",
                    ", ".join(change.model_dump(exclude_none=True)),
                    speaker_key=speaker.key,
                )
        return SpeakerDirectory(self._opener).speaker(change.name or name)

    def merge_speakers(self, name: str, *, into: str) -> Speaker:
        if (name := checked_name(name)) == (into := checked_name(into)):
            raise InvalidInput("A speaker cannot be merged into themselves.")
        with self._core.database.write() as connection:
            source, target = speakers.get(connection, name), speakers.get(connection, into)
            speakers.merge(connection, source, target)
            audit.record(connection, "merge", f"speaker #{source.key}", speaker_key=target.key)
        return self._followed(into)

    def forget(self, name: str) -> None:
        with erasing(self._core) as connection:
            speaker = speakers.get(connection, checked_name(name))
            speakers.remove(connection, speaker.key)
            erase_unused_samples(connection)
            audit.record(connection, "erase", "speaker", speaker_key=speaker.key)
        follow_names(self._core)

    def speaker_model(self, name: str) -> bytes:
        speaker = self._speaker_row(name)
        content = speaker_file.dump(resolve.enrolled_voices(self._core, speaker))
        self._core.read_log.record("export", "speaker model", speaker_key=speaker.key)
        return content

    def feed(
        self,
        *,
        cursor: str | None = None,
        limit: int = 100,
        speaker: str | None = None,
        newest_first: bool = False,
    ) -> Feed:
        paging = Paging.checked(cursor=cursor, limit=limit)
        key = None if speaker is None else self._speaker_row(speaker).key
        with self._core.database.read() as connection:
            rows, more = alerts.feed(connection, key, paging, newest_first=newest_first)
            lapsed = speakers.lapsed(connection, None if key is None else [key])
        cursor = str(rows[-1].key) if rows else paging.cursor or "0"
        return Feed(alerts=answered(self._core, rows), next=cursor, more=more is not None, lapsed=lapsed)

    def _followed(self, name: str) -> Speaker:
        follow_names(self._core)
        return SpeakerDirectory(self._opener).speaker(name)

    def _speaker_row(self, name: str) -> Row:
        with self._core.database.read() as connection:
            return speakers.get(connection, checked_name(name))

    def _doubts(self, name: str, voice_id: str) -> list[str]:
        core = self._core
        with core.database.read() as connection:
            voice = voices.get(connection, voice_id)
        rest = [
            row for row in speaker_query.samples_of(core, self._speaker_row(name).key) if row.id != voice_id
        ]
        views = (
            [view for view in core.scan_indexes.views() if view.model_id == voice.model_id] if rest else []
        )
        for view in views:
            for _, chance in (
                speaker_query.from_voices(core, views, rest).chances(view, [voice.slot]).values()
            ):
                if chance > _DOUBTFUL_CHANCE:
                    return ["This sample does not sound like the others. Remove it if it is someone else."]
        return []
