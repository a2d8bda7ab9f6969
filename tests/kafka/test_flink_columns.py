"""The Flink job on tests/corpus, and with columns and rules that change."""

import json
import re
import subprocess

import pytest
from broker import Topic
from clicks import FIRST, click
from corpus import ALL, COLUMNS, RULES, by_key, in_any_stream
from pipeline import FLINK, PATIENCE, batch, batch_totals, make_stream
from server import iso, wait_until


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([FLINK, "build"], check=True)


@pytest.mark.parametrize("corpus", ALL, ids=lambda corpus: corpus.name)
def test_the_batch_job_gives_the_totals_of_the_corpus(corpus, tmp_path):
    (tmp_path / "empty").mkdir()
    done = batch(tmp_path, corpus.config, corpus.clicks, *corpus.flags, "--verdicts", "empty")
    corpus.check_batch(done, batch_totals(tmp_path))


def stream(corpus, broker, folder, request):
    """Returns the job, once it has counted the corpus."""
    clicks, job, read_totals = make_stream(broker, folder, corpus.config)
    clicks.send(*corpus.lines)
    request.addfinalizer(job.start().kill)
    right = in_any_stream(corpus.totals)
    wait_until(lambda: in_any_stream(by_key(read_totals())) == right, PATIENCE, 0.5)
    unreadable = Topic(broker, f"{clicks.name}-unreadable").read(len(corpus.unreadable))
    assert unreadable == corpus.unreadable
    assert all(re.search(rf"\b{word}\b", job.log.read_text()) for word in corpus.warnings)
    return job


def test_the_stream_job_gives_the_totals_of_the_corpus(broker, tmp_path, request):
    job = stream(COLUMNS, broker, tmp_path, request)
    warnings = [line for line in job.log.read_text().splitlines() if '"money"' in line]
    assert len(warnings) == len(COLUMNS.warned)
    assert all(any(f" to {measure};" in line for line in warnings) for measure in COLUMNS.warned)
    wait_until(lambda: sum(job.metric("parts.measure.dwell.invalidClicksAdded")) == 5, PATIENCE, 1)


def test_the_stream_job_applies_the_rules_of_the_corpus(broker, tmp_path, request):
    job = stream(RULES, broker, tmp_path, request)
    wait_until(lambda: sum(job.metric("parts.reason.expired.invalidClicks")) == 2, PATIENCE, 1)
    wait_until(lambda: sum(job.metric("rules.unreadableShownTimes")) == 2, PATIENCE, 1)


def test_a_total_goes_on_after_a_restart_that_appends_columns(broker, tmp_path, request):
    config = tmp_path / "config.json"
    first = {"dimensions": ["country"], "measures": ["dwell"], "rules": {"per_minute": 9}}
    config.write_text(json.dumps(first))
    clicks, job, read_totals = make_stream(broker, tmp_path, config)
    one = click(FIRST + 3599, os="ios", dwell=2, cost=0.25, event="click", viewer="v")
    clicks.send(one, repeated := {**one, "id": "repeated"})
    request.addfinalizer(job.start().kill)
    wait_until(read_totals, PATIENCE, 0.5)
    begun = job.ask("/checkpoints")["counts"]["total"]
    wait_until(lambda: job.ask("/checkpoints")["counts"]["completed"] > begun, PATIENCE, 0.5)
    job.kill()

    config.write_text(json.dumps({**first, "measures": [{"name": "dwell", "decimals": 1}]}))
    assert job.start().process.wait(PATIENCE) == 1
    assert re.search("(?m)^clickroll-flink: .*dwell with 0 decimals", job.log.read_text())

    # The rate rule goes and events come, and the job still knows the ids that it has seen.
    dimensions = ["country", {"name": "os", "since": iso(FIRST + 3600)}]
    measures = ["dwell", {"name": "cost", "decimals": 2, "money": True}]
    events = {"click": ["click"]}
    config.write_text(
        json.dumps({"dimensions": dimensions, "measures": measures, "events": events})
    )
    clicks.send(repeated, one, {**one, "time": iso(FIRST + 3600)})
    job.start()

    def appended():
        rows = [row for row in map(json.loads, read_totals()) if "os" in row]
        return {row["os"]: (row["valid"], row["dwell"], row["cost"]) for row in rows}

    wait_until(lambda: len(appended()) == 2, PATIENCE, 0.5)
    assert appended() == {None: (3, 6, 0.25), "ios": (1, 2, 0.25)}


@pytest.mark.parametrize(
    "config, words",
    [
        ({"measures": [{"name": "cost", "decimals": 7}]}, "cost: decimals must be"),
        ({"measures": [{"name": "cost", "decimals": "2"}]}, "cost: decimals must be"),
        ({"measures": [{"name": "cost", "money": "yes"}]}, "cost: money must be true or false"),
        ({"measures": [{"name": "cost", "decimal": 2}]}, 'cost: there is no key "decimal"'),
        ({"measures": [{"decimals": 2}]}, "an object with a name"),
        ({"measures": {"name": "cost"}}, "measures must be a list"),
        ({"fields": {"ad": []}}, "fields: ad must be a name or a list of names"),
        ({"dimensions": [{"name": "os", "since": "soon"}]}, 'os: since "soon" is not a time'),
        ({"dimensions": [{"name": "os", "since": "2024-10-14T11:30Z"}]}, "not a whole UTC hour"),
        ({"rules": {"verdicts": ["a"]}}, "rules.verdicts must be the path of a directory"),
        ({"rules": {"verdicts": "nowhere"}}, "nowhere is missing"),
        ({"rules": {"agents": "nowhere"}}, "nowhere is missing"),
        ({"rules": {"per_minute": 0}}, "rules.per_minute must be a whole number from 1 up"),
        ({"rules": {"per_minutes": 5}}, 'rules: there is no key "per_minutes"'),
        ({"rules": {"dimension": "reason"}}, "rules.dimension must name one of the dimensions"),
        ({"events": {"view": ["views"]}}, 'view: "views" is neither click nor a measure'),
    ],
)
def test_a_bad_config_is_refused(tmp_path, config, words):
    (tmp_path / "config.json").write_text(json.dumps(config))
    done = batch(tmp_path, "config.json", COLUMNS.clicks)
    assert done.returncode == 2 and words in done.stderr, done.stderr
