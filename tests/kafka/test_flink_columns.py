"""The Flink job with decimals, money, since and verdicts, mostly on tests/corpus."""

import json
import subprocess

import corpus
import pytest
from broker import Topic
from clicks import FIRST, click
from pipeline import FLINK, Job, written
from server import iso, wait_until

PATIENCE = 180


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([FLINK, "build"], check=True)


def batch(folder, config, *flags):
    command = [FLINK, "batch", "--config", config, "--output", folder / "out", *flags]
    return subprocess.run(
        [*command, corpus.CLICKS], cwd=folder, stderr=subprocess.PIPE, text=True, timeout=PATIENCE
    )


def make_stream(broker, folder, config):
    """The topic of clicks, a job that is yet to be started, and what reads its totals."""
    clicks, totals = Topic(broker).create(1), Topic(broker).create(1)
    for side in ("late", "unreadable"):
        Topic(broker, f"{clicks.name}-{side}").create(1)
    job = Job(folder / "job", config, clicks.name)
    job.flags += ["--brokers", broker.address, "--totals-topic", totals.name]

    def read_totals():
        return [m.value() for m in written(broker, totals.name) if m.key() != b"watermark"]

    return clicks, job, read_totals


def test_the_batch_job_gives_the_totals_of_the_corpus(tmp_path):
    (tmp_path / "empty").mkdir()
    done = batch(tmp_path, corpus.CONFIG, *corpus.VERDICT_FLAGS, "--verdicts", "empty")
    output = "".join(file.read_text() for file in (tmp_path / "out" / "totals").iterdir())
    corpus.check_batch(done, output)


def test_the_stream_job_gives_the_totals_of_the_corpus(broker, tmp_path, request):
    clicks, job, read_totals = make_stream(broker, tmp_path, corpus.CONFIG)
    clicks.send(*corpus.CLICKS.read_bytes().splitlines())
    request.addfinalizer(job.start().kill)
    right = corpus.in_any_stream(corpus.TOTALS)
    wait_until(lambda: corpus.in_any_stream(corpus.by_key(read_totals())) == right, PATIENCE, 0.5)
    unreadable = Topic(broker, f"{clicks.name}-unreadable").read(len(corpus.UNREADABLE))
    assert unreadable == corpus.UNREADABLE

    warnings = [line for line in job.log.read_text().splitlines() if '"money"' in line]
    assert len(warnings) == len(corpus.WARNED)
    assert all(any(f" to {measure};" in line for line in warnings) for measure in corpus.WARNED)
    wait_until(lambda: sum(job.metric("parts.measure.dwell.invalidClicksAdded")) == 5, PATIENCE, 1)


def test_a_total_goes_on_after_a_restart_that_appends_columns(broker, tmp_path, request):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"dimensions": ["country"], "measures": ["dwell"]}))
    clicks, job, read_totals = make_stream(broker, tmp_path, config)
    one = click(FIRST + 3599, os="ios", dwell=2, cost=0.25)
    clicks.send(one, one)
    request.addfinalizer(job.start().kill)
    wait_until(read_totals, PATIENCE, 0.5)
    begun = job.ask("/checkpoints")["counts"]["total"]
    wait_until(lambda: job.ask("/checkpoints")["counts"]["completed"] > begun, PATIENCE, 0.5)
    job.kill()

    dimensions = ["country", {"name": "os", "since": iso(FIRST + 3600)}]
    measures = ["dwell", {"name": "cost", "decimals": 2, "money": True}]
    config.write_text(json.dumps({"dimensions": dimensions, "measures": measures}))
    clicks.send(one, {**one, "time": iso(FIRST + 3600)})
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
        ({"dimensions": [{"name": "os", "since": "soon"}]}, 'os: since "soon" is not a time'),
        ({"dimensions": [{"name": "os", "since": "2024-10-14T11:30Z"}]}, "not a whole UTC hour"),
        ({"rules": {"verdicts": ["a"]}}, "rules.verdicts must be the path of a directory"),
        ({"rules": {"verdicts": "nowhere"}}, "nowhere is missing"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, config, words):
    (tmp_path / "config.json").write_text(json.dumps(config))
    done = batch(tmp_path, "config.json")
    assert done.returncode == 2 and words in done.stderr, done.stderr
