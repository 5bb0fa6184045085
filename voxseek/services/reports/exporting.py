"""Turns, appearances, clips and hits as files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Unpack

from voxseek.audio.clips import wav_clips
from voxseek.audio.formats.headerless import with_header
from voxseek.common import limits
from voxseek.common.escaping import escaped
from voxseek.common.spans import Span, merged
from voxseek.common.timecode import FrameRate
from voxseek.errors import AudioGone, InvalidInput
from voxseek.exports import clips, writers
from voxseek.exports.annotation import Annotation, stem
from voxseek.exports.export import Export
from voxseek.exports.hits import export_hits
from voxseek.inputs import (
    AppearanceExport,
    AppearanceExportOptions,
    AppearanceOptions,
    AppearanceReport,
    Audio,
    Formatting,
    HitExport,
    HitExportOptions,
    Search,
    TurnExport,
    TurnExportOptions,
    checked_name,
    file_name,
    whole_clip,
)
from voxseek.results import Appearance, Appearances, Result, Turn, Utterance
from voxseek.services.reports.annotations import Coverage, annotations, recordings_in_turn, turns_in_turn
from voxseek.services.reports.selection import chosen_turns, record_export, recording_keys
from voxseek.services.search.service import Searches
from voxseek.services.shared import present
from voxseek.services.shared.core import Opener, Service
from voxseek.services.shared.sources import audio_of
from voxseek.store import recordings, reports, voices
from voxseek.store.database import Row

_DEEPEST_OFFSET = 10 * limits.HITS


class Exports(Service):
    def __init__(self, opener: Opener, searches: Searches) -> None:
        super().__init__(opener)
        self._searches = searches

    def export_turns(self, recording_id: str | None = None, **options: Unpack[TurnExportOptions]) -> Export:
        asked, core = TurnExport.checked(**options), self._core
        single = recording_id is not None
        if single and asked.model_dump(exclude=set(Formatting.model_fields), exclude_defaults=True):
            raise InvalidInput("Give either a recording or a filter.")
        if not single and asked.format in ("audacity", *writers.OF_ONE_RECORDING):
            raise InvalidInput(f"{asked.format} holds one recording. A filter takes json, csv, rttm or edl.")
        with core.database.snapshot() as connection:
            one = (
                None
                if recording_id is None
                else recordings.get_indexed(connection, checked_name(recording_id))
            )
            contents = Coverage.of([one] if one else reports.indexed_recordings(connection, asked))
        subject = f"turns of {one.id}" if one else f"turns of {len(contents.listed):,} recordings"
        core.read_log.record("export", f"{subject} as {asked.format}")
        title = stem(one.name) if one else "turns"
        if asked.format != "json":
            return self._written(title, contents, asked, single)
        found = (turns for _, turns in turns_in_turn(core, list(contents.listed)))
        pieces = map(_json, found) if single else _json_list("recordings", found, '"next":null')
        return Export.of(title, "json", pieces)

    def appearances(self, **options: Unpack[AppearanceOptions]) -> Appearances:
        report = AppearanceReport.checked(**options)
        chosen, wanted, undated = chosen_turns(self._core, report)
        record_export(self._core, report, "appearances as json")
        return Appearances(appearances=list(self._appearances(chosen, wanted)), undated=undated)

    def export_appearances(self, **options: Unpack[AppearanceExportOptions]) -> Export:
        asked, core = AppearanceExport.checked(**options), self._core
        chosen, wanted, undated = chosen_turns(core, asked)
        keys, title = recording_keys(chosen), " ".join(["appearances", *asked.speaker])
        if asked.format in writers.OF_ONE_RECORDING and not (asked.hit_recording or len(keys) == 1):
            raise InvalidInput(f"{asked.format} holds one recording. Choose it with hit_recording.")
        record_export(core, asked, f"appearances as {asked.format}")
        if asked.format == "json":
            pieces = _json_list("appearances", self._appearances(chosen, wanted), f'"undated":{undated}')
            return Export.of(title, "json", pieces)
        if asked.hit_recording:
            with core.database.read() as connection:
                keys = [recordings.get(connection, asked.hit_recording).key]
        single = bool(asked.hit_recording) or (len(keys) == 1 and asked.format != "edl")
        originals = _rebroadcast_of(chosen)
        contents = Coverage.of(recordings_in_turn(core, keys))
        return self._written(title, contents, asked, single, wanted, originals)

    def export_clips(self, **options: Unpack[AppearanceOptions]) -> Export:
        report, core = AppearanceReport.checked(**options), self._core
        if not report.speaker:
            raise InvalidInput("Say whose clips to cut, with speaker.")
        chosen, wanted, _ = chosen_turns(core, report)
        record_export(core, report, "clips")
        contents = Coverage.of(recordings_in_turn(core, recording_keys(chosen)))
        any_rate = FrameRate.named(Formatting().frame_rate)
        originals = _rebroadcast_of(chosen)
        found = annotations(core, contents, "zip", any_rate, wanted, originals)
        return Export.of(" ".join(["clips", *report.speaker]), "zip", clips.zipped(found, self._cut))

    def export_hits(
        self, audio: Audio | None = None, *, name: str | None = None, **options: Unpack[HitExportOptions]
    ) -> Export:
        asked = HitExport.checked(**options)
        search = asked.model_dump(include=set(Search.model_fields), exclude_unset=True)
        name = name or (None if audio is None else file_name(audio))
        if asked.all_matches and audio is not None and hasattr(audio, "read"):
            audio = with_header(name, whole_clip(audio))  # It is read once for each page.
        result = self._searches.search(audio, **search)
        hits = list(result.hits)
        while asked.all_matches and result.hits and result.hits[-1].match and result.next_offset:
            if result.next_offset > _DEEPEST_OFFSET:
                raise InvalidInput(
                    f"There are over {len(hits):,} matches. Name the person, and export their appearances."
                )
            further: dict[str, Any] = {
                "offset": result.next_offset,
                "limit": limits.HITS,
                "matches_only": True,
            }
            result = self._searches.search(audio, **search | further)
            hits += result.hits
        self._core.read_log.record("export", f"hits as {asked.format}")
        return export_hits(hits, asked.format, asked, name)

    def _written(
        self,
        title: str,
        contents: Coverage,
        asked: Formatting,
        single: bool,
        wanted: Callable[[Turn], bool] | None = None,
        rebroadcast_of: dict[str, str] | None = None,
    ) -> Export:
        rate = FrameRate.named(asked.frame_rate)
        timed = asked.timecode and asked.format in writers.WITH_TIMECODE
        pieces = writers.write(
            annotations(self._core, contents, asked.format, rate if timed else None, wanted, rebroadcast_of),
            asked.format,
            title=title,
            single=single,
            metadata_keys=sorted(contents.metadata_keys),
            frame_rate=rate,
            rebroadcasts=rebroadcast_of is not None,
        )
        return Export.of(title, asked.format, pieces)

    def _appearances(self, chosen: Sequence[Row], wanted: Callable[[Turn], bool]) -> Iterator[Appearance]:
        originals = _rebroadcast_of(chosen)
        for row, found in turns_in_turn(self._core, recording_keys(chosen)):
            own: defaultdict[str, list[Turn]] = defaultdict(list)
            for turn in filter(wanted, found.turns):
                own[turn.voice_id].append(turn)
            for voice_id, turns in own.items():
                yield Appearance(
                    **turns[0].model_dump(include={"voice_id", "channel", "speaker", "confirmed"}),
                    **{
                        name: getattr(row, name) for name in ("name", "offline", "metadata", "date_precision")
                    },
                    suggested=None if turns[0].confirmed else turns[0].speaker,
                    recording_id=row.id,
                    path=row.path and present.path_text(row.path),
                    recorded_at=None if row.recorded_at is None else present.moment(row.recorded_at),
                    recording_seconds=row.seconds,
                    seconds=round(sum(turn.end - turn.start for turn in turns), 2),
                    segments=[Utterance(start=turn.start, end=turn.end, text=turn.text) for turn in turns],
                    rebroadcast_of=originals.get(voice_id),
                )

    def _cut(self, annotation: Annotation, turns: Sequence[Turn]) -> Iterator[Span | bytes]:
        core = self._core
        with core.database.read() as connection:
            if (recording := recordings.with_id(connection, annotation.recording_id)) is None:
                raise AudioGone("The recording was erased meanwhile.")
            channels = {voice.channel for voice in voices.of_recordings(connection, [recording.key])}
        source = audio_of(core, recording)
        core.read_log.record("export", f"audio of {recording.id}")
        # Where people have channels of their own, the others' talk is no part of the clip.
        channel = turns[0].channel if len(channels) > 1 else None
        spans = merged((Span(turn.start, turn.end) for turn in turns), gap=-1e-6)
        origin = annotation.timecode and annotation.timecode.origin
        return core.decoder.stream(wav_clips, source, spans, channel, origin)


def _rebroadcast_of(chosen: Sequence[Row]) -> dict[str, str]:
    """For each voice that repeats another, by id, the id of the recording with the first airing."""
    firsts = {(voice.speaker_key, voice.airing): voice for voice in reversed(chosen)}
    return {
        voice.id: first.recording_id
        for voice in chosen
        if (first := firsts[voice.speaker_key, voice.airing]) is not voice
    }


def _json(result: Result) -> str:
    return escaped(result.model_dump_json())


def _json_list(name: str, items: Iterable[Result], rest: str) -> Iterator[str]:
    yield f'{{"{name}":['
    for number, item in enumerate(items):
        yield "," * bool(number) + _json(item)
    yield f"],{rest}}}"
