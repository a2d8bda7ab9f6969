"""Profiles: how they are written, listed, kept and erased."""

import csv
import gzip
import io
import json
from urllib.parse import urlencode

import pytest
from clicks import click
from counting import collect, files_with, grouped, recounted, warned
from server import DAY, at, cli, lines, row

CONFIG = {
    "measures": [{"name": "cost", "decimals": 2, "money": True}],
    "budgets": {"measure": "cost"},
    "backup_dir": "backups",
}
ACCOUNT, CAMPAIGN = {"account": 42}, {"account": 42, "campaign": 81}
AD = {**CAMPAIGN, "ad": 7}
SHOP = [
    {**ACCOUNT, "name": "Acme Shoes", "tz": "Asia/Kolkata", "currency": "INR"},
    {**CAMPAIGN, "name": "Autumn sale", "daily_budget": 500.25, "total_budget": 12000},
    {**AD, "name": 'Red "boots", 300×250; é'},
]
# It shares no substring with anything, so that it stays whole in a compressed file.
SECRET_NAME = "QZXJWKVYPLMGHBFN"


@pytest.fixture
def server(new):
    return new(CONFIG).start()


def post(server, body, **params):
    body = lines(body) if isinstance(body, list) else body
    body = body.encode() if isinstance(body, str) else body
    return server.call("POST", f"/v1/profiles?{urlencode(params)}".rstrip("?"), body)


def write(server, *profiles):
    return server.ok("POST", "/v1/profiles", lines(profiles))


def listed(server, **params):
    return server.get("/v1/profiles", params)["profiles"]


def names(server, **params):
    return [profile["name"] for profile in listed(server, **params)]


def codes(reply):
    return [error["code"] for error in reply.json["errors"]]


def test_a_row_describes_its_narrowest_id_and_a_replay_changes_nothing(server):
    assert write(server, *SHOP[::-1]).items() >= {"accepted": 3, "raised": 3, "rejected": 0}.items()
    assert write(server, *SHOP).items() >= {"accepted": 3, "raised": 0}.items()
    assert listed(server) == SHOP
    assert [listed(server, kind=kind) for kind in AD] == [[profile] for profile in SHOP]


def test_a_field_that_is_left_out_or_empty_is_kept_and_a_null_clears_it(server):
    write(server, *SHOP)
    blanks = {**ACCOUNT, "name": "", "tz": "  "}, {**CAMPAIGN, "daily_budget": ""}, AD
    assert write(server, *blanks)["raised"] == 0 and listed(server) == SHOP
    changes = [{"tz": None}, {"daily_budget": 0, "total_budget": None}, {"name": None}]
    rows = [ids | change for ids, change in zip((ACCOUNT, CAMPAIGN, AD), changes, strict=True)]
    assert write(server, *rows)["raised"] == 3
    assert listed(server) == [old | change for old, change in zip(SHOP, changes, strict=True)]
    assert listed(server, q="boots") == []


def test_no_cell_of_a_csv_file_clears_a_field(server):
    write(server, *SHOP)
    reply = post(server, 'account,name,tz,currency\n42,,null,\\N\n42,"",,\n').json
    assert (reply["accepted"], reply["raised"]) == (2, 0) and listed(server) == SHOP


def test_rows_for_one_id_apply_in_the_order_of_the_body(server):
    first = {**ACCOUNT, "name": "First", "tz": "Asia/Tokyo", "currency": "jpy"}
    reply = write(server, first, {**ACCOUNT, "name": " Second "}, {**ACCOUNT, "tz": None})
    assert (reply["accepted"], reply["raised"]) == (3, 1)
    assert listed(server) == [{**ACCOUNT, "name": "Second", "tz": None, "currency": "JPY"}]


BAD_ROWS = [
    ({"campaign": 81, "name": "x"}, "missing_field", "account"),
    ({"account": None, "ad": 7, "name": "x"}, "missing_field", "account"),
    ({"account": -1, "name": "x"}, "bad_value", "account"),
    ({**ACCOUNT, "name": "é" * 256 + "x"}, "bad_value", "512 bytes"),
    ({**ACCOUNT, "name": "a\0b"}, "bad_value", "NUL"),
    ({**ACCOUNT, "name": ["x"]}, "bad_value", "not text"),
    ({**ACCOUNT, "name": "x", "Name": "y"}, "bad_value", "name"),
    ({**ACCOUNT, "name": "x", "tz": "Mars/Base"}, "bad_value", "Mars/Base"),
    ({**ACCOUNT, "currency": "EURO"}, "bad_value", "three letters"),
    ({**ACCOUNT, "currency": "€"}, "bad_value", "three letters"),
    ({**ACCOUNT, "daily_budget": 5}, "bad_value", "for a campaign"),
    ({**AD, "total_budget": 5}, "bad_value", "for a campaign"),
    ({**CAMPAIGN, "tz": "UTC"}, "bad_value", "for an account"),
    ({**AD, "currency": "EUR"}, "bad_value", "for an account"),
    ({**CAMPAIGN, "daily_budget": -1}, "bad_value", "daily_budget"),
    ({**CAMPAIGN, "total_budget": "lots"}, "bad_value", "total_budget"),
    ({**CAMPAIGN, "total_budget": 2814749767106.56}, "bad_value", "total_budget"),
    ({**AD, "account": 43, "name": "x"}, "owner_conflict", "/v1/ads/"),
    ({**AD, "campaign": 82, "name": "x"}, "owner_conflict", "/v1/ads/"),
]


def test_a_bad_row_is_rejected_whole_with_its_cause_and_the_good_ones_are_stored(server):
    write(server, *SHOP)
    longest = {"account": 44, "name": "é" * 256, "tz": None, "currency": None}
    bad = lines(profile for profile, _, _ in BAD_ROWS)
    reply = post(server, bad + b'{"account":42,\n' + lines([longest]))
    assert reply.error == (422, "rows_rejected")
    assert codes(reply) == [code for _, code, _ in BAD_ROWS] + ["malformed"]
    for line, (_, _, words) in enumerate(BAD_ROWS, 1):
        error = reply.json["errors"][line - 1]
        assert error["line"] == line and words in error["message"]
    assert listed(server) == [*SHOP, longest]
    kept = [reject["row"] for reject in server.kill().start().ok("GET", "/v1/rejects")["rejects"]]
    assert kept[:0:-1] == bad.decode().splitlines()


def test_a_name_in_a_legacy_encoding_is_rejected_with_the_fix(server):
    reply = post(server, "account,name\n42,Café\n43,Tea\n".encode("cp1252"))
    assert codes(reply) == ["bad_value"] and "UTF-8" in reply.json["errors"][0]["message"]
    assert names(server) == ["Tea"]


def test_a_body_that_cannot_be_read_stores_nothing(server):
    for body in ("campaign,name\n81,Autumn\n", '[{"account":42,"name":"x"},'):
        assert post(server, body).error == (400, "bad_body")
    assert post(server, SHOP, chek="true").error == (400, "bad_parameter")
    assert post(server, "").json["accepted"] == 0 and listed(server) == []


def test_a_new_ad_without_a_campaign_is_warned_of(server):
    assert warned(write(server, AD)) == warned(write(server, {**ACCOUNT, "ad": 7})) == []
    assert warned(write(server, {**ACCOUNT, "ad": 8, "name": "Loose"})) == ["no_campaign"]
    assert codes(server.post(lines([row(ad=8)]))) == ["owner_conflict"]


def test_a_budget_that_nothing_spends_is_kept_and_warned_of(new):
    server = new().start()
    assert warned(write(server, {**CAMPAIGN, "name": "Autumn"})) == []
    assert warned(write(server, {**CAMPAIGN, "daily_budget": 0.000001})) == ["no_budget_measure"]
    assert listed(server, kind="campaign")[0]["daily_budget"] == 0.000001


def test_a_budget_is_read_as_its_measure_is(server):
    post(server, 'account,campaign,daily_budget,total_budget\n42,81,0.125,"12,000.50"\n')
    [campaign] = listed(server, kind="campaign")
    assert (campaign["daily_budget"], campaign["total_budget"]) == (0.12, 12000.5)


def test_a_check_gives_the_reply_of_a_write_and_changes_nothing(server):
    write(server, *SHOP)
    loose = {"account": 43, "ad": 8, "name": "Loose"}
    body = [SHOP[0], {**AD, "name": "New"}, {**AD, "account": 43}, loose, {**loose, "account": 44}]
    checked = post(server, body, check="true")
    assert listed(server) == SHOP and server.ok("GET", "/v1/rejects")["rejects"] == []
    written = post(server, body)
    assert checked.error == written.error == (422, "rows_rejected")
    assert checked.json | {"error": None} == written.json | {"error": None}
    assert (checked.json["raised"], codes(checked)) == (2, ["owner_conflict"] * 2)


def sheet(header=None, **dialect):
    """SHOP, as a spreadsheet saves it."""
    fields = [*AD, "name", "tz", "currency", "daily_budget", "total_budget"]
    text = io.StringIO()
    rows = [[profile.get(field) for field in fields] for profile in SHOP]
    csv.writer(text, **dialect).writerows([header or fields, *rows])
    return text.getvalue()


TITLES = ["Account ID", "Campaign ID", "Ad ID", "Name", "TZ", "Currency", "Daily budget"]
FILES = {
    "array": json.dumps(SHOP, indent=2, ensure_ascii=False),
    "lines with a BOM": b"\xef\xbb\xbf" + lines(SHOP).replace(b"\n", b"\r\n\r\n"),
    "envelopes": lines({"schema": {}, "payload": profile} for profile in SHOP),
    "gzipped": gzip.compress(sheet().encode()),
    "BOM": sheet().encode("utf-8-sig"),
    "UTF-16 with tabs": sheet(delimiter="\t").encode("utf-16"),
    "semicolons": sheet(delimiter=";"),
    "sep line": "sep=;\r\n" + sheet(delimiter=";"),
    "decimal comma": sheet(delimiter=";").replace("500.25", "500,25"),
    "all quoted": sheet(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "titled": "Campaign list\nAccount,Acme\n\n" + sheet([*TITLES, "Total budget"]),
    "empty rows": sheet().replace("\r\n", "\r\n,,,,,,,\r\n"),
    "total row": sheet() + "Total,,,,,,500.25,12000\r\n",
    "footer": sheet() + "\r\nExported by Ads Manager\r\n",
    "ids as floats": sheet().replace("81,", "81.0,"),
}


@pytest.mark.parametrize("form", FILES)
def test_a_file_is_read_as_people_save_it(server, form):
    reply = post(server, FILES[form])
    assert (reply.status, reply.json.get("ignored")) == (200, []), reply.body
    assert listed(server) == SHOP


def test_a_name_that_starts_with_total_is_no_total_row(server):
    reply = post(server, "name,account,campaign\nTotal Wine,42,\nTotal,42,81\nTotal: 2 rows,,\n")
    assert (reply.status, names(server)) == (200, ["Total Wine", "Total"])


def test_the_configs_fields_and_ignore_apply_to_the_ids_only(new):
    config = {"fields": {"ad": "creative.id", "country": "name"}, "ignore": ["currency", "notes"]}
    server = new(config).start()
    ad = {**CAMPAIGN, "creative": {"id": 7}, "name": SHOP[2]["name"], "notes": "x", "colour": "red"}
    assert write(server, *SHOP[:2], ad)["ignored"] == ["colour"]
    assert listed(server) == SHOP


def test_strict_rejects_an_unknown_field_unless_it_is_ignored(new):
    server = new({"strict": True}).start()
    body = [{**SHOP[0], "colour": "red"}]
    assert codes(post(server, body)) == ["unknown_field"] and listed(server) == []
    assert post(server, body, ignore="colour").status == 200 and listed(server) == SHOP[:1]


def test_after_an_ads_profile_its_totals_need_name_only_the_ad(server):
    write(server, SHOP[2])
    server.kill().start()
    assert codes(server.post(lines([row(account=43)]))) == ["owner_conflict"]
    server.send(row(valid=5, account=None, campaign=None))
    assert (grouped(server, "account"), grouped(server, "campaign")) == ({42: 5}, {81: 5})


def test_after_an_ads_profile_its_clicks_need_name_only_the_ad_also_in_a_recount(server):
    write(server, SHOP[2])
    collect(server, *(click(id=n, account=None, campaign=None) for n in range(3)))
    recounted(server)
    for source in ("stream", "final"):
        owners = [grouped(server, kind, source=source) for kind in ("account", "campaign")]
        assert owners == [{42: 3}, {81: 3}], source


def test_a_moved_ad_keeps_its_name_only_within_its_account(server):
    write(server, SHOP[2])
    server.send(row())
    server.ok("PUT", "/v1/ads/7/owner", {**ACCOUNT, "campaign": 82})
    assert listed(server, kind="ad") == [{**SHOP[2], "campaign": 82}]
    server.ok("PUT", "/v1/ads/7/owner", {"account": 43, "campaign": 82})
    assert names(server, kind="ad", account=43) == [None]
    assert names(server, kind="ad", account=42) == [SHOP[2]["name"]]


def test_ids_without_a_profile_are_listed_in_order_and_in_pages(server):
    owners = [(9, 81, 100), (42, 9, 99), (42, 81, 8), (42, 81, 10), ("acme", 81, 1)]
    ads = [dict(zip(AD, ids, strict=True)) for ids in owners]
    server.send(*(row(**ad) for ad in ads[:0:-1]))
    write(server, {**ads[0], "name": "Named"})
    everything = [{**ads[0], "name": "Named"}, *({**ad, "name": None} for ad in ads[1:])]
    assert listed(server, kind="ad") == everything
    assert listed(server, kind="ad", n=2, offset=2) == everything[2:4]
    assert listed(server, kind="ad", campaign=81, **{"account!": "9,acme"}) == everything[2:4]
    assert listed(server, kind="ad", n=1, ids="string")[0]["ad"] == "100"
    for bad in ({"n": 0}, {"n": 10001}, {"kind": "ads"}, {"q": "x" * 513}, {"country": "US"}):
        assert server.ask("/v1/profiles", bad).error == (400, "bad_parameter"), bad


def test_a_search_matches_any_part_of_a_name_in_any_case_or_a_whole_id(server):
    known = ["Große Straße", "İSTANBUL ılık", "ΟΔΟΣ", "Cafe\u0301 Ёлка", "東京の靴 👢", "50% (a.b)"]
    write(server, *({**AD, "ad": 100 + n, "name": name} for n, name in enumerate(known)))
    searches = [
        ["STRASSE", "roß", "100"],
        ["istanbul", "ILIK"],
        ["οδος", "δοσ"],
        ["CAFÉ", "ёЛКА"],
        ["京の", "👢"],
        ["%", "(A.B"],
    ]
    for name, words in zip(known, searches, strict=True):
        for word in words:
            assert names(server, q=word) == [name], word
    for word in ("10", "a.*", "straßei", "cafe ё"):
        assert names(server, q=word) == [], word
    assert names(server.kill().start(), q="STRASSE") == known[:1]


def test_profiles_survive_kills_and_compactions_and_are_in_a_backup(new, server):
    write(server, *SHOP, {**AD, "ad": 8, "name": "Stale"})
    server.kill().start().compact()
    write(server, {**AD, "ad": 8, "name": None}, {**AD, "ad": 9, "name": "Only in the log"})
    everything = [*SHOP, {**AD, "ad": 8, "name": None}, {**AD, "ad": 9, "name": "Only in the log"}]
    assert listed(server.kill().start()) == everything
    server.ok("POST", "/v1/admin/backup", {"name": "nightly"})
    write(server, {**ACCOUNT, "name": "After the backup"})
    server.compact()
    assert listed(server.kill().start())[1:] == everything[1:]

    restored = new(CONFIG)
    restored.data = server.folder / "backups" / "nightly"
    assert cli("verify", "--data", restored.data).returncode == 0
    assert listed(restored.start()) == everything
    assert codes(restored.post(lines([row(ad=9, account=43)]))) == ["owner_conflict"]


def test_many_rewrites_leave_one_catalog_file_of_a_bounded_size(server, rng):
    sizes = []
    for turn in range(30):
        ads = [{**AD, "ad": ad, "name": rng.randbytes(100).hex()} for ad in range(100)]
        write(server, *ads)
        server.compact()
        [file] = server.data.glob("catalog*")
        sizes.append(file.stat().st_size)
        if turn % 7 == 0:
            assert listed(server.kill().start(), kind="ad") == ads
    assert max(sizes) < 4 * sizes[0] and server.disk_bytes() < 6 * sizes[0]
    assert listed(server.kill().start(), kind="ad") == ads
    assert cli("verify", "--data", server.stop().data).returncode == 0


@pytest.mark.parametrize("place", ["log-", "catalog"])
def test_verify_notices_a_flipped_byte_in_a_stored_name(server, place):
    write(server, {**ACCOUNT, "name": SECRET_NAME})
    write(server, SHOP[1])  # damage to the log's last record would pass for a torn write
    if place == "catalog":
        server.compact()
    [file] = files_with(server.kill().data, SECRET_NAME)
    assert file.name.startswith(place) and cli("verify", "--data", server.data).returncode == 0
    file.write_bytes(
        file.read_bytes().replace(SECRET_NAME.encode(), f"P{SECRET_NAME[1:]}".encode())
    )
    done = cli("verify", "--data", server.data)
    assert done.returncode == 6 and file.name in done.stdout + done.stderr
    assert not server.launch()


def traces(server):
    """The files that hold the secret name, as it was sent or as it is searched."""
    return files_with(server.data, SECRET_NAME) + files_with(server.data, SECRET_NAME.lower())


@pytest.mark.parametrize("is_flushed", [False, True])
@pytest.mark.parametrize("kind", ["account", "ad"])
def test_erasure_leaves_a_name_in_no_file_and_rejects_later_profiles(server, kind, is_flushed):
    secret = [{**ids, "name": SECRET_NAME} for ids in (ACCOUNT, CAMPAIGN, AD)]
    secret = secret if kind == "account" else secret[2:]
    other = [{**profile, "account": 43} for profile in SHOP[:2]]
    other.append({**SHOP[2], "account": 43, "ad": 8})
    write(server, *SHOP, *other)
    write(server, *secret)
    assert codes(post(server, [{**secret[-1], "tz": "UTC"}])) == ["bad_value"]
    if is_flushed:
        server.compact()
        write(server, {**AD, "name": "Renamed, so that the old name is stale"})
    assert len(traces(server)) >= 2

    server.ok("POST", "/v1/admin/erase", {kind: AD[kind]})
    left = other if kind == "account" else SHOP[:2] + other
    assert listed(server) == left and traces(server) == []
    reply = post(server.kill().start(), [*secret, {**secret[-1], "tz": "UTC"}])
    assert codes(reply)[:-1] == ["erased"] * len(secret)
    assert reply.json["erased"]["rows"] == codes(reply).count("erased")
    assert listed(server) == left and traces(server) == [] and SECRET_NAME not in server.log
    assert cli("verify", "--data", server.stop().data).returncode == 0


def test_erasing_a_moved_ad_takes_its_name_from_its_former_account_too(server):
    write(server, {**AD, "name": SECRET_NAME})
    server.send(row())
    server.ok("PUT", "/v1/ads/7/owner", {"account": 43, "campaign": 82})
    assert traces(server)
    server.ok("POST", "/v1/admin/erase", {"ad": 7})
    assert listed(server, kind="ad") == [] and traces(server) == []


def test_an_accounts_zone_keeps_its_days_after_the_minutes_are_gone(new):
    now = at("2024-10-20")
    server = new({"retention": {"minute": "1d"}}).set_clock(now).start()
    write(server, SHOP[0], {"account": 43, "tz": "Asia/Kathmandu"}, {"account": 43, "tz": None})
    server.send(row("18:29", 1), row("18:30", 10), row(now))
    server.compact()
    days = {"from": "2024-10-14", "to": "2024-10-15", "tz": "account"}
    series = server.kill().start().get("/v1/accounts/42/clicks", days)["series"]
    assert [day["valid"] for day in series] == [1, 10]
    for lost in ({"granularity": "minute", **DAY}, {"tz": "Asia/Kathmandu"}):
        assert server.ask("/v1/accounts/42/clicks", days | lost).error == (410, "expired")


def test_a_name_stays_text_in_csv(server):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)"]
    plain = ['a,"b"', "two\nlines", "one\r=2", "<b>é</b>"]
    given = [{**AD, "ad": ad, "name": name} for ad, name in enumerate(formulas + plain)]
    write(server, *given)
    server.send(*(row(ad=ad) for ad in range(len(given))))
    asked = {**DAY, "groupBy": "ad", "names": "true"}
    assert [r["ad_name"] for r in server.get("/v1/clicks", asked)["series"]] == formulas + plain
    text = server.ask("/v1/clicks", {**asked, "format": "csv"}).body.decode()
    cells = [r["ad_name"] for r in csv.DictReader(io.StringIO(text, newline=""))]
    assert cells == ["'" + name for name in formulas] + plain


def test_a_name_stays_text_in_the_rejects_and_out_of_the_servers_log(server):
    odd = "x\nFORGED \x1b[2J %s%n"
    too_long = {**ACCOUNT, "name": odd * 40}
    assert codes(post(server, [too_long, {**ACCOUNT, "name": odd}])) == ["bad_value"]
    assert names(server) == [odd]
    [reject] = server.ok("GET", "/v1/rejects")["rejects"]
    assert json.loads(reject["row"]) == too_long and "%s%n" in reject["message"]
    assert "FORGED" not in server.stop().log


def test_a_name_may_be_called_after_its_kind(server):
    header = "Account ID,Campaign ID,Ad ID,Campaign name,Ad name\n"
    reply = post(server, header + "42,81,,Autumn,\n").json
    assert (reply["accepted"], reply["ignored"]) == (1, [])
    reply = post(server, header + "42,81,7,Not this,Boots\n").json
    assert (reply["accepted"], reply["ignored"]) == (1, ["campaign_name"])
    assert [profile["name"] for profile in listed(server)] == [None, "Autumn", "Boots"]


def test_a_misspelt_id_is_warned_of_since_its_rows_describe_the_parent(server):
    reply = post(server, "account,campain,name\n42,90,A\n42,91,B\n").json
    assert warned(reply) == ["misspelt_field", "collision"]
    assert "did you mean campaign?" in reply["warnings"][0]["message"]
    assert "lines 2 and 3" in reply["warnings"][1]["message"]
    assert warned(post(server, "account,colour,name\n42,red,A\n42,blue,A\n").json) == []


def test_a_run_that_was_dropped_shows_no_account_the_ad_of_another(server):
    server.send(row())
    server.ok("PUT", "/v1/runs/wrong", DAY)
    server.ok("POST", "/v1/runs/wrong/totals", lines([row(account=43, campaign=9)]))
    assert server.call("DELETE", "/v1/runs/wrong").status == 204
    assert listed(server, account=43) == []
