"""POST /v1/clicks: what it reads, what it rejects, and who may call it."""

import gzip
import json
import time

import jwt
import pytest
from clicks import FIRST, click
from counting import (
    HOUR,
    NOON,
    archived,
    await_counter,
    collect,
    grouped,
    post,
    recount,
    totals,
    verdicts,
    warned,
)
from server import DAY, cli, iso, lines

SECRET = "s" * 64


def token(scope):
    return jwt.encode({"scope": scope, "accounts": "*", "exp": time.time() + 600}, SECRET)


def test_every_format_gives_the_same_clicks(server):
    def pair(name):
        return [{"id": f"{name}-{n}", "ad": name, "happened": iso(NOON + n)} for n in (1, 2)]

    def table(name, comma=",", end="\n"):
        rows = [["ID", "Ad Id", "happened"], *(one.values() for one in pair(name))]
        return "".join(comma.join(row) + end for row in rows)

    bodies = {
        "lines": lines(pair("lines")),
        "array": json.dumps(pair("array"), indent=2),
        "gzip": gzip.compress(lines(pair("gzip"))),
        "connect": lines({"schema": {}, "payload": one} for one in pair("connect")),
        "csv": table("csv"),
        "tsv": table("tsv", "\t", "\r"),
        "excel": "\ufeffsep=;\r\n" + table("excel", ";", "\r\n"),
        "utf16": table("utf16").encode("utf-16"),
        "zipped": gzip.compress(table("zipped").encode()),
    }
    for name, body in bodies.items():
        reply = post(server, body)
        assert (reply.status, reply.json) == (202, {"accepted": 2, "rejected": 0, "errors": []})
        assert post(server, json.dumps(pair(name)[0], indent=1)).json["accepted"] == 1
    assert grouped(await_counter(server), "ad") == dict.fromkeys(bodies, 2)
    want = [
        {"id": one["id"], "time": one["happened"], "ad": name}
        for name in bodies
        for one in [*pair(name), pair(name)[0]]
    ]
    assert archived(server) == want


def test_a_click_gets_the_time_and_the_id_that_it_lacks(new):
    server = new().set_clock(NOON + 7).start()
    for body in (
        '{"ad":7}\n{"ad":7}',
        "ad\n7\n7\n",
        "ad,time,id\n7,,\n7,,\n",
        '[{"ad":7},{"ad":7}]',
    ):
        assert post(server, body).json["accepted"] == 2, body
    collect(server.kill().start(), {"ad": 7, "time": None, "id": None}, {"ad": 7, "id": ""})
    assert server.valid({"from": NOON, "to": NOON + 60}) == 10
    clicks = archived(server)
    assert {one["time"] for one in clicks} == {iso(NOON + 7)}
    assert len({one["id"] for one in clicks}) == 10


def test_the_parameters_override_the_config(new):
    server = new({"input_tz": "Asia/Tokyo", "strict": True, "ignore": ["page"]}).start()
    collect(server, {"ad": 1, "time": "2024-10-14 12:00", "page": "/"})
    body = "ad,time,os\n2,14/10/2024 12:00,linux\n"
    assert post(server, body.replace("14/", "11/")).json["errors"][0]["code"] == "bad_value"
    assert (
        post(server, body, input_tz="America/New_York", date_order="dmy", ignore="os").status == 202
    )
    for params in ({"input_tz": "Mars"}, {"date_order": "ymd"}, {"check": "maybe"}, {"tz": "UTC"}):
        assert post(server, body, **params).error == (400, "bad_parameter")
    got = [(one["ad"], one["time"]) for one in archived(server)]
    assert got == [(1, iso(FIRST + 3 * HOUR)), (2, iso(FIRST + 16 * HOUR))]
    assert verdicts(server) == (2, 0)
    assert recount(server).json["totals"]["valid"] == 2


def test_a_field_that_one_request_ignores_is_not_counted_later(server):
    one = click(id=1, invalid=True)
    assert post(server, [one], ignore="country,invalid").status == 202
    assert recount(server).status == 200
    for source in ("stream", "final"):
        assert grouped(server, "country", source=source) == {None: 1}


def test_a_check_keeps_nothing(server):
    assert post(server, [click(id=1)], check="true").status == 200
    reply = post(server, [click(id=1), {"time": 0}], check="true")
    assert reply.error == (422, "rows_rejected") and reply.json["accepted"] == 1
    assert archived(server) == [] and server.ok("GET", "/v1/rejects")["rejects"] == []
    collect(server, click(id=1))
    assert server.valid() == 1 == server.metrics()["clicks_accepted_total"]


def test_the_good_clicks_are_kept_and_the_others_logged(new):
    server = new({"measures": ["cost"]}).set_clock(NOON).start()
    bad = {
        "future": click(NOON + HOUR + 1, id=1),
        "missing_field": {"id": 2},
        "bad_value": click(id=3, cost=-1),
    }
    reply = post(server, lines([click(NOON + HOUR), *bad.values()]) + b'{"ad\n' + lines([click()]))
    assert reply.error == (422, "rows_rejected") and reply.json["accepted"] == 2
    codes = [*bad, "malformed"]
    assert [(e["line"], e["code"]) for e in reply.json["errors"]] == list(enumerate(codes, 2))
    metrics = server.metrics()
    assert all(metrics[f'clicks_rejected_total{{code="{code}"}}'] == 1 for code in codes)
    rejects = server.kill().start().ok("GET", "/v1/rejects")["rejects"]
    assert [r["code"] for r in rejects] == codes[::-1]
    assert json.loads(rejects[-1]["row"]) == bad["future"]
    assert len(archived(server)) == 2
    collect(server, *(click(id=n) for n in (1, 2, 3)))
    assert server.valid() == 5


def test_a_body_that_cannot_be_read_keeps_nothing(new):
    server = new({"limits": {"body_bytes": 20000}}).start()
    clicks = [click(id=n) for n in range(100)]
    for body in (json.dumps(clicks)[:-30], gzip.compress(lines(clicks))[:-9], "no,header\n1,2\n"):
        assert post(server, body).error == (400, "bad_body")
    assert post(server, gzip.compress(lines(clicks * 9))).error == (413, "too_large")
    assert post(server, "").status in (200, 202)
    assert archived(server) == [] and server.valid() == 0


@pytest.mark.parametrize("form", ["lines", "array", "csv"])
def test_a_body_of_over_4_mib_keeps_its_order_and_its_line_numbers(server, form):
    count, padding = 22000, "p" * 200
    rows = [(n % 20000, n // 20000 if n != 21000 else "", iso(NOON), padding) for n in range(count)]
    clicks = [dict(zip(("id", "ad", "time", "page"), row, strict=True)) for row in rows]
    if form == "csv":
        body = "id,ad,time,page\n" + "".join("{},{},{},{}\n".format(*row) for row in rows)
    else:
        body = lines(clicks) if form == "lines" else json.dumps(clicks)
    assert len(body) > 4 << 20
    reply = post(server, body).json
    assert reply["accepted"] == count - 1
    assert [error["line"] for error in reply["errors"]] == [21001 + (form == "csv")]
    assert len(archived(server.kill().start())) == count - 1
    assert grouped(server, "ad") == {0: 20000}


def test_a_log_of_impressions_with_a_click_column(new):
    events = {"0": ["impressions"], "1": ["impressions", "click"], "2": []}
    config = {"measures": ["impressions"], "fields": {"event": "click"}, "events": events}
    server = new(config).start()
    rows = [("a", 0), ("a", 1), ("a", 1), ("b", 0), ("c", 2), ("d", 3), ("e", "")]
    body = "id,click,ad,time\n" + "".join(f"{i},{kind},7,{NOON}\n" for i, kind in rows)
    assert [error["code"] for error in post(server, body).json["errors"]] == ["bad_value"] * 2
    assert len(archived(server)) == 5 and recount(server).status == 200
    for source in ("stream", "final"):
        assert totals(server, source) == {"valid": 1, "invalid": 0, "impressions": 3}


def test_what_looks_like_events_is_pointed_out_even_across_requests(server):
    assert not warned(collect(server, click(event_type="click"), click(event_type="click")))
    reply = collect(server, click(event_type="view"))
    assert warned(reply) == ["events"] and "event_type" in reply["warnings"][0]["message"]
    assert server.metrics()['click_warnings_total{code="events"}'] == 1
    assert "(events)" in server.log and server.valid() == 3


def test_scopes_and_secret_thresholds(new):
    rules = {"min_delay_ms": 31337, "per_minute": 27183, "agents": "bots-x.txt", "version": "v1"}
    server = new({"auth": {"secret_file": "secrets"}, "rules": rules})
    (server.folder / "secrets").write_text(SECRET)
    (server.folder / "bots-x.txt").write_text("hiddenpattern")
    assert post(server.start(), [click()]).status == 401
    for scope, posts, recounts in (
        ("read", 403, 403),
        ("ingest", 202, 403),
        ("finalize", 403, 200),
    ):
        server.token = token(scope)
        clicks = [click(shown=FIRST - 1), click(agent="hiddenpattern"), click(shown="soon")]
        assert (post(server, clicks).status, recount(server).status) == (posts, recounts)

    [run] = server.ok("GET", "/v1/runs")["runs"]
    server.token = token("read")
    paths = server.ok("GET", "/v1/openapi.json")["paths"]
    query = f"?from={DAY['from']}&to={DAY['to']}"
    for path in [*paths, "/v1/status", "/v1/schema", "/metrics"]:
        path = path.replace("{id}", run["id"] if "runs" in path else "7")
        for asked in (path, path + query, path + query + "&source=final"):
            body = server.call("GET", asked).body
            for secret in (b"31337", b"27183", b"hiddenpattern", b"bots-x"):
                assert secret not in body.replace(b"0." + secret, b""), asked


BAD_CONFIGS = [
    ({"clicks": {"dedup": "soon"}}, "dedup"),
    ({"clicks": {"dedupe": "1h"}}, "dedupe"),
    ({"clicks": {"finalize_after": 2}}, "finalize_after"),
    ({"clicks": {"shorten_ips_after": "-1d"}}, "shorten_ips_after"),
    ({"clicks": {"proxies": ["10.0.0.0/33"]}}, "10.0.0.0/33"),
    ({"clicks": {"secret_file": "no-such-file"}}, "no-such-file"),
    ({"clicks": {"archive": "config.json"}}, "config.json"),
    ({"clicks": {"count": False}}, "kafka"),
    ({"limits": {"dedup_bytes": 5}}, "dedup_bytes"),
    ({"retention": {"archive": "old"}}, "archive"),
    ({"events": {}}, "events"),
    ({"events": {"view": "click"}}, "view"),
    ({"events": {"view": ["impresions"]}}, "impresions"),
    ({"events": {"view": ["invalid"]}}, "invalid"),
    ({"rules": {"per_minute": 0}}, "per_minute"),
    ({"rules": {"min_delay_ms": "333"}}, "min_delay_ms"),
    ({"rules": {"agents": "no-such-file"}}, "no-such-file"),
    ({"rules": {"networks": "config.json"}}, "line 1"),
    ({"rules": {"dimension": "why"}}, "why"),
]


@pytest.mark.parametrize("config, cause", BAD_CONFIGS, ids=lambda value: str(value)[:40])
def test_a_bad_config_names_its_cause(new, config, cause):
    server = new(config)
    assert not server.launch() and server.process.returncode > 0
    assert cause in server.log


def test_a_mapped_field_that_one_request_ignores_is_not_counted_later(new):
    server = new({"fields": {"country": "geo", "invalid": "flags.fraud"}}).start()
    one = {"ad": 7, "time": NOON, "geo": "US", "flags": {"fraud": True}}
    assert post(server, [one], ignore="geo,flags,flags.fraud").status == 202
    assert recount(server).status == 200
    for measure in ("valid", "invalid"):
        assert grouped(server, "country", measure, "final") == grouped(server, "country", measure)


ODD_NAMES = """start minute window window_start end valid count clicks watermark schema payload
    standard_names ignored_ad Ad_Id ID Time happened timestamp invalid_clicks event reason shown
    ip agent user_agent viewer viewer_hash in_data_centre country cost account campaign"""
ODD_VALUES = [None, "", " ", "null", " null", "\\N", 0, 7.0, "7.0", "007", " 7", -1, 1e30, "1e3"]
ODD_VALUES += [True, "true", "1,234", 'é"\\', "\t", "\0", "\ud800", "x" * 200, 2**64, [], {"ad": 9}]


def test_odd_fields_count_as_in_a_rollup_of_what_was_sent(new, rng):
    server = new({"measures": ["cost"]}).start()
    clicks = [
        {"id": f"c{n}", "ad": f"a{n}", "time": iso(NOON), "account": 1}
        | {rng.choice(ODD_NAMES.split()): rng.choice(ODD_VALUES) for _ in range(rng.randint(1, 3))}
        for n in range(4000)
    ]
    clicks += [{"ad": ad, "time": iso(NOON)} for ad in ODD_VALUES]
    accepted = post(server, clicks).json["accepted"]
    assert len(archived(server)) == accepted and recount(server, tolerance=0).status == 200
    (server.folder / "sent").write_bytes(lines(clicks))

    def rows(done):
        found = ({"cost": 0} | json.loads(line) for line in done.stdout.splitlines())
        return {json.dumps(one, sort_keys=True) for one in found}

    flags = "--config", server.folder / "config.json"
    want = rows(cli("rollup", *flags, server.folder / "sent"))
    assert len(want) > 1000
    assert rows(cli("rollup", *flags, server.data / "archive")) == want
    for source in ("stream", "final"):
        assert rows(server.cli("dump", "--day", "2024-10-14", "--source", source)) == want


def test_clicks_from_the_start_of_time_do_not_stop_the_others(server):
    times = [0, 1, -1, "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z"]
    reply = post(server, [{"ad": 7, "time": time} for time in [*times, "2000-02-29 0:00", NOON]])
    assert len(archived(server)) == reply.json["accepted"]
    assert server.valid({"from": "1970-01-01", "to": "2024-10-14"}) == reply.json["accepted"]
    assert recount(server).json["totals"]["valid"] == 1
