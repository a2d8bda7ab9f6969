"""Finds things on the dashboard, and has the data that its tests share."""

import csv
import io
from urllib.parse import parse_qs, urlsplit

from server import at, cli, lines, row

MAY = at("2013-05-01")
DAY = 86400
ROWS = [
    row(MAY, 50, ad="us-only"),
    row(MAY + DAY, 20, ad="abroad", account=43, country="DE", invalid=2),
    row(MAY + 40 * DAY, 9, ad="a,b", country=None),
]
SPRING = "from=2013-05-01&to=2013-06-10"

SHOP = {
    "dimensions": ["country", "device", "why"],
    "measures": ["impressions", {"name": "cost", "decimals": 6, "money": True}],
    "ratios": {"ctr": "valid/impressions", "cpc": "cost/valid"},
    "budgets": {"measure": "cost"},
    "rules": {"dimension": "why"},
}


def describe(server, *profiles):
    assert server.ok("POST", "/v1/profiles", lines(profiles))["rejected"] == 0


def with_auth(new, folder, *accounts):
    """A server whose own token is an admin's, and a reader's token for each account."""
    secrets = folder / "secrets"
    secrets.write_text("s" * 32)
    server = new({"auth": {"secret_file": str(secrets)}}).start()
    flags = [["--scope", "admin"], *(["--accounts", str(account)] for account in accounts)]
    server.token, *tokens = (
        cli("token", "--secret-file", secrets, *f).stdout.strip() for f in flags
    )
    return server, *tokens


def tile(page, name, part="value"):
    return page.locator(f".tile:has(.label:text-is('{name}')) .{part}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def names(page):
    """Those of the table's rows."""
    return page.locator("#table tbody .named > :first-child")


def chips(page):
    return page.locator("#filters button")


def view(page):
    return {name: value for name, (value,) in parse_qs(urlsplit(page.url).query).items()}


def download(page, name):
    with page.expect_download() as saved:
        button(page, f"CSV of {name}").click()
    return list(csv.DictReader(io.StringIO(saved.value.path().read_text("utf-8-sig"))))


def copied_command(page, name):
    page.evaluate("navigator.clipboard.writeText('')")
    button(page, f"Copy as curl: {name}").click()
    page.get_by_text("Copied as a curl command").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def sign_in(page, token):
    page.get_by_label("Bearer token").press_sequentially(token + "\n")
