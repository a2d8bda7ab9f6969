"""rollup, the counter and the server's recount give the model's totals for random clicks."""

import random

import pytest
from click_model import Sample, count_in_server, recount_in_server, totals_in
from server import cli

REASONS = {"sender", "expired", "too_fast", "bot", "data_centre", "rate", "review", "farm"}


@pytest.fixture(params=range(3))
def each_rng(request, rng):
    return random.Random(f"{rng.random()} {request.param}")


def rollup(sample, *flags):
    done = cli("rollup", "--config", sample.config_file, *flags, sample.clicks_file)
    assert done.returncode == 0, done.stderr
    totals = totals_in(done.stdout.splitlines())
    assert len(totals) == len(done.stdout.splitlines())
    return totals


def test_rollup_gives_the_totals_of_a_batch(each_rng, tmp_path):
    sample = Sample(each_rng, tmp_path, 3000)
    right = sample.batch_totals()
    assert {key[-1] for key in right} >= REASONS
    assert rollup(sample) == right


def test_a_rollup_that_spills_gives_the_same(rng, tmp_path):
    sample = Sample(rng, tmp_path, 25000)
    assert rollup(sample, "--memory", "1M", "--temp-dir", tmp_path) == sample.batch_totals()


def test_the_counter_goes_by_arrival_and_the_recount_by_time(each_rng, new, tmp_path):
    """All have ids, since one that the server gave would settle the rate rule's ties by chance."""
    sample = Sample(each_rng, tmp_path, 3000, share_with_id=1)
    server, rest = new(sample.config).start(), sample.lines
    while rest:
        size = each_rng.choice([1, 20, 500])
        reply = server.call("POST", "/v1/clicks", b"\n".join(rest[:size]))
        assert reply.status == 202, reply.body
        rest = rest[size:]
    assert totals_in(count_in_server(server)) == sample.stream_totals()
    assert totals_in(recount_in_server(server)) == sample.batch_totals()
