"""Top lists over ranges that fit no hour or day, on networks of a middling size."""

from contextlib import closing

from ours import Clickroll
from peers import DuckDB
from race import Race
from report import Target, short, table
from trial import Trial
from workloads import DAY, HOUR, MINUTE, MINUTES, START, Question, Subject, generate

TABLES = {*MINUTES, "hour", "hour_by_time"}
ENGINES = ("clickroll", "ClickHouse", "DuckDB")


def hours_and_edges(begin: int, end: int, suffix: str) -> str:
    """A peer's best source for a long range: its whole hours, and minutes only at the two ends."""
    first, last = START + -(-begin // HOUR) * HOUR, START + end // HOUR * HOUR
    parts = [
        f"minute{suffix} WHERE start < {first}",
        f"hour{suffix} WHERE start >= {first} AND start < {last}",
        f"minute{suffix} WHERE start >= {last}",
    ]
    return f"({' UNION ALL '.join(f'SELECT * FROM {part}' for part in parts)})"


def short_lists(ads: int) -> list[Question]:
    def top(name: str, first_minute: int, minutes: int, where: str = "") -> Question:
        begin, end = first_minute * MINUTE, (first_minute + minutes) * MINUTE
        return Question(f"{ads:,} ads, {name}", "", "top", begin, end, "total", MINUTES, where)

    return [
        top("5 minutes", 58, 5),
        top("17 minutes", 71, 17),
        top("30 minutes", 107, 30),
        top("30 minutes, a rare country", 107, 30, "country=NZ"),
        top("30 minutes, a rare device", 107, 30, "device=ctv"),
    ]


def day_lists(ads: int) -> list[Question]:
    def top(name: str, where: str = "", by: str = "ad") -> Question:
        return Question(
            f"{ads:,} ads, {name}", "", "top", begin, end, "total", tables, where, by=by
        )

    begin = 5 * HOUR + 23 * MINUTE
    end = begin + DAY
    tables = (hours_and_edges(begin, end, "_by_time"), hours_and_edges(begin, end, ""), *MINUTES)
    return [top("a day, by campaign", by="campaign"), top("a day, a rare country", "country=NZ")]


def race_network(trial: Trial, ads: int, hours: int, questions: list[Question]) -> Race:
    file = trial.folder / "rows"
    generate(file, ads, 60 * hours)
    race = Race(questions, {"top": [Subject()]}, trial.size.repeats)
    with trial.clickhouse() as clickhouse, trial.node() as node:
        clickhouse.load(file)
        clickhouse.prepare(TABLES)
        node.load(file)
        node.call("POST", "/v1/admin/compact")
        with closing(DuckDB(clickhouse.folder, clickhouse, TABLES)) as duck:
            race.time({"clickroll": Clickroll(node), "ClickHouse": clickhouse, "DuckDB": duck})
    return race


def ragged_tops(trial: Trial) -> list[Target]:
    few, many = trial.size.top_ads, 10 * trial.size.top_ads
    times = {
        **race_network(trial, few, 30, short_lists(few) + day_lists(few)).times,
        **race_network(trial, many, 3, short_lists(many)).times,
    }
    ratios = {name: t["DuckDB"] / t["clickroll"] for name, t in times.items()}
    lines = [
        [name, *(short(t[engine]) for engine in ENGINES), f"{short(ratios[name])}×"]
        for name, t in times.items()
    ]
    print(table(["Warm median, ms", *ENGINES, "Against DuckDB"], lines))
    return [Target("Ragged top lists against DuckDB, at worst", min(ratios.values()), 5)]
