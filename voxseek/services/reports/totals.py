"""Talk time, and who appears with whom."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Unpack

from voxseek.common.metadata import values_of
from voxseek.exports import tables
from voxseek.exports.export import Export
from voxseek.inputs import CompanionOptions, CompanionReport, Report, TalkTimeOptions, TalkTimeReport
from voxseek.results import Companions, Pairing, Result, TalkTime, TalkTotal
from voxseek.services.reports.selection import by_speaker, chosen_voices, record_export
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store.database import Row


class Totals(Service):
    def talk_time(self, **options: Unpack[TalkTimeOptions]) -> TalkTime:
        report = TalkTimeReport.checked(**options)
        voices, undated = chosen_voices(self._core, report, metadata=report.label is not None)
        everyone = {name: list[Row]() for name in report.speaker} | by_speaker(voices)
        totals = [_total(name, None, own) for name, own in everyone.items()]
        totals = sorted(totals, key=lambda total: (-total.seconds, total.speaker))[: report.limit]
        rows = [
            _total(total.speaker, group, own)
            for total in totals
            for group, own in _grouped(everyone[total.speaker], report)
        ]
        return TalkTime(
            rows=rows if report.by else totals, totals=totals, total=len(everyone), undated=undated
        )

    def companions(self, **options: Unpack[CompanionOptions]) -> Companions:
        report = CompanionReport.checked(**options)
        voices, undated = chosen_voices(self._core, report, with_others=True)
        casts: defaultdict[int, list[Row]] = defaultdict(list)
        for voice in voices:
            casts[voice.recording_key].append(voice)
        wanted = set(report.speaker)
        shared: defaultdict[tuple[str, str], tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
        for cast in map(by_speaker, casts.values()):
            for one, other in combinations(sorted(cast, key=lambda name: (name not in wanted, name)), 2):
                if one in wanted or not wanted:
                    shared[one, other][0].extend(cast[one])
                    shared[one, other][1].extend(cast[other])
        pairs = []
        for (one, other), (own, others) in shared.items():
            first, second = _total(one, None, own), _total(other, None, others)
            pairs.append(
                Pairing(
                    speaker=one,
                    companion=other,
                    # An advertisement that recurs does not make the programmes around it rebroadcasts.
                    recordings=max(first.recordings, second.recordings),
                    seconds=first.seconds,
                    companion_seconds=second.seconds,
                )
            )
        pairs.sort(key=lambda pair: (-pair.recordings, -pair.companion_seconds, pair.speaker, pair.companion))
        return Companions(pairs=pairs[: report.limit], total=len(pairs), undated=undated)

    def export_talk_time(self, **options: Unpack[TalkTimeOptions]) -> Export:
        report = TalkTimeReport.checked(**options)
        header = [report.by if name == "group" else name for name in TalkTotal.model_fields]
        return self._table("talk time", report, header, self.talk_time(**options).rows)

    def export_companions(self, **options: Unpack[CompanionOptions]) -> Export:
        report = CompanionReport.checked(**options)
        return self._table("companions", report, list(Pairing.model_fields), self.companions(**options).pairs)

    def _table(
        self, name: str, report: Report, header: Sequence[str | None], rows: Iterable[Result]
    ) -> Export:
        """A column without a heading is left out."""
        record_export(self._core, report, name)
        cells = ([value for (_, value), shown in zip(row, header, strict=True) if shown] for row in rows)
        return Export.of(name, "csv", tables.table(list(filter(None, header)), cells))


def _seconds(voices: Iterable[Row]) -> float:
    return round(sum(float(voice.seconds) for voice in voices), 2)


def _total(speaker: str, group: str | None, voices: Sequence[Row]) -> TalkTotal:
    """Of the airings of one piece of audio among these voices, the first counts."""
    counted = {voice.airing: voice for voice in reversed(voices)}.values()
    recordings = len({voice.recording_key for voice in counted})
    return TalkTotal(
        speaker=speaker,
        group=group,
        seconds=_seconds(counted),
        confirmed_seconds=_seconds(voice for voice in counted if voice.confirmed),
        recordings=recordings,
        rebroadcasts=len({voice.recording_key for voice in voices}) - recordings,
    )


def _grouped(voices: Sequence[Row], report: TalkTimeReport) -> list[tuple[str | None, list[Row]]]:
    """In order of their names. The voices that lack the date or the label come last."""
    groups: defaultdict[str | None, list[Row]] = defaultdict(list)
    for voice in voices if report.by else ():
        for group in _groups_of(voice, report):
            groups[group].append(voice)
    return sorted(groups.items(), key=lambda group: (group[0] is None, group[0] or ""))


def _groups_of(voice: Row, report: TalkTimeReport) -> list[str | None]:
    if report.label is not None:
        return [*values_of(voice.metadata.get(report.label))] or [None]
    date = present.date_text(voice)  # A year alone stays a year, also among months.
    return [date and date[: len("YYYY" if report.by == "year" else "YYYY-MM")]]
