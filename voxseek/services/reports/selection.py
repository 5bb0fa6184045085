"""The named voices that a report is about."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from voxseek.common.tokens import tokens
from voxseek.inputs import AppearanceReport, Report
from voxseek.results import Turn
from voxseek.services.shared import spoken_words
from voxseek.services.shared.core import Core
from voxseek.store import recordings, reports, speakers, transcripts
from voxseek.store.database import Row


def chosen_voices(
    core: Core, report: Report, *, metadata: bool = False, with_others: bool = False
) -> tuple[list[Row], int]:
    """The voices in order of date, and the count of recordings that the filter left out for having none.

    `with_others` adds everyone else who talks in the recordings of the report's speakers.
    """
    with core.database.snapshot() as connection:
        keys = {speakers.get(connection, name).key for name in report.speaker}
        only = [recordings.get(connection, report.hit_recording).key] if report.hit_recording else None
        voices = reports.named_voices(
            connection, report, list(keys) or None, recording_keys=only, metadata=metadata
        )
        voices = _narrowed(voices, report)
        if report.together:
            present = Counter(key for key, _ in {(one.recording_key, one.speaker_key) for one in voices})
            voices = [voice for voice in voices if present[voice.recording_key] == len(keys)]
        if with_others and keys:
            others = reports.named_voices(connection, report, None, recording_keys=recording_keys(voices))
            voices += [voice for voice in _narrowed(others, report) if voice.speaker_key not in keys]
        return voices, recordings.count_undated(connection, report)


def chosen_turns(core: Core, report: AppearanceReport) -> tuple[list[Row], Callable[[Turn], bool], int]:
    """The same, with a test for the turns that are wanted of these voices' recordings."""
    voices, undated = chosen_voices(core, report)
    if report.text:
        starts = _starts_saying(core, voices, tokens(report.text))
        saying = [voice for voice in voices if voice.id in starts]
        return saying, lambda turn: turn.start in starts.get(turn.voice_id, ()), undated
    names, ids = {voice.speaker for voice in voices}, {voice.id for voice in voices}

    def wanted(turn: Turn) -> bool:
        """By name as well as by voice, since a worker may replace voices during a long export."""
        named = turn.speaker in names or (turn.speaker is not None and turn.voice_id in ids)
        return (
            named
            and (turn.confirmed or not report.confirmed_only)
            and report.hit_channel in (None, turn.channel)
        )

    return voices, wanted, undated


def _starts_saying(core: Core, voices: Sequence[Row], phrase: Sequence[str]) -> dict[str, set[float]]:
    """By voice id, the starts of the turns in which it says the phrase."""
    with core.database.snapshot() as connection:
        candidates = set(transcripts.with_phrase(connection, phrase))
        voices = [voice for voice in voices if voice.recording_key in candidates]
        positions = spoken_words.segments_saying(connection, voices, phrase)
        segments = {
            row.key: row.segments for row in transcripts.voices_of(connection, recording_keys(voices))
        }
    return {
        voice.id: {segments[voice.key][at][0] for at in positions[voice.key]}
        for voice in voices
        if positions.get(voice.key)
    }


def recording_keys(voices: Iterable[Row]) -> list[int]:
    return list(dict.fromkeys(voice.recording_key for voice in voices))


def by_speaker(voices: Iterable[Row]) -> dict[str, list[Row]]:
    own = defaultdict(list)
    for voice in voices:
        own[voice.speaker].append(voice)
    return own


def record_export(core: Core, report: Report, subject: str) -> None:
    """Entries refer to speakers by key, so that forgetting one erases the name here too."""
    with core.database.read() as connection:
        keys = {speakers.get(connection, name).key for name in report.speaker}
    for key in keys or {None}:
        core.read_log.record("export", subject, speaker_key=key)


def _narrowed(voices: Sequence[Row], report: Report) -> list[Row]:
    confirmed_only, channel = report.confirmed_only, report.hit_channel
    return [
        voice
        for voice in voices
        if (not confirmed_only or voice.confirmed) and (channel is None or voice.channel == channel)
    ]
