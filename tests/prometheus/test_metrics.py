"""/metrics and the alert rules, judged by promtool."""

import json
import re
import socket
import subprocess
from pathlib import Path

import pytest
from links import link, with_links
from server import DAY, PROGRAM, at, lines, row, wait_until

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ALERTS = ROOT / "deploy" / "alerts.yml"


def promtool(*args, **options):
    done = subprocess.run(["promtool", *args], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_the_metrics_are_well_formed_and_right(new):
    server = new({"kafka": {"brokers": "127.0.0.1:1", "topic": "t"}}).set_clock(
        at("2024-10-15T02:00")
    )
    big, small = {"ad": "big", "account": "secret-1"}, {"ad": "small", "account": "secret-2"}
    server.start().post(lines([row(valid=2000, **big), row(valid=8, **small), row(valid=-1)]))
    server.send(row(valid=2000, **big))
    server.commit("r", DAY, [row(valid=1500, invalid=480, **big), row(valid=1, **small)])
    server.get("/v1/accounts/secret-1/clicks", DAY)

    text = server.kill().start().call("GET", "/metrics").body
    assert b"run_drift_ratio" in text  # it is stored with the run
    server.post(lines([row(valid=2001, **big), row(valid=8, **small), row(valid=-1)]))
    server.get("/v1/accounts/secret-1/clicks", DAY)
    text = server.call("GET", "/metrics").body
    promtool("check", "metrics", input=text)
    assert b"secret" not in text

    expected = {
        "rows_accepted_total": 2,
        "rows_raised_total": 1,
        'rows_rejected_total{code="bad_value"}': 1,
        "as_of_age_seconds": 16 * 3600,
        "newest_final_age_seconds": 2 * 3600,
        'run_drift_ratio{scope="worst_account",clicks="valid"}': 0.25,
        'run_drift_ratio{scope="worst_account",clicks="all"}': 0.01,
        'run_drift_ratio{scope="overall",clicks="all"}': round(27 / 2008, 6),
        'request_duration_seconds_count{method="GET",route="/v1/accounts/*/clicks"}': 1,
        'tier_segments{tier="final"}': 3,
    }
    metrics = server.metrics()
    assert {name: round(metrics[name], 6) for name in expected} == expected


@pytest.fixture
def kafka():
    """Settings for a port on which nothing listens."""
    with socket.socket() as no_broker:
        no_broker.bind(("127.0.0.1", 0))
        yield {"brokers": f"127.0.0.1:{no_broker.getsockname()[1]}", "topic": "clicks"}


def test_the_alerts_and_the_manual_go_with_the_metrics(new, kafka):
    server = new().start()
    server.send(row())
    server.commit("r", DAY, [row()])
    text = server.call("GET", "/metrics").body
    clicks = {"kafka": kafka, "finalize_after": "2h"}
    server = with_links(new({"kafka": {**kafka, "topic": "totals"}, "clicks": clicks})).start()
    assert server.call("GET", link()).status == 302
    with_topics = server.call("GET", "/metrics").body
    promtool("check", "metrics", input=with_topics)
    text = (text + with_topics).decode()

    rules, manual = ALERTS.read_text(), (ROOT / "docs/reference/metrics.md").read_text()
    names = set(re.findall(r"# TYPE clickroll_(\w+)", text))
    assert set(re.findall(r"clickroll_(\w+?)(?:_bucket)?\b", rules)) <= names
    for name, label in re.findall(r'(clickroll_\w+){(\w+)!?="', rules):
        assert re.search(rf"^{name}{{.*\b{label}=", text, re.MULTILINE)
    assert all(pair in text for pair in re.findall(r'(?:outcome|state)="\w+"', rules))
    alerts = re.findall(r"alert: (\w+)", rules)
    assert [name for name in [*names, *alerts] if f"`{name}`" not in manual] == []


def test_a_collector_alone_sets_no_alert_off(new, kafka, tmp_path):
    collector = with_links(new({"clicks": {"kafka": kafka}}))
    (collector.folder / "config.json").write_text(json.dumps(collector.config))
    command = [PROGRAM, "collect", "--config", "config.json", "--listen", "127.0.0.1:0"]
    with open(collector.folder / "log", "wb") as log:
        collector.process = subprocess.Popen(command, cwd=collector.folder, stderr=log)
    collector.port = int(wait_until(lambda: re.search(r"on http://\S+:(\d+)", collector.log))[1])
    promtool("check", "metrics", input=collector.call("GET", "/metrics").body)
    series = [
        {"series": f"clickroll_{name}", "values": f"{value:f}x120"}
        for name, value in collector.metrics().items()
    ]
    silence = [{"expr": "ALERTS", "eval_time": "2h", "exp_samples": []}]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": silence}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_the_alerts_fire_when_they_should():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", HERE / "alerts_test.yml", HERE / "click_alerts_test.yml")
