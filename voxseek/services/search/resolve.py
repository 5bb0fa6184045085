"""Works out whom a search is for: a clip, a speaker model, a voice, a speaker or a part of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from voxseek.audio.source import Source
from voxseek.common import limits
from voxseek.common.spans import Span, overlap
from voxseek.errors import AudioGone, InvalidInput, NotEnoughSpeech
from voxseek.files.s3 import BucketUnavailable
from voxseek.inputs import Audio, Part, Search
from voxseek.model.interfaces import DiarizedVoice
from voxseek.results import QueryVoice, Talk
from voxseek.services.search import speaker_file, speaker_query
from voxseek.services.search.clips import clip_source, diarized
from voxseek.services.search.gallery import gallery_of
from voxseek.services.search.speaker_query import SpeakerQuery
from voxseek.services.shared import present
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.services.shared.sources import audio_of
from voxseek.store import recordings, speakers, voices
from voxseek.store.database import Row

V = TypeVar("V")

_ONLY_IGNORED = "Only ignored speakers talk in this audio."


@dataclass(frozen=True)
class ResolvedQuery:
    speaker_query: SpeakerQuery
    subject: str  # for the audit log
    query_voice: QueryVoice | None = None
    speaker: Row | None = None
    rejected: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def exactly_one(**choices: object) -> None:
    given = [name for name, value in choices.items() if value is not None]
    if len(given) != 1:
        problem = f"Got {' and '.join(given)}" if given else "The audio is empty or missing"
        raise InvalidInput(f"{problem}: give exactly one of {', '.join(choices)}.")


def refuse_part(part: Part, what: str) -> None:
    if part.channel is not None or part.start or part.end is not None:
        raise InvalidInput(f"channel, start and end choose a part of a clip or recording, not of {what}.")


def audio_source(audio: Audio) -> Source:
    if speaker_file.is_speaker_model(source := clip_source(audio)):
        raise InvalidInput("That is a speaker model, which only a search takes. Give audio.")
    return source


def resolve(core: Core, views: Sequence[View], audio: Audio | None, search: Search) -> ResolvedQuery:
    exactly_one(audio=audio, voice=search.voice, speaker=search.speaker, recording=search.recording)
    if search.recording is not None:
        return _in_recording(core, views, search.recording, search)
    if audio is not None and not speaker_file.is_speaker_model(source := clip_source(audio)):
        return _in_clip(core, views, source, search, "clip")
    refuse_part(search, "a voice or speaker (hit_channel limits the hits to a channel)")
    if search.query_voice is not None:
        raise InvalidInput("query_voice chooses among the voices of a clip or recording.")
    if audio is not None:
        return ResolvedQuery(
            speaker_file.load(source, views, neural=core.settings.neural != "off"), "speaker model"
        )
    if search.voice is not None:
        with core.database.read() as connection:
            voice = voices.get(connection, search.voice)
        return ResolvedQuery(speaker_query.from_voices(core, views, [voice]), f"voice {voice.id}")
    with core.database.read() as connection:
        speaker = speakers.get(connection, str(search.speaker))
        rejected = voices.labelled(connection, speaker.key, confirmed=False)
    found = speaker_query.from_voices(core, views, enrolled_voices(core, speaker))
    return ResolvedQuery(found, "speaker", speaker=speaker, rejected=rejected)


def enrolled_voices(core: Core, speaker: Row) -> list[Row]:
    if samples := speaker_query.samples_of(core, speaker.key):
        return samples
    raise NotEnoughSpeech(f"{speaker.name!r} has no samples. Enrol a clip or a voice.")


def stored_voices(core: Core, recording_id: str, part: Part) -> tuple[Row, list[Row]]:
    """A recording, and its voices that talk in the part, most talk first."""
    with core.database.snapshot() as connection:
        recording = recordings.get_indexed(connection, recording_id)
        found = voices.of_recordings(connection, [recording.key])
    window = [Span(part.start, part.end or limits.RECORDING_SECONDS)]
    talk = {
        voice.key: overlap(voice.segments, window) for voice in found if part.channel in (None, voice.channel)
    }
    return recording, sorted(
        (voice for voice in found if talk.get(voice.key)), key=lambda voice: -talk[voice.key]
    )


def main_voice(
    core: Core,
    views: Sequence[View],
    source: Source,
    part: Part,
    *,
    but: str | None = None,
    position: int | None = None,
) -> tuple[DiarizedVoice, SpeakerQuery, list[DiarizedVoice]]:
    """A clip's voice at `position`, or else the first that is not ignored; its query; and all the voices."""
    found = diarized(core, views[0], source, part)
    known = gallery_of(core, views)
    for voice in found if position is None else [_voice_at(found, position)]:
        query = speaker_query.from_clip(core, views, source, voice)
        if position is not None or known.ignored_name(views, query) in (None, but):
            return voice, query, found
    raise NotEnoughSpeech(_ONLY_IGNORED)


def _voice_at(found: Sequence[V], position: int) -> V:
    if position >= len(found):
        raise InvalidInput(f"There is no query_voice {position}: the audio has {len(found)}, counted from 0.")
    return found[position]


def _query_voice(voice: V, found: Sequence[V]) -> QueryVoice:
    all_voices = [Talk(**present.talk(one)) for one in found]
    return QueryVoice(voices=len(found), all_voices=all_voices, **present.talk(voice))


def _in_clip(
    core: Core, views: Sequence[View], source: Source, search: Search, subject: str
) -> ResolvedQuery:
    part = Part(channel=search.channel, start=search.start, end=search.end)
    voice, query, found = main_voice(core, views, source, part, position=search.query_voice)
    return ResolvedQuery(query, subject, _query_voice(voice, found))


def _in_recording(core: Core, views: Sequence[View], recording_id: str, search: Search) -> ResolvedQuery:
    recording, found = stored_voices(core, recording_id, search)
    subject = f"recording {recording.id}"
    if search.start >= recording.seconds > 0:
        raise InvalidInput(f"start ({search.start:g} s) is past the end ({recording.seconds:g} s).")
    notices = []
    # A chosen stretch is diarized afresh, in case it was given to the wrong voice when indexed.
    length = min(search.end or recording.seconds, recording.seconds) - search.start
    if (search.start or search.end) and length <= limits.QUERY_SECONDS:
        part = search.model_copy(update={"end": search.start + length})
        try:
            return _in_clip(core, views, audio_of(core, recording), part, subject)
        except (AudioGone, BucketUnavailable) as error:
            notices.append(f"{error} The whole of the voice that talks most in that stretch was used.")
    if search.query_voice is None:
        chosen = gallery_of(core, views).without_ignored(core, views, found)
    else:
        chosen = [_voice_at(found, search.query_voice)]
    if not chosen:
        raise NotEnoughSpeech(_ONLY_IGNORED if found else "Nobody talks in this part of the recording.")
    described = _query_voice(chosen[0], found)
    return ResolvedQuery(
        speaker_query.from_voices(core, views, chosen[:1]), subject, described, notices=notices
    )
