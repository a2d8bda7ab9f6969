"""POST /v1/totals"""

import gzip
import json

import pytest
from server import DAY, at, lines, row

CSV = "ad,start,country,valid\n7,2024-10-14T10:00:00Z,US,5\n"
ROW = json.dumps(row(valid=5))


@pytest.mark.parametrize(
    "body",
    [
        ROW,
        f"\ufeff\r\n{ROW}\r\n  \r\n",
        json.dumps(row(valid=5), indent=2),
        f"[{ROW}]",
        ROW.replace('"ad"', '"\\u0061d"').replace("US", "U\\u0053"),
        ROW.replace('"2024-10-14T10:00:00Z"', "1728900000000"),
        CSV,
        CSV.replace("\n", "\r\n").replace("US", '" US "'),
        gzip.compress(CSV[:9].encode()) + gzip.compress(CSV[9:].encode()),
    ],
)
def test_every_format_reads_alike(server, body):
    want = {"accepted": 1, "raised": 1, "rejected": 0, "ignored": [], "errors": []}
    assert server.post(body).json == want
    assert server.valid({"from": "2024-10-14T10:00Z", "to": "2024-10-14T10:01Z"}, country="US") == 5


@pytest.mark.parametrize(
    "body",
    [
        "1,2\n3,4\n",
        f"[{ROW},",
        f"[{ROW}] x",
        f"[{ROW} {ROW}]",
        gzip.compress(CSV.encode())[:-3],
    ],
)
def test_an_unreadable_body_stores_nothing(server, body):
    assert server.post(body).error == (400, "bad_body")
    assert server.ok("GET", "/v1/status")["ads"] == 0


def test_a_bad_row_is_named_by_line_field_and_value(server):
    cases = [
        (row(), None, ""),
        (row(account=43), "owner_conflict", "account 43"),
        (row(campaign="x"), "owner_conflict", "PUT /v1/ads/7/owner"),
        (row(ad=-1), "bad_value", "ad -1"),
        (row(ad=True), "bad_value", "ad true"),
        (row(ad="a\tb"), "bad_value", "control character"),
        (row(ad="a long\x7fid of an ad"), "bad_value", "control character"),
        (row(ad="a long id\x1fof an ad"), "bad_value", "control character"),
        (row(ad="x" * 129), "bad_value", "128 bytes"),
        (row(ad=None), "missing_field", "no ad"),
        (row(country={"a": 1}), "bad_value", 'country {"a": 1}'),
        (row(country="\ud800"), "bad_value", "not UTF-8"),
        (row(valid=2**48), "bad_value", f"valid {2**48}"),
        (row(valid="many"), "bad_value", 'valid "many"'),
        (row(valid=None, invalid=""), "missing_field", "no measure"),
        (row("1999-12-31T23:59:00Z"), "bad_value", "before 2000"),
        (row("2024-10-14T10:00:00.5Z"), "unaligned", "start 2024-10-14T10:00:00.5Z"),
        (row("2024-10-14"), "bad_value", "no time of day"),
        (row("2999-01-01T00:00:00Z"), "future", "2999"),
        (ROW[:-1] + ', "valid": 6}', "bad_value", "as 5 and as 6"),
        ('{"ad":', "malformed", '{"ad":'),
        (ROW + " x", "malformed", "more follows"),
        (row("10:01", account=None, campaign=None), None, ""),
    ]
    reply = server.post("\n".join(r if isinstance(r, str) else json.dumps(r) for r, _, _ in cases))
    assert reply.error == (422, "rows_rejected")
    errors = {e["line"]: e for e in reply.json["errors"]}
    for line, (_, code, words) in enumerate(cases, 1):
        error = errors.get(line, {"code": None, "message": ""})
        assert error["code"] == code and words in error["message"], line
    assert server.valid(account=42) == 2


def test_csv_lines_are_counted_through_quotes(server):
    good = "7,2024-10-14T10:0{}:00Z,{},1\n".format
    body = CSV + good(1, '"two\nlines"') + "7,oops\n" + good(2, '"open') + good(3, "DE")
    reply = server.post(body).json
    assert [(e["line"], e["code"]) for e in reply["errors"]] == [(5, "malformed"), (6, "malformed")]
    assert server.valid() == 7


def test_the_first_hundred_errors_are_listed_in_order(server):
    server.send(row())
    reply = server.post(lines(row(account=1) if i % 2 else row(valid=-1) for i in range(300))).json
    assert (reply["rejected"], [e["line"] for e in reply["errors"]]) == (300, list(range(1, 101)))


def test_unknown_fields_are_named_and_logged_once(server):
    for _ in range(2):
        assert server.send(row(**{"os\n": "x"}))["ignored"] == ["os\n"]
    assert server.log.count('"os\\x0a"') == 1
    assert len(server.send(row(**{f"f{i}": i for i in range(40)}))["ignored"]) == 16


def test_a_row_of_zeros_still_sets_the_owner_and_as_of(server):
    assert server.send(row(valid=0))["raised"] == 0
    for step in (lambda: server.kill().start(), server.compact, lambda: server.kill().start()):
        step()
        assert server.get("/v1/top", DAY)["asOf"] == "2024-10-14T10:00:00Z"
        assert server.post(lines([row(account=1)])).json["errors"][0]["code"] == "owner_conflict"


def test_in_a_large_body_each_new_ad_belongs_to_its_first_row(server, rng):
    rows = [
        row(at("2024-10-14") + 60 * i, ad=rng.randrange(400), campaign=rng.choice([None, 1, 2, 3]))
        for i in range(1000)
    ]
    owners = {r["ad"]: r["campaign"] for r in reversed(rows)}
    conflicts = [r["campaign"] not in (None, owners[r["ad"]]) for r in rows]
    assert server.post(lines(rows)).json["rejected"] == sum(conflicts) > 0
    for step in (server.compact, lambda: server.kill().start()):
        step()
        series = server.get("/v1/clicks", {**DAY, "groupBy": "ad,campaign"})["series"]
        assert {r["ad"]: r["campaign"] for r in series} == owners
        assert sum(r["valid"] for r in series) == conflicts.count(False)


def test_a_replay_writes_nothing(server):
    rows = [row(at("2024-10-14") + 60 * i, i) for i in range(500)]
    server.send(*rows)
    before = {p: p.stat().st_size for p in server.data.rglob("*")}
    assert server.send(*rows)["raised"] == 0
    assert {p: p.stat().st_size for p in server.data.rglob("*")} == before


def test_a_large_body_is_read_alike_on_all_cores(server):
    """It is cut into slices, whose lines, ids, values and unknown fields are put together again."""
    rows = [
        row(
            ad=f"a{i}", country=f"C{i // 9000}", valid=1 if i % 997 else -1, **{f"x{i // 20000}": 0}
        )
        for i in range(40_000)
    ]
    reply = server.post(lines(rows)).json
    assert [e["line"] for e in reply["errors"]] == list(range(1, 40_001, 997))
    assert (reply["accepted"], reply["ignored"]) == (40_000 - 41, ["x0", "x1"])
    assert server.valid(country="C4", ad="a39999,a1") == 1
