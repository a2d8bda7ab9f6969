"""The rules that make a click invalid, in the stream and in the server's recount."""

import signal

import pytest
from clicks import click
from counting import NOON, collect, grouped, recounted, totals, verdicts, warned
from server import cli, iso, wait_until

RULES = {"min_delay_ms": 333, "agents": "bots", "networks": "networks", "per_minute": 2}
BOT, CENTRE = {"agent": "A WebCrawler/2"}, {"ip": "203.0.113.9"}


def judging(new, dimensions=(), **rules):
    rules = {**RULES, "dimension": "why", **rules}
    server = new({"dimensions": ["why", *dimensions], "rules": rules})
    (server.folder / "bots").write_text("# robots\n\n crawler \n^curl/\\d\nc#\nробот\n")
    (server.folder / "networks").write_text("203.0.113.0/25 # one\n\n2001:db8::/48\n192.0.2.7\n")
    return server


def reasons(server, source="stream"):
    return grouped(server, "why", "invalid", source)


def hang_up(server, words):
    before = server.log.count(words)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.log.count(words) > before, 20)


def test_the_first_rule_that_applies_gives_the_reason(new):
    fast = {"shown": NOON}
    cases = [
        ({}, None),
        ({"why": "forged", "reason": "unmarked"}, None),
        ({"invalid": True, **fast, **BOT}, "sender"),
        ({"invalid": True, "reason": "chargeback", **fast}, "chargeback"),
        ({"invalid": True, "reason": "x" * 129}, "sender"),
        ({**fast, **BOT, **CENTRE}, "too_fast"),
        ({"shown": NOON * 1000 - 332}, "too_fast"),
        ({"shown": NOON * 1000 - 333}, None),
        ({"shown": NOON - 0.25}, "too_fast"),
        ({"shown": "2024-10-14T14:00:00.7+02:00", "time": "2024-10-14T12:00:01.032Z"}, "too_fast"),
        ({"shown": "2024-10-14 12:00:00.7", "time": "2024-10-14T12:00:01.033Z"}, None),
        ({"shown": iso(NOON + 9)}, "too_fast"),
        ({**BOT, **CENTRE}, "bot"),
        ({"User-Agent": "CURL/8"}, "bot"),
        ({"agent": "not curl/8"}, None),
        ({"agent": "C# client"}, "bot"),
        ({"agent": "РОБОТ"}, "bot"),
        ({"agent": "# robots"}, None),
        ({"ip": "203.0.113.127"}, "data_centre"),
        ({"ip": "203.0.113.128"}, None),
        ({"ip": "::ffff:192.0.2.7"}, "data_centre"),
        ({"ip": " 2001:DB8:0:ffff::1 "}, "data_centre"),
        ({"ip": "2001:db8:1::1"}, None),
        ({"ip": "203.0.113.9:80"}, None),
    ]
    server = judging(new).start()
    collect(server, *({"time": NOON, "ad": ad, **case[0]} for ad, case in enumerate(cases)))
    recounted(server)
    for source in ("stream", "final"):
        for ad, (fields, reason) in enumerate(cases):
            want = (0, 1) if reason else (1, 0)
            assert verdicts(server, source, ad=ad, why=reason or "null") == want, (source, fields)
    metrics = server.metrics()
    for reason, count in {"sender": 3, "too_fast": 5, "bot": 4, "data_centre": 3}.items():
        assert metrics[f'clicks_invalid_total{{reason="{reason}"}}'] == count


def test_a_viewers_turns_survive_repeats_and_crashes(new):
    server = judging(new).start()
    viewers = [
        {"viewer": "v"},
        {"ip": "10.0.0.1", "agent": "a"},
        {"ip": "10.0.0.1"},
        {"agent": "a"},
    ]
    for turn, time in enumerate([NOON + 59, NOON + 30, NOON + 60, NOON + 1, NOON]):
        clicks = [click(time, id=f"{turn}-{ad}", ad=ad, **v) for ad, v in enumerate(viewers)]
        collect(server, *clicks, *clicks)
        if turn % 2:
            server.compact()
        server.kill().start()
    recounted(server)
    for source in ("stream", "final"):
        assert grouped(server, "ad", "invalid", source) == {0: 2, 1: 2, 2: 2}
        assert reasons(server, source) == {"rate": 6}
        assert verdicts(server, source, {"from": NOON, "to": NOON + 60}, ad=0) == (2, 2)


def test_the_stream_limits_by_arrival_and_a_recount_by_time(new):
    server = judging(new).start()
    collect(server, *(click(NOON + 9 - ad, ad=ad, viewer="v") for ad in range(3)))
    recounted(server)
    assert grouped(server, "ad", "invalid") == {2: 1}
    assert grouped(server, "ad", "invalid", "final") == {0: 1}


def test_only_clicks_take_turns_and_an_invalid_one_costs_nothing(new):
    server = judging(new)
    measures = ["impressions", {"name": "cost", "decimals": 2, "money": True}]
    server.config |= {"measures": measures, "events": {"tap": ["click"], "view": ["impressions"]}}
    records = [click(id=n, event=e, viewer="v", cost=1) for e in ("view", "tap") for n in range(3)]
    collect(server.start(), *records, click(event="view", cost=1, **BOT))
    recounted(server)
    for source in ("stream", "final"):
        got = {name: float(value) for name, value in totals(server, source).items()}
        assert got == {"valid": 2, "invalid": 1, "impressions": 3, "cost": 5}


@pytest.mark.parametrize(
    "name", ["ip", "agent", "user_agent", "reason", "event", "viewer", "shown"]
)
def test_a_dimension_with_the_name_of_a_field_serves_as_both(new, name):
    server = judging(new, [name])
    server.config["events"] = {"tap": ["click"]}
    agent = "user_agent" if name == "user_agent" else "agent"
    fields = [{agent: "crawler"}, CENTRE, {"invalid": True, "reason": "own"}, {"shown": iso(NOON)}]
    fields += [{"viewer": "v"}] * 3 + [{"ip": "10.0.0.1", agent: "a"}] * 3
    clicks = [{"ad": 7, "time": NOON, "event": "tap", **more} for more in fields]
    collect(server.start(), *clicks)
    recounted(server)
    values = [one.get(name) for one in clicks]
    for source in ("stream", "final"):
        want = {"bot": 1, "data_centre": 1, "own": 1, "too_fast": 1, "rate": 2}
        assert reasons(server, source) == want
        for value in set(values):
            assert sum(verdicts(server, source, **{name: value or "null"})) == values.count(value)


def test_the_reason_may_go_in_a_dimension_named_reason(new):
    server = judging(new, ["reason"], dimension="reason").start()
    collect(server, click(invalid=True, reason="own"), click(reason="stray"), click(**BOT))
    recounted(server)
    for source in ("stream", "final"):
        assert grouped(server, "reason", "invalid", source) == {"own": 1, "bot": 1}
        assert grouped(server, "reason", "valid", source) == {None: 1}


@pytest.mark.parametrize(
    "encoding, end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_the_files_may_come_from_any_editor(new, encoding, end):
    server = judging(new)
    (server.folder / "bots").write_bytes(f"^first${end}# x{end}{end}^läst$".encode(encoding))
    (server.folder / "networks").write_bytes(f"10.0.0.1{end}10.0.0.2{end}".encode(encoding))
    collect(server.start(), *(click(agent=agent) for agent in ("first", "LÄST", "other")))
    collect(server, *(click(ip=f"10.0.0.{n}") for n in (1, 2, 3)))
    assert reasons(server) == {"bot": 2, "data_centre": 2}


def test_sighup_takes_both_files_or_neither(new):
    server = judging(new).start()
    bots, networks = server.folder / "bots", server.folder / "networks"

    def judged(ad):
        clicks = [click(ad=ad, agent="newbot"), click(ad=ad, ip=f"10.9.9.{ad}")]
        collect(server, *clicks, click(ad=ad, **BOT))
        return verdicts(server, ad=ad, why="bot,data_centre")[1], verdicts(server, ad=ad)[0]

    assert judged(1) == (1, 2)
    bots.write_text("newbot\n")
    networks.write_text("10.9.0.0/16\n10.0.0.256\n")
    hang_up(server, f"{networks}: line 2")
    assert judged(2) == (1, 2)
    networks.unlink()
    hang_up(server, "the rules stay as they were")
    networks.write_text("10.9.0.0/16\n")
    bots.write_text("newbot\n\n(open\n")
    hang_up(server, f"{bots}: line 3")
    assert judged(3) == (1, 2)
    bots.write_text("newbot\n")
    hang_up(server, "reread the files of the rules")
    assert judged(4) == (2, 1)
    assert recounted(server)["totals"] == {"valid": 4, "invalid": 8}
    assert verdicts(server.kill().start()) == (7, 5)


def test_a_catastrophic_pattern_is_given_up_and_reported(new):
    server = judging(new)
    (server.folder / "bots").write_text("^(a+)+$\ncrawler\n")
    agents = [f"{'a' * 60}!{n}" for n in range(5)] + ["a" * 60 + " crawler", "aaa"]
    collect(server.start(), *(click(agent=agent) for agent in agents))
    assert verdicts(server) == (5, 2) and "^(a+)+$" in server.log
    assert server.metrics()['click_warnings_total{code="slow_pattern"}'] == 1
    run = recounted(server)
    assert run["totals"] == {"valid": 5, "invalid": 2} and "slow_pattern" in warned(run)


def test_doubts_reach_the_log_the_metrics_and_the_recount(new):
    server = judging(new)
    server.config["measures"] = ["cost"]
    collect(server.start(), click(shown="2024-10-14"), click(shown="soon"), click(cost=5, **BOT))
    assert totals(server) == {"valid": 2, "invalid": 1, "cost": 5}
    run, metrics = recounted(server), server.metrics()
    for code in ("unreadable_shown", "invalid_amounts"):
        assert metrics[f'click_warnings_total{{code="{code}"}}'] == 1
        assert f"({code})" in server.log and code in warned(run)


def test_verdicts_apply_in_a_batch_only_and_each_reason_is_printed(new):
    server = judging(new, verdicts="verdicts")
    (server.folder / "verdicts").mkdir()
    (server.folder / "verdicts" / "monday").write_text("a\nb\tfarm\nc\tfarm\n")
    collect(server.start(), *(click(id=i) for i in "abd"), click(id="c", **BOT))
    assert reasons(server) == {"bot": 1}
    config, archive = server.folder / "config.json", server.data / "archive"
    for done in (
        server.cli("recount", "--day", "2024-10-14"),
        cli("rollup", "--config", config, archive),
    ):
        assert done.returncode == 0, done
        told = done.stderr + (done.stdout if "recount" in done.args else "")
        assert all(reason in told for reason in ("bot", "review", "farm")), done
    assert reasons(server, "final") == {"bot": 1, "review": 1, "farm": 1}
