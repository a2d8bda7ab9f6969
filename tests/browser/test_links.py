"""An ad's link through deploy/nginx.conf, from Chromium and from less polite clients."""

import pytest
from dashboard import tile
from links import SHOP, archived, link, outcomes, with_links
from nginx import Nginx
from playwright.sync_api import expect
from server import wait_until
from stand_in import stand_in

PUBLIC = "clicks.example"


@pytest.fixture
def server(new):
    """It has no auth and takes any Host, so nothing but nginx guards it."""
    server = with_links(new(), proxies=["127.0.0.1"])
    server.flags.append("--no-auth")
    return server.start()


@pytest.fixture
def front(tmp_path):
    started = []

    def start(*nodes):
        started.append(Nginx(tmp_path / "nginx", nodes))
        return started[-1]

    yield start
    for nginx in started:
        nginx.stop()


@pytest.fixture
def nginx(front, server):
    return front(server, server)


@pytest.fixture
def site():
    """A publisher and a shop in one: its URL, and the pages that it serves by path."""
    pages = {"/shop": "<h1>Shoes</h1>"}

    def serve(request):
        return 200, {"Content-Type": "text/html"}, pages.get(request.path, "").encode()

    with stand_in(serve) as url:
        yield url, pages


def test_a_click_lands_in_the_shop_and_shows_in_the_dashboard(page, server, nginx, site):
    url, pages = site
    ad = f"https://{PUBLIC}:{nginx.port}{link(url=f'{url}/shop')}"
    pages["/"] = f'<link rel="prefetch" href="{ad}"><a href="{ad}">Buy</a>'
    page.goto(url)
    wait_until(lambda: outcomes(server) == {"prefetch": 1})
    page.get_by_role("link").click()
    expect(page.get_by_role("heading")).to_have_text("Shoes")
    assert page.url == f"{url}/shop"
    page.goto(server.url)
    expect(tile(page, "Valid clicks")).to_have_text("1")
    (click,) = archived(server)
    assert click["agent"] == page.evaluate("navigator.userAgent")


@pytest.mark.parametrize("attribute", ['ping="{}"', "onclick=\"navigator.sendBeacon('{}', 'x')\""])
def test_a_page_that_navigates_by_itself_reports_its_click(page, server, nginx, site, attribute):
    url, pages = site
    report = attribute.format(f"https://{PUBLIC}:{nginx.port}{link()}")
    pages["/"] = f'<a href="/shop" {report}>Buy</a>'
    page.goto(url)
    page.get_by_role("link").click()
    expect(page.get_by_role("heading")).to_have_text("Shoes")
    wait_until(lambda: outcomes(server) == {"saved": 1})


def test_the_public_name_leads_to_nothing_else(server, nginx):
    token = link().removeprefix("/c/")
    paths = "/ /metrics /healthz /v1/top /v1/clicks /v1/admin/compact /web/main.js".split()
    ways = ("", "/c/..", "/c/%2e%2e", "/c/..%2f..", f"/c/{token}/../..", "//c//..", "/c/x%0a/../..")
    before = server.metrics()
    for method in ("GET", "POST"):
        for path in (way + path for way in ways for path in paths):
            assert nginx.ask(PUBLIC, method, path).status in (400, 404), path
    for end in ("%0d%0aX:%20y", "%0a", "%20HTTP/1.1", "/x"):
        assert nginx.ask(PUBLIC, "GET", f"/c/{token}{end}").status == 404
    after = server.metrics()
    changed = [name for name in after if "requests_total" in name and after[name] != before[name]]
    assert all("/metrics" in name for name in changed) and not outcomes(server)
    assert nginx.ask(PUBLIC, "GET", f"/v1/status/../../c/{token}").headers["Location"] == SHOP
    assert nginx.ask("clickroll.example", "GET", "/v1/top").status == 200


def test_a_viewer_cannot_choose_its_address_and_is_not_logged(server, nginx):
    lie = {"source": "127.0.0.9", "X-Forwarded-For": "192.0.2.1"}
    reply = nginx.ask(PUBLIC, "GET", link() + "?utm=1", **lie)
    assert (reply.status, reply.headers["Cache-Control"]) == (302, "no-store")
    assert not (nginx.folder / "access.log").read_text()
    assert nginx.ask("clickroll.example", "GET", link(), **lie).status == 404
    assert [click["ip"] for click in archived(server)] == ["127.0.0.9"]


def test_long_links_and_small_bodies_pass_on_one_connection(server, nginx):
    url = SHOP + " " * 11000 + "x"
    assert nginx.ask(PUBLIC, "GET", link(url=url)).headers["Location"] == url.replace(" ", "%20")
    for _ in range(5):
        assert nginx.ask(PUBLIC, "POST", link(), "GET /v1/status HTTP/1.1\r\n\r\n").status == 202
    assert nginx.ask(PUBLIC, "POST", link(), **{"Content-Length": "100000"}).status == 413
    assert outcomes(server) == {"saved": 6}
    wait_until(lambda: server.metrics()["connections"] == 2)  # nginx's, and the one that asks


def test_a_node_that_is_down_costs_no_click(new, server, front):
    other = with_links(new()).start()
    nginx = front(other, server)
    other.kill()
    for method, status in [("GET", 302), ("POST", 202)] * 2 + [("POST", 202)]:
        assert nginx.ask(PUBLIC, method, link()).status == status
    assert outcomes(server) == {"saved": 5}
