"""Names, zones, budgets and listings stay inside a token's accounts."""

import itertools
import re
import time
from collections import Counter

import jwt
import pytest
from server import DAY, at, lines, row

SECRET, NOW = "s" * 64, at("2024-10-14T12:00")
CONFIG = {
    "auth": {"secret_file": "secrets"},
    "measures": ["impressions", {"name": "cost", "decimals": 2, "money": True}],
    "ratios": {"ctr": "valid/impressions"},
    "budgets": {"measure": "cost"},
}
NAMED = {**DAY, "granularity": "total", "names": "true"}


def sign_in(server, accounts, scope="read"):
    server.token = jwt.encode(
        {"scope": scope, "accounts": accounts, "exp": time.time() + 600}, SECRET
    )
    return server


def start(new, **config):
    server = new(CONFIG | config).set_clock(NOW)
    (server.folder / "secrets").write_text(SECRET)
    return sign_in(server, "*", "admin").start()


def write(server, *profiles):
    server.ok("POST", "/v1/profiles", lines(profiles))


@pytest.fixture
def rivals(new):
    """Two accounts, each with a campaign 81."""
    server = start(new)
    for account, ad, word, tz in ((42, 7, "Acme", "Asia/Kolkata"), (43, 8, "Rival", "Asia/Tokyo")):
        campaign = {"account": account, "campaign": 81}
        write(
            server,
            {"account": account, "name": word, "tz": tz},
            {**campaign, "name": f"{word} sale", "daily_budget": account},
            {**campaign, "ad": ad, "name": f"{word} boots"},
        )
        server.send(row(account=account, ad=ad, cost=ad))
    return server


def column(server, field, **params):
    return [r[field] for r in server.get("/v1/clicks", NAMED | params)["series"]]


def searched(server, word):
    return [profile["name"] for profile in server.get("/v1/profiles", {"q": word})["profiles"]]


def test_each_account_has_its_own_name_and_budget_for_a_shared_campaign_id(rivals):
    for account, name, spent in ((42, "Acme sale", 7), (43, "Rival sale", 8)):
        sign_in(rivals, [account])
        assert column(rivals, "campaign_name", groupBy="campaign") == [name]
        assert searched(rivals, "sale") == searched(rivals, "81") == [name]
        [budget] = rivals.get("/v1/budgets", {"campaign": 81})["budgets"]
        assert budget["daily"] == {"budget": account, "spent": spent, "remaining": 35}


def test_a_row_that_spans_accounts_has_a_name_only_if_they_agree(rivals):
    assert column(rivals, "campaign_name", groupBy="campaign") == [None]
    apart = column(rivals, "campaign_name", groupBy="account,campaign")
    assert apart == ["Acme sale", "Rival sale"]
    write(rivals, {"account": 43, "campaign": 81, "name": "Acme sale"})
    assert column(rivals, "campaign_name", groupBy="campaign") == ["Acme sale"]
    write(rivals, {"account": 43, "campaign": 81, "name": None})
    assert column(rivals, "campaign_name", groupBy="campaign") == [None]


def test_a_foreign_ad_or_account_has_no_name_and_no_zone(rivals):
    sign_in(rivals, [42])
    asked = {**NAMED, "tz": "account"}
    own, foreign = (rivals.get(f"/v1/ads/{ad}/counts", asked) for ad in (7, 8))
    assert (own["ad_name"], own["tz"]) == ("Acme boots", "Asia/Kolkata")
    assert (foreign["ad_name"], foreign["tz"]) == (None, "UTC")
    assert rivals.get("/v1/clicks", {**asked, "account": 43})["tz"] == "UTC"


def test_neither_side_of_a_move_sees_the_others_name_for_the_ad(rivals):
    rivals.commit("morning", {"from": "2024-10-14T10:00Z", "to": "2024-10-14T11:00Z"}, [row()])
    rivals.ok("PUT", "/v1/ads/7/owner", {"account": 43, "campaign": 99})
    rivals.send(row("11:00", account=43, campaign=99))
    assert column(sign_in(rivals, [43]), "ad_name", groupBy="ad", ad=7) == [None]
    write(sign_in(rivals, "*", "ingest"), {"account": 43, "ad": 7, "name": "Rival clogs"})
    for account, campaign, name, tz in (
        (42, 81, "Acme boots", "Asia/Kolkata"),
        (43, 99, "Rival clogs", "Asia/Tokyo"),
    ):
        reply = sign_in(rivals, [account]).get("/v1/ads/7/counts", {**NAMED, "tz": "account"})
        assert (reply["ad_name"], reply["tz"]) == (name, tz)
        assert column(rivals, "ad_name", groupBy="ad", ad=7) == [name]
        found = rivals.get("/v1/profiles", {"q": 7})["profiles"]
        assert found == [{"account": account, "campaign": campaign, "ad": 7, "name": name}]


def test_each_route_needs_its_scope(rivals):
    allowed = {
        "GET /v1/profiles": {"read"},
        "GET /v1/budgets": {"read"},
        "POST /v1/profiles": {"ingest"},
        "POST /v1/profiles?check=true": {"ingest"},
        "POST /v1/profiles?copy=true": set(),
        "GET /v1/profiles/stored": set(),
    }
    for request, scopes in allowed.items():
        for scope in ("read", "ingest", "finalize", "admin"):
            status = sign_in(rivals, "*", scope).call(*request.split()).status
            assert status == (200 if scope in {*scopes, "admin"} else 403), (request, scope)
        if scopes != {"read"}:
            assert sign_in(rivals, [42], "admin").call(*request.split()).status == 403, request
        rivals.token = None
        assert rivals.call(*request.split()).status == 401


# The account, campaign and ad. Campaign ids repeat, and a few ids are of several kinds.
OWNERS = [
    *((43, campaign, ad) for campaign, ad in ((81, 1), (82, 2), (90, 3), (42, 42), (83, 20))),
    *((42, campaign, ad) for campaign, ad in ((81, 7), (81, 8), (82, 9), (83, 43), (82, 21))),
    ("acme", 81, 11),
    ("zeta", 81, 12),
    (1, 84, 13),
]
ZONES = {42: "Asia/Kolkata", 43: "America/New_York", "zeta": "Asia/Tokyo", 1: "Europe/Berlin"}
ARRIVES, LEAVES = 20, 21


def profiles_of(account, campaign, ad):
    """Some ids have no profile, in one account but not in the other."""
    yield {"account": account, "name": f"Shop {account}", "tz": ZONES.get(account)}
    ids = {"account": account, "campaign": campaign}
    if (account, campaign) != (42, 83):
        yield {**ids, "name": f"Sale of {account}", "daily_budget": 9 * ad, "total_budget": 40 * ad}
    if ad != 9:
        yield {**ids, "ad": ad, "name": f"Boots of {account}"}


def rows_of(rng, owners, first, hours):
    return [
        row(first + 60 * rng.randrange(60 * hours), rng.randrange(1, 9), country=f"C{ad % 5}")
        | {"account": account, "campaign": campaign, "ad": ad}
        | {"impressions": rng.randrange(99), "cost": rng.randrange(500) / 100}
        for account, campaign, ad in owners * 30
    ]


def fill(server, accounts, stream, final):
    """Gives it the history of `accounts`. One ad has come from 43, and one has gone there."""

    def own(rows):
        return [r for r in rows if r["account"] in accounts]

    write(server, *own(profile for owner in OWNERS for profile in profiles_of(*owner)))
    server.commit("r", {"from": "2024-10-13", "to": "2024-10-13"}, own(final))
    if 43 in accounts:
        server.send(*own(stream), row(NOW, account=43, ad=1))
        server.ok("PUT", f"/v1/ads/{ARRIVES}/owner", {"account": 42, "campaign": 81})
        server.ok("PUT", f"/v1/ads/{LEAVES}/owner", {"account": 43, "campaign": 90})
        write(server, {"account": 43, "ad": LEAVES, "name": "Clogs of 43"})
    else:
        arrived = [r | {"account": 42, "campaign": 81} for r in stream if r["ad"] == ARRIVES]
        server.send(*(r for r in own(stream) if r["ad"] != LEAVES), *arrived)


def varied(path, *choices):
    """A request for each way to take one set of parameters from each list."""
    for taken in itertools.product(*choices):
        yield path, {name: value for params in taken for name, value in params.items()}


def requests():
    owners = [{}, {"account": 42}, {"account": 43}, {"account": "43,42"}, {"account!": 42}]
    owners += [{"campaign": 81}, {"campaign": 90}, {"campaign!": 82}]
    ranges = [{"period": "today"}, {"period": "yesterday", "tz": "account"}]
    ranges += [{"last": "2d", "source": "stream"}, {"period": "yesterday", "source": "final"}]
    named, total = [{"names": "true"}], [{"granularity": "total"}]

    kinds = [{}, *({"kind": kind} for kind in ("account", "campaign", "ad"))]
    words = ("boots", "of 43", "clogs", "shop", 43, 90, 1, ARRIVES, LEAVES)
    searches = [{}, {"n": 2}, {"n": 2, "offset": 3}, *({"q": word} for word in words)]
    yield from varied("/v1/profiles", owners, kinds, searches)
    states = [{}, *({"state": state} for state in ("serve", "slow", "stop", "paused"))]
    yield from varied("/v1/budgets", owners, states)

    groups = ["account", "campaign", "ad", "campaign,ad", "weekday,campaign", "country"]
    shapes = [{}, {"format": "csv", "compare": "previous"}, {"format": "columns", "offset": 1}]
    shapes += [{"order": "-ctr", "limit": 2}, {"having": "cost>40"}]
    groupings = [{"groupBy": group} for group in groups]
    yield from varied("/v1/clicks", owners, ranges, groupings, shapes, named, total)
    rankings = [{"by": group} for group in groups[:3]]
    yield from varied("/v1/top", owners, ranges, rankings, named)
    for ad in (1, 7, 9, 12, 42, 999, ARRIVES, LEAVES):
        yield from varied(f"/v1/ads/{ad}/counts", owners, ranges, named, [{"granularity": "auto"}])
    for account in (42, 43, "acme", 999):
        yield from varied(f"/v1/accounts/{account}/clicks", owners, ranges, groupings[1:3], named)
    yield "/v1/schema", {}


def seen(server, path, params):
    reply = server.ask(path, params)
    headers = {k: v for k, v in reply.headers.items() if k not in ("Date", "Content-Length")}
    return reply.status, headers, re.sub(rb'"asOf":"[^"]*"', b"", reply.body)


@pytest.mark.parametrize("mine", [[42], [42, "acme"]], ids=["one account", "two accounts"])
def test_every_reply_is_that_of_a_store_without_the_other_accounts(new, rng, mine):
    stream = rows_of(rng, OWNERS, at("2024-10-12"), 60)
    final = rows_of(rng, OWNERS, at("2024-10-13"), 24)
    shared, alone = (start(new, limits={"rows": 12}) for _ in range(2))
    fill(shared, {account for account, _, _ in OWNERS}, stream, final)
    fill(alone, mine, stream, final)
    shared.compact()
    assert len(searched(shared, "of 43")) == 11

    statuses = Counter()
    for path, params in requests():
        got, want = (seen(sign_in(server, mine), path, params) for server in (shared, alone))
        assert got == want, (path, params)
        statuses[got[0]] += 1
    assert statuses[200] > 1000 and statuses.keys() == {200, 400, 403, 409, 422}
