"""The generated data, and the twelve questions asked of it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from node import gen_command

START, MINUTE, HOUR, DAY = 1788220800, 60, 3600, 86400
# The ads and the minutes of each workload.
SIZES = {
    "full": {"month": (3000, 43200), "wide": (2_000_000, 90)},
    "tenth": {"month": (300, 43200), "wide": (200_000, 90)},
    "tiny": {"month": (20, 43200), "wide": (5000, 90)},
}
Row = tuple[int | str, ...]


def generate(
    file: Path, ads: int, minutes: int, form: str = "ndjson", content: str = ""
) -> dict[str, int]:
    """Returns the true totals."""
    with open(file, "wb") as rows:
        done = subprocess.run(
            gen_command(ads, minutes, form, content),
            stdout=rows,
            stderr=subprocess.PIPE,
            check=True,
        )
    return dict(json.loads(done.stderr))


def warm(file: Path) -> None:
    """So that a timed load waits neither for its input nor for others' output."""
    os.sync()
    with open(file, "rb", buffering=0) as rows:
        while rows.read(1 << 22):
            pass


@dataclass(frozen=True)
class Subject:
    """An account, or one of its campaigns, or one of that campaign's ads."""

    account: int | None = None
    campaign: int | None = None
    ad: int | None = None


@dataclass(frozen=True)
class Question:
    name: str
    workload: str
    about: str  # "ad", "campaign", "account", or "top" for all ads
    begin: int  # seconds after START
    end: int
    unit: str
    tables: tuple[str, ...]  # those from which a peer can answer; its fastest counts
    where: str = ""
    tz: str = "UTC"
    by: str = "ad"  # what a top list ranks


NEW_YORK = "America/New_York"
MINUTES = ("minute_by_time", "minute")
QUESTIONS = [
    Question("ad_day_by_minute", "month", "ad", 14 * DAY, 15 * DAY, "minute", ("minute",)),
    Question("ad_month_by_hour", "month", "ad", 0, 30 * DAY, "hour", ("hour",)),
    Question("campaign_month", "month", "campaign", 0, 30 * DAY, "day", ("day",)),
    Question("big_account_month", "month", "account", 0, 30 * DAY, "day", ("account_day", "day")),
    Question(
        "big_account_month_tz",
        "month",
        "account",
        4 * HOUR,
        30 * DAY + 4 * HOUR,
        "day",
        ("account_hour", "hour"),
        tz=NEW_YORK,
    ),
    Question("top_month", "month", "top", 0, 30 * DAY, "total", ("day", "day_by_time")),
    Question("ad_hour_by_minute", "wide", "ad", 0, HOUR, "minute", ("minute",)),
    Question("top_minute", "wide", "top", 41 * MINUTE, 42 * MINUTE, "total", MINUTES),
    Question(
        "top_5min_not_us", "wide", "top", 58 * MINUTE, 63 * MINUTE, "total", MINUTES, "country!=US"
    ),
    Question("top_scan", "wide", "top", 7 * MINUTE, 83 * MINUTE, "total", MINUTES, "device=mobile"),
    Question(
        "big_account_by_minute",
        "wide",
        "account",
        0,
        90 * MINUTE,
        "minute",
        ("account_minute", "minute"),
    ),
    # top_scan by campaign. No shortcut answers it, so every row is filtered and summed.
    Question(
        "full_scan",
        "wide",
        "top",
        7 * MINUTE,
        83 * MINUTE,
        "total",
        MINUTES,
        "device=mobile",
        by="campaign",
    ),
]
