"""All that `clickroll demo` suggests works."""

import re
import shlex
import time
from urllib.parse import urlsplit

from demo import running_demo
from server import Server, cli, iso


def test_the_demo_answers_what_it_suggests_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "a folder").mkdir()
    began, demo = int(time.time()), Server(tmp_path / "client")
    with running_demo(scratch) as welcome:
        demo.port = urlsplit(re.search(r"http://\S+", welcome)[0]).port
        paths = re.findall(f"curl '{demo.url}(.*)'", welcome)
        top, counts, clicks, reasons, status = (demo.ok("GET", path) for path in paths)
        assert len(top["top"]) == 5 and counts["totals"]["count"] and clicks["series"]
        assert status["asOf"] >= iso(began - 60)
        found = {s["reason"]: s for s in reasons["series"]}
        assert not found.pop(None)["invalid"]
        assert found.keys() == {"bot", "data_centre", "too_fast"}
        assert all(t["invalid"] and not t["valid"] and not float(t["cost"]) for t in found.values())

        for source in "stream", "best":
            week = {"period": "last_7_days", "groupBy": "reason", "source": source}
            assert {s["reason"] for s in demo.get("/v1/clicks", week)["series"] if s["valid"]} == {
                None
            }

        metrics = demo.metrics()
        assert metrics["clicks_valid_total"] and metrics["clicks_repeated_total"]
        assert all(metrics[f'clicks_invalid_total{{reason="{reason}"}}'] for reason in found)
        assert not any(n for name, n in metrics.items() if re.search("rejected|warnings", name))

        ready = re.search(r"/c/\S+", welcome)[0]
        another = cli(*shlex.split(re.search(r"clickroll (link .*)", welcome)[1])).stdout.strip()
        for path in (ready, ready, another):
            assert demo.call("GET", path).headers["Location"].startswith(f"{demo.url}/?ad=yours")
        demo.compact()
        span = {"from": iso(began // 60 * 60), "to": iso(began // 60 * 60 + 3600)}
        yours = demo.get("/v1/clicks", {**span, "ad": "yours"})["totals"]
        assert yours["valid"] >= 1 and yours["valid"] + yours["invalid"] == 2
    assert not list(scratch.iterdir())
