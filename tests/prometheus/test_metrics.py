"""/metrics and the alert rules, judged by promtool."""

import re
import subprocess
from pathlib import Path

from server import DAY, at, lines, row

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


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

    rules, manual = (
        (ROOT / "deploy/alerts.yml").read_text(),
        (ROOT / "docs/operations.md").read_text(),
    )
    names = set(re.findall(r"# TYPE clickroll_(\w+)", text.decode()))
    assert set(re.findall(r"clickroll_(\w+)", rules)) <= names
    for name in [*names, *re.findall(r"alert: (\w+)", rules)]:
        assert f"`{name}`" in manual


def test_the_alerts_fire_when_they_should():
    promtool("check", "rules", ROOT / "deploy/alerts.yml")
    promtool("test", "rules", HERE / "alerts_test.yml")
