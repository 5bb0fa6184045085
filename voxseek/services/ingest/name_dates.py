"""The day that a file's name gives, where it can mean only one."""

import re
from contextlib import suppress

from voxseek.audio.formats.dates import recorded_at
from voxseek.common.dates import month_number

_YEAR, _MONTH = r"(?P<y>(?:19|20)\d\d)", r"(?P<m>[a-z]{3,9})"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)", re.ASCII)
    for form in (
        _YEAR + r"(?P<m>\d\d)(?P<d>\d\d)(?:(?:[01]\d|2[0-3])(?:[0-5]\d){2})?",
        _YEAR + r"(?P<gap>[-_.])(?P<m>\d\d)(?P=gap)(?P<d>\d\d)",
        r"(?P<either>(?P<d>\d\d?)(?P<gap>[-_.])(?P<m>\d\d?))(?P=gap)" + _YEAR,
        r"(?P<d>\d\d?)[-_. ]*" + _MONTH + r"[-_., ]*" + _YEAR,
        r"(?<![a-z])" + _MONTH + r"[-_. ]*(?P<d>\d\d?)[-_., ]+" + _YEAR,
    )
]
# Digits in a UUID or a hash look like a date now and then.
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z0-9])(?=\d*[a-f])[0-9a-f]{16,}")


def date_in_name(name: str) -> float | None:
    """Midnight in UTC: digits after the day may be a counter, or a time in an unknown zone."""
    text, days = _RANDOM.sub("/", name.rpartition("/")[2].lower()), set()
    for found in (one for form in _FORMS for one in form.finditer(text)):
        orders = [("m", "d"), ("d", "m")] if "either" in found.groupdict() else [("m", "d")]
        for month, day in orders:
            with suppress(ValueError):
                iso = f"{found['y']}-{month_number(found[month]):02}-{int(found[day]):02}"
                days.add(recorded_at([{"date": iso}]))
    believable = [day.timestamp() for day in days if day]
    return believable[0] if len(believable) == 1 else None
