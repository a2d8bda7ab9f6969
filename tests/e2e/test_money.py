"""Measures with decimals, and money, which only valid clicks add to."""

import csv
import json
import re
from decimal import ROUND_HALF_EVEN, Decimal

import pytest
from clicks import FIRST, click
from server import DAY, cli, lines, row

COST = {"name": "cost", "decimals": 6, "money": True}


def exact(text):
    return json.loads(text, parse_float=Decimal)


def with_costs(texts):
    """A row for each, as written, in ads 0, 1 and so on."""
    return "".join(
        json.dumps(row(ad=ad, cost="?")).replace('"?"', text) + "\n"
        for ad, text in enumerate(texts)
    )


def costs(server):
    reply = server.ask("/v1/clicks", {**DAY, "granularity": "total", "groupBy": "ad"})
    assert not re.search(rb'"cost":[\d.]+[eE]', reply.body)
    return {one["ad"]: one["cost"] for one in exact(reply.body)["series"]}


@pytest.mark.parametrize("decimals", [1, 2, 6])
def test_amounts_are_rounded_half_to_even_from_their_text(new, rng, decimals):
    server = new({"measures": [{**COST, "decimals": decimals}]}).start()
    texts = ["0.25", "0.35", "2.675", "1e-6", "25e-7", "1.5E3", "281474976.710655", "7"]
    for _ in range(300):
        digits = "".join(rng.choices("00551949", k=rng.randrange(1, 25)))
        texts.append(f"{rng.randrange(10 ** rng.randrange(8))}.{digits}")
    assert server.post(with_costs(texts)).json["rejected"] == 0
    unit = Decimal(10) ** -decimals
    rounded = [Decimal(text).quantize(unit, ROUND_HALF_EVEN) for text in texts]
    assert costs(server) == dict(enumerate(rounded))
    reply = server.ask("/v1/clicks", {**DAY, "granularity": "total", "format": "csv"})
    [total] = csv.DictReader(reply.body.decode().splitlines())
    assert Decimal(total["cost"]) == sum(rounded)


def test_an_amount_past_the_limit_or_below_zero_is_rejected(new):
    server = new({"measures": [COST]}).start()
    reply = server.post(with_costs(["0.5", "281474976.710656", "-0.01", '"1 dollar"', "1e400"]))
    assert (reply.json["accepted"], reply.json["rejected"]) == (1, 4)
    assert costs(server) == {0: Decimal("0.5")}


def test_decimals_are_fixed_once_stored_and_money_is_not(new):
    server = new({"measures": ["cost"]}).start()
    server.send(row(cost=5))
    server.stop().config = {"measures": [COST]}
    assert not server.launch() and "decimals" in server.log
    server.config = {"measures": [{"name": "cost", "money": True}]}
    assert costs(server.start()) == {7: 5}
    assert server.ok("GET", "/v1/schema")["measures"] == ["valid", "invalid", "cost"]


@pytest.mark.parametrize(
    "money, cost, warns", [({"money": True}, "4", 0), ({"money": False}, "5", 0), ({}, "5", 1)]
)
def test_invalid_clicks_cost_nothing_if_the_measure_is_money(new, tmp_path, money, cost, warns):
    server = new({"measures": [{"name": "cost", "decimals": 2, **money}]}).start()
    clicks = [click(FIRST + i, id=f"c{i}", cost=0.5, invalid=i == 0) for i in range(10)]
    (tmp_path / "clicks").write_bytes(lines(clicks))
    (tmp_path / "verdicts").write_text("c1\n")
    files = ["--verdicts", tmp_path / "verdicts", tmp_path / "clicks"]
    rolled = cli("rollup", "--config", server.folder / "config.json", *files)
    assert exact(rolled.stdout)["cost"] == Decimal(cost)
    recounted = server.cli("recount", "--day", "2024-10-14", "--tolerance", "1", *files)
    assert costs(server) == {7: Decimal(cost)}
    for done in (rolled, recounted):
        assert done.stderr.count("invalid clicks added 1 to cost") == warns, done.stderr
    assert ("cost_change" in recounted.stdout) == bool(money.get("money"))
