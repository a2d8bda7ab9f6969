"""clickroll sync copies profiles, between two real nodes."""

import pytest
from server import cli, lines, row
from stand_in import relay, stand_in

CONFIG = {"measures": [{"name": "cost", "decimals": 6}], "budgets": {"measure": "cost"}}
ACCOUNT = {"account": 42, "name": "Acme", "tz": "Asia/Kolkata", "currency": "INR"}
CAMPAIGN = {"account": 42, "campaign": 81, "name": "Sale", "daily_budget": 0.000001}
AD = {"account": 42, "campaign": 81, "ad": 7, "name": 'Red "boots"\n\x1b, 300×250'}


def describe(node, *rows):
    node.ok("POST", "/v1/profiles", lines(rows))


def stored(node):
    return sorted(node.call("GET", "/v1/profiles/stored").body.splitlines())


def owners(node):
    return sorted(node.call("GET", "/v1/owners").body.splitlines())


def sync_fully(source, target):
    """Syncs, and checks that a second sync finds nothing. Returns what the first printed."""
    done = cli("sync", source.url, target.url)
    assert (done.returncode, done.stderr) == (0, "")
    for flags in (["--check"], []):
        again = cli("sync", *flags, source.url, target.url)
        assert again.returncode == 0
        assert again.stdout == (
            f"{target.url} has the final runs, profiles and owners of {source.url}\n"
        )
    return done.stdout


def before_profiles(node):
    """The node as an earlier release would be."""
    missing = (404, {}, b'{"error":{"code":"not_found","message":"there is no route"}}')
    return stand_in(lambda asked: missing if "/profiles" in asked.path else relay(node, asked))


@pytest.fixture
def source(new):
    node = new(CONFIG).start()
    describe(node, ACCOUNT, CAMPAIGN, AD)
    return node


@pytest.fixture
def target(new):
    return new(CONFIG).start()


def test_it_copies_profiles_and_later_changes(source, target):
    done = cli("sync", "--check", source.url, target.url)
    assert (done.returncode, done.stdout) == (5, "would copy 3 profiles\n")
    assert not stored(target)
    assert sync_fully(source, target).startswith("copied 3 profiles\n")
    assert stored(target) == stored(source)

    describe(source, {**ACCOUNT, "tz": None}, {**AD, "name": None})
    assert sync_fully(source, target).startswith("copied 2 profiles\n")
    assert stored(target.kill().start()) == stored(source)


def test_a_profile_that_only_the_target_has_stays(source, target):
    describe(target, {"account": 1, "name": "Local"}, {**ACCOUNT, "name": "Stale"})
    sync_fully(source, target)
    assert set(stored(source)) < set(stored(target))


def test_pages_shrink_to_what_the_target_takes(new, source):
    describe(source, *({**AD, "ad": f"ad-{n}"} for n in range(500)))
    target = new({**CONFIG, "limits": {"body_bytes": 4096}}).start()
    assert sync_fully(source, target).startswith("copied 503 profiles\n")
    assert stored(target) == stored(source)


@pytest.mark.parametrize("has_rows", [False, True])
def test_a_former_accounts_profile_leaves_the_owner_right(source, target, has_rows):
    if has_rows:
        source.send(row())
        target.send(row())
    source.ok("PUT", "/v1/ads/7/owner", {"account": 43, "campaign": 90})
    describe(source, {"account": 43, "ad": 7, "name": "Bought"})
    sync_fully(source, target)
    assert (stored(target), owners(target)) == (stored(source), owners(source))


def test_what_the_target_has_erased_stays_away(source, target):
    describe(source, {"account": 1, "name": "Kept"}, *({**AD, "ad": n} for n in range(300)))
    assert target.cli("erase", "--account", 42).returncode == 0
    done = cli("sync", source.url, target.url)
    assert done.returncode == 0 and done.stdout.startswith("copied 1 profile\n")
    assert "profile" not in done.stderr and len(stored(target)) == 1
    assert cli("sync", "--check", source.url, target.url).returncode == 0


def test_a_rejected_profile_is_reported_and_the_rest_copied(new, source):
    target = new({**CONFIG, "budgets": {"measure": "valid"}}).start()
    done = cli("sync", source.url, target.url)
    assert done.returncode == 5 and len(stored(target)) == 2
    assert '"campaign":81' in done.stderr and "profiles left alone: 1" in done.stderr


@pytest.mark.parametrize("older, code", [("source", 0), ("target", 5)])
def test_a_node_of_an_earlier_release_still_syncs_the_rest(source, target, older, code):
    source.send(row())
    target.send(row())
    source.ok("PUT", "/v1/ads/7/owner", {"account": 43})
    with before_profiles(source if older == "source" else target) as url:
        done = cli("sync", *((url, target.url) if older == "source" else (source.url, url)))
    assert done.returncode == code and ("upgrade it" in done.stderr) == bool(code)
    assert owners(target) == owners(source)


def test_a_node_of_a_release_with_no_sync_is_named_as_such(new):
    with stand_in(lambda asked: (200, {}, b'{"dimensions":["country","device"]}')) as old:
        done = cli("sync", new().start().url, old)
    assert done.returncode == 1 and "upgrade it first" in done.stderr
