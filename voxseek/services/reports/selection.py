"""The named voices that a report is about."""

from collections.abc import Callable, Iterable, Sequence

from voxseek.common.tokens import tokens
from voxseek.inputs import AppearanceReport, Report
from voxseek.results import Turn
from voxseek.services.shared import spoken_words
from voxseek.services.shared.core import Core
from voxseek.store import recordings, reports, speakers, transcripts
from voxseek.store.database import Connection, Row


def speaker_keys(connection: Connection, report: Report) -> list[int]:
    """Raises if the report names a speaker or a recording that is not there."""
    if report.hit_recording:
        recordings.get(connection, report.hit_recording)
    return list({speakers.get(connection, name).key for name in report.speaker})


def chosen_turns(core: Core, report: AppearanceReport) -> tuple[list[Row], Callable[[Turn], bool], int]:
    """The voices in order of date, a test for the wanted turns of their recordings, and `undated`."""
    phrase = tokens(report.text or "")
    with core.database.snapshot() as connection:
        voices = reports.named_voices(connection, report, speaker_keys(connection, report), phrase)
        undated = recordings.count_undated(connection, report)
        starts = _starts_saying(connection, voices, phrase) if phrase else {}
    if report.text:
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


def _starts_saying(
    connection: Connection, voices: Sequence[Row], phrase: Sequence[str]
) -> dict[str, set[float]]:
    """By voice id, the starts of the turns in which it says the phrase."""
    positions = spoken_words.segments_saying(connection, voices, phrase)
    segments = {row.key: row.segments for row in transcripts.voices_of(connection, recording_keys(voices))}
    return {
        voice.id: {segments[voice.key][at][0] for at in positions[voice.key]}
        for voice in voices
        if positions.get(voice.key)
    }


def recording_keys(voices: Iterable[Row]) -> list[int]:
    return list(dict.fromkeys(voice.recording_key for voice in voices))


def record_export(core: Core, report: Report, subject: str) -> None:
    """Entries refer to speakers by key, so that forgetting one erases the name here too."""
    with core.database.read() as connection:
        keys = speaker_keys(connection, report)
    for key in set[int | None](keys) or {None}:
        core.read_log.record("export", subject, speaker_key=key)
