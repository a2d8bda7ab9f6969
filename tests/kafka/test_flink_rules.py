"""The Flink job's events and rules: against the model, and with rule files that are hard."""

import json
import subprocess
from collections import Counter

import pytest
from click_model import Sample, totals_in
from corpus import COLUMNS
from pipeline import FLINK, PATIENCE, batch, batch_totals, make_stream
from server import wait_until


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([FLINK, "build"], check=True)


def append(file, lines):
    file.write_text("\n".join([file.read_text(), *lines]))


def test_the_batch_job_gives_the_totals_of_the_model(rng, tmp_path):
    """The rule files get long, with lines that match nothing. One would backtrack for years."""
    sample = Sample(rng, tmp_path, 6000)
    append(
        tmp_path / "networks.txt",
        (f"10.{n >> 9}.{n >> 1 & 255}.{n % 2 * 128}/26" for n in range(100_000)),
    )
    append(tmp_path / "agents.txt", [*(rf"crawler{n}/\d" for n in range(1500)), "(.+){30}[<>]"])
    done = batch(tmp_path, sample.config_file, sample.clicks_file, "-Dparallelism.default=2")
    assert done.returncode == 0, done.stderr
    right = sample.batch_totals()
    assert totals_in(batch_totals(tmp_path).splitlines()) == right

    assert "the pattern (.+){30}[<>] in rules.agents took too many steps" in done.stderr
    reasons = Counter()
    for (*_, reason), (_, invalid, *_) in right.items():
        reasons[reason] += invalid
    for reason, count in (+reasons).items():
        assert f"invalid clicks with the reason {reason}: {count}\n" in done.stderr


def test_the_stream_job_gives_the_totals_of_the_model(broker, rng, tmp_path, request):
    """With one partition and one subtask, clicks arrive in the order in which they were sent."""
    sample = Sample(rng, tmp_path, 6000)
    clicks, job, read_totals = make_stream(broker, tmp_path, sample.config_file)
    clicks.send(*sample.lines)
    request.addfinalizer(job.start("-Dparallelism.default=1").kill)
    right = sample.stream_totals()
    wait_until(lambda: totals_in(read_totals()) == right, PATIENCE, 0.5)


@pytest.mark.parametrize(
    "rule, line, words",
    [
        ("agents", "(bot", "has a ( with no ) after it"),
        ("agents", r"(a)\1", "an escape that this job can't match as PCRE2 does"),
        ("agents", "(?x) b o t", "a kind of group or option that this job can't match"),
        ("agents", "bo{,2}t", "PCRE2's versions differ"),
        ("networks", "192.0.2.0/33", "is not an address"),
        ("networks", "localhost", "is not an address"),
    ],
)
def test_a_bad_line_in_a_rule_file_is_refused(tmp_path, rule, line, words):
    (tmp_path / "list.txt").write_text(f"# a comment\n\n{line}\n")
    (tmp_path / "config.json").write_text(json.dumps({"rules": {rule: "list.txt"}}))
    done = batch(tmp_path, "config.json", COLUMNS.clicks)
    assert done.returncode == 2 and f"list.txt: line 3: {line} " in done.stderr, done.stderr
    assert words in done.stderr
