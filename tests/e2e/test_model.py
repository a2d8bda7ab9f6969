"""Random work, compared with the model on every route."""

import json

import pytest
from model import CONFIG, Model
from server import at, lines
from workload import Question, order, some_ads, some_rows


@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
def test_random_work_matches_the_model(new, rng, isa):
    server, model = new(CONFIG), Model()
    server.env["CLICKROLL_ISA"] = isa
    server.start()
    begin, end, ads = at("2024-10-26"), at("2024-11-04"), some_ads(rng, 700)
    for _ in range(10):
        rows = some_rows(rng, rng.choice([1, 40, 900, 5000]), begin, end, ads)
        body = rng.choice([lines(rows), json.dumps(rows, indent=1).encode()])
        reply = server.ok("POST", "/v1/totals", body)
        assert (reply["accepted"], reply["raised"]) == (len(rows), model.send(rows))
        rng.choice([server.compact, lambda: server.kill().start(), lambda: None])()
        for _ in range(15):
            Question(rng, begin, end, ads).check(server, model)


def test_enough_rows_for_rollups_shortlists_and_filters_of_keys(new, rng):
    server, model = new(CONFIG).start(), Model()
    begin, ads = at("2024-10-26T22:00"), some_ads(rng, 40_000)
    ads = [{**ad, "account": ad["account"] if i % 9 else i} for i, ad in enumerate(ads)]
    end, owners = begin + 3 * 3600, [ads[int(len(ads) * rng.random() ** 8)] for _ in range(99)]
    for part in (ads, owners, ads):
        rows = some_rows(rng, 40_000, begin, end, ads)
        rows = [{**r, **part[i % len(part)], "ip": None} for i, r in enumerate(rows)]
        assert server.send(*rows)["raised"] == model.send(rows)
        if part is owners:
            server.compact()
    for _ in range(24):
        Question(rng, begin, end, owners).check(server, model)
    for sort, filters in [
        ("valid", {}),
        ("cost", {"country": ["IN"]}),
        ("invalid", {"account!": [1]}),
    ]:
        span = [begin + 600, end - 1200]
        sums = model.sums(span, ["ad"], filters, "best")[0]
        ranked = sorted(sums, key=lambda key: (-sums[key][sort], order("ad", key[1])))
        params = {
            "from": span[0],
            "to": span[1],
            "sort": sort,
            **{k: v[0] for k, v in filters.items()},
        }
        for n in (1, 150, 5000):
            want = [{"ad": key[1], **sums[key]} for key in ranked[:n] if sums[key][sort]]
            assert server.get("/v1/top", {**params, "n": n})["top"] == want
