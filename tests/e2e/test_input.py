"""Files as programs and spreadsheets write them, through HTTP and through `clickroll load`."""

import gzip
import json

import pytest
from server import DAY, lines, row

CLEAN = [row(valid=1200, invalid=3), row("10:01", 5, ad="é-8", country="NA", device=None)]
HEAD = "account,campaign,ad,start,country,device,valid,invalid\n"
BODY = "42,81,7,2024-10-14T10:00:00Z,US,mobile,1200,3\n42,81,é-8,2024-10-14T10:01:00Z,NA,,5,0\n"
CSV = HEAD + BODY


def as_json(write):
    return "".join(json.dumps(write(dict(r))) + "\n" for r in CLEAN)


def renamed(**names):
    return as_json(lambda r: {names.get(key, key): value for key, value in r.items()})


def times(first, second):
    return CSV.replace("2024-10-14T10:00:00Z", first).replace("2024-10-14T10:01:00Z", second)


FILES = {
    "excel": "\ufeffsep=;\r\n" + CSV.replace(",", ";").replace("\n", "\r\n") + ";;;;;;;\r\n",
    "excel unicode text": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "excel in the us": times("10/14/2024 10:00 AM", "10/14/2024 10:01 AM").replace(
        "1200", '"1,200"'
    ),
    "excel in germany": times("14.10.2024 10:00", "14.10.2024 10:01")
    .replace(",", ";")
    .replace("1200", "1.200,00"),
    "excel for mac": CSV.replace("\n", "\r").replace(",7,", ',="7",'),
    "report": 'Clicks, by ad\n"Oct 14,\n2024"\n\n'
    + CSV
    + "Total,,,,,,1205,3\n,,\n© Example,,\nv2\n",
    "pandas": ","
    + HEAD
    + "0,42.0,81.0,7,2024-10-14 10:00:00+00:00,US,mobile,1200.0,3.0\n"
    + "1,42.0,81.0,é-8,2024-10-14 10:01:00+00:00,NA,,5.0,\n",
    "postgresql": times("2024-10-14 12:00:00+02", "2024-10-14 10:01:00+00")
    .replace(",,", ",\\N,")
    .replace(",", "\t"),
    "spark csv": times("2024-10-14T10:00:00.000Z", "2024-10-14T10:01:00.000Z").replace(
        ",,", ',"",'
    ),
    "spark json": as_json(lambda r: {"window": {"start": r.pop("start"), "end": "later"}, **r}),
    "flink sql": renamed(start="window_start", ad="ad_id", valid="clicks")
    .replace("T1", " 1")
    .replace("Z", "")
    .replace("1200", "1.2E+3"),
    "ksqldb": renamed(start="WINDOWSTART", ad="AD_ID", valid="VALID_CLICKS"),
    "connect": as_json(lambda r: {"schema": {"fields": [{"field": "ad"}]}, "payload": r}),
    "connect without a schema": as_json(lambda r: {"payload": r, "schema": None}),
    "two spellings that agree": as_json(lambda r: {**r, "count": f"{r['valid']}.0"}).replace(
        '"start": "2024-10-14T10:00', '"window_start_ms": 1728900000000, "start": "2024-10-14T10:00'
    ),
    "powershell": json.dumps(CLEAN, indent=4, ensure_ascii=False).encode("utf-16"),
    "utf-16 with no mark, gzipped": gzip.compress(CSV.encode("utf-16-be")),
    "gzip with padding": gzip.compress(CSV.encode()) + bytes(3 << 20),
    "joined gzips with padding": bytes(512).join(
        map(gzip.compress, (HEAD.encode(), BODY.encode()))
    ),
    "joined files": HEAD + BODY.replace("\n", "\n\ufeff" + HEAD, 1),
    "json lines with cr": lines(CLEAN).replace(b"\n", b"\r"),
}
EVERYTHING = {**DAY, "granularity": "minute", "groupBy": "account,campaign,ad,country,device"}


def raw(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("name", FILES)
def test_an_ordinary_file_reads_as_the_clean_one(new, tmp_path, name):
    posted, loaded = new().start(), new().start()
    assert posted.ok("POST", "/v1/totals", raw(FILES[name]))["ignored"] == []
    (tmp_path / "file").write_bytes(raw(FILES[name]))
    done = loaded.cli("load", tmp_path / "file")
    assert (done.stdout, done.stderr) == ("accepted 2, raised 2, rejected 0\n", "")
    for server in (posted, loaded):
        before = server.get("/v1/clicks", EVERYTHING)
        assert before["totals"] == {"valid": 1205, "invalid": 3}
        assert server.send(*CLEAN)["raised"] == 0


@pytest.mark.parametrize(
    "old, bad, words",
    [
        ("1200", "1.200", "ambiguous"),
        ("1200", "1.23457E+11", "lost digits"),
        ("1200", '"1,2"', "whole number"),
        (",7,", ",2.38E+16,", "lost digits"),
        (",7,", ",7.000,", "ambiguous"),
        ("2024-10-14T10:00:00Z", "10/11/2024 10:00", "date_order"),
        ("2024-10-14T10:00:00Z", "14/10/24 10:00", "date_order"),
        ("2024-10-14T10:00:00Z", "2024-10-14 10:00 CST", "offset"),
        ("2024-10-14T10:00:00Z", "45579.4167", "count of days"),
        ("1200", "1,200", "9 cells"),
    ],
)
def test_what_is_unsure_is_refused_with_its_cause(server, old, bad, words):
    reply = server.post(CSV.replace(old, bad, 1)).json
    assert [error["line"] for error in reply["errors"]] == [2]
    assert words in reply["errors"][0]["message"] and server.valid() == 5


def test_only_a_true_footer_or_total_is_passed_over(server):
    body = (
        "ad,start,valid\nTotally,2024-10-14 10:00,1\nTotal,,1\n\nstray\n7,2024-10-14 10:00,2\nend\n"
    )
    reply = server.post(body).json
    assert (reply["accepted"], [error["line"] for error in reply["errors"]]) == (2, [5, 7])


def test_no_row_of_data_passes_for_a_title_a_footer_or_an_index(server):
    head, line = "ad,start,valid,invalid\n", "7,2024-10-14 10:00,5,0\n"
    assert "above the header" in server.post(line + head).message
    assert "second header" in server.post(head + line + "ad,start,invalid,valid\n" + line).message
    for footer in (line.replace(",", ";"), f'"{line.strip()}"', '"' + line):
        assert server.post(head + line + "\n" + footer).json["rejected"] == 1
    assert server.post("," + head + "US," + line).json["ignored"] == ["column 1"]
    assert server.post(head + line.replace("7", "#N/A")).json["rejected"] == 1
    broken = b'{"ad":7,"os":"i\n{"ad":7,"os":"ios","start":1728900000,"valid":1}'
    assert server.post(broken).json["ignored"] == ["os"]


def test_quotes_escaped_as_spark_does(server):
    server.ok("POST", "/v1/totals", b'ad,start,valid\n"5\\" \\\\ tall",2024-10-14 10:00,1\n')
    assert server.get("/v1/top", DAY)["top"][0]["ad"] == '5" \\ tall'


def test_fields_ignore_and_strict(new):
    config = {"fields": {"ad": "creative.id"}, "ignore": ["creative.name", "clicks"]}
    lax, strict = new(config).start(), new({**config, "strict": True}).start()
    sent = {"Creative": {"id": 7, "name": "x"}, "start": 1728900000, "valid": 1, "clicks": 9}
    odd = {**sent, "Creative": {"id": 7, "size": 2}, "os": "ios"}
    assert lax.send(sent, odd, odd)["ignored"] == ["Creative.size", "os"]
    errors = strict.post(lines([sent, odd, odd, sent])).json["errors"]
    assert [(e["line"], e["code"]) for e in errors] == [(2, "unknown_field"), (3, "unknown_field")]
    strict.ok("POST", "/v1/totals?ignore=creative,os,clicks", lines([odd]))
    assert lax.valid(ad=7) == strict.valid(ad=7) == 1
    assert lax.post("ad,start,,valid\n7,1728900000,ios,1\n").json["ignored"] == ["column 3"]


def test_a_large_file_under_titles_and_mapped_names_goes_in_parts(new, tmp_path):
    server = new({"fields": {"ad": "Creative"}, "limits": {"body_bytes": 2000}}).start()
    rows = [f"{ad};14/10/24 12:00;x;{'1' if ad != 700 else '?'}\r" for ad in range(1000)]
    text = (
        "Report;weekly\r\rCreative;Minute;Note;Clicks\r"
        + "".join(rows)
        + "\r"
        + "small print\r" * 30
    )
    (tmp_path / "file").write_bytes(gzip.compress(text.encode("utf-16")))
    flags = ["--date-order", "dmy", "--input-tz", "Europe/Berlin", "--ignore", "note"]
    done = server.cli("load", *flags, tmp_path / "file")
    assert done.stdout == "accepted 999, raised 999, rejected 1\n"
    assert done.stderr.startswith(f"{tmp_path / 'file'}:704: bad_value")
    assert server.valid({"from": "2024-10-14T10:00Z", "to": "2024-10-14T10:01Z"}) == 999


def test_only_zeros_may_follow_gzip_and_they_dont_complete_it(server, tmp_path):
    packed = gzip.compress(CSV.encode())
    for content in (packed + bytes(9) + b"more rows", packed[:-8] + bytes(512)):
        assert server.post(content).error == (400, "bad_body")
        (tmp_path / "file").write_bytes(content)
        assert "gzip data is broken" in server.cli("load", tmp_path / "file").stderr


def test_check_reports_and_stores_nothing(server):
    server.send(row(valid=1))
    rows = [row(valid=5), row(account=43), row(ad=8), row(ad=8, campaign=1), row(valid=-1)]
    done = server.cli("load", "--check", "-", input=lines(rows).decode())
    assert done.returncode == 3 and done.stdout.startswith("would accept 2, would reject 3")
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == ["2", "4", "5"]
    assert server.valid() == server.ok("GET", "/v1/status")["ads"] == 1
    assert server.ok("GET", "/v1/rejects") == {"rejects": []}


def test_the_reject_log_keeps_the_newest_rows_as_sent(server):
    server.send(row())
    conflict = '{ "ad":7, "account":1,\n"start":1728900000,"valid":1}'
    server.post(gzip.compress(conflict.encode()))
    server.ok("PUT", "/v1/runs/r", DAY)
    server.call("POST", "/v1/runs/r/totals", b"ad,start,valid\r\n7,2020-01-01 10:00,1\r\n")
    newest = server.kill().start().ok("GET", "/v1/rejects")["rejects"]
    assert [(r["origin"], r["code"], r["row"]) for r in newest] == [
        ("POST /v1/runs/r/totals, line 2", "out_of_range", "7,2020-01-01 10:00,1"),
        ("POST /v1/totals, line 1", "owner_conflict", conflict),
    ]
    for first in (0, 30_000, 60_000):
        reply = server.post("".join(f'{{"n":{i}}}\n' for i in range(first, first + 30_000))).json
        assert [error["line"] for error in reply["errors"]] == list(range(1, 101))
    kept = server.ok("GET", "/v1/rejects?n=20000")["rejects"]
    assert [r["row"] for r in kept] == [f'{{"n":{i}}}' for i in range(89_999, 69_999, -1)]
    assert len(list(server.data.glob("rejects*"))) == 2


def test_watermarks(new):
    marked, plain = new({"watermarks": True}).start(), new().start()
    for server in (marked, plain):
        reply = server.send(row("10:09"), {"watermark": "2024-10-14T10:01:59.999Z"})
        assert (reply["accepted"], reply["ignored"]) == (1, [])
        assert (
            server.post(lines([{"watermark": "2100-01-01"}])).json["errors"][0]["code"] == "future"
        )
        server.compact()
    assert marked.kill().start().get("/v1/top", DAY)["asOf"] == "2024-10-14T10:01:59Z"
    assert plain.get("/v1/top", DAY)["asOf"] == "2024-10-14T10:09:00Z"


@pytest.mark.parametrize(
    "config, words",
    [
        ({"fields": {"creative": "ad"}}, '"creative" is not a field'),
        ({"input_tz": "Mars/Olympus"}, "input_tz"),
        ({"date_order": "ymd"}, "dmy or mdy"),
        ({"kafka": {"topic": "t"}}, "brokers"),
        ({"kafka": {"brokers": "u:p@b", "topic": "t"}}, "no user or password"),
        ({"kafka": {"brokers": "b", "topic": "t", "properties": {"nope": 1}}}, "nope"),
        (
            {"kafka": {"brokers": "b", "topic": "t", "properties": {"check.crcs": False}}},
            "must stay true",
        ),
    ],
)
def test_a_wrong_setting_stops_the_server(new, config, words):
    server = new(config)
    assert not server.launch() and server.process.returncode == 2 and words in server.log
