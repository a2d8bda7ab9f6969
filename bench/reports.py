"""Measures an advertiser's reports on wide: a page of the big account's ads against DuckDB, the
search of names, the budgets, and what the profiles add to the start. It stops if an answer is
wrong, and prints its figures beside their targets."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import duckdb
from node import BUILD, Node, gen_command
from ours import Connection
from report import Target, progress, table, target_table
from workloads import HOUR, MINUTE, SIZES, START

ROUNDS, PAGE_ROWS = 5, 50
CONFIG = {"ratios": {"waste": "invalid/valid"}, "budgets": {"measure": "valid"}}
ZONES = ("UTC", "America/New_York", "America/Los_Angeles", "Europe/Berlin", "Asia/Kolkata")
WORDS = (
    "Autumn Winter Summer Spring Sale Brand Video Banner Red Blue Green Boots Shoes Retargeting"
    " Lookalike Search Display Mobile Offer Free Shipping New Größe Été Скидка Ayakkabı 300×250"
).split()
# From one that most accounts have, to those that make it read every name.
SEARCHES = ("e", "boots", "СКИДКА sale", "red boots 12", "sale sales", "zebra", "1234567")


@dataclass(frozen=True)
class Page:
    name: str
    begin: int  # seconds after the first minute
    end: int
    tables: tuple[str, ...]  # from which DuckDB can answer; its fastest counts


PAGES = (
    Page("45 minutes", 45 * MINUTE, 90 * MINUTE, ("minute", "minute_by_time")),
    Page("A whole hour", HOUR, 2 * HOUR, ("hour",)),
)


def generate_recent(file: Path, ads: int, minutes: int) -> int:
    """Moves the rows to the last two whole hours, so that they count toward today's budgets.
    Returns their first minute."""
    start = (int(time.time()) // HOUR - 2) * HOUR

    def hour(instant: int) -> str:
        return time.strftime("%Y-%m-%dT%H", time.gmtime(instant))

    script = ";".join(f"s/{hour(START + shift)}/{hour(start + shift)}/" for shift in (0, HOUR))
    command = gen_command(ads, minutes, "csv")
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as gen,
        open(file, "wb") as rows,
    ):
        subprocess.run(["sed", script], stdin=gen.stdout, stdout=rows, check=True)
    return start


def load_peer(duck: duckdb.DuckDBPyConnection, rows: Path) -> None:
    """The tables that `compare` gives it, with the keys settled."""
    ids = "account::UINTEGER AS account, campaign::UINTEGER AS campaign, ad::UBIGINT AS ad"
    order = "account, campaign, ad, start, country, device"
    duck.execute(
        f"""CREATE TABLE minute AS SELECT {ids}, epoch(start)::UINTEGER AS start, country, device,
            max(valid)::UINTEGER AS valid, max(invalid)::UINTEGER AS invalid
        FROM read_csv('{rows}') GROUP BY ALL ORDER BY {order};
        CREATE TABLE minute_by_time AS FROM minute ORDER BY start, ad;
        CREATE TABLE hour AS SELECT account, campaign, ad, start // 3600 * 3600 AS start, country,
            device, sum(valid)::UINTEGER AS valid, sum(invalid)::UINTEGER AS invalid
        FROM minute GROUP BY ALL ORDER BY {order}"""
    )


def write_profiles(duck: duckdb.DuckDBPyConnection, file: Path, ads: int) -> None:
    """A name for each of `ads` ads, both budgets for a twentieth as many campaigns, and a zone for
    each account. Those that have rows come first, and the rest are new."""
    rng = random.Random(1)
    owners = duck.sql("SELECT DISTINCT account, campaign, ad FROM hour ORDER BY ad").fetchall()
    owners += [(*rng.choice(owners)[:2], number) for number in range(ads - len(owners))]
    campaigns = sorted({owner[:2] for owner in owners})
    with open(file, "w", encoding="utf-8") as out:
        out.write("account,campaign,ad,name,tz,daily_budget,total_budget\n")
        for account in sorted({owner[0] for owner in owners}):
            out.write(f"{account},,,,{rng.choice(ZONES)},,\n")
        for account, campaign in rng.sample(campaigns, min(ads // 20, len(campaigns))):
            out.write(f"{account},{campaign},,,,{rng.randrange(2000)},{rng.randrange(20000)}\n")
        for account, campaign, ad in owners:
            name = f"{' '.join(rng.choices(WORDS, k=4))} {rng.randrange(1000)}"
            out.write(f"{account},{campaign},{ad},{name},,,\n")
    duck.execute(
        f"""CREATE TABLE profiles AS FROM read_csv('{file}', sample_size = -1);
        CREATE TABLE names AS SELECT account::UINTEGER AS account, ad::UBIGINT AS ad, name
        FROM profiles WHERE ad IS NOT NULL ORDER BY account, ad; CHECKPOINT"""
    )


def page_sql(page: Page, table_name: str, start: int, account: int) -> str:
    """One pass over both ranges. Only the page's rows are given their names."""
    begin, end = start + page.begin, start + page.end
    sums = ", ".join(
        f"sum(CASE WHEN start {side} {begin} THEN {measure} ELSE 0 END) AS {prefix}{measure[0]}"
        for side, prefix in ((">=", ""), ("<", "p"))
        for measure in ("valid", "invalid")
    )
    return f"""WITH page AS (
        SELECT ad, {sums}, CASE WHEN v > 0 THEN i / v END AS waste, count(*) OVER () AS matched
        FROM {table_name} WHERE account = {account} AND start >= {2 * begin - end} AND start < {end}
        GROUP BY ad ORDER BY waste DESC NULLS LAST, ad LIMIT {PAGE_ROWS})
    SELECT ad, name, v, i, pv, pi, matched
    FROM page LEFT JOIN (FROM names WHERE account = {account}) USING (ad)
    ORDER BY waste DESC NULLS LAST, ad"""


def median_ms(connection: Connection, path: str, repeats: int = 8) -> tuple[float, bytes]:
    """The first answer only warms it."""
    answers = [connection.get(path) for _ in range(repeats)]
    return 1000 * statistics.median(seconds for seconds, _ in answers[1:]), answers[-1][1]


def peer_ms(duck: duckdb.DuckDBPyConnection, query: str) -> float:
    times = []
    for _ in range(8):
        began = time.perf_counter()
        duck.execute(query).fetchnumpy()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times[1:])


def race_page(node: Node, duck: duckdb.DuckDBPyConnection, page: Page, start: int) -> list[float]:
    """Returns the number of ads, and then our time and DuckDB's. They take turns."""
    ((account,),) = duck.sql(
        "SELECT account FROM minute GROUP BY ALL ORDER BY count(*) DESC, account LIMIT 1"
    ).fetchall()
    path = (
        f"/v1/accounts/{account}/clicks?from={start + page.begin}&to={start + page.end}"
        f"&granularity=total&groupBy=ad&order=-waste&limit={PAGE_ROWS}&names=true&compare=previous"
    )
    queries = [page_sql(page, name, start, account) for name in page.tables]
    connection = Connection(node.port)
    reply = json.loads(connection.get(path)[1])
    rows = [
        (row["ad"], row["ad_name"], row["valid"], row["invalid"])
        + (row["previous"]["valid"], row["previous"]["invalid"], reply["matched"])
        for row in reply["series"]
    ]
    if not rows or any(duck.sql(query).fetchall() != rows for query in queries):
        raise SystemExit(f"clickroll gives another page, or none, for {page.name}")
    turns = [
        [median_ms(connection, path)[0], *(peer_ms(duck, query) for query in queries)]
        for _ in range(ROUNDS)
    ]
    ours, *theirs = map(statistics.median, zip(*turns, strict=True))
    return [reply["matched"], ours, min(theirs)]


def time_search(node: Node, duck: duckdb.DuckDBPyConnection, words: str) -> float:
    ms, body = median_ms(Connection(node.port), f"/v1/profiles?kind=ad&n=20&q={quote(words)}")
    expected = duck.execute(
        """SELECT ad FROM profiles WHERE ad IS NOT NULL AND (contains(lower(name), lower($1))
        OR ad::VARCHAR = $1) ORDER BY account, campaign, ad LIMIT 20""",
        [words],
    ).fetchall()
    if [(row["ad"],) for row in json.loads(body)["profiles"]] != expected:
        raise SystemExit(f"clickroll finds other names for {words}")
    return ms


def time_budgets(node: Node, duck: duckdb.DuckDBPyConnection) -> tuple[int, float]:
    """Returns the number of campaigns, and the time."""
    ms, body = median_ms(Connection(node.port), "/v1/budgets", repeats=6)
    expected = duck.sql(
        """SELECT account, campaign, coalesce(sum(valid), 0) FROM profiles
        LEFT JOIN hour USING (account, campaign) WHERE total_budget IS NOT NULL
        GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    budgets = json.loads(body)["budgets"]
    if [(row["account"], row["campaign"], row["total"]["spent"]) for row in budgets] != expected:
        raise SystemExit("clickroll gives another spend")
    return len(budgets), ms


def measure(program: Path, folder: Path, ads: int, minutes: int) -> None:
    rows, profiles, config = folder / "rows.csv", folder / "profiles.csv", folder / "config.json"
    config.write_text(json.dumps(CONFIG))

    def start_node() -> Node:
        return Node(folder / "data", flags=["--config", str(config)], program=program)

    progress("loading")
    start = generate_recent(rows, ads, minutes)
    duck = duckdb.connect(str(folder / "duckdb"))
    load_peer(duck, rows)
    write_profiles(duck, profiles, ads)
    with start_node() as node:
        node.load(rows)
        node.call("POST", "/v1/admin/compact")
    with start_node() as node:
        bare_seconds, bare_bytes = node.start_seconds, node.anonymous_bytes()
        load_seconds = node.load(profiles, "profiles")
        node.call("POST", "/v1/admin/compact")
    progress("asking")
    with start_node() as node:
        added_seconds = node.start_seconds - bare_seconds
        added_mib = (node.anonymous_bytes() - bare_bytes) / 2**20
        pages = {page.name: race_page(node, duck, page, start) for page in PAGES}
        searches = {words: time_search(node, duck, words) for words in SEARCHES}
        listing_ms, _ = median_ms(Connection(node.port), "/v1/profiles?n=20")
        campaigns, budgets_ms = time_budgets(node, duck)

    lines = [
        [name, f"{count:,.0f}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"]
        for name, (count, ours, theirs) in pages.items()
    ]
    print(table(["Page, ms", "Ads", "clickroll", "DuckDB", "Ratio"], lines))
    lines = [[words, f"{ms:.1f}"] for words, ms in {**searches, "(none)": listing_ms}.items()]
    print(table(["Search", "ms"], lines))
    print(f"The profiles load in {load_seconds:.1f} s, and take {added_mib:.0f} MiB.\n")
    worst_page = min(theirs / ours for _, ours, theirs in pages.values())
    targets = [
        Target("A page against DuckDB, at worst", worst_page, 5),
        Target(f"A search of {ads:,} names, at worst", max(searches.values()), 50, True, " ms"),
        Target(f"The budgets of {campaigns:,} campaigns", budgets_ms / 1000, 1, True, " s"),
        Target("What the profiles add to the start", added_seconds, 2, True, " s"),
    ]
    print(target_table(targets), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="tenth", help="the targets are for full")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        measure(arguments.program.resolve(), Path(scratch), *SIZES[arguments.size]["wide"])


if __name__ == "__main__":
    main()
