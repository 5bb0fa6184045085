"""Dates as spreadsheets save them. One that could mean two days is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from voxseek.common.dates import Date, month_number, period
from voxseek.common.tables import Row

DateOrder = Literal["dmy", "mdy", "ymd"]

_TIME = re.compile(
    r"(?:[t_]|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_DAY = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\d+)\.?")
_HOW = "Write it like 2024-05-31, 2024-05-31 14:30, 2024-05 or 2024"


def read_dates(rows: Sequence[Row], column: str, order: DateOrder | None) -> list[Date | None]:
    """Without `order`, a date such as 31/05/2024 shows how its whole column is written."""
    readings = [_readings(row, column, order) if row.cells[column] else {} for row in rows]
    shown = {next(iter(found)) for found in readings if len(found) == 1} & {"dmy", "mdy"}
    dates = []
    for row, found in zip(rows, readings, strict=True):
        if len(set(found.values())) > 1 and len(shown) != 1:
            raise row.error(
                f'the date "{row.cells[column]}" can be read day first or month first.'
                " Say which with --dates dmy or --dates mdy, or write it like 2024-05-31."
            )
        dates.append(next((found[one] for one in shown if one in found), next(iter(found.values()), None)))
    return dates


def _readings(row: Row, column: str, order: DateOrder | None) -> dict[str, Date]:
    """Each real moment that a cell can mean, under the order that gives it."""
    written = row.cells[column]
    if rough := period(written):
        return {"plain": rough}
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(written)
        return {"plain": moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)}
    text = _WEEKDAY.sub("", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", " ".join(written.lower().split())))
    clock = _TIME.search(text)
    day = _DAY.fullmatch(text[: clock.start()] if clock else text)
    if day is None:
        is_serial = re.fullmatch(r"\d{5}([.,]\d+)?", written)
        fix = "Format the column as dates and save it again" if is_serial else f"{_HOW}, or rename the column"
        raise row.error(f'"{written}" under {column} is not a date. {fix}.')
    parts, orders = day.groups(), {"plain": "ymd"}
    if len(parts[0]) != 4 or not parts[0].isdigit():
        if len(parts[2]) != 4 and order is None:
            raise row.error(
                f'the date "{written}" has no four-digit year. {_HOW}, or give its order with --dates dmy,'
                " mdy or ymd, which takes the latest year that is not in the future."
            )
        if len(parts[2]) == 4 and not "".join(parts).isdigit():
            orders = {"plain": "dmy" if parts[0].isdigit() else "mdy"}
        else:
            orders = {one: one for one in ([order] if order else ["dmy", "mdy"])}
    found: dict[str, Date] = {}
    for name, letters in orders.items():
        with suppress(ValueError, OverflowError):
            found[name] = _moment(dict(zip(letters, parts, strict=True)), clock)
    if not found:
        raise row.error(
            f'there is no such date as "{written}"{f" in {order} order" if order else ""}. {_HOW}.'
        )
    return found


def _moment(parts: dict[str, str], clock: re.Match[str] | None) -> datetime:
    year, this_year = int(parts["y"]), datetime.now(UTC).year
    if len(parts["y"]) == 2:
        year = this_year - (this_year - year) % 100
    elif len(parts["y"]) != 4:
        raise ValueError
    month = month_number(parts["m"])
    hours, minutes, seconds, half, zone = clock.groups("") if clock else ("0", "00", "", "", "")
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (half == "p")
    text = f"{year:04}-{month:02}-{int(parts['d']):02}T{hour:02}:{minutes}:{seconds or '00'}{zone or 'Z'}"
    return datetime.fromisoformat(text).astimezone(UTC)
