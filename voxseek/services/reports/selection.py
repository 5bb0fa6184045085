"""The named voices that a report is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from voxseek.inputs import Report
from voxseek.services.shared.core import Core
from voxseek.store import recordings, reports, speakers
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
