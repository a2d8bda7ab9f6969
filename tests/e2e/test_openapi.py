"""/v1/openapi.json is valid, whole, and true."""

import re
import socket
from pathlib import Path

from clicks import click
from links import link, with_links
from openapi import Description
from openapi_spec_validator import validate
from server import DAY, cli, lines, row

ROOT = Path(__file__).parents[2]
LINK_ROUTES = {("GET", "/c/{token}"), ("POST", "/c/{token}")}
CLICK_ROUTES = {("POST", "/v1/clicks"), ("POST", "/v1/admin/recount"), *LINK_ROUTES}
REPORT_ROUTES = {
    ("POST", "/v1/profiles"),
    ("GET", "/v1/profiles"),
    ("GET", "/v1/profiles/stored"),
    ("GET", "/v1/budgets"),
}


def test_it_is_valid_needs_no_token_and_has_every_route(new, tmp_path):
    (tmp_path / "secrets").write_text("s" * 32)
    described = Description(new({"auth": {"secret_file": str(tmp_path / "secrets")}}).start())
    validate(described.document)
    assert described.document["info"]["version"] in cli("--version").stdout
    table = (ROOT / "http" / "api" / "service.c").read_text()
    routes = re.findall(r'\{"([A-Z]+)", "(/[^"]*)", route_\w+,\s+([^,]+),', table)
    assert described.unchecked == LINK_ROUTES | {
        (method, path.replace("*", "{id}")) for method, path, _ in routes
    }
    for method, path, scopes in routes:
        operation = described.document["paths"][path.replace("*", "{id}")][method.lower()]
        tokens = [{"token": [scope.lower()]} for scope in re.findall(r"SCOPE_(\w+)", scopes)]
        assert operation["security"] == ([*tokens, {}] if tokens else [])


def test_it_names_every_warning(server):
    warnings = Description(server).document["components"]["schemas"]["Warnings"]
    codes = re.findall(r'\] = "(\w+)"', (ROOT / "storage" / "base" / "warning.c").read_text())
    assert warnings["items"]["properties"]["code"]["examples"] == codes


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
    assert api.unchecked == CLICK_ROUTES | REPORT_ROUTES


def with_profiles(new):
    config = {"measures": [{"name": "cost", "decimals": 2}], "ratios": {"cpc": "cost/valid"}}
    api = Description(new({**config, "budgets": {"measure": "cost"}}).start())
    profiles = [
        {"account": 42, "name": "Acme", "tz": "Asia/Kolkata", "currency": "INR"},
        {"account": 42, "campaign": 81, "name": "Sale", "daily_budget": 0.5},
        {"account": 42, "campaign": 82, "total_budget": 0},
        {"account": 42, "campaign": 81, "ad": 7, "name": "Boots"},
    ]
    api.check("POST", "/v1/profiles", body=lines(profiles))
    api.server.send(row(valid=3, cost=1), row(ad=8, valid=0, invalid=1, country=None))
    return api


def test_real_replies_about_profiles_and_budgets_match_it(new):
    api = with_profiles(new)
    for query in ("", "?kind=ad&q=BOO&account=42&campaign!=82&n=1&offset=0&ids=string"):
        assert api.check("GET", "/v1/profiles", query=query).json["profiles"]
    for query in ("", "?state=stop,slow&account=42&ids=string"):
        assert api.check("GET", "/v1/budgets", query=query).json["budgets"]
    assert api.check("GET", "/v1/schema").json["ratios"]
    stored = api.check("GET", "/v1/profiles/stored", query="?limit=2").body
    api.check("POST", "/v1/profiles", query="?copy=true&check=true", body=stored)
    assert api.check("POST", "/v1/profiles", body={"account": 42, "ad": 9}).json["warnings"]
    api.check("POST", "/v1/admin/erase", body={"account": 43})
    assert api.check("POST", "/v1/profiles", 422, body={"account": 43, "name": "x"}).json["erased"]
    assert not api.unchecked & REPORT_ROUTES


def test_real_reports_match_it(new):
    api = with_profiles(new)
    shapes = [
        "granularity=auto&clip=true",
        "granularity=total&groupBy=account,campaign,ad,country&compare=previous",
        "granularity=total&groupBy=weekday,hour_of_day",
        "groupBy=ad&order=-cpc,ad&having=valid>=0&limit=1&offset=1",
    ]
    for span in ("from=2024-10-14&to=2024-10-14", "period=last_7_days"):
        for form in ("json", "columns", "csv"):
            query = f"?{span}&format={form}&names=true&tz=account"
            api.check("GET", "/v1/ads/{id}/counts", id="7", query=f"{query}&{shapes[0]}")
            api.check("GET", "/v1/top", query=f"{query}&account=42")
            for shape in shapes:
                api.check("GET", "/v1/accounts/{id}/clicks", id="42", query=f"{query}&{shape}")
                api.check("GET", "/v1/clicks", query=f"{query}&{shape}&account=42")


def test_it_has_every_parameter_that_a_read_takes(server):
    document = Description(server).document
    shared = document["components"]["parameters"]
    for route in ("/v1/ads/{id}/counts", "/v1/accounts/{id}/clicks", "/v1/clicks", "/v1/top"):
        listed = document["paths"][route]["get"]["parameters"]
        names = {(shared[p["$ref"].split("/")[-1]] if "$ref" in p else p)["name"] for p in listed}
        refusal = server.call("GET", route.format(id=7) + "?xyzzy=1").message
        taken = re.search(r"there are (.*), and the filters", refusal)[1].split(", ")
        assert names - {"id", "filters"} == set(taken)


def test_real_replies_about_clicks_match_it(new):
    api = Description(with_links(new()).start())
    api.check("POST", "/v1/clicks", query="?check=true", body=click())
    mixed = lines([click(id="a", type="view"), click(id="b", type="click")])
    assert api.check("POST", "/v1/clicks", 202, body=mixed).json["warnings"]
    api.check("POST", "/v1/clicks", 422, body=lines([click(ad=None)]))
    for method, status in {"GET": 302, "POST": 202}.items():
        api.check(method, "/c/{token}", status, link().removeprefix("/c/"))
        api.check(method, "/c/{token}", 400, "forged")
    api.check("POST", "/v1/admin/recount", body={**DAY, "tolerance": 0.1, "rules": "v1"})
    api.check("POST", "/v1/admin/recount", 400, body={})
    assert not api.unchecked & CLICK_ROUTES


def test_the_status_matches_it_with_every_setting_of_clicks(new):
    files = dict.fromkeys(["agents", "networks", "verdicts"], "empty")
    rules = {"version": "v1", "min_delay_ms": 1, "per_minute": 5, "dimension": "reason", **files}
    config = {"dimensions": ["reason"], "rules": rules, "events": {"click": ["click"], "view": []}}
    with socket.socket() as no_broker:
        no_broker.bind(("127.0.0.1", 0))
        kafka = {"brokers": f"127.0.0.1:{no_broker.getsockname()[1]}", "topic": "clicks"}
        server = new({**config, "clicks": {"kafka": kafka}})
        (server.folder / "empty").touch()
        api = Description(server.start())
        clicks = api.check("GET", "/v1/status").json["clicks"]
        assert clicks["spool"] and clicks["topics"]
        assert api.check("GET", "/v1/schema").json["rules"].keys() == rules.keys()
