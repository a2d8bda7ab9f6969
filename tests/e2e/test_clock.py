"""A wall clock that is wrong, and rows that are dated ahead of it."""

import shutil
from pathlib import Path

import pytest
from server import at, iso, row

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
NOW = at("2024-10-14")


def floor(server):
    server.compact()
    return server.ok("GET", "/v1/status")["floors"]["minute"]


@pytest.fixture
def month(new):
    """A row for each hour of the ten days that are kept."""
    server = new({"retention": {"minute": "10d"}}).set_clock(NOW).start()
    server.send(*(row(NOW - HOUR * hours) for hours in range(241)))
    assert floor(server) is None and server.metrics()["retention_lag_seconds"] == 0
    return server


def test_a_leap_of_a_year_expires_a_day_and_then_an_hour_more_each_hour(month):
    month.set_clock(NOW + YEAR, leaps=True).send(row(NOW + YEAR))
    assert floor(month) == iso(NOW - 9 * DAY)
    assert month.metrics()["retention_lag_seconds"] == YEAR - DAY
    assert month.log.count("the clock has leapt") == 1
    assert floor(month.set_clock(NOW + YEAR + 3 * HOUR)) == iso(NOW - 9 * DAY + 6 * HOUR)
    assert floor(month.kill().start()) == iso(NOW - 8 * DAY + 6 * HOUR)

    month.set_clock(NOW + 3 * HOUR, leaps=True)
    assert month.send(row(NOW + 3 * HOUR), row(NOW - 7 * DAY, 2))["raised"] == 2
    assert month.metrics()["retention_lag_seconds"] == 0


def test_a_leap_while_the_server_is_down_expires_a_day(month):
    month.stop()
    assert month.cli("verify", "--data", month.data, "--repair").returncode == 0
    month.set_clock(NOW + YEAR, leaps=True).start().send(row(NOW + YEAR))
    assert floor(month) == iso(NOW - 9 * DAY)


def test_running_for_long_saves_up_for_no_leap(month):
    month.set_clock(NOW + 5 * DAY).send(row(NOW + 5 * DAY))
    assert floor(month) == iso(NOW - 5 * DAY)
    month.set_clock(NOW + YEAR, leaps=True).send(row(NOW + YEAR))
    assert floor(month) == iso(NOW - 4 * DAY)


def test_a_clock_that_was_set_back_holds_retention_up_no_longer_than_that(month):
    assert floor(month.set_clock(NOW - YEAR, leaps=True)) is None
    month.set_clock(NOW + 2 * HOUR, leaps=True).send(row(NOW + 2 * HOUR))
    assert floor(month) == iso(NOW - 10 * DAY + 2 * HOUR)


def test_a_row_from_a_leap_lets_no_stopped_stream_expire(month):
    month.set_clock(NOW + YEAR, leaps=True).send(row(NOW + YEAR))
    assert floor(month) == floor(month.set_clock(NOW, leaps=True)) == iso(NOW - 9 * DAY)
    assert floor(month.kill().start().set_clock(NOW + 25 * DAY)) == iso(NOW - 9 * DAY)
    assert month.metrics()["as_of_age_seconds"] == 25 * DAY


def test_an_operator_accepts_a_clock_that_is_right(month):
    month.stop().set_clock(NOW + 5 * DAY, leaps=True).start().send(row(NOW + 5 * DAY))
    assert month.metrics()["retention_lag_seconds"] == 4 * DAY
    month.ok("POST", "/v1/admin/clock/accept")
    assert month.kill().start().metrics()["retention_lag_seconds"] == 0
    assert floor(month) == iso(NOW - 5 * DAY)


def test_a_leap_before_retention_is_turned_on_expires_little(new):
    server = new().set_clock(NOW).start()
    server.send(row(NOW))
    server.compact()
    server.set_clock(NOW + YEAR, leaps=True).send(row(NOW + YEAR))
    server.stop().config["retention"] = {"minute": "10d"}
    assert floor(server.start()) is None and "the clock has leapt" in server.log


def test_a_leap_at_an_upgrade_expires_little(new):
    server = new({"retention": {"minute": "3650d"}}).set_clock(NOW + 50 * YEAR)
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1" / "data", server.data)
    before = server.start().ok("GET", "/v1/status")["floors"]["minute"]
    server.send(row(NOW + 50 * YEAR, ad="new"))
    assert floor(server) == before and "the clock has leapt" in server.log


def test_a_leap_expires_no_final_run(new):
    server = new({"retention": {"final": "30d"}}).set_clock(NOW).start()
    day = {"from": iso(NOW - DAY), "to": iso(NOW)}
    server.commit("r", day, [row(NOW - HOUR, 5)])
    server.stop().set_clock(NOW + YEAR, leaps=True).start().send(row(NOW + YEAR))
    server.compact()
    assert server.valid(day, source="final") == 5


@pytest.mark.parametrize("watermarks", [False, True])
def test_a_row_from_the_future_hides_no_stopped_stream(new, watermarks):
    def send(start):
        server.send(row(start), {"watermark": iso(start)})

    def age_after(seconds):
        return server.set_clock(NOW + seconds).metrics()["as_of_age_seconds"]

    server = new({"watermarks": watermarks}).set_clock(NOW).start()
    send(NOW + 3000)
    assert age_after(600) == 600
    assert server.kill().start().metrics()["as_of_age_seconds"] == 600
    send(NOW + 540)
    assert age_after(600) == 60 and age_after(1200) == 660
