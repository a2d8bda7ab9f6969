"""The contract's buckets, found by stepping along the clock."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

STEP = 900  # every zone's offset has been a multiple of 15 minutes since 1980


def local(t, tz):
    return datetime.fromtimestamp(t, ZoneInfo(tz))


def label(t, tz):
    return local(t, tz).isoformat().replace("+00:00", "Z")


def first_date(unit, t, tz):
    day = local(t, tz).date()
    if unit == "month":
        return day.replace(day=1)
    return day - timedelta(day.weekday() if unit == "week" else 0)


def floor(unit, t, tz):
    if unit == "minute":
        return t - t % 60
    if unit == "hour":
        t -= t % STEP
        while local(t, tz).minute:
            t -= STEP
        return t
    day = first_date(unit, t, tz)
    t = int(datetime(day.year, day.month, day.day, tzinfo=timezone.utc).timestamp()) - 15 * 3600
    while local(t, tz).date() < day:
        t += STEP
    return t


def following(unit, t, tz):
    start = floor(unit, t, tz)
    shortest = {"minute": 60, "hour": STEP, "day": 79200, "week": 597600, "month": 2412000}
    t = start + shortest[unit]
    while floor(unit, t, tz) == start:
        t += STEP if unit == "hour" else 3600
    return floor(unit, t, tz)


def edges(unit, begin, end, tz):
    """The instants that bound the buckets of a request."""
    whole = {"total": "minute", "week": "day", "month": "day"}.get(unit, unit)
    cuts, end = [floor(whole, begin, tz)], following(whole, end - 1, tz)
    while cuts[-1] < end:
        cuts.append(end if unit == "total" else min(end, following(unit, cuts[-1], tz)))
    return cuts
