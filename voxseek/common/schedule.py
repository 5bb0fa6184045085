"""When recurring work is due: after a pause such as 10m, or daily at a local time such as 02:30."""

import re
from datetime import datetime, time, timedelta

_PAUSE = re.compile(r"([1-9][0-9]{0,5})([smhd])")
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_until_next(schedule: str, now: float) -> float:
    if pause := _PAUSE.fullmatch(schedule):
        return int(pause[1]) * _UNITS[pause[2]]
    if not (clock := _TIME_OF_DAY.fullmatch(schedule)):
        raise ValueError("it must be a pause such as 30s, 10m, 6h or 7d, or a time of day such as 02:30")
    today = datetime.combine(datetime.fromtimestamp(now), time(int(clock[1]), int(clock[2])))
    moments = (today.timestamp(), (today + timedelta(days=1)).timestamp())
    return next(moment for moment in moments if moment > now) - now
