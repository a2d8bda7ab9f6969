"""/c/{token}: what a browser gets, and what is recorded."""

import base64
import hmac
import json
import signal
import socket
import time
from contextlib import ExitStack, suppress

import jwt
import pytest
from links import SECRET, SHOP, archived, link, outcomes, with_links
from server import DAY, at, cli, lines, row, wait_until

NOW, NEXT, AUTH_SECRET = at("2024-10-14T10:00:07"), "n" * 64, "a" * 64
COST = {"name": "cost", "decimals": 6, "money": True}


@pytest.fixture
def server(new):
    return with_links(new({"measures": [COST]})).start()


def follow(server, path, method="GET", body=None, **headers):
    """The status and the Location."""
    reply = server.call(method, path, body, **headers)
    assert reply.headers.get_all("Cache-Control") == ["no-store"]
    return reply.status, reply.headers["Location"]


def totals(server, **params):
    server.compact()
    today = (server.now or int(time.time())) // 86400 * 86400
    span = {"from": today - 86400, "to": today + 2 * 86400, "granularity": "total"}
    return server.get("/v1/clicks", {**span, **params})["totals"]


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def request(path, *headers, method="GET"):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: x", *headers, "", ""]).encode("latin-1")


def raw_reply(server, path, *headers):
    with connect(server) as connection:
        connection.sendall(request(path, *headers, "Connection: close"))
        return connection.makefile("rb").read()


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def signed(claims, header=b'{"alg":"HS256"}'):
    """For what a JWT library wouldn't write."""
    text = f"{base64url(header)}.{base64url(claims)}"
    return f"/c/{text}.{base64url(hmac.digest(SECRET.encode(), text.encode(), 'sha256'))}"


def hang_up(server, awaited):
    before = server.log.count(awaited)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.log.count(awaited) > before)


def with_auth(server):
    (server.folder / "secrets").write_text(AUTH_SECRET)
    server.config["auth"] = {"secret_file": "secrets"}
    server.token = admin_token(AUTH_SECRET)
    return server


def admin_token(secret):
    return jwt.encode({"scope": "admin", "accounts": "*", "exp": time.time() + 600}, secret)


def test_the_claims_and_the_request_make_the_click(new):
    server = with_links(new({"measures": [COST]})).set_clock(NOW).start()
    fields = {"id": "imp-1", "ad": 7, "account": 42, "campaign": 81, "country": "US", "cost": 0.5}
    path = link(**fields, iat=NOW - 6.75, slot="top")
    assert follow(server, path, **{"User-Agent": "Browser/1.0"}) == (302, SHOP)
    (click,) = archived(server)
    assert click.pop("time").startswith("2024-10-14T10:00:07") and click.pop("viewer")
    facts = {"shown": "2024-10-14T10:00:00.25Z", "ip": "127.0.0.1", "agent": "Browser/1.0"}
    assert click == {**fields, **facts, "event": "click", "url": SHOP, "slot": "top"}
    assert totals(server, account=42, country="US") == {"valid": 1, "invalid": 0, "cost": 0.5}


def test_no_claim_takes_the_place_of_what_the_server_knows(new):
    server = with_links(new()).set_clock(NOW).start()
    claims = {"time": "2020-01-01T00:00:00Z", "shown": NOW - 999, "ip": "192.0.2.1", "agent": "x"}
    assert follow(server, link(**claims, iat=NOW - 7), **{"User-Agent": "Real"})[0] == 302
    (click,) = archived(server)
    assert click["time"].startswith("2024-10-14T10:00:07")
    assert [click[name] for name in ("shown", "ip", "agent")] == [
        "2024-10-14T10:00:00Z",
        "127.0.0.1",
        "Real",
    ]


def test_a_link_counts_once_and_its_click_is_saved_before_the_reply(server):
    path = link()
    assert follow(server, path) == (302, SHOP)
    assert totals(server.kill().start())["valid"] == 1
    assert follow(server, path) == (302, SHOP)
    assert (totals(server)["valid"], len(archived(server))) == (1, 2)


def test_a_link_that_was_shown_over_a_day_ago_leads_on_but_is_invalid(new):
    config = {"dimensions": ["reason"], "measures": [COST], "rules": {"dimension": "reason"}}
    server = with_links(new(config)).set_clock(NOW).start()
    for times in ({"iat": NOW - 86400}, {"iat": NOW - 86401}, {"iat": NOW - 9, "exp": NOW - 1}):
        assert follow(server, link(**times, cost=1)) == (302, SHOP)
    assert totals(server) == {"valid": 1, "invalid": 2, "cost": 1}
    assert totals(server, reason="expired")["invalid"] == 2
    assert outcomes(server) == {"saved": 1, "expired": 2}
    assert follow(server, link(iat=NOW - 9, exp=str(NOW - 1))) == (400, None)


def test_the_link_command_names_a_claim_that_counts_for_nothing(server):
    config = ["--config", server.folder / "config.json"]
    made = cli(
        "link", *config, "--ad", 7, "--url", SHOP, "contry=US", "device=tv", "exp=4000000000"
    )
    assert made.returncode == 0 and made.stdout.startswith("/c/")
    assert made.stderr.count("\n") == 1 and '"contry"' in made.stderr


def test_a_bad_signature_claim_or_url_leads_nowhere(server):
    header, claims, signature = link().split(".")
    others = link(url="https://evil.example").split(".")[1]
    text = json.dumps({"id": "a", "ad": 7, "url": SHOP, "iat": int(time.time())}).encode()
    assert follow(server, signed(text), "HEAD") == (302, SHOP)
    urls = ["", "javascript:alert(1)", "data:text/html,x", "ftp://a.example", "//a.example", "/x"]
    urls += ["http://", "https:///x", "https://\\a.example", "https:a.example", f" {SHOP}", 7]
    paths = [
        *("/c/", "/c/x", "/c/..", "/c/../v1/status", f"/c/{SHOP}", "/c/%0d%0aLocation:%20x"),
        *(f"{header}.{claims}{end}" for end in ("", ".", f".{signature[:-1]}", f".{signature}/")),
        f"{header}.{others}.{signature}",
        link(NEXT),
        link(None, "none"),
        link(algorithm="HS512"),
        signed(text, b'{"alg":"none"}'),
        signed(text[:-1]),
        signed(b"[]"),
        signed(text[:-1] + b',"url":"https://evil.example"}'),
        *(link(**{name: None}) for name in ("id", "ad", "url", "iat")),
        *(link(url=url) for url in [*urls, [SHOP]]),
        *(link(iat=iat) for iat in ("yesterday", -1, True, time.time() + 7200)),
        *(link(id=""), link(ad=""), link(ad={}), link(cost="much"), link(cost=-1)),
        link(padding="x" * 16384),
    ]
    for path in paths:
        for method in ("GET", "HEAD", "POST"):
            assert follow(server, path, method) == (400, None), path
    assert outcomes(server) == {"bad_link": 3 * len(paths), "head": 1}
    assert not archived(server)


def test_no_change_to_a_token_goes_unnoticed(server, rng):
    path = link()
    for place in range(len("/c/"), len(path)):
        other = rng.choice([c for c in "ABab01-_.=" if c != path[place]])
        assert follow(server, path[:place] + other + path[place + 1 :]) == (400, None)


def test_nothing_can_add_a_header_or_choose_the_location(server):
    for control in ("\r\n", "\n", "\r", "\0", "\t", "\x7f"):
        reply = raw_reply(server, link(url=f"{SHOP}{control}Set-Cookie: a=b"))
        assert reply.startswith(b"HTTP/1.1 400") and b"Set-Cookie" not in reply
    for url, location in {
        "https://a.example/%0d%0aSet-Cookie:a=b": "https://a.example/%0d%0aSet-Cookie:a=b",
        "HTTP://a.example/é \u010d\u010a\x85": "HTTP://a.example/%C3%A9%20%C4%8D%C4%8A%C2%85",
        "https://a.example/" + "é" * 1900: "https://a.example/" + "%C3%A9" * 1900,
    }.items():
        assert follow(server, link(url=url)) == (302, location)
    evil = "https://evil.example"
    headers = [f"{name}: {evil}" for name in ("Location", "Referer", "Origin", "X-Forwarded-Host")]
    for query in (f"?url={evil}", "?%zz&a=1&a=2", "?", "?x=%0d%0aLocation:evil"):
        reply = raw_reply(server, link(URL=evil, Location=evil) + query, *headers)
        assert f"\r\nLocation: {SHOP}\r\n".encode() in reply and b"evil" not in reply


def test_no_agent_spoils_its_click(server):
    agents = ['x","invalid":true,"ad":8,"y":"', "\\", "\xff\xfe\xc3", "a\tb", "x" * 30000, ""]
    for agent in agents:
        assert raw_reply(server, link(), f"User-Agent: {agent}").startswith(b"HTTP/1.1 302")
    assert totals(server, ad=7)["valid"] == len(agents)
    assert set(agents[:2]) <= {click.get("agent") for click in archived(server)}


def test_a_beacon_is_a_click_whatever_its_body(server):
    bodies = {None: None, "text/ping": "PING", "application/json": '{"ad":8,"cost":9}'}
    for kind, body in bodies.items():
        headers = {"Origin": "https://news.example", **({"Content-Type": kind} if kind else {})}
        assert follow(server, link(), "POST", body, **headers) == (202, None)
    assert totals(server, ad=7) == {"valid": 3, "invalid": 0, "cost": 0}


def test_only_a_real_click_is_recorded(server):
    path = link()
    assert follow(server, path, "HEAD") == (302, SHOP)
    for name, value in [
        ("Sec-Purpose", "prefetch"),
        ("sec-purpose", "prefetch;prerender"),
        ("Purpose", "Prefetch"),
        ("X-Moz", "prefetch"),
    ]:
        assert follow(server, path, **{name: value}) == (403, None)
    for method, status in {"OPTIONS": 204, "PUT": 405, "DELETE": 405}.items():
        assert follow(server, path, method) == (status, None)
    assert outcomes(server) == {"head": 1, "prefetch": 4} and not archived(server)
    assert follow(server, path) == (302, SHOP) and totals(server)["valid"] == 1


@pytest.mark.parametrize("has_auth", [False, True])
def test_it_needs_no_authorization_and_takes_any_host_or_origin(new, has_auth):
    server = with_links(with_auth(new()) if has_auth else new()).start()
    server.token = None
    strangers = [{"Host": "clicks.example"}, {"Origin": "https://news.example"}, {"Origin": "null"}]
    for headers in [*strangers, {"Authorization": "Bearer nonsense"}]:
        assert follow(server, link(), **headers) == (302, SHOP)
    assert server.call("GET", "/v1/status", Host="clicks.example").status in (401, 403)


def test_without_a_secret_there_is_no_such_route(new):
    server = new().start()
    for method in ("GET", "POST"):
        assert server.call(method, link()).error == (404, "not_found")


def test_secrets_are_rotated_by_sighup(server):
    secrets, reread = server.folder / "click-secrets", "reread the secret file of links"

    def statuses():
        return [follow(server, link(secret))[0] for secret in (SECRET, NEXT)]

    secrets.write_text(f"{NEXT}\n{SECRET}\n")
    assert statuses() == [302, 400]
    hang_up(server, reread)
    assert statuses() == [302, 302]
    secrets.write_text("short\n")
    hang_up(server, "stay as they were")
    assert statuses() == [302, 302]
    secrets.write_text(f"{NEXT}\n")
    hang_up(server, reread)
    assert statuses() == [400, 302]
    assert SECRET not in server.log and NEXT not in server.log


def test_links_and_auth_never_share_a_secret(new):
    server = with_links(with_auth(new()))
    (server.folder / "secrets").write_text(f"{AUTH_SECRET}\n{SECRET}\n")
    assert not server.launch() and server.process.returncode == 2 and "in common" in server.log
    with_auth(server).start()
    for name in ("secrets", "click-secrets"):
        with_links(with_auth(server))
        (server.folder / name).write_text(f"{AUTH_SECRET}\n{SECRET}\n")
        hang_up(server, "in common")
        assert follow(server, link(AUTH_SECRET)) == (400, None)
        forged = f"Bearer {admin_token(SECRET)}"
        assert server.call("GET", "/v1/status", Authorization=forged).status == 401


def test_a_broken_file_of_link_secrets_does_not_let_auth_take_one_that_is_in_use(new):
    server = with_links(with_auth(new())).start()
    (server.folder / "click-secrets").write_text("short\n")
    (server.folder / "secrets").write_text(f"{AUTH_SECRET}\n{SECRET}\n")
    for _ in range(2):  # the second is logged after all of the first is done
        hang_up(server, "the secrets of links stay as they were")
    assert follow(server, link())[0] == 302
    forged = f"Bearer {admin_token(SECRET)}"
    assert server.call("GET", "/v1/status", Authorization=forged).status == 401


FORWARDED = [
    ([], "127.0.0.1"),
    (["203.0.113.9"], "203.0.113.9"),
    (["192.0.2.1, 203.0.113.9"], "203.0.113.9"),
    (["192.0.2.1,203.0.113.9, 10.0.0.2 ,10.0.0.1"], "203.0.113.9"),
    (["192.0.2.1", "203.0.113.9"], "203.0.113.9"),
    (["192.0.2.1, 203.0.113.9", "10.0.0.3, 10.0.0.2", "10.0.0.1"], "203.0.113.9"),
    (["10.0.0.5, 203.0.113.9"], "203.0.113.9"),
    (["10.0.0.2, 10.0.0.1"], "10.0.0.2"),
    (["203.0.113.9:4711"], "203.0.113.9"),
    (["[2001:DB8::1]:4711, fd00::1"], "2001:db8::1"),
    (["203.0.113.9, ::ffff:10.0.0.1"], "203.0.113.9"),
    (["192.0.2.1, unknown, 10.0.0.1"], "10.0.0.1"),
    (["192.0.2.1", '"}'], "127.0.0.1"),
]


@pytest.mark.parametrize("trusted", [["127.0.0.1"], []])
def test_forwarded_addresses_are_believed_only_as_far_as_the_proxies(new, trusted):
    server = with_links(new(), proxies=["10.0.0.0/8", "fd00::/8", *trusted]).start()
    for ad, (values, _) in enumerate(FORWARDED):
        raw_reply(server, link(ad=ad), *(f"x-forwarded-for: {value}" for value in values))
    want = {ad: ip if trusted else "127.0.0.1" for ad, (_, ip) in enumerate(FORWARDED)}
    assert {click["ad"]: click["ip"] for click in archived(server)} == want


def test_a_full_disk_loses_the_click_but_not_the_viewer(new):
    server = with_links(new()).set_clock(NOW).set_quota(10**9).start()
    assert follow(server, link(iat=NOW)) == (302, SHOP)
    server.compact()
    server.set_quota(0)
    for _ in range(3):
        assert follow(server, link(iat=NOW)) == (302, SHOP)
    assert outcomes(server) == {"saved": 1, "unsaved": 3}
    assert server.log.count("not saved") == 1
    server.set_quota(10**9)
    assert follow(server, link(iat=NOW)) == (302, SHOP)
    assert outcomes(server) == {"saved": 2, "unsaved": 3}
    assert totals(server.kill().start())["valid"] == 2


def test_an_erased_ad_or_account_leads_on_and_leaves_nothing(server):
    server.send(row(), row(ad=8, account=43))
    server.ok("POST", "/v1/admin/erase", {"ad": 7})
    server.ok("POST", "/v1/admin/erase", {"account": 43})
    for claims in ({"ad": 7}, {"ad": 9, "account": 43}, {"ad": 10}):
        assert follow(server, link(**claims)) == (302, SHOP)
    assert [click["ad"] for click in archived(server)] == [10]
    assert outcomes(server) == {"erased": 2, "saved": 1}


@pytest.mark.parametrize("kinds", [{"click": ["click"]}, {"tap": ["click"]}, {}])
def test_with_events_a_redirect_is_always_a_click(new, kinds):
    config = {"measures": ["impressions"], "events": {"view": ["impressions"], **kinds}}
    server = with_links(new(config)).set_clock(NOW).start()
    view = {"id": "imp-1", "ad": 7, "event": "view"}
    assert server.call("POST", "/v1/clicks", lines([view])).status == 202
    for claims in (view, {"event": "other"}, {}):
        assert follow(server, link(**claims, iat=NOW)) == (302, SHOP)
    want = {"valid": 3, "invalid": 0, "impressions": 1}
    assert totals(server) == want
    server.set_clock(NOW + 86400)
    assert server.ok("POST", "/v1/admin/recount", DAY)["totals"] == want


def test_the_command_signs_with_the_first_secret(server):
    order = ["link", "--config", server.folder / "config.json", "--ad", 7, "--url", SHOP]
    paths = [cli(*order, "account=42", "country=US", "cost=0.5").stdout.strip() for _ in range(2)]
    assert [follow(server, path) for path in paths] == [(302, SHOP)] * 2
    assert totals(server, account=42, country="US") == {"valid": 2, "invalid": 0, "cost": 1}

    (server.folder / "click-secrets").write_text(f"{NEXT}\n{SECRET}\n")
    token = cli(*order, "id=imp-1").stdout.strip().removeprefix("/c/")
    claims = jwt.decode(token, NEXT, ["HS256"])
    assert abs(claims.pop("iat") - time.time()) < 60
    assert claims == {"id": "imp-1", "ad": 7, "url": SHOP}

    for wrong in (
        order[:-2],
        [*order[:-1], "javascript:x"],
        [*order, "cost=much"],
        [*order, "account"],
        ["link", *order[3:]],
    ):
        done = cli(*wrong)
        assert (done.returncode, done.stdout) == (2, "") and done.stderr, wrong


def send_what_fits(connection, data):
    with suppress(BlockingIOError, ConnectionError):
        connection.send(data)


def test_slow_and_greedy_clients_keep_nobody_from_a_redirect(server):
    path, long_reply = link(ad="greedy"), link(ad="greedy", url=SHOP + "x" * 10000)
    large = request(path, "Content-Length: 8000000", method="POST")
    chunked = request(path, "Transfer-Encoding: chunked", method="POST")
    # How many there are of each kind, what each sends first, and what it sends in every round.
    kinds = [
        (100, b"", b""),
        (100, request(path)[:-2] + b"X-Drip: ", b"x"),
        (20, request(path, "Content-Length: 999", method="POST"), b"x"),
        (4, large, b"x" * 500_000),
        (4, chunked, b"1\r\nx\r\n" * 5000),
        (4, b"", request(path) * 100),
        (4, b"", request("/c/forged") * 1000),
        (4, b"", request(long_reply, method="HEAD") * 40),
    ]
    with ExitStack() as stack:
        others = []
        for count, first, again in kinds:
            for _ in range(count):
                connection = stack.enter_context(connect(server))
                connection.sendall(first)
                connection.setblocking(False)
                others.append((connection, again))
        for _ in range(12):
            for connection, again in others:
                send_what_fits(connection, again)
            for _ in range(4):  # so that every event loop gets one
                assert follow(server, link()) == (302, SHOP)
    assert totals(server, ad=7)["valid"] == 48
    assert totals(server, ad="greedy")["valid"] == 1


def test_pipelined_links_are_answered_in_order(server):
    urls = [f"https://shoes.example/{number}" for number in range(50)]
    methods = ["GET", "HEAD"] * 25
    asked = b"".join(request(link(url=u), method=m) for u, m in zip(urls, methods, strict=True))
    with connect(server) as connection:
        connection.sendall(asked + request("/c/last", "Connection: close"))
        replies = connection.makefile().read().splitlines()
    assert [line.split()[1] for line in replies if line.startswith("Location:")] == urls
    assert totals(server)["valid"] == 25
