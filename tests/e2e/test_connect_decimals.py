"""Kafka Connect's decimals, which are base64 where a message's schema says so."""

import json
from base64 import b64encode

import pytest
from clicks import FIRST, click
from server import DAY, cli, lines, row

COST = {"measures": [{"name": "cost", "decimals": 4, "money": True}]}


def encoded(number):
    return b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


def decimal(field, scale=0):
    name = "org.apache.kafka.connect.data.Decimal"
    return {"type": "bytes", "name": name, "parameters": {"scale": str(scale)}, "field": field}


def struct(*fields, **more):
    return {"type": "struct", "fields": fields, **more}


def envelope(payload, *fields):
    return {"schema": struct(*fields), "payload": payload}


def ads(server):
    return {str(one["ad"]): one["valid"] for one in server.get("/v1/top", {**DAY, "n": 99})["top"]}


@pytest.mark.parametrize("write", [lines, json.dumps, lambda rows: json.dumps(rows, indent=1)])
@pytest.mark.parametrize("order", [list, reversed])
def test_totals_in_either_order(new, write, order):
    server = new(COST).start()
    fields = decimal("cost", 4), decimal("ad"), decimal("valid")
    one = envelope(row(ad="Bw==", valid="AMg=", cost="AY/J"), *fields)
    assert server.post(write([dict(order(one.items()))])).json["rejected"] == 0
    totals = server.get("/v1/clicks", {**DAY, "ad": 7})["totals"]
    assert (totals["valid"], totals["cost"]) == (200, 10.2345)


def test_scales_long_ids_and_what_is_left_alone(server):
    server.send(
        envelope(row(ad=encoded(700)), decimal("ad", 2)),
        envelope(row(ad=encoded(8)), decimal("ad", -2)),
        envelope(row(ad=encoded(0)), decimal("ad", -2)),
        envelope(row(ad=encoded(10**37 + 1)), decimal("ad")),
        envelope(row(ad=9, device=None), decimal("ad", 2), decimal("device")),
        envelope(row(ad="Bw==", other="broken"), {"field": "ad"}, decimal("other")),
        row(ad="CA=="),
    )
    assert set(ads(server)) == {"7", "800", "0", str(10**37 + 1), "9", "Bw==", "CA=="}


@pytest.mark.parametrize("ignored", [[], ["schema"]])
def test_many_rows_alike_in_nested_structs(new, ignored):
    server = new({"fields": {"ad": "after.id"}, "ignore": ignored}).start()
    schema = struct(decimal("id"), field="after")
    rows = [row(FIRST + 60 * n, ad=None, after={"id": encoded(n % 3)}) for n in range(300)]
    server.send(*(envelope(one, schema) for one in rows))
    assert ads(server) == {"0": 100, "1": 100, "2": 100}


@pytest.mark.parametrize("field", ["ad", "valid", "country", "start"])
def test_a_broken_decimal_rejects_its_row_alone(server, field):
    values = ["", "Bw=", "B=w=", "====", "Bw==    ", "7.50", encoded(2**300)]
    bad = [envelope({**row(), field: value}, decimal(field)) for value in values]
    bad += [envelope({**row(), field: "Bw=="}, decimal(field, scale)) for scale in ("", "x", 1000)]
    assert server.post(json.dumps([*bad, row(ad=1)])).json["rejected"] == len(bad)
    assert ads(server) == {"1": 1}
    assert "Kafka Connect decimal" in server.post(lines(bad[1:2])).body.decode()


@pytest.mark.parametrize("field, number", [("ad", -7), ("valid", -256), ("valid", 2**48)])
def test_a_decimal_is_refused_as_its_number_is(server, field, number):
    plain = server.post(lines([row(**{field: number})])).json
    wrapped = server.post(lines([envelope(row(**{field: encoded(number)}), decimal(field))])).json
    assert wrapped["rejected"] == 1
    assert wrapped["errors"][0]["message"] == plain["errors"][0]["message"]


def test_clicks(tmp_path):
    (config := tmp_path / "config.json").write_text(json.dumps(COST))
    fields = decimal("id"), decimal("ad"), decimal("cost", 3)
    wrapped = [click(id=encoded(n % 200), ad="Bw==", cost=encoded(5)) for n in range(300)]
    content = lines([*(envelope(one, *fields) for one in wrapped), click(id=1, cost=0.005)])
    done = cli("rollup", "--config", config, "-", input=content.decode().replace("/", r"\/"))
    total = json.loads(done.stdout)
    assert (str(total["ad"]), total["valid"], total["cost"]) == ("7", 200, 1)
