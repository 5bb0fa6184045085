"""The engine's front door: every operation on an archive."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from voxseek.exports.export import Export
from voxseek.inputs import (
    AppearanceExportOptions,
    AppearanceOptions,
    Audio,
    BulkUpdateOptions,
    CompanionOptions,
    Document,
    FilterOptions,
    GivenMetadata,
    GivenMetadataChange,
    HitExportOptions,
    IdentifyOptions,
    ListingOptions,
    PartOptions,
    RecurringOptions,
    Scope,
    SearchOptions,
    TalkTimeOptions,
    TurnChangeOptions,
    TurnExportOptions,
    When,
)
from voxseek.results import (
    Affected,
    Appearances,
    AuditPage,
    Companions,
    Comparison,
    Confirmed,
    Dismissed,
    Enrolled,
    Feed,
    Identified,
    Key,
    MetadataInUse,
    Person,
    Recording,
    RecordingPage,
    Recurring,
    RefusalPage,
    ReviewQueue,
    SearchResult,
    Speaker,
    SpeakerPage,
    Status,
    TalkTime,
    TranscriptSummary,
    TurnPage,
    Turns,
    Waveform,
)
from voxseek.services.bundle import Services
from voxseek.settings import Settings

if TYPE_CHECKING:
    from voxseek.services.ingest.importing import Imported
    from voxseek.services.ingest.sheet_dates import DateOrder
    from voxseek.services.jobs.backlog import Progress


class Archive:
    """An archive of recordings, in this process. Thread-safe, and safe beside other processes.

    Keywords are `Settings`, such as `database=` and `neural=`. With `serving`, audio is decoded
    in child processes and the networks load in the background.
    """

    def __init__(
        self, data: str | os.PathLike[str] | None = None, *, serving: bool = False, **settings: Any
    ) -> None:
        self.settings = Settings.load(data=data, **settings)
        self.services = Services(self.settings, serving=serving)

    @property
    def location(self) -> str:
        """Where the database is, without its password."""
        return self.services.opener.open().database.location

    def create(self) -> Self:
        """Make the archive if there is none yet. Adding to it does so too; reading never does."""
        self.services.opener.open(create=True)
        return self

    def close(self) -> None:
        self.services.opener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    # Recordings

    def add(
        self,
        audio: Audio,
        *,
        name: str | None = None,
        id: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadata | None = None,
        wait: bool = True,
    ) -> Recording:
        """Store a copy of the audio and queue it. With `wait`, index it here and now."""
        return self.services.recordings.add(
            audio, name=name, id=id, recorded_at=recorded_at, metadata=metadata, wait=wait
        )

    def recording(self, recording_id: str) -> Recording:
        """One recording, with its voices."""
        return self.services.catalogue.recording(recording_id)

    def recordings(self, **options: Unpack[ListingOptions]) -> RecordingPage:
        """A page of recordings, oldest first."""
        return self.services.catalogue.recordings(**options)

    def update(
        self,
        recording_id: str,
        *,
        name: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadataChange | None = None,
    ) -> Recording:
        """Change what is given. Metadata is merged, and None removes a key. A date of "" removes it."""
        return self.services.recordings.update(
            recording_id, name=name, recorded_at=recorded_at, metadata=metadata
        )

    def update_matching(self, **options: Unpack[BulkUpdateOptions]) -> Affected:
        """Change the date or metadata of all that a filter finds. Unless `dry_run=False`, only say which."""
        return self.services.catalogue.update_matching(**options)

    def metadata_in_use(
        self, key: str | None = None, *, part: str | None = None, limit: int = 20
    ) -> MetadataInUse:
        """The metadata keys in use, or one key's values. The most used come first."""
        return self.services.catalogue.metadata_in_use(key, part=part, limit=limit)

    def excerpt(self, recording_id: str, **options: Unpack[PartOptions]) -> bytes:
        """A part of a recording as a WAV file."""
        return self.services.recordings.excerpt(recording_id, **options)

    def waveform(self, recording_id: str, *, count: int = 1000) -> Waveform:
        """The recording's envelope in at most `count` points. It outlives the audio."""
        return self.services.recordings.waveform(recording_id, count=count)

    def retry(self, recording_id: str | None = None) -> Affected:
        """Queue one recording that failed again, or all of them."""
        return self.services.recordings.retry(recording_id)

    def index(
        self,
        *paths: str | os.PathLike[str],
        metadata: str | os.PathLike[str] | None = None,
        dates: "DateOrder | None" = None,
        restore_erased: bool = False,
        wait: bool = True,
        on_progress: Callable[["Progress"], None] | None = None,
    ) -> "Imported":
        """Index files and folders where they are, doing only what is new, changed or unfinished.

        `metadata` is a CSV file, and `dates` the order of day, month and year in it. With `wait`, the
        work is done here, on one core; without, it is left to the workers.
        """
        return self.services.imports.index(
            *paths,
            metadata=metadata,
            dates=dates,
            restore_erased=restore_erased,
            wait=wait,
            on_progress=on_progress,
        )

    def refusals(self, *, cursor: str | None = None, limit: int = 100) -> RefusalPage:
        """The files that `add` and `index` refused, newest first."""
        return self.services.refusals.refusals(cursor=cursor, limit=limit)

    def dismiss_refusal(self, refusal_id: str) -> None:
        """Take a refusal off the list."""
        self.services.refusals.dismiss_refusal(refusal_id)

    def dismiss_refusals(self) -> Dismissed:
        """Take every refusal off the list."""
        return self.services.refusals.dismiss_refusals()

    def erase(self, recording_id: str) -> None:
        """Erase a recording with its uploaded audio, prints and metadata. Audio indexed in place stays."""
        self.services.erasures.erase(recording_id)

    def erase_matching(self, *, dry_run: bool = True, **options: Unpack[FilterOptions]) -> Affected:
        """Erase every recording that a filter matches. Unless `dry_run=False`, only say which."""
        return self.services.erasures.erase_matching(dry_run=dry_run, **options)

    # Who speaks when

    def turns(self, recording_id: str) -> Turns:
        """Who speaks when in a recording, in time order."""
        return self.services.turn_listings.turns(recording_id)

    def all_turns(
        self, *, cursor: str | None = None, limit: int = 25, **options: Unpack[FilterOptions]
    ) -> TurnPage:
        """The turns of a page of the recordings that a filter matches."""
        return self.services.turn_listings.all_turns(cursor=cursor, limit=limit, **options)

    def replace_turns(
        self, recording_id: str, turns: Document, *, names: bool = False, wait: bool = True
    ) -> Turns:
        """Put your own turns in place: RTTM, Audacity labels or JSON. With `names`, labels are names."""
        return self.services.turns.replace_turns(recording_id, turns, names=names, wait=wait)

    def change_turns(
        self, recording_id: str, *, wait: bool = True, **options: Unpack[TurnChangeOptions]
    ) -> Turns:
        """Give a stretch `to` a voice, `join` voices, or say how many `people` talk. Prints follow."""
        return self.services.turns.change_turns(recording_id, wait=wait, **options)

    def set_transcript(self, recording_id: str, transcript: Document) -> TranscriptSummary:
        """Give a recording its words: SRT, WebVTT or Whisper's JSON. Turns and hits then show them."""
        return self.services.transcripts.set_transcript(recording_id, transcript)

    def erase_transcript(self, recording_id: str) -> None:
        """Erase a recording's words. A file beside its audio stays, and is not taken in again as it is."""
        self.services.transcripts.erase_transcript(recording_id)

    # Searching

    def search(self, audio: Audio | None = None, **options: Unpack[SearchOptions]) -> SearchResult:
        """Find a person, given as audio, a speaker model, `voice=`, `speaker=` or `recording=`."""
        return self.services.searches.search(audio, **options)

    def identify(self, audio: Audio | None = None, **options: Unpack[IdentifyOptions]) -> Identified:
        """Rank the enrolled speakers for each voice in a clip, or in `recording=`."""
        return self.services.searches.identify(audio, **options)

    def compare(self, first: Audio, second: Audio) -> Comparison:
        """Do two clips hold the same person? It needs no archive."""
        return self.services.searches.compare(first, second)

    def voice_model(self, voice_id: str) -> bytes:
        """A voice as a speaker model, which `search` takes in place of audio."""
        return self.services.searches.voice_model(voice_id)

    def recurring(self, **options: Unpack[RecurringOptions]) -> Recurring:
        """The people who recur, most talk first. A filter picks the voices that count."""
        return self.services.recurring.recurring(**options)

    def person(self, person_id: str, *, max_voices: int = 100) -> Person:
        """One person of `recurring`, or the one that they have since been merged into."""
        return self.services.recurring.person(person_id, max_voices=max_voices)

    def review(
        self, *, speaker: str | None = None, cursor: str | None = None, limit: int = 20
    ) -> ReviewQueue:
        """The voices whose name is in doubt. Answer with `enrol(name, voice=)` or `reject`."""
        self.services.recurring.catch_up()
        return self.services.reviews.review(speaker=speaker, cursor=cursor, limit=limit)

    def confirm_matches(self, name: str) -> Confirmed:
        """Confirm every voice for which this speaker is suggested."""
        self.services.recurring.catch_up()
        return self.services.reviews.confirm_matches(name)

    # Reports and exports

    def appearances(self, **options: Unpack[AppearanceOptions]) -> Appearances:
        """Every appearance of some speakers, or of all, earliest first."""
        return self.services.exports.appearances(**options)

    def talk_time(self, **options: Unpack[TalkTimeOptions]) -> TalkTime:
        """How long each speaker talks: in all, or `by` year, month or meta.KEY."""
        return self.services.totals.talk_time(**options)

    def companions(self, **options: Unpack[CompanionOptions]) -> Companions:
        """Who appears with whom, most shared recordings first."""
        return self.services.totals.companions(**options)

    def export_appearances(self, **options: Unpack[AppearanceExportOptions]) -> Export:
        """The appearances as a file, however many they are."""
        return self.services.exports.export_appearances(**options)

    def export_talk_time(self, **options: Unpack[TalkTimeOptions]) -> Export:
        """Talk time as CSV."""
        return self.services.totals.export_talk_time(**options)

    def export_companions(self, **options: Unpack[CompanionOptions]) -> Export:
        """Who appears with whom, as CSV."""
        return self.services.totals.export_companions(**options)

    def export_clips(self, **options: Unpack[AppearanceOptions]) -> Export:
        """Each turn of some speakers at the source's own quality, as WAV files in a ZIP file."""
        return self.services.exports.export_clips(**options)

    def export_turns(self, recording_id: str | None = None, **options: Unpack[TurnExportOptions]) -> Export:
        """The turns of one recording, or of all that a filter matches, as a file."""
        return self.services.exports.export_turns(recording_id, **options)

    def export_hits(
        self, audio: Audio | None = None, *, name: str | None = None, **options: Unpack[HitExportOptions]
    ) -> Export:
        """A search's hits as a file. `all_matches` adds those past `limit`; `name` is the clip's."""
        return self.services.exports.export_hits(audio, name=name, **options)

    # Speakers

    def enrol(
        self,
        name: str,
        audio: Audio | None = None,
        *,
        voice: str | Sequence[str] | None = None,
        title: str | None = None,
        **options: Unpack[PartOptions],
    ) -> Enrolled:
        """Add a sample to a speaker, new or known: a clip, or `voice=` to confirm one hit or several."""
        return self.services.speakers.enrol(name, audio, voice=voice, title=title, **options)

    def reject(self, name: str, *, voice: str) -> Speaker:
        """Say that a voice is not this speaker, so that it stays out of their hits."""
        return self.services.speakers.reject(name, voice=voice)

    def remove_sample(self, name: str, sample_id: str) -> Speaker:
        """Take back a sample or a rejection. An enrolled clip is erased."""
        return self.services.speakers.remove_sample(name, sample_id)

    def speaker(self, name: str) -> Speaker:
        """One speaker, with their samples and rejections."""
        return self.services.directory.speaker(name)

    def speakers(
        self, *, name: str | None = None, cursor: str | None = None, limit: int = 100
    ) -> SpeakerPage:
        """A page of speakers, oldest first. `name` is a part of their names, in any case."""
        return self.services.directory.speakers(name=name, cursor=cursor, limit=limit)

    def sample_audio(self, name: str, sample_id: str) -> bytes:
        """The speech that was kept of an enrolled clip, as a WAV file."""
        return self.services.speakers.sample_audio(name, sample_id)

    def update_speaker(
        self,
        name: str,
        *,
        new_name: str | None = None,
        ignored: bool | None = None,
        watch: float | None = None,
    ) -> Speaker:
        """Rename, ignore or watch a speaker. `watch` is the false alarms a day to tolerate; 0 stops it."""
        return self.services.speakers.update_speaker(name, new_name=new_name, ignored=ignored, watch=watch)

    def merge_speakers(self, name: str, *, into: str) -> Speaker:
        """Move all that is known of `name` to `into`, and drop `name`."""
        return self.services.speakers.merge_speakers(name, into=into)

    def forget(self, name: str) -> None:
        """Erase a speaker with their name, enrolled clips and alerts. Recordings stay."""
        self.services.speakers.forget(name)

    def speaker_model(self, name: str) -> bytes:
        """A speaker as a small file, which `search` takes in place of audio."""
        return self.services.speakers.speaker_model(name)

    def feed(
        self,
        *,
        cursor: str | None = None,
        limit: int = 100,
        speaker: str | None = None,
        newest_first: bool = False,
    ) -> Feed:
        """The matches of watched speakers after `cursor`: later ones, or with `newest_first` earlier."""
        return self.services.speakers.feed(
            cursor=cursor, limit=limit, speaker=speaker, newest_first=newest_first
        )

    # Running it

    def status(self) -> Status:
        """Counts, the queue and the engines."""
        return self.services.statuses.status()

    def work(self) -> int:
        """Do the queued jobs in this process, and return how many there were. Events go to its `webhook`."""
        done = self.services.operations.work()
        self.services.webhook.deliver_waiting()
        return done

    def reindex(self, model: str | os.PathLike[str] | None = None) -> Affected:
        """Move to a model file, or to the packaged model. Workers then make the new prints."""
        return self.services.operations.reindex(model)

    def expire(self) -> None:
        """Erase what has outlived `keep_audio` or `keep_prints`."""
        self.services.erasures.expire()

    def compact(self) -> None:
        """Remove now whatever erasures have left in the database's files and the data folder."""
        self.services.erasures.compact()

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Write the archive, as it is at one moment, to a new file. It may be in use meanwhile."""
        self.services.backups.backup(destination)

    def restore(self, backup: str | os.PathLike[str]) -> None:
        """Make this archive, which must not exist yet, from a backup. Its keys are suspended."""
        self.services.backups.restore(backup)

    def create_key(self, name: str, *, scope: Scope = "search") -> str:
        """Make a key and return its secret, which cannot be read again."""
        return self.services.access.create_key(name, scope=scope)

    def revoke_key(self, name: str) -> None:
        """Stop a key from working, at once."""
        self.services.access.revoke_key(name)

    def resume_key(self, name: str) -> None:
        """Let a key that came from a backup work again."""
        self.services.access.resume_key(name)

    def api_keys(self) -> list[Key]:
        """The keys, without their secrets."""
        return self.services.access.api_keys()

    def audit(self, *, cursor: str | None = None, limit: int = 100) -> AuditPage:
        """Who did what, newest first."""
        return self.services.access.audit(cursor=cursor, limit=limit)
