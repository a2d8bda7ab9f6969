"""Random work, compared with the model on every route."""

import json

import pytest
from model import CONFIG, Model
from server import at, lines
from workload import Question, some_ads, some_rows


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
