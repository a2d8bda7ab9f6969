"""The recipes for pandas and Grafana work as the manual gives them."""

import json
import subprocess

import pytest
from manual import sample
from server import at, row

SERVER = "http://127.0.0.1:8080"
HOUR, DAY = 3600, 86400
END = at("2024-10-14T10:17:23")


def test_the_pandas_recipe(server):
    exec(sample("recipes.md", "python").replace(SERVER, server.url), names := {})
    [(bucket, *rest)] = names["clicks"].values.tolist()
    assert bucket.isoformat() == "2025-03-04T00:00:00+00:00"
    assert rest == ["007", "Red boots", "NA", 5, 0, "provisional"]


def ask_as_grafana(server, start, end=END):
    """Infinity's time macros are epoch milliseconds."""
    url = sample("recipes.md", "text").strip().removeprefix(SERVER)
    url = url.replace("${__timeFrom}", f"{start}254").replace("${__timeTo}", f"{end}254")
    return server.ok("GET", url)


@pytest.mark.parametrize(
    ("seconds", "granularity", "last_bucket"),
    [
        (HOUR, "minute", "2024-10-14T10:00"),
        (DAY, "hour", "2024-10-14T10:00"),
        (7 * DAY, "hour", "2024-10-14T10:00"),
        (63 * DAY, "day", "2024-10-14"),
        (365 * DAY, "week", "2024-10-14"),
        (730 * DAY, "week", "2024-10-14"),
        (1826 * DAY, "month", "2024-10-01"),
    ],
)
def test_grafanas_url_answers_any_range(server, seconds, granularity, last_bucket):
    server.send(row((END - seconds) // 60 * 60, valid=2), row("10:00", valid=3))
    reply = ask_as_grafana(server, END - seconds)
    series = reply["series"]
    assert reply["granularity"] == granularity
    assert (series["country"], series["valid"]) == (["US", "US"], [2, 3])
    assert series["bucket"][1] == at(last_bucket)


def test_grafanas_url_answers_where_the_minutes_have_expired(new):
    server = new({"retention": {"minute": "30d"}}).start()
    old = END - 365 * DAY
    server.send(row(old // 60 * 60, valid=2), row("10:00", valid=3))
    server.compact()
    assert server.ok("GET", "/v1/status")["floors"]["minute"]
    assert ask_as_grafana(server, old)["series"]["valid"] == [2, 3]
    reply = ask_as_grafana(server, old, old + HOUR)
    assert (reply["granularity"], reply["series"]["valid"]) == ("hour", [2])


def test_grafanas_selector_makes_rows(server):
    def select():
        reply = json.dumps(ask_as_grafana(server, END - HOUR)).encode()
        return json.loads(subprocess.check_output(["jq", sample("recipes.md", "jq")], input=reply))

    assert select() == []
    server.send(row(valid=3), row(country=None))
    assert select() == [
        {"time": at("2024-10-14T10:00"), "country": "unknown", "valid": 1},
        {"time": at("2024-10-14T10:00"), "country": "US", "valid": 3},
    ]
