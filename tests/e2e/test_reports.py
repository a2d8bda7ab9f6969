"""An advertiser's reports: names, ratios, periods, pages, comparisons and gzip."""

import gzip
import zlib
from urllib.parse import urlencode

import pytest
from server import DAY, at, lines, row

CONFIG = {
    "measures": ["impressions", {"name": "cost", "decimals": 2, "money": True}],
    "ratios": {"ctr": "valid/impressions", "cpc": "cost/valid"},
}
NOW, DAY_SECONDS = at("2024-10-14T19:00"), 86400  # in India, the 15th has begun
TOTAL = {**DAY, "granularity": "total"}
GZIP = {"Accept-Encoding": "gzip"}

TABLE_PATH = "/v1/accounts/42/clicks"
TABLE = {"period": "last_7_days", "tz": "account", "granularity": "total", "groupBy": "campaign"}
TABLE |= {"names": "true", "compare": "previous", "order": "-cost"}


def write(server, *profiles):
    server.ok("POST", "/v1/profiles", lines(profiles))


def column(reply, field):
    return [r[field] for r in reply["series"]]


def figures(valid, impressions, cost, ctr, cpc):
    measures = {"valid": valid, "invalid": 0, "impressions": impressions, "cost": cost}
    return {**measures, "ctr": ctr, "cpc": cpc}


@pytest.fixture
def shop(new):
    """An Indian account, with rows on both sides of each edge of the last two weeks."""
    server = new(CONFIG).set_clock(NOW).start()
    names = {81: "Autumn sale", 82: "Boots, red", 83: "Summer sale"}
    write(
        server,
        {"account": 42, "name": "Acme Shoes", "tz": "Asia/Kolkata"},
        *({"account": 42, "campaign": campaign, "name": name} for campaign, name in names.items()),
    )
    for start, campaign, valid, impressions, cost in (
        ("2024-09-30T18:29", 81, 999, 999, 999),
        ("2024-09-30T18:30", 81, 10, 1000, 5),
        ("2024-10-07T18:29", 83, 40, 1000, 15),
        ("2024-10-07T18:30", 81, 10, 100, 2.5),
        ("2024-10-10T12:00", 82, 10, 200, 47.5),
        ("2024-10-11T12:00", 84, 0, 400, 0),
        ("2024-10-14T18:29", 81, 20, 300, 5),
        ("2024-10-14T18:30", 82, 999, 999, 999),
    ):
        ids = {"campaign": campaign, "ad": campaign}
        server.send(row(at(start), valid, impressions=impressions, cost=cost, **ids))
    server.send(row(valid=999, account=43))
    return server


def test_one_request_gives_a_page_of_a_campaign_table_against_the_week_before(shop):
    reply = shop.get(TABLE_PATH, {**TABLE, "limit": 2})
    days = [f"2024-10-{day:02}T00:00:00+05:30" for day in (1, 8, 15)]
    assert (reply["account_name"], reply["tz"]) == ("Acme Shoes", "Asia/Kolkata")
    assert [reply["from"], reply["to"]] == days[1:]
    assert reply["previous"] == {"from": days[0], "to": days[1], "status": "provisional"}
    common = {"bucket": days[1], "status": "provisional"}
    assert reply["series"] == [
        {**common, "campaign": 82, "campaign_name": "Boots, red"}
        | figures(10, 200, 47.5, 0.05, 4.75)
        | {"previous": figures(0, 0, 0, None, None)},
        {**common, "campaign": 81, "campaign_name": "Autumn sale"}
        | figures(30, 400, 7.5, 0.075, 0.25)
        | {"previous": figures(10, 1000, 5, 0.01, 0.5)},
    ]
    totals = figures(40, 1000, 55, 0.04, 1.375) | {"previous": figures(50, 2000, 20, 0.025, 0.4)}
    assert (reply["matched"], reply["totals"]) == (4, totals)

    rest = shop.get(TABLE_PATH, {**TABLE, "limit": 2, "offset": 2})
    assert column(rest, "campaign_name") == ["Summer sale", None]
    assert (rest["matched"], rest["totals"]) == (4, totals)


def test_the_table_is_sorted_and_narrowed_by_ratios(shop):
    for params, campaigns in (
        ({"order": "cpc"}, [81, 82, 83, 84]),
        ({"order": "-cpc,-campaign"}, [82, 81, 84, 83]),
        ({"having": "ctr>=0.05"}, [82, 81]),
        ({"having": "ctr>0.05"}, [81]),
        ({"having": "ctr<1,impressions>=4e2"}, [81, 84]),
    ):
        reply = shop.get(TABLE_PATH, TABLE | params)
        assert (column(reply, "campaign"), reply["matched"]) == (campaigns, len(campaigns)), params
        assert reply["totals"]["cost"] == 55


def test_the_table_is_flat_in_csv_and_in_columns(shop):
    text = shop.ask(TABLE_PATH, {**TABLE, "limit": 1, "format": "csv"}).body.decode()
    header, first = text.splitlines()
    own = list(figures(*[0] * 5))
    fields = ["bucket", "campaign", "campaign_name", *own, *(f"previous_{name}" for name in own)]
    assert header.split(",") == [*fields, "status"]
    assert first.endswith(',82,"Boots, red",10,0,200,47.5,0.05,4.75,0,0,0,0,,,provisional')
    columns = shop.get(TABLE_PATH, {**TABLE, "format": "columns"})["series"]
    assert list(columns) == header.split(",")
    assert columns["bucket"] == [at("2024-10-07T18:30")] * 4
    assert columns["previous_cpc"] == [None, 0.5, 0.375, None]


def test_auto_takes_the_finest_granularity_that_fits_and_is_kept(new):
    server = new({"retention": {"minute": "2d", "hour": "5d", "day": "20d"}}).set_clock(NOW).start()
    server.send(*(row(NOW - days * DAY_SECONDS) for days in range(30)))
    server.compact()

    def ask(days_ago, minutes):
        first = NOW - days_ago * DAY_SECONDS
        span = {"from": first, "to": first + 60 * minutes}
        return server.ask("/v1/ads/7/counts", {**span, "granularity": "auto"})

    for days_ago, minutes, granularity in (
        (1, 200, "minute"),
        (1, 201, "hour"),
        (3, 10, "hour"),
        (10, 10, "day"),
    ):
        reply = ask(days_ago, minutes).json
        assert (reply["granularity"], reply["totals"]["count"]) == (granularity, 1)
    assert ask(25, 10).error == (410, "expired")


def test_auto_stays_within_the_limit_on_buckets(new):
    server = new({"limits": {"buckets": 24}}).start()
    for last, granularity in (("14", "hour"), ("15", "day")):
        asked = {**DAY, "to": f"2024-10-{last}", "granularity": "auto"}
        assert server.get("/v1/clicks", asked)["granularity"] == granularity


def test_a_comparison_with_a_range_that_is_gone_or_not_final_is_an_error(new):
    server = new({"retention": {"minute": "2d", "hour": "2d", "day": "2d"}}).set_clock(NOW).start()
    server.commit("day", DAY, [row()])
    server.send(*(row(NOW - days * DAY_SECONDS) for days in range(9)))
    server.compact()
    for params, error, start in (
        ({**TOTAL, "source": "final"}, (409, "not_final"), "2024-10-13"),
        ({**TOTAL, "from": "2024-10-12"}, (410, "expired"), "2024-10-09"),
    ):
        assert server.ask("/v1/clicks", params).status == 200
        reply = server.ask("/v1/clicks", {**params, "compare": "previous"})
        assert reply.error == error and f"the range starts at {start}" in reply.message


REFUSALS = {
    "/v1/clicks?tz=account": "needs one account",
    "/v1/clicks?tz=account&account=42,43": "needs one account",
    "/v1/top?tz=account&account!=42": "needs one account",
    "/v1/clicks?period=today&from=2024-10-14": "takes the place of",
    "/v1/clicks?period=today&to=2024-10-14": "takes the place of",
    "/v1/clicks?period=today&last=1d": "takes the place of",
    "/v1/clicks?period=last_0_days": "period",
    "/v1/clicks?period=last_999999_days": "years",
    "/v1/clicks?names=yes": "true or false",
    "/v1/clicks?clip=1": "true or false",
    "/v1/clicks?groupBy=weekday": "needs granularity=total",
    "/v1/clicks?groupBy=hour_of_day&granularity=auto": "needs granularity=total",
    "/v1/clicks?groupBy=weekday,weekday&granularity=total": "listed twice",
    "/v1/clicks?compare=previous": "needs granularity=total",
    "/v1/clicks?compare=last_year&granularity=total": '"previous"',
    "/v1/clicks?order=ad": "not one of bucket, valid",
    "/v1/clicks?order=cost,-cost": "listed twice",
    "/v1/clicks?order=cost,": "order",
    "/v1/clicks?having=cost=5": "not a comparison",
    "/v1/clicks?having=cost%3E-1": "not a comparison",
    "/v1/clicks?having=cost%3E": "not a comparison",
    "/v1/clicks?having=ad%3E1&groupBy=ad": "not one of valid",
    "/v1/clicks?having=" + ",".join(["cost%3E1"] * 17): "at most 16",
    "/v1/clicks?limit=0": "from 1",
    "/v1/clicks?offset=-1": "from 0",
    "/v1/top?sort=ctr": "not one of valid",
    "/v1/top?by=weekday": "not one of account",
    "/v1/top?limit=5": "not a parameter",
    "/v1/top?clip=true": "not a parameter",
    "/v1/ads/7/counts?order=cost": "not a parameter",
    "/v1/ads/7/counts?compare=previous&granularity=total": "not a parameter",
}
SUGGESTIONS = {
    "/v1/clicks?peroid=today": "period",
    "/v1/clicks?groupby=ad": "groupBy",
    "/v1/clicks?contry=US": "country",
    "/v1/clicks?period=yesteday": "yesterday",
    "/v1/clicks?period=last_7_day": "last_7_days",
    "/v1/clicks?granularity=atuo": "auto",
    "/v1/clicks?groupBy=campain": "campaign",
    "/v1/clicks?groupBy=week_day": "weekday",
    "/v1/clicks?order=-CTR": "ctr",
    "/v1/clicks?having=impresions%3E1": "impressions",
    "/v1/clicks?format=column": "columns",
    "/v1/top?sort=cots": "cost",
    "/v1/profiles?kind=campaigns": "campaign",
}


def test_a_request_that_makes_no_sense_is_refused_with_the_cause(new):
    server = new(CONFIG).start()
    for path, words in REFUSALS.items():
        reply = server.call("GET", path)
        assert reply.error == (400, "bad_parameter") and words in reply.message, path


def test_a_misspelt_word_gets_a_suggestion_and_a_strange_one_gets_the_list(new):
    server = new(CONFIG).start()
    for path, word in SUGGESTIONS.items():
        reply = server.call("GET", path)
        assert reply.status == 400 and reply.message.endswith(f"did you mean {word}?"), path
    message = server.call("GET", "/v1/clicks?zebra=1").message
    assert "did you mean" not in message and "having" in message


@pytest.mark.parametrize(
    "config, words",
    [
        ({"ratios": ["valid/cost"]}, "an object such as"),
        ({"ratios": {"r": 1}}, "an object such as"),
        ({"ratios": {"r": "valid"}}, "a measure over a measure"),
        ({"ratios": {"r": "0*valid/cost"}}, "whole factor"),
        ({"ratios": {"r": "0.5*valid/cost"}}, "whole factor"),
        ({"ratios": {"r": "1000000001*valid/cost"}}, "whole factor"),
        ({"ratios": {"r": "valid/cost*1000"}}, "whole factor"),
        ({"ratios": {"r": "valid/impresions"}}, "did you mean impressions?"),
        ({"ratios": {"r": "valid/cost", "s": "r/cost"}}, '"r" is not one of'),
        ({"ratios": {"Click rate": "valid/cost"}}, "Click rate"),
        ({"ratios": {"cost": "valid/cost"}}, "of that name already"),
        ({"ratios": {"country": "valid/cost"}}, "of that name already"),
        ({"ratios": {"ad_name": "valid/cost"}}, "of that name already"),
        ({"ratios": {f"r{n}": "valid/cost" for n in range(17)}}, "at most 16"),
        ({"budgets": "cost"}, "object"),
        ({"budgets": {}}, "needs a measure"),
        ({"budgets": {"measure": "cots"}}, "did you mean cost?"),
        ({"budgets": {"measure": "cpc"}}, '"cpc" is not one of'),
        ({"budgets": {"mesure": "cost"}}, "mesure"),
    ],
)
def test_a_bad_ratio_or_budget_measure_stops_the_start_with_the_cause(new, config, words):
    server = new(CONFIG | config)
    assert not server.launch() and server.process.returncode > 0
    [key] = config
    assert key in server.log and words in server.log


def test_ratios_and_budgets_may_name_measures_that_only_the_store_has(new):
    server = new(CONFIG).start()
    server.send(row(impressions=3000, cost=1))
    server.stop().config = {
        "ratios": {"cpm": "1000 * cost / impressions"},
        "budgets": {"measure": "cost"},
    }
    schema = server.start().ok("GET", "/v1/schema")
    cpm = {"name": "cpm", "factor": 1000, "dividend": "cost", "divisor": "impressions"}
    assert (schema["ratios"], schema["budgets"]) == ([cpm], {"measure": "cost"})
    assert server.get("/v1/top", DAY)["top"][0]["cpm"] == 0.333333333333
    assert server.get("/v1/ads/7/counts", TOTAL)["counts"][0]["cpm"] == 0.333333333333


def test_a_stored_dimension_wins_over_a_parameter_or_a_group(new):
    server = new({"dimensions": ["order", "weekday", "period"]}).set_clock(NOW).start()
    stored = {"order": "valid", "weekday": "lundi", "period": "today"}
    server.send(row(valid=1, **stored), row(valid=2, ad=8, **stored), row(valid=4, ad=9))
    asked = {"query.period": "today", "granularity": "total", "groupBy": "ad"}
    for params, ads in (
        ({"order": "valid"}, [7, 8]),
        ({"period": "today"}, [7, 8]),
        ({"query.order": "-valid"}, [9, 8, 7]),
        ({"order": "valid", "query.order": "-valid"}, [8, 7]),
    ):
        assert column(server.get("/v1/clicks", asked | params), "ad") == ads, params
    reply = server.get("/v1/clicks", {**asked, "groupBy": "weekday,query.weekday"})
    assert (column(reply, "weekday"), column(reply, "query.weekday")) == ([None, "lundi"], [1, 1])


def test_a_stored_name_wins_over_a_field_of_a_row(new):
    server = new({"dimensions": ["ad_name"], "measures": ["previous", "previous_valid"]}).start()
    write(server, {"account": 42, "campaign": 81, "ad": 7, "name": "Profiled"})
    server.send(row(ad_name="Stored", previous=5, previous_valid=6), row("2024-10-13T10:00Z", 2))
    asked = {**TOTAL, "names": "true", "compare": "previous", "groupBy": "ad"}
    reply = server.get("/v1/clicks", asked)
    assert column(reply, "ad_name") == ["Profiled"]
    for found in (*reply["series"], reply["totals"]):
        assert (found["previous"], found["query.previous"]["valid"]) == (5, 2)
    both = {**asked, "groupBy": "ad,ad_name", "format": "columns"}
    columns = server.get("/v1/clicks", both)["series"]
    assert (columns["ad_name"], columns["query.ad_name"]) == ([None, "Stored"], ["Profiled"] * 2)
    assert (columns["previous_valid"], columns["query.previous_valid"]) == ([0, 6], [2, 0])


def test_the_limit_on_rows_bounds_the_page_and_not_the_groups(new):
    server = new({"limits": {"rows": 10}}).start()
    server.send(*(row(ad=ad, valid=ad) for ad in range(1, 36)))
    asked = {**TOTAL, "groupBy": "ad", "order": "-valid"}
    pages = [server.get("/v1/clicks", {**asked, "limit": 10, "offset": n * 10}) for n in range(5)]
    assert [ad for page in pages for ad in column(page, "ad")] == list(range(35, 0, -1))
    assert {(page["matched"], page["totals"]["valid"]) for page in pages} == {(35, 630)}
    for params in ({"having": "valid>25"}, {"offset": 25}):
        assert len(server.get("/v1/clicks", asked | params)["series"]) == 10
    for params in ({}, {"limit": 11}, {"offset": 24}, {"having": "valid>24"}):
        assert server.ask("/v1/clicks", asked | params).error == (422, "too_large"), params
    assert server.ask("/v1/clicks", {**asked, "compare": "previous"}).error == (422, "too_large")


MINUTES = "/v1/ads/7/counts?" + urlencode(DAY)


def test_a_reply_is_gzipped_from_4096_bytes(server):
    write(
        server, *({"account": n, "name": "x" * 450} for n in range(8)), {"account": 8, "name": "x"}
    )
    room = 4096 - len(server.call("GET", "/v1/profiles").body)
    for extra, size, encoding in ((room, 4095, None), (room + 1, 4096, "gzip")):
        write(server, {"account": 8, "name": "x" * extra})
        reply = server.call("GET", "/v1/profiles", **GZIP)
        assert reply.headers["Content-Encoding"] == encoding
        assert len(gzip.decompress(reply.body) if encoding else reply.body) == size


def test_only_a_client_that_accepts_gzip_gets_it(server):
    plain = server.call("GET", MINUTES)
    for accepted in ("gzip", "br, GZIP", "deflate, gzip;q=0.5", "gzip; q=0.001"):
        reply = server.call("GET", MINUTES, **{"Accept-Encoding": accepted})
        assert (reply.headers["Content-Encoding"], gzip.decompress(reply.body)) == (
            "gzip",
            plain.body,
        )
        assert "Accept-Encoding" in reply.headers.get_all("Vary")
        assert len(reply.body) < len(plain.body) / 10
    for accepted in ("identity", "br", "gzip;q=0", "br, gzip ; Q=0.000", "notgzip"):
        reply = server.call("GET", MINUTES, **{"Accept-Encoding": accepted})
        assert (reply.headers["Content-Encoding"], reply.body) == (None, plain.body), accepted
        assert "Accept-Encoding" in reply.headers.get_all("Vary")


def test_head_has_the_headers_of_the_gzipped_reply(server):
    got, head = (server.call(method, MINUTES, **GZIP) for method in ("GET", "HEAD"))
    assert (head.status, head.headers["Content-Encoding"]) == (200, "gzip")
    assert int(head.headers["Content-Length"]) == len(got.body)


def test_a_dump_in_many_parts_is_one_gzip_member(server):
    first = at("2024-10-14")
    server.send(*(row(first + 60 * minute, ad=ad) for minute in range(1440) for ad in range(30)))
    path = "/v1/dump?" + urlencode(DAY)
    plain, packed = server.call("GET", path), server.call("GET", path, **GZIP)
    assert packed.headers["Content-Encoding"] == "gzip"
    assert packed.headers["Transfer-Encoding"] == "chunked"
    assert plain.body.count(b"\n") == 1440 * 30 + 1
    assert zlib.decompress(packed.body, wbits=31) == plain.body  # it reads only the first member


def test_an_error_is_plain_however_large(server):
    rejected = server.call("POST", "/v1/totals", lines([row(valid=-1)] * 100), **GZIP)
    refused = server.call("GET", "/v1/dump?grain=year", **GZIP)
    assert len(rejected.body) > 4096
    for reply, error in ((rejected, (422, "rows_rejected")), (refused, (400, "bad_parameter"))):
        assert (reply.headers["Content-Encoding"], reply.error) == (None, error)


@pytest.mark.parametrize("filters", [{}, {"device": "mobile"}])
def test_a_large_account_among_many_more_ads_has_each_ads_own_sums(new, rng, filters):
    """Its ads are many enough, and few enough of all, to be numbered anew for the query."""
    server, start = new().start(), at("2024-10-14T10:00")
    rows = [
        {"account": ad % 5, "campaign": ad, "ad": ad, "start": start + 60 * minute}
        | {"device": rng.choice(["mobile", "tablet"]), "valid": rng.randrange(1, 300)}
        for ad in range(1, 25000)
        for minute in rng.sample(range(90), rng.choice([1, 1, 1, 40] if ad % 100 == 2 else [1, 2]))
    ]
    server.send(*rows)
    expected = {}
    for sent in rows:
        if sent["account"] == 2 and filters.items() <= sent.items():
            sums = expected.setdefault(sent["ad"], [0, 0])
            sums[sent["start"] < start + 45 * 60] += sent["valid"]
    asked = {"from": start + 45 * 60, "to": start + 90 * 60, "granularity": "total", **filters}
    for _ in range(2):
        reply = server.get(
            "/v1/accounts/2/clicks", asked | {"groupBy": "ad", "compare": "previous"}
        )
        assert {r["ad"]: [r["valid"], r["previous"]["valid"]] for r in reply["series"]} == expected
        server.compact()
