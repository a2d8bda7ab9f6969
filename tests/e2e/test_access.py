"""Tokens, which come from PyJWT, and the guards of an open server."""

import itertools
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from server import DAY, cli, lines, row, wait_until

SECRET, NEXT = "s" * 64, "n" * 64
SITE, OTHER_SITE = "https://ads.example", "https://other.example"


def token(scope="read", accounts="*", secret=SECRET, algorithm="HS256", headers=None, **claims):
    claims = {"scope": scope, "accounts": accounts, "exp": time.time() + 600, **claims}
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, secret, algorithm, headers)


def guard(new):
    server = new({"auth": {"secret_file": "secrets"}, "cors": {"origins": [SITE]}})
    (server.folder / "secrets").write_text(f"{SECRET}\r\n")
    server.token = token("admin")
    return server.start()


@pytest.fixture
def guarded(new):
    return guard(new)


def test_a_token_gets_the_answers_of_a_store_with_only_its_accounts(new, rng):
    mine, everyone, alone = [42, "acme"], guard(new), new().start()

    def rows():
        return [
            row(f"10:{rng.randrange(60):02}", rng.randrange(1, 99), ad=ad, campaign=ad % 3)
            | {"account": [42, "acme", 43, None, "null"][ad % 5], "country": f"C{ad % 4}"}
            for ad in [*range(40)] * 400
        ]

    stream, final = rows(), rows()
    final = [{**r, "account": 43} if r["ad"] == 0 else r for r in final]
    for server in (everyone, alone):
        kept = [
            [r for r in rs if server is everyone or r["account"] in mine] for rs in (stream, final)
        ]
        server.send(*kept[0], row("11:00", 1, ad=100))
        server.commit("r", DAY, kept[1])
        server.compact()
    everyone.token = token(accounts=mine)

    filters = [{}, {"account": "43,42,null"}, {"account!": 42}, {"ad": "2,5"}, {"campaign": 1}]
    routes = [("/v1/ads/2/counts", {}), ("/v1/ads/0/counts", {}), ("/v1/accounts/42/clicks", {})]
    for field in ("account", "campaign", "ad", "country"):
        routes += [("/v1/top", {"by": field}), ("/v1/clicks", {"groupBy": field})]
    for (path, grouping), where, source in itertools.product(routes, filters, ("stream", "run:r")):
        params = {**DAY, **grouping, **where, "source": source}
        assert everyone.get(path, params) == alone.get(path, params)
    assert everyone.ask("/v1/accounts/43/clicks", DAY).error == (403, "forbidden")
    for accounts in ([], None, ["*"], ["042"]):
        everyone.token = token(accounts=accounts)
        assert everyone.valid() == 0


@pytest.mark.parametrize(
    "options, words",
    [
        ({"secret": NEXT}, "not signed"),
        ({"algorithm": "HS512"}, "not signed"),
        ({"algorithm": "none", "secret": None}, "not signed"),
        ({"headers": {"crit": ["x"], "x": 1}}, "crit"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "needs an exp"),
        ({"exp": "4000000000"}, "needs an exp"),
        ({"nbf": 4000000000}, "not valid yet"),
        ({"scope": ["admin"]}, "scope"),
        ({"accounts": "42"}, "accounts"),
        ({"accounts": [42.0]}, "accounts"),
        ({"accounts": [-(10**30)]}, "accounts"),
        ({"accounts": [[42]]}, "accounts"),
        ({"accounts": {"42": 42}}, "accounts"),
        ({"nbf": 10**30}, "not valid yet"),
        ({"accounts": [""]}, "accounts"),
        ({"accounts": [None]}, "accounts"),
    ],
)
def test_a_bad_token_is_refused_with_the_cause(guarded, options, words):
    guarded.token = token(**options)
    reply = guarded.call("GET", "/v1/top")
    assert reply.error == (401, "unauthorized") and words in reply.message
    assert reply.headers["WWW-Authenticate"] == "Bearer" and guarded.token not in guarded.log


def test_a_huge_number_in_a_token_is_neither_refused_nor_rounded(guarded):
    accounts = [2**53, 2**53 + 1, 2**64, 2**64 + 1]
    guarded.send(*(row(ad=i, account=account, valid=10**i) for i, account in enumerate(accounts)))
    unused = {"sub": 2**64, "org": {"ids": [-(10**400)]}, "note": "\0", "headers": {"n": 10**30}}
    guarded.token = token(accounts=accounts[1::2], **unused)
    assert guarded.valid() == 1010


@pytest.mark.parametrize(
    "claims",
    [
        '{"exp":4e9,"scope":"read","accounts":[1],"\\u0061ccounts":"*"}',
        '{"exp":4e9,"scope":"read",}',
        '{"exp":4e9,"scope":"read"}{}',
        '{"exp":4e9,"scope":"read"',
        "[]",
        "",
    ],
)
def test_claims_must_be_one_object_with_one_meaning(guarded, claims):
    guarded.token = jwt.PyJWS().encode(claims.encode(), SECRET)
    reply = guarded.call("GET", "/v1/top")
    assert reply.error == (401, "unauthorized") and "can't be read" in reply.message


ROUTES = {
    "read": ["GET /v1/top", "GET /v1/clicks", "GET /v1/ads/7/counts", "GET /v1/accounts/42/clicks"],
    "ingest": ["POST /v1/totals"],
    "finalize": [
        *(f"GET /v1/runs{rest}" for rest in ("", "/r", "/r/diff")),
        *(f"{method} /v1/runs/r" for method in ("PUT", "DELETE")),
        *(f"POST /v1/runs/r/{step}" for step in ("totals", "commit", "withdraw")),
    ],
    "admin": [
        *("GET /v1/status", "GET /v1/rejects", "PUT /v1/ads/7/owner"),
        *(f"POST /v1/admin/{what}" for what in ("compact", "backup", "kafka/seek")),
    ],
}


def test_each_route_needs_its_scope(guarded):
    def status(route, bearer):
        guarded.token = bearer
        return guarded.call(*route.split()).status

    for needed, routes in ROUTES.items():
        for route, scope in itertools.product(routes, ROUTES):
            allowed = status(route, token(f"openid {scope}")) not in (401, 403)
            assert allowed == (scope in (needed, "admin")), (route, scope)
            assert status(route, None) == 401
            assert (status(route, token(needed, [42])) == 403) == (needed != "read")
    assert status("GET /v1/nothing", None) == 401
    assert [status(f"GET {path}", None) for path in ("/healthz", "/readyz", "/metrics")] == [
        200
    ] * 3


def test_sighup_rotates_the_secrets_and_a_bad_file_changes_nothing(guarded):
    def reread(content, words):
        seen = guarded.log.count(words)
        (guarded.folder / "secrets").write_text(content)
        guarded.process.send_signal(signal.SIGHUP)
        wait_until(lambda: guarded.log.count(words) > seen)
        bearers = (f"bearer {token(secret=secret)}" for secret in (SECRET, NEXT))
        return [guarded.call("GET", "/v1/top", Authorization=b).status for b in bearers]

    assert reread(f"{NEXT}\n\n{SECRET}", "reread") == [200, 200]
    assert reread("hunter2\n", "stay as they were") == [200, 200] and "hunter2" not in guarded.log
    assert reread(f"# a comment long enough to be a secret\n{NEXT}", "a comment") == [200, 200]
    assert reread(NEXT, "reread") == [401, 200]


def test_a_token_that_was_used_before_still_keeps_to_its_times(new):
    now = int(time.time())
    server = guard(lambda config: new(config).set_clock(now))
    server.token = token(nbf=now + 10, exp=now + 20)
    for seconds, words in [(9, "not valid yet"), (10, ""), (19, ""), (20, "expired"), (19, "")]:
        reply = server.set_clock(now + seconds, leaps=True).call("GET", "/v1/schema")
        assert words in reply.message if words else reply.status == 200
    assert server.set_clock(now + 9, leaps=True).call("GET", "/v1/schema").status == 401


def test_a_token_that_was_used_before_ends_with_its_secret(guarded):
    def statuses():
        return {guarded.call("GET", "/v1/top").status for _ in range(20)}

    assert statuses() == {200}
    with ThreadPoolExecutor(4) as pool:
        meanwhile = [pool.submit(statuses) for _ in range(8)]
        (guarded.folder / "secrets").write_text(NEXT)
        guarded.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reread" in guarded.log)
        assert statuses() == {401}
    assert all(seen.result() <= {200, 401} for seen in meanwhile)


def test_a_known_signature_doesnt_vouch_for_other_claims(guarded):
    guarded.token = token(accounts=[1, *range(100, 200)], exp=4e9)
    assert guarded.valid() == 0
    other = token(accounts=[2, *range(100, 200)], exp=4e9)
    guarded.token = other.rpartition(".")[0] + "." + guarded.token.rpartition(".")[2]
    assert "not signed" in guarded.call("GET", "/v1/top").message


@pytest.mark.parametrize("count, padding", [(300, 0), (30, 150_000)])
def test_more_tokens_than_the_server_keeps_each_see_their_own_account(guarded, count, padding):
    guarded.send(*(row(ad=i, account=i, valid=i) for i in range(count)))
    bearers = [token(accounts=[i], note="x" * padding) for i in range(count)]
    for i in [*range(count), *reversed(range(count))]:
        guarded.token = bearers[i]
        assert guarded.valid() == i


@pytest.mark.parametrize("step", [2, 1000], ids=["many accounts", "few accounts"])
def test_a_token_sees_its_accounts_that_appear_later(guarded, step):
    def name(number):
        return number if number % 3 else f"a{number}"

    mine, admin, sent = range(0, 20_000, step), guarded.token, 0
    reader = token(accounts=[name(number) for number in mine])
    for end in (1, 2, 3, 1000, 1001, 15_000, 15_001):
        guarded.token = admin
        guarded.send(*(row(ad=i, campaign=i, account=name(i), valid=i) for i in range(sent, end)))
        guarded.compact()
        guarded.token, sent = reader, end
        assert guarded.valid() == sum(number for number in mine if number < end)
        for field in ("ad", "campaign"):
            assert guarded.valid(**{field: end - 1}) == (end - 1 if end - 1 in mine else 0)


def test_minted_tokens_suit_pyjwt_and_every_client_command(guarded, tmp_path, monkeypatch):
    config = ("--config", guarded.folder / "config.json")
    minted = cli("token", *config, "--accounts", "42,acme", "--expires", "2h").stdout.strip()
    claims = jwt.decode(minted, SECRET, ["HS256"])
    assert (claims["scope"], claims["accounts"]) == ("read", ["42", "acme"])
    assert abs(claims["exp"] - time.time() - 7200) < 600
    for flags in ((), ("--scope", "ingest", "--accounts", "42"), ("--scope", "root")):
        assert cli("token", *config, *flags).returncode == 2

    (tmp_path / "token").write_text(cli("token", *config, "--scope", "admin").stdout)
    (tmp_path / "rows").write_bytes(lines([row()]))
    bench = ("bench", "--seconds", "1", "/v1/top")
    for command in (("load", tmp_path / "rows"), ("query", "top"), ("runs", "list"), bench):
        assert "CLICKROLL_TOKEN" in guarded.cli(*command).stderr
        assert guarded.cli(*command, "--token-file", tmp_path / "token").returncode == 0
    monkeypatch.setenv("CLICKROLL_TOKEN", minted)
    assert guarded.cli("query", "top").returncode == 0
    assert "scope ingest" in guarded.cli("load", tmp_path / "rows").stderr


def test_cors_is_for_the_listed_origins(guarded):
    guarded.token = None
    preflight = guarded.call("OPTIONS", "/v1/top", Origin=SITE)
    assert (
        preflight.status == 204
        and "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    )
    assert (
        guarded.call("GET", "/v1/top", Origin=SITE).headers["Access-Control-Allow-Origin"] == SITE
    )
    for method in ("OPTIONS", "GET"):
        reply = guarded.call(method, "/v1/top", Origin=SITE + ".evil.example")
        assert reply.headers["Access-Control-Allow-Origin"] is None


def test_an_open_server_keeps_other_sites_out(new, server):
    for host in ("localhost:1", "LOCALHOST", "app.localhost", "127.0.0.2:80", "[::1]:8080"):
        assert server.call("GET", "/v1/top", Host=host).status == 200
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example", "[::2]"):
        assert server.call("GET", "/metrics", Host=host).error == (403, "forbidden")
    for origin in (OTHER_SITE, "null", "http://127.0.0.1:1"):
        assert server.call("POST", "/v1/totals", lines([row()]), Origin=origin).status == 403
    assert server.valid() == 0
    assert server.call("POST", "/v1/totals", lines([row()]), Origin=server.url).status == 200
    server.process.send_signal(signal.SIGHUP)
    assert server.valid() == 1

    waived = new()
    waived.flags.append("--no-auth")
    assert waived.start().call("GET", "/v1/top", Host="other.example").status == 200
    assert not new({"cors": {"origins": ["*"]}}).launch()
