"""Dates of reduced precision (ISO 8601): a year or a month, kept as its first moment and its precision."""

import re
from datetime import UTC, datetime
from typing import Literal

Precision = Literal["year", "month"]
Date = datetime | str  # a moment in UTC, or "1990" or "1990-05"

PRECISIONS: tuple[Precision | None, ...] = (None, "month", "year")

_MONTHS = "january february march april may june july august september october november december"
_PERIODS = (
    r"(?P<year>[0-9]{4})",
    r"(?P<year>[0-9]{4})[-/., ]+(?P<month>[0-9]{1,2}|[a-z]{3,9})",
    r"(?P<month>[0-9]{1,2}|[a-z]{3,9})[-/., ]+(?P<year>[0-9]{4})",
)


def month_number(text: str) -> int:
    """From digits, or the start of an English name. Raises ValueError."""
    named = [at + 1 for at, name in enumerate(_MONTHS.split()) if name.startswith(text)]
    return named[0] if len(named) == 1 else int(text)


def period(text: str) -> str | None:
    """A year or a month in ISO form, if the text is one: 1990, 1990-05, 5/1990 or May 1990."""
    found = next(filter(None, (re.fullmatch(form, text.strip().lower()) for form in _PERIODS)), None)
    if found is None or "month" not in found.groupdict():
        return found and found["year"]
    try:
        month = month_number(found["month"])
    except ValueError:
        return None
    return f"{found['year']}-{month:02}" if 1 <= month <= 12 else None


def first_moment(date: Date) -> datetime:
    return datetime(int(date[:4]), int(date[5:] or 1), 1, tzinfo=UTC) if isinstance(date, str) else date


def precision_of(date: Date) -> Precision | None:
    return None if isinstance(date, datetime) else "month" if "-" in date else "year"


def start_of(moment: datetime, precision: Precision | None) -> datetime:
    """The first moment of its year or month, or else of its day."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return day.replace(month=1 if precision == "year" else day.month, day=1) if precision else day


def written(moment: datetime | None, precision: Precision | None) -> str | None:
    """In ISO 8601, saying no more than is known."""
    return moment.isoformat()[: {"year": 4, "month": 7, None: None}[precision]] if moment else None
