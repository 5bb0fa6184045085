"""When a recording was made, going by its tags."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

# The surest first: a container's own stamp is often only the time of a conversion.
_KEYS = (
    "origination_date",
    "com.apple.quicktime.creationdate",
    "date_recorded",
    "date",
    "tdrc",
    "creation_time",
    "modification_date",
)
_DATE = re.compile(
    r"(\d{4})[-:/._ ]?(\d\d)[-:/._ ]?(\d\d)"
    r"(?:[T ](\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?(?:\.\d+)? ?([-+]\d\d:?\d\d)?)?"
)
_FIRST_RECORDING_YEAR = 1877
# A clock that was never set starts on New Year's Day of one of these.
_EPOCHS = [datetime(year, 1, 1, tzinfo=UTC) for year in (1900, 1904, 1970, 1980, 2000, 2001)]


def recorded_at(tag_sets: Iterable[Mapping[str, str]]) -> datetime | None:
    """The first full, believable date in these tags, in UTC. A time with no zone is taken as UTC."""
    tags = {key.lower(): value.strip() for tag_set in tag_sets for key, value in tag_set.items()}
    # FFmpeg reports the two halves of a Broadcast WAV stamp under various names.
    clock = tags.get("origination_time") or tags.get("creation_time", "")
    if re.fullmatch(r"\d\d\D\d\d\D\d\d", clock):
        for key in ("origination_date", "date"):
            tags[key] = f"{tags.get(key, '')} {clock}"
    return next(filter(None, (_believable(tags.get(key, "")) for key in _KEYS)), None)


def _believable(text: str) -> datetime | None:
    if not (found := _DATE.match(text)):
        return None
    year, month, day, hour, minute, second = found.groups("00")[:6]
    try:
        moment = datetime.fromisoformat(f"{year}-{month}-{day}T{hour}:{minute}:{second}{found[7] or 'Z'}")
    except ValueError:
        return None
    one_day = timedelta(days=1)
    if moment.year < _FIRST_RECORDING_YEAR or moment > datetime.now(UTC) + one_day:
        return None
    return None if any(abs(moment - epoch) < one_day for epoch in _EPOCHS) else moment.astimezone(UTC)
