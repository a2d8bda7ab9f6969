"""The Flink job on clicks as other programs write them: times, mapped names and amounts."""

import json

from pipeline import batch, batch_totals
from server import lines

CONFIG = {
    "input_tz": "CET",
    "measures": [{"name": "cost", "decimals": 2, "money": True}],
    "fields": {"time": ["at.date", "hour"], "account": "owner", "campaign": ["country", "plan"]},
}
NOON = "2024-10-14 12:00"
USUAL = {"start": "2024-10-14T10:00:00Z"}

# What a click has, and what its total must have. None if it must not be counted.
CASES = [
    ({"time": 2024101412}, USUAL),
    ({"time": "202410141200"}, USUAL),
    ({"time": 20241014120007}, USUAL),
    ({"time": 20241014120107123}, {"start": "2024-10-14T10:01:00Z"}),
    ({"time": 1728900000}, USUAL),
    ({"time": "2024-10-14 12"}, USUAL),
    ({"time": "2024-10-14T9"}, {"start": "2024-10-14T07:00:00Z"}),
    ({"time": 20241014}, None),
    ({"time": 20240230120007}, None),
    ({"time": 202410270230}, None),
    ({"time": "2100-01-01T00:00Z"}, None),
    ({"time": 4102444800}, None),
    ({"at": {"date": "2024-10-14"}, "hour": 12, "time": "other"}, USUAL),
    ({"at": {"date": "2024-10-14"}, "time": NOON}, None),
    ({"time": NOON, "owner": "a", "account": "b"}, {"account": "a"}),
    ({"time": NOON, "owner": "", "account": "b"}, {"account": "b"}),
    ({"time": NOON, "country": "US", "plan": 3}, {"campaign": "US 3", "country": "US"}),
    ({"time": NOON, "country": "US", "plan": [3]}, None),
    ({"time": NOON, "cost": "$1,234.50"}, {"cost": 1234.5}),
    ({"time": NOON, "cost": "69,80\u00a0€"}, {"cost": 69.8}),
    ({"time": NOON, "cost": "USD 2"}, {"cost": 2}),
    ({"time": NOON, "cost": "$-2"}, None),
    ({"time": NOON, "cost": "$1,234"}, None),
]
DECIMALS = [("AMg=", {"cost": 2}), (1.5, {"cost": 1.5}), ("/w==", None), ("Bw=", None), ("", None)]
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


def clicks_and_totals():
    for ad, (fields, total) in enumerate(CASES):
        yield {"ad": f"ad{ad}", **fields}, f"ad{ad}", total
    for ad, (cost, total) in enumerate(DECIMALS):
        payload = {"ad": f"connect{ad}", "time": NOON, "cost": cost}
        schema = {"type": "struct", "fields": [{**DECIMAL, "field": "cost"}]}
        yield {"payload": payload, "schema": schema}, f"connect{ad}", total


def test_the_batch_job_reads_each_spelling(tmp_path):
    cases = list(clicks_and_totals())
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "clicks").write_bytes(lines(click for click, _, _ in cases))
    done = batch(tmp_path, "config.json", tmp_path / "clicks")
    totals = {row["ad"]: row for row in map(json.loads, batch_totals(tmp_path).splitlines())}
    assert set(totals) == {ad for _, ad, total in cases if total}, done.stderr
    for click, ad, total in cases:
        assert not total or total.items() <= totals[ad].items(), click
