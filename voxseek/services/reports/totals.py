"""Talk time, and who appears with whom."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Unpack

import numpy as np

from voxseek.common.arrays import Ints
from voxseek.exports import tables
from voxseek.exports.export import Export
from voxseek.inputs import CompanionOptions, CompanionReport, Report, TalkTimeOptions, TalkTimeReport
from voxseek.results import Companions, Pairing, Result, TalkTime, TalkTotal
from voxseek.services.reports.selection import record_export, speaker_keys
from voxseek.services.shared.core import Service
from voxseek.services.shared.talk_sums import Sums, Voices, sums_by, taken
from voxseek.store import recordings, reports, tags
from voxseek.store.database import Connection

_LAST_MONTH = np.datetime64("9999-12")  # As a float, its last moment rounds up into the next.
_NO_TALK = {"seconds": 0, "confirmed_seconds": 0, "recordings": 0, "rebroadcasts": 0}


class _Chosen(NamedTuple):
    voices: Voices  # Each airing comes before its repeats. Their "speaker" is a position in `names`.
    names: list[str]  # in order
    undated: int


class Totals(Service):
    def talk_time(self, **options: Unpack[TalkTimeOptions]) -> TalkTime:
        report = TalkTimeReport.checked(**options)
        with self._core.database.snapshot() as connection:
            voices, names, undated = _chosen(connection, report, label=report.label)
            groups, titles = _groups(connection, voices, report)
        totals = _totals(sums_by(voices["speaker"], voices), names, [None])
        silent = set(report.speaker).difference(names)
        totals += [TalkTotal(speaker=name, group=None, **_NO_TALK) for name in silent]
        listed = rows = sorted(totals, key=lambda total: (-total.seconds, total.speaker))[: report.limit]
        if report.by:
            ranks = {total.speaker: rank for rank, total in enumerate(listed)}
            own = np.array([ranks.get(name, -1) for name in names], np.int64)[voices["speaker"]]
            sums = sums_by((own * len(titles) + groups)[own >= 0], taken(voices, own >= 0))
            rows = _totals(sums, list(ranks), titles)
        return TalkTime(rows=rows, totals=listed, total=len(totals), undated=undated)

    def companions(self, **options: Unpack[CompanionOptions]) -> Companions:
        report = CompanionReport.checked(**options)
        with self._core.database.snapshot() as connection:
            voices, names, undated = _chosen(connection, report, with_others=True)
        count, (at, beside) = len(names), _in_company(voices, len(names))
        sums = sums_by(voices["speaker"][at] * count + beside, taken(voices, at))
        one, other = np.divmod(sums.groups, count)
        back = np.searchsorted(sums.groups, other * count + one)
        # An advertisement that recurs does not make the programmes around it rebroadcasts.
        shared = np.maximum(sums.first_airings, sums.first_airings[back])
        wanted = np.isin(names, report.speaker or names)
        pairs = np.flatnonzero(wanted[one] & (~wanted[other] | (one < other)))
        pairs = pairs[np.lexsort((-sums.seconds[back[pairs]], -shared[pairs]))]
        return Companions(
            pairs=[
                Pairing(
                    speaker=names[one[pair]],
                    companion=names[other[pair]],
                    recordings=shared[pair],
                    seconds=sums.seconds[pair],
                    companion_seconds=sums.seconds[back[pair]],
                )
                for pair in pairs[: report.limit]
            ],
            total=len(pairs),
            undated=undated,
        )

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


def _chosen(
    connection: Connection, report: Report, *, label: str | None = None, with_others: bool = False
) -> _Chosen:
    keys = speaker_keys(connection, report)
    voices = reports.named_columns(connection, report, keys, label=label, with_others=with_others)
    voices["speaker"], names = _ranked(voices["speaker_key"], reports.speaker_names(connection))
    _, airings, counts = np.unique(voices["airing"], return_inverse=True, return_counts=True)
    repeated, dates = counts[airings] > 1, np.zeros(len(airings), np.int64)
    dates[repeated], _ = reports.dates(connection, voices["recording_key"][repeated])
    in_order = taken(voices, np.lexsort((voices["recording_key"], dates)))
    return _Chosen(in_order, names, recordings.count_undated(connection, report))


def _ranked(keys: Ints, texts: dict[int, str]) -> tuple[Ints, list[str]]:
    """The texts of these keys in order, and each key's position there. One without a text comes after all."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    ordered = sorted(texts.keys() & distinct.tolist(), key=texts.__getitem__)
    ranks = {key: rank for rank, key in enumerate(ordered)}
    positions = np.array([ranks.get(key, len(ranks)) for key in distinct.tolist()], np.int64)
    return positions[inverse], [texts[key] for key in ordered]


def _groups(connection: Connection, voices: Voices, report: TalkTimeReport) -> tuple[Ints, list[str | None]]:
    """Each voice's position among the groups' titles. The last is for those that lack the date or label."""
    if report.label:
        keys = voices["value"]
        texts = tags.texts(connection, np.unique(keys).tolist())
    elif report.by:  # A year alone stays a year, also among months.
        dates, has_month = reports.dates(connection, voices["recording_key"])
        months = np.minimum(dates.astype("M8[us]").astype("M8[M]"), _LAST_MONTH).astype(np.int64)
        keys = np.where(has_month * (report.by == "month"), 2 * months + 1, months // 12 * 24)
        texts = {
            key: str(np.datetime64(key // 2, "M"))[: len("YYYY-MM" if key % 2 else "YYYY")]
            for key in np.unique(keys).tolist()
        }
        keys[dates == reports.UNDATED] = reports.UNDATED
    else:
        return np.zeros(0, np.int64), []
    groups, titles = _ranked(keys, texts)
    return groups, [*titles, None]


def _totals(sums: Sums, names: Sequence[str], titles: Sequence[str | None]) -> list[TalkTotal]:
    return [
        TalkTotal(
            speaker=names[group // len(titles)],
            group=titles[group % len(titles)],
            seconds=seconds,
            confirmed_seconds=confirmed,
            recordings=firsts,
            rebroadcasts=aired - firsts,
        )
        for group, seconds, confirmed, aired, firsts in zip(*(one.tolist() for one in sums), strict=True)
    ]


def _in_company(voices: Voices, speakers: int) -> tuple[Ints, Ints]:
    """Each voice's position, once for each other speaker of its recording; and that speaker."""
    places = voices["recording_key"] * speakers
    casts = np.unique(places + voices["speaker"])
    firsts, ends = np.searchsorted(casts, [places, places + speakers])
    at = np.repeat(np.arange(len(places)), ends - firsts)
    beside = casts[np.arange(len(at)) + (ends - np.cumsum(ends - firsts))[at]] - places[at]
    others = beside != voices["speaker"][at]
    return at[others], beside[others]
