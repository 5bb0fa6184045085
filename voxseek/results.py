"""What `Archive`, `Client` and the HTTP API answer with. Times are seconds from the start of a recording."""

from datetime import datetime
from operator import not_
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from voxseek.common.dates import Precision
from voxseek.inputs import RecordingStatus, Scope

_SUGGESTED = "The speaker whom this voice matches, until a user gives it a name."
_UNDATED = "Recordings that `after` or `before` left out because their date is unknown or too rough."
_PRECISION = "Set if only the year or month is known. `recorded_at` is then its first moment."
_METADATA = "One value is text, and several are a list."


def undated_notice(count: int) -> str:
    which = "recording that has" if count == 1 else "recordings that have"
    return f"The date filter left out {count:,} {which} no date, or too rough a one."


class Result(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Segment(Result):
    start: float
    end: float
    text: str | None = Field(
        default=None, exclude_if=not_, description="In a hit, what is said, where there is a transcript."
    )


class Talk(Result):
    channel: int
    seconds: float
    segments: list[Segment]


class Voice(Talk):
    id: str
    speaker: str | None = Field(description="The name that a user gave this voice.")
    suggested: str | None = Field(default=None, description=_SUGGESTED)


class Recording(Result):
    id: str
    name: str
    status: RecordingStatus
    error: str | None
    error_code: str | None
    notices: list[str] = Field(description="What a user should know, such as damage or no speech.")
    seconds: float | None
    channels: int | None
    recorded_at: datetime | None
    date_precision: Precision | None = Field(default=None, description=_PRECISION)
    created_at: datetime
    metadata: dict[str, str | list[str]] = Field(description=_METADATA)
    path: str | None = Field(description="Where the audio is, if it was indexed in place.")
    paths: list[str] = Field(description="Every file in reach that holds this sound.")
    offline: bool = Field(description="None of its files was in reach when last looked for.")
    duplicates: list[str] = Field(description="Ids of other recordings of this sound, twenty at most.")
    has_audio: bool = Field(description="False once retention has erased the audio.")
    refining: bool = Field(description="It is searchable, and the networks have yet to settle its voices.")
    damage: list[Segment]
    voices: list[Voice]


class RecordingPage(Result):
    recordings: list[Recording]
    next: str | None
    undated: int = Field(default=0, description=_UNDATED)


class MetadataUse(Result):
    text: str = Field(description="A key, or a value.")
    recordings: int


class MetadataInUse(Result):
    suggestions: list[MetadataUse] = Field(description="The most used first.")
    more: bool = Field(description="`limit` left some out.")


class Refusal(Result):
    id: str
    name: str
    path: str | None = Field(description="Where `index` met the file; null for an upload.")
    cause: str
    time: datetime


class RefusalPage(Result):
    refusals: list[Refusal]
    next: str | None


class Dismissed(Result):
    refusals: int


class Turn(Segment):
    channel: int
    voice_id: str
    speaker: str | None = Field(description="The confirmed name, or else the matching one.")
    confirmed: bool = Field(description="A user gave the voice this name.")
    text: str | None = Field(default=None, description="What is said, where there is a transcript.")


class Turns(Result):
    recording_id: str
    name: str
    corrected: bool = Field(description="Users changed these turns, so no diarization replaces them.")
    notices: list[str] = Field(default=[], description="Why the stated number of people was not reached.")
    turns: list[Turn] = Field(description="In time order.")


class TurnPage(Result):
    recordings: list[Turns]
    next: str | None


class TranscriptSummary(Result):
    recording_id: str
    words: int
    word_times: bool = Field(description="Words have times of their own, and not just their cue's.")


class Waveform(Result):
    seconds: float
    peaks: list[float] = Field(description="Levels from 0 to 1, evenly spread over the recording.")


class Place(Talk):
    """A voice, with the recording that it is in."""

    recording_id: str
    name: str
    path: str | None = Field(description="Where the audio is, if it was indexed in place.")
    offline: bool = Field(description="None of the recording's files was in reach when last looked for.")
    voice_id: str
    recorded_at: datetime | None
    date_precision: Precision | None = Field(default=None, description=_PRECISION)
    recording_seconds: float
    metadata: dict[str, str | list[str]] = Field(description=_METADATA)
    speaker: str | None = Field(description="The name that a user gave this voice.")
    suggested: str | None = Field(default=None, description=_SUGGESTED)


class Utterance(Segment):
    text: str | None = Field(default=None, description="What is said, where there is a transcript.")


class Appearance(Place):
    speaker: str | None = Field(description="The confirmed name, or else the matching one.")
    confirmed: bool = Field(description="A user gave the voice this name.")
    segments: list[Utterance]  # type: ignore[assignment]
    rebroadcast_of: str | None = Field(description="The id of an earlier recording here with the same audio.")


class Appearances(Result):
    appearances: list[Appearance] = Field(description="Earliest first, and undated recordings last.")
    undated: int = Field(default=0, description=_UNDATED)


class TalkTotal(Result):
    speaker: str
    group: str | None = Field(description="The year, month or label; null for recordings that lack it.")
    seconds: float
    confirmed_seconds: float = Field(description="The part in voices that a user named.")
    recordings: int
    rebroadcasts: int = Field(description="Further recordings that air the same audio, and are not counted.")


class TalkTime(Result):
    rows: list[TalkTotal] = Field(description="For each speaker and group. Without `by`, the totals.")
    totals: list[TalkTotal] = Field(description="For each speaker, most talk first.")
    total: int = Field(description="How many speakers there are without `limit`.")
    undated: int = Field(default=0, description=_UNDATED)


class Pairing(Result):
    speaker: str
    companion: str
    recordings: int = Field(description="Those in which both talk, counting rebroadcasts once.")
    seconds: float = Field(description="The speaker's talk in them.")
    companion_seconds: float


class Companions(Result):
    pairs: list[Pairing]
    total: int = Field(description="How many pairs there are without `limit`.")
    undated: int = Field(default=0, description=_UNDATED)


class Verdict(Result):
    score: float = Field(description="Grows with the evidence for the same speaker.")
    expected_false: float = Field(description="How many other people's voices would score as high by chance.")
    match: bool = Field(description="`expected_false` is at most `max_false`.")


class Hit(Verdict, Place):
    airings: list[Place] = Field(default=[], description="Rebroadcasts of the same audio.")
    other_voices: list["Hit"] = Field(default=[], description="With `group=recording`, its further hits.")


class QueryVoice(Talk):
    voices: int = Field(description="How many voices the audio holds. This is the one that was used.")
    all_voices: list[Talk] = Field(description="All of them, most talk first. `query_voice` chooses one.")


class SearchResult(Result):
    hits: list[Hit]
    next_offset: int | None
    undated: int = Field(default=0, description=_UNDATED)
    query: QueryVoice | None = Field(description="The part of the clip or recording that was searched for.")
    notices: list[str]
    speech_seconds: float
    engines: list[str]
    searched: int
    rescored: int
    took_ms: float
    phases_ms: dict[str, float]


class Comparison(Result):
    score: float = Field(description="Of the two voices that are most alike, on the scale of a search.")
    chance: float = Field(
        description="The share of other people, on the same microphone, who would be as alike."
    )
    match: bool
    undecided: bool = Field(description="Alike enough for a match only if the clips were recorded apart.")
    speech_seconds: tuple[float, float]
    engines: list[str]
    notices: list[str]


class Sample(Talk):
    id: str
    recording_id: str | None = Field(description="Null for an enrolled clip, which no search finds.")
    name: str
    voice_id: str | None = Field(description="Null where the audio was replaced and the voice is gone.")
    recording_seconds: float


class Speaker(Result):
    id: str = Field(description="It survives a rename, and no other speaker ever gets it.")
    name: str
    ignored: bool
    watch: float = Field(description="False alarms a day to tolerate; 0 when not watched.")
    watch_lapsed: bool = Field(description="Watched, but no alert can come: no usable sample is left.")
    seconds: float
    samples: list[Sample]
    rejections: list[Sample]


class SpeakerPage(Result):
    speakers: list[Speaker]
    next: str | None


class Enrolled(Result):
    speaker: Speaker
    sample: Sample = Field(description="The first, if several voices were given.")
    added: bool = Field(description="False if the speaker had all of it already.")
    warnings: list[str]


class Candidate(Verdict):
    name: str


class IdentifiedVoice(Talk):
    voice_id: str | None
    speaker: str | None = Field(description="The best candidate if it matches; null means unknown.")
    candidates: list[Candidate]


class Identified(Result):
    voices: list[IdentifiedVoice]
    engines: list[str]


class Alert(Talk):
    cursor: str
    at: datetime
    speaker: str
    recording_id: str
    name: str
    voice_id: str | None
    recording_seconds: float
    score: float
    expected_false: float = Field(description="False alarms a day that score as high.")
    speaker_id: str | None = None
    answer: Literal["confirmed", "rejected", "someone_else"] | None = Field(
        default=None, description="What users said of the voice. Rejecting one airing rejects them all."
    )
    sample_id: str | None = Field(default=None, description="Remove this sample to take the answer back.")
    named: str | None = Field(default=None, description="With `someone_else`, their name.")


class Feed(Result):
    alerts: list[Alert]
    next: str = Field(description="The cursor to ask with next time, also when nothing is new.")
    more: bool = Field(default=False, description="`limit` cut this page short.")
    lapsed: list[str] = Field(description="Watched speakers with no usable sample left, who raise no alert.")


class Person(Result):
    id: str = Field(description="It lasts: after a merger, it leads to the person who stayed.")
    speaker: str | None = Field(description="The name that users gave these voices, or some of them.")
    seconds: float = Field(description="Talk time, counting rebroadcasts once.")
    recordings: int
    voices: list[Place] = Field(description="Most talk first.")


class Recurring(Result):
    people: list[Person]
    total: int
    undated: int = Field(default=0, description=_UNDATED)
    linking: bool = Field(default=False, description="Recordings have jobs left, so voices may be missing.")
    engines: list[str]


class DoubtfulVoice(Place):
    candidate: str = Field(description="The speaker that it may be.")
    candidate_id: str
    score: float = Field(description="Against the speaker's samples, as in a search.")
    expected_false: float
    clearest: list[Segment] = Field(description="The seconds to listen to.")


class ReviewQueue(Result):
    voices: list[DoubtfulVoice]
    next: str | None = Field(description="Leads to further speakers, also from a page that is empty.")


class Confirmed(Result):
    voices: int


class Affected(Result):
    recordings: int
    ids: list[str] = Field(description="The first thousand.")
    dry_run: bool = False
    undated: int = Field(default=0, description=_UNDATED)


class Queue(Result):
    indexing: int = Field(description="Recordings that wait for ACE prints, or are getting them.")
    neural: int = Field(description="Recordings that wait for the second pass or for neural prints.")
    watch: int
    oldest_seconds: float


class Neural(Result):
    state: str = Field(description="off, loading, ready, or why there is no network.")
    model: str | None
    voices: int = Field(description="Voices that have a print of this model.")


class Segmentation(Result):
    state: str = Field(description="off, loading, ready, or why there is no network.")
    model: str | None


class ModelUse(Result):
    id: str
    recipe: str
    voices: int
    active: bool


class WebhookStatus(Result):
    waiting: int = Field(description="Events that the receiver has yet to accept.")
    oldest_seconds: float
    failures: int = Field(description="Tries that failed since the last delivery.")
    error: str | None = Field(description="Why events wait.")


class AutoIndexed(Result):
    """A path of `--auto-index`, and what its last run found."""

    path: str
    running: bool
    last_run: datetime | None = Field(default=None, description="When it ended.")
    next_run: datetime | None = Field(description="It lies in the past if no process has this path now.")
    new: int = 0
    changed: int = 0
    being_written: int = Field(default=0, description="Files that were left for the next run.")
    offline: int = 0
    failed: int = 0
    error: str | None = Field(default=None, description="Why the path as a whole was not indexed.")


class Status(Result):
    version: str
    recordings: dict[RecordingStatus, int]
    voices: int
    speakers: int
    refusals: int = Field(description="Refused files that have not been dismissed.")
    audio_hours: float
    queue: Queue
    engines: list[str]
    neural: Neural
    segmentation: Segmentation
    device: str | None = Field(
        default=None, description="cpu, cuda or rocm: where the worker that started last runs the networks."
    )
    models: list[ModelUse]
    webhook: WebhookStatus | None = Field(default=None, description="Null if the archive has none.")
    auto_index: list[AutoIndexed] = []


class Key(Result):
    name: str
    scope: Scope
    created_at: datetime
    revoked: bool
    suspended: bool = Field(description="It came from a backup, and works once it is resumed.")


class AuditEntry(Result):
    at: datetime
    actor: str
    action: str
    subject: str


class AuditPage(Result):
    entries: list[AuditEntry]
    next: str | None
