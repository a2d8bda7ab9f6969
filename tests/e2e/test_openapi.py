"""/v1/openapi.json is valid, whole, and true."""

import re
from pathlib import Path

from openapi import Description
from openapi_spec_validator import validate
from server import DAY, cli, lines, row


def test_it_is_valid_needs_no_token_and_has_every_route(new, tmp_path):
    (tmp_path / "secrets").write_text("s" * 32)
    described = Description(new({"auth": {"secret_file": str(tmp_path / "secrets")}}).start())
    validate(described.document)
    assert described.document["info"]["version"] in cli("--version").stdout
    table = (Path(__file__).parents[2] / "http" / "api" / "service.c").read_text()
    routes = re.findall(r'\{"([A-Z]+)", "(/[^"]*)", route_\w+,\s+([^,]+),', table)
    assert described.unchecked == {
        (method, path.replace("*", "{id}")) for method, path, _ in routes
    }
    for method, path, scopes in routes:
        operation = described.document["paths"][path.replace("*", "{id}")][method.lower()]
        tokens = [{"token": [scope.lower()]} for scope in re.findall(r"SCOPE_(\w+)", scopes)]
        assert operation["security"] == ([*tokens, {}] if tokens else [])


def test_real_replies_match_it(new):
    api = Description(new({"measures": ["cost"], "backup_dir": "backups"}).start())
    api.check("GET", "/v1/status")
    rows = lines([row(cost=5), row(ad="x", account=None, campaign=None, country=None)])
    api.check("POST", "/v1/totals", body=rows)
    api.check("POST", "/v1/totals", 422, body=lines([row(valid=-1, os="a")]))
    for run in "ab":
        api.check("PUT", "/v1/runs/{id}", 201, run, body=DAY)
    api.check("POST", "/v1/runs/{id}/totals", id="a", body=lines([row(valid=9)]))
    api.check("GET", "/v1/runs/{id}/diff", id="a")
    api.check("GET", "/v1/runs/{id}/diff", id="a", query="?limit=1")
    api.check("GET", "/v1/runs/{id}/diff", id="a", query="?limit=9")
    api.check("POST", "/v1/runs/{id}/carry", id="b", body={"measures": ["cost"]})
    api.check("POST", "/v1/runs/{id}/commit", id="a")
    api.check("PUT", "/v1/runs/{id}", 201, "c", body=DAY)
    api.check("POST", "/v1/runs/{id}/totals", id="c", body=lines([row(valid=9)]))
    original = api.server.ok("GET", "/v1/runs/a")
    history = {key: original[key] for key in ("digest", "committed")}
    api.check("POST", "/v1/runs/{id}/sync", id="c", body=history)
    api.check("GET", "/v1/dump", query="?from=2024-10-14&to=2024-10-14")
    api.check("GET", "/v1/owners")
    owners = api.server.ok("GET", "/v1/owners")
    api.check("GET", "/v1/export", query="?from=2024-10-14&to=2024-10-14")
    api.check("GET", "/v1/runs/{id}", id="a")
    api.check("GET", "/v1/runs")

    day = "?from=2024-10-14&to=2024-10-15"
    for more in ("", "&source=stream&ids=string&tz=Asia/Kolkata", "&format=csv"):
        for granularity in ("minute&to=2024-10-14T10:02Z", "total", "day"):
            span = day.split("&")[0] if "to=" in granularity else day
            query = f"{span}{more}&granularity={granularity}"
            api.check("GET", "/v1/ads/{id}/counts", id="7", query=query)
            api.check("GET", "/v1/accounts/{id}/clicks", id="42", query=query)
            api.check("GET", "/v1/clicks", query=f"{query}&groupBy=account,campaign,ad,country")
        api.check("GET", "/v1/top", query=f"{day}{more}")
        api.check("GET", "/v1/top", query=f"{day}{more}&by=country")
    api.check("GET", "/v1/top", 400, query="?contry=US")

    api.check("POST", "/v1/runs/{id}/withdraw", id="c")
    api.check("DELETE", "/v1/runs/{id}", 204, "b")
    api.check("PUT", "/v1/ads/{id}/owner", id="7", body={"campaign": None})
    api.check("POST", "/v1/owners/diff", body=owners)
    api.check("POST", "/v1/admin/erase", body={"account": 42, "force": True})
    api.check("GET", "/v1/runs")
    api.check("POST", "/v1/admin/compact")
    api.check("POST", "/v1/admin/clock/accept")
    api.check("POST", "/v1/admin/lost/clear", body=DAY)
    api.check("POST", "/v1/admin/backup", body={"name": "n"})
    api.check("POST", "/v1/admin/kafka/seek", 409)
    api.check("GET", "/web/{id}", id="main.js")
    for route in "/ /healthz /readyz /metrics /v1/schema /v1/rejects /v1/openapi.json".split():
        api.check("GET", route)
    assert not api.unchecked
