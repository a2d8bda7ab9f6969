"""What the model doesn't cover of the four read routes."""

import time
from collections import Counter

import pytest
from server import DAY, at, iso, row


@pytest.mark.parametrize(
    "query, words",
    [
        ("/v1/clicks?contry=US", "contry"),
        ("/v1/clicks?country", "no value"),
        ("/v1/clicks?country=US,", "null"),
        ("/v1/clicks?country=US&country=DE", "twice"),
        ("/v1/clicks?country=%00", "escape"),
        ("/v1/clicks?groupBy=ad,ad", "twice"),
        ("/v1/clicks?groupBy=ad&group_by=ad", "not both"),
        ("/v1/clicks?last=99999999d", "years"),
        ("/v1/clicks?from=2024-10-14T10:00:00.2Z&to=2024-10-14T10:00:00.1Z", "after"),
        ("/v1/clicks?from=2024-11-03T01:30&tz=America/New_York", "twice"),
        ("/v1/clicks?from=20130101", "too small"),
        ("/v1/clicks?from=2011-12-30&to=2011-12-30&tz=Pacific/Apia", "after"),
        ("/v1/clicks?format=xml", "xml"),
        ("/v1/clicks?source=guess", "guess"),
        ("/v1/top?granularity=day", "granularity"),
        ("/v1/top?sort=country", "country"),
        ("/v1/ads/7/counts?groupBy=country", "groupBy"),
        ("/v1/ads/%ff/counts", "UTF-8"),
        ("/v1/status?x=1", "no parameters"),
    ],
)
def test_a_bad_parameter_is_named(server, query, words):
    reply = server.call("GET", query)
    assert reply.error == (400, "bad_parameter") and words in reply.message


def test_last_counts_back_from_to(server):
    def span(**params):
        reply = server.get("/v1/top", params)
        return reply["from"], reply["to"]

    assert span(last="6h", to="2024-10-14T10:00Z")[0] == "2024-10-14T04:00:00Z"
    assert span(last="2d", to="2024-11-04T12:00", tz="America/New_York") == (
        "2024-11-02T00:00:00-04:00",
        "2024-11-04T12:00:00-05:00",
    )
    assert server.ok("GET", "/v1/top?to=2024-10-14&tz=Etc/GMT+5")["to"].endswith(
        "15T00:00:00-05:00"
    )


def test_a_day_that_never_was_has_no_bucket(server):
    params = {"from": "2011-12-29", "to": "2011-12-31", "tz": "Pacific/Apia"}
    series = server.get("/v1/clicks", params)["series"]
    assert [r["bucket"] for r in series] == ["2011-12-29", "2011-12-31"]


def test_as_of_is_never_ahead_of_the_clock(server):
    server.send(row(int(time.time()) // 60 * 60 + 1800))
    assert server.get("/v1/top", {})["asOf"] <= iso(int(time.time()))


def test_csv_keeps_text_as_text(server):
    server.send(row(valid=3, ad="-1"), row(valid=2, ad='a,"b"'), row(valid=1, ad=8, account=None))
    assert server.ask("/v1/top", {**DAY, "format": "csv"}).body.decode().splitlines() == [
        "ad,valid,invalid",
        "'-1,3,0",
        '"a,""b""",2,0',
        "8,1,0",
    ]
    csv = server.ask("/v1/ads/8/counts", {**DAY, "granularity": "day", "format": "csv"}).body
    assert csv == b"start,count,invalid,final\r\n2024-10-14T00:00:00Z,1,0,false\r\n"


def test_limits_are_errors(new):
    server = new({"limits": {"buckets": 24, "rows": 30}}).start()
    server.send(*(row(ad=ad) for ad in range(31)))
    assert server.valid(granularity="hour") == server.valid(groupBy="ad", **{"ad!": 0}) + 1 == 31
    for params in ({"granularity": "minute"}, {"groupBy": "ad"}):
        assert server.ask("/v1/clicks", {**DAY, **params}).error == (422, "too_large")


def test_a_sum_past_63_bits_is_an_error(server):
    span = {"from": "2024-09-01", "to": "2024-10-14"}
    server.send(*(row(at("2024-09-01") + 60 * i, 2**48 - 1) for i in range(32768)))
    server.send(row(valid=32767))
    assert server.valid(span) == 2**63 - 1
    server.send(row(valid=32768))
    for path in ("/v1/clicks", "/v1/top"):
        assert server.ask(path, span).error == (500, "overflow")


def test_small_values_after_a_huge_sum_are_exact_or_an_error_by_country_too(server):
    span = {"from": "2024-10-01", "to": "2024-10-31", "granularity": "month", "groupBy": "country"}
    server.send(*(row(at("2024-10-01") + 60 * i, 2**48 - 1) for i in range(32768)))
    server.send(row("2024-10-31T10:00:00Z", 32767))
    assert [r["valid"] for r in server.get("/v1/clicks", span)["series"]] == [2**63 - 1]
    server.send(row("2024-10-31T10:01:00Z", 1))
    assert server.ask("/v1/clicks", span).error == (500, "overflow")


def test_large_dictionaries_that_partly_overlap_give_each_value_one_group(new, rng):
    server, sums = new({"dimensions": ["ip"]}).start(), Counter()
    for hour, (count, low, high) in enumerate([(300, 0, 10**5), (9000, 10**4, 3 * 10**4)] * 2):
        for _ in range(2):
            ips = {
                f"ip{number}": rng.randint(1, 9) for number in rng.sample(range(low, high), count)
            }
            start = at("2024-10-14") + 3600 * hour + 60 * len(sums) % 3540
            rows = "".join(f"{len(sums)},{start},{ip},{valid}\n" for ip, valid in ips.items())
            assert server.post("ad,start,ip,valid\n" + rows).json["accepted"] == count
            sums.update(ips)
    span = {"from": DAY["from"], "to": at("2024-10-14") + 4 * 3600 - 60, "granularity": "total"}
    for _ in range(2):
        series = server.get("/v1/clicks", {**span, "groupBy": "ip"})["series"]
        assert [(r["ip"], r["valid"]) for r in series] == sorted(sums.items())
        server.compact()


def test_many_values_many_ads_and_one_long_ad(new):
    """Large enough for an index of values, a set of ads, hashed groups and a parallel scan."""
    server = new({"dimensions": ["ip"]}).start()

    def send(numbers, valid):
        rows = (
            f"{i % 3000 if i % 2 else 1},{1728900000 + i % 7 * 60},ip{i // 3},{valid}\n"
            for i in numbers
        )
        return server.post("ad,start,ip,valid\n" + "".join(rows)).json["raised"]

    count = 600_000
    assert [send(range(part, count, 3), 1) for part in range(3)] == [count // 3] * 3
    for valid in (2, 3):
        assert send(range(0, count, 1000), valid) == 600
        total = count + 600 * (valid - 1)
        assert [server.valid(), server.valid(**{"ip!": "ip5,ip6"})] == [total, total - 6]
        assert server.valid(ip="ip0,ip199999,none") == 5 + valid
        top = server.get("/v1/top", {**DAY, "by": "ip", "n": 2})["top"]
        assert [(r["ip"], r["valid"]) for r in top] == [("ip0", 2 + valid), ("ip1000", 2 + valid)]
        assert server.valid(ad=2999) == server.valid(ad=2999, groupBy="ip,ad") == 200
        server.compact()


def test_a_list_may_have_spaces(server):
    server.send(row(ad=1), row(ad=2, valid=2), row(ad=" 3", valid=4))
    assert [server.valid(ad="1, 2, 3"), server.valid(country="DE, US")] == [7, 7]


def test_groups_by_a_dimension_with_very_many_values(new):
    server = new({"dimensions": ["country"]}).start()
    rows = [(i % 3000, i % 2, f"{'cC'[i % 2]}{i // 2 % 6000}", 1 + i % 7) for i in range(24_000)]
    body = "".join(f"{ad},2024-10-14T1{hour}:00:00Z,{c},{n}\n" for ad, hour, c, n in set(rows))
    server.ok("POST", "/v1/totals", "ad,start,country,valid\n" + body)
    largest = {(ad, hour, c): n for ad, hour, c, n in sorted(rows)}
    sums = Counter()
    for (_, _, country), n in largest.items():
        sums[country.upper()] += n
    top = server.get("/v1/top", {**DAY, "by": "country", "n": 10_000})["top"]
    assert {line["country"]: line["valid"] for line in top} == sums
