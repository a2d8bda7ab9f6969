"""Other people's files: the settings, the further dialects, and messages that name the way out."""

import json
import re
import shlex
from urllib.parse import urlencode

import pytest
from server import DAY, cli, lines, row

COST = {"measures": [{"name": "cost", "decimals": 3}]}
TEN = "2024-10-14T10:00:00Z"

# Each file says that ad é7 of account 42 had 1200 clicks at ten o'clock.
TOTALS = {
    "mapped": (
        f"account,channel,when,hits\n42,é7,{TEN},1200\n",
        {"field.ad": "channel", "field.start": "when", "field.valid": "hits"},
    ),
    "mapped wins": (
        f"account,ad,channel,start,valid\n42,9,é7,{TEN},1200\n",
        {"field.ad": "channel"},
    ),
    "mapped wins in json": (
        json.dumps(row(valid=1200, ad=9, channel="é7")),
        {"field.ad": "channel"},
    ),
    "joined": (
        "account,ad,date,hour,valid\n42,é7,2024-10-14,10,1200\n",
        {"field.time": "date+hour"},
    ),
    "joined in json": (
        '{"account":42,"ad":"é7","d":"2024-10-14","h":10,"valid":1200}',
        {"field.start": "d+h"},
    ),
    "set": (f"ad,start,valid\né7,{TEN},1200\n", {"set.account": "42"}),
    "the file wins over set": (f"account,ad,start,valid\n42,é7,{TEN},1200\n", {"set.account": "5"}),
    "no header": (f"42,x,é7,{TEN},1200,y,z\n", {"columns": "account,,ad,start,valid"}),
    "windows": (
        f"account,ad,start,valid\n42,é7,{TEN},1200\n".encode("cp1252"),
        {"encoding": "windows-1252"},
    ),
    "utf-32": (
        f"account,ad,start,valid\n42,é7,{TEN},1200\n".encode("utf-32"),
        {"encoding": "utf-32"},
    ),
    "decimal comma": (f"account;ad;start;valid\n42;é7;{TEN};1.200\n", {"decimal_mark": ","}),
    "no header, and a bracket": (f"[a],42,é7,{TEN},1200\n", {"columns": ",account,ad,start,valid"}),
    "bars": (f"account|ad|start|valid\n42|é7|{TEN}|1200\n", {}),
    "grand total": (f"account,ad,start,valid\n42,é7,{TEN},1200\nGrand Total,,,1200\n", {}),
    "log": (f"#Version: 1.0\n#Fields: account ad start valid\n42\té7\t{TEN}\t1200\n", {}),
    "firehose": (json.dumps(row(valid=5, ad="é7")) + json.dumps(row(valid=1200, ad="é7")), {}),
    **{
        time: (f"account,ad,start,valid\n42,é7,{time},1200\n", {})
        for time in [
            "2024101410",
            "202410141000",
            "20241014100000",
            "20241014100000000",
            "2024-10-14 10",
        ]
    },
}


def as_flags(settings):
    flags = []
    for name, value in settings.items():
        flag, _, field = name.partition(".")
        flags += ["--" + flag.replace("_", "-"), f"{field}={value}" if field else value]
    return flags


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("way", ["http", "load", "runs add"])
@pytest.mark.parametrize("name", TOTALS)
def test_a_file_gives_the_clean_result(server, tmp_path, name, way):
    content, settings = TOTALS[name]
    path = save(tmp_path / "file", content)
    if way == "http":
        reply = server.ok("POST", "/v1/totals?" + urlencode(settings), path.read_bytes())
        assert reply["rejected"] == 0 and "warnings" not in reply
    elif way == "load":
        done = server.cli("load", *as_flags(settings), path)
        assert done.returncode == 0, done.stderr
    else:
        server.stage("r", DAY)
        done = server.cli("runs", "add", "r", *as_flags(settings), path)
        assert done.returncode == 0, done.stderr
        server.ok("POST", "/v1/runs/r/commit", {"force": True})
    source = "final" if way == "runs add" else "stream"
    minute = {"from": TEN, "to": "2024-10-14T10:01:00Z"}
    assert server.valid(minute, account=42, ad="é7", source=source) == 1200


def test_a_row_with_part_of_a_joined_field_is_rejected(server):
    body = "ad,start,hour,valid\n7,2024-10-14,10,3\n7,2024-10-14,,4\n"
    reply = server.call("POST", "/v1/totals?field.start=start+hour", body).json
    assert (reply["accepted"], [error["line"] for error in reply["errors"]]) == (1, [3])
    assert 'its part "hour" is empty' in reply["errors"][0]["message"]


def test_a_stray_quote_swallows_no_row_in_silence(server):
    rows = [f'1,{TEN},"5 inch,1', f"2,{TEN},plain,2", f'3,{TEN},6 inch",4', f'4,{TEN},"a\nb",8']
    body = "\n".join(["ad,start,note,valid", *rows, ""])
    reply = server.call("POST", "/v1/totals?ignore=note", body).json
    (error,) = reply["errors"]
    assert (reply["accepted"], error["line"]) == (1, 2) and "over 3 lines" in error["message"]


@pytest.mark.parametrize(
    "time, way_out", [("10:00:07", "--field time=date+time"), ("14102100", "the century")]
)
def test_part_of_a_time_names_the_way_out(tmp_path, time, way_out):
    path = save(tmp_path / "log", f"date,time,ad\n2024-10-14,{time},7\n")
    assert way_out in cli("rollup", path).stderr


def test_rollup_warns_of_a_mark_for_an_ad(tmp_path):
    path = save(tmp_path / "log", f"time,ad\n{TEN},7\n{TEN},n/a\n")
    assert "warning: 1 clicks have a mark" in cli("rollup", path).stderr


def test_a_refused_list_of_profiles_gets_all_its_flags(server, tmp_path):
    path = save(tmp_path / "list", "Customer ID,Time zone,Currency code\n42,Europe/Berlin,EUR\n")
    flags = shlex.split(re.search(r"try (.*?)\. Its", server.cli("profiles", path).stderr)[1])
    assert server.cli("profiles", *flags, path).returncode == 0
    (account,) = server.get("/v1/profiles", {"kind": "account"})["profiles"]
    assert (account["tz"], account["currency"]) == ("Europe/Berlin", "EUR")


def test_the_config_joins_with_a_list(new):
    node = new({"fields": {"ad": ["group", "creative"]}}).start()
    node.post(f"group,creative,start,valid\ng,1,{TEN},3\nh,1,{TEN},4\n")
    assert (node.valid(ad="g 1"), node.valid(ad="h 1")) == (3, 4)


@pytest.mark.parametrize(
    "delimiter, written, mark, meant",
    [
        *[(",", text, None, 69.8) for text in ["69.80", "69,80", "$69.80", "69,80 €", "USD 69.80"]],
        (",", "1,234.5", None, 1234.5),
        (",", "1.234,5", None, 1234.5),
        (",", "1.234", None, 1.234),
        (",", "1,234", None, None),
        (";", "1.234", None, None),
        ("\t", "1.234 €", None, None),
        ("\t", "1.234 €", ",", 1234),
        ("\t", "$1.234", None, 1.234),
        (",", "1,234", ",", 1.234),
        (",", "1,234", ".", 1234),
        (";", "1.234", ",", 1234),
        (";", "1.234", ".", 1.234),
    ],
)
def test_an_amount_is_read_or_its_mark_is_asked_for(new, delimiter, written, mark, meant):
    node = new(COST).start()
    before = f"ad,start,valid,cost\n7,{TEN},1,".replace(",", delimiter)
    body = f'{before}"{written}"\n'.encode()
    reply = node.call("POST", "/v1/totals" + (f"?decimal_mark={mark}" if mark else ""), body).json
    if meant is None:
        (error,) = reply["errors"]
        assert error["code"] == "bad_value" and "--decimal-mark" in error["message"]
    else:
        assert node.get("/v1/clicks", DAY)["totals"]["cost"] == meant


def test_bytes_that_are_not_utf8_name_the_flag(server, tmp_path):
    done = server.cli("load", save(tmp_path / "file", TOTALS["windows"][0]))
    assert done.returncode == 3 and "--encoding" in done.stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--encoding", "klingon"], "klingon"),
        (["--field", "add=x"], "did you mean ad"),
        (["--field", "ad"], "ad=creative"),
        (["--set", "account=1", "--set", "Account=2"], "twice"),
        (["--decimal-mark", "'"], "is not , or ."),
    ],
)
def test_a_bad_setting_is_refused(server, tmp_path, flags, cause):
    path = save(tmp_path / "file", lines([row()]))
    for done in server.cli("load", *flags, path), cli("rollup", *flags, path):
        assert done.returncode == 2 and cause in done.stderr
    assert server.valid() == 0


def test_a_compact_time_is_no_epoch_time(tmp_path):
    log = "id,ad,time\na,7,20131021221202155\nb,7,1728900000\nc,7,4102444800\n"
    done = cli("rollup", save(tmp_path / "log", log))
    starts = [json.loads(line)["start"] for line in done.stdout.splitlines()]
    assert starts == ["2013-10-21T22:12:00Z", TEN] and "2100" in done.stderr


def test_clicks_and_profiles_take_the_settings_too(server, tmp_path):
    log = save(
        tmp_path / "log", "a|20241014100007|x|7\na|20241014100007|x|7\nb|20241014100008|y|7\n"
    )
    done = cli("rollup", "--columns", "id,time,,ad", "--set", "account=42", log)
    total = json.loads(done.stdout)
    assert (total["account"], total["start"], total["valid"]) == (42, TEN, 2)
    names = save(tmp_path / "names", "Anzeige;Titel\n7;Größe\n".encode("cp1252"))
    flags = as_flags({"field.ad": "Anzeige", "field.name": "Titel", "set.account": 42})
    done = server.cli("profiles", *flags, "--encoding", "cp1252", names)
    assert done.returncode == 0, done.stderr
    assert "Größe" in json.dumps(
        server.get("/v1/profiles", {"account": 42, "kind": "ad"}), ensure_ascii=False
    )


@pytest.fixture
def folders(tmp_path):
    for country, valid in ("US", 3), ("DE", 4):
        folder = tmp_path / "out" / "job=5" / f"country={country}"
        save(folder / "part-0.csv", f"ad,start,valid\n7,{TEN},{valid}\n")
        save(folder / "_SUCCESS", "done")
    return tmp_path / "out"


def test_folders_set_fields(server, folders):
    done = server.cli("load", "--partitions", folders)
    assert done.returncode == 0 and done.stderr.count("job in its folder's name is no field") == 1
    assert (server.valid(country="US"), server.valid(country="DE")) == (3, 4)


def test_folders_that_are_not_read_get_a_warning(server, folders):
    said = server.cli("load", folders).stderr
    assert said.count("warning") == 1 and "country" in said and "--partitions" in said


def test_rollup_reads_folders(tmp_path):
    for number, country in enumerate(["US", "DE", "__HIVE_DEFAULT_PARTITION__"]):
        save(tmp_path / f"country={country}" / "a.csv", f"id,ad,time\n{number},7,{TEN}\n")
    totals = cli("rollup", "--partitions", tmp_path).stdout.splitlines()
    assert {json.loads(total).get("country") for total in totals} == {"US", "DE", None}
    assert "--partitions" in cli("rollup", tmp_path).stderr


@pytest.mark.parametrize(
    "report",
    [
        "Report\n\nCreative ID,Date,Hour of day,Link clicks,CTR\n7,2024-10-14,10,12,1%\n",
        f"Campaign,Campaign ID,Creative,When,Clicks\nAutumn,81,7,{TEN},12\n",
        f"Banner;When;Hits\n7;{TEN};12\n",
    ],
)
def test_the_flags_that_a_refusal_gives_load_the_file(server, tmp_path, report):
    path = save(tmp_path / "report", report)
    refused = server.cli("load", path)
    assert refused.returncode != 0 and refused.stderr.count("\n") == 1
    flags = shlex.split(re.search(r"try (.*?)\. Its columns are", refused.stderr)[1])
    assert server.cli("load", *flags, path).returncode == 0
    assert server.valid({"from": TEN, "to": "2024-10-14T10:01:00Z"}, ad=7) == 12


def test_unknown_columns_are_named_at_once(tmp_path):
    done = cli("rollup", save(tmp_path / "log", f"id,ad,time,click,slot\na,7,{TEN},0,3\n"))
    assert '"click"' in done.stderr and '"slot"' in done.stderr


def test_the_last_letter_of_a_file_is_kept(server):
    body = f"start,valid,ad\n{TEN},5,abc".encode("cp1258")
    server.ok("POST", "/v1/totals?encoding=windows-1258", body)
    assert server.valid(ad="abc") == 5


@pytest.mark.parametrize("cost", ["50¢", "1.5 MIO", "1.5K"])
def test_a_word_that_scales_an_amount_is_no_currency(new, cost):
    reply = new(COST).start().post(f"ad,start,valid,cost\n7,{TEN},1,{cost}\n").json
    assert reply["rejected"] == 1


def test_a_compact_hour_24_is_no_epoch_time(tmp_path):
    done = cli("rollup", save(tmp_path / "log", "id,ad,time\na,7,2024101424\n"))
    assert not done.stdout and "hour from 00 to 23" in done.stderr


def test_a_broken_object_leaves_the_rest_of_its_line(server):
    body = json.dumps(row(ad=1)) + '{"ad":}' + json.dumps(row(ad=2)) + json.dumps(row(ad=3))
    reply = server.post(body).json
    assert (reply["accepted"], reply["rejected"]) == (3, 1)


def test_a_folder_that_is_no_field_gets_a_warning(server, tmp_path):
    save(tmp_path / "out" / "network=search" / "a.csv", f"ad,start,valid\n7,{TEN},3\n")
    assert "network in its folder's name is no field" in server.cli("load", tmp_path / "out").stderr


@pytest.mark.parametrize("name, values", [("click", "010"), ("click", "000"), ("label", "001")])
def test_the_warning_for_a_log_of_impressions_names_the_way_out(tmp_path, name, values):
    rows = "".join(f"{number},7,{TEN},{value}\n" for number, value in enumerate(values))
    log = save(tmp_path / "log", f"id,ad,time,{name}\n{rows}")
    advice = re.search(r"with (--field \S+), .* as (\{.*\})\.", cli("rollup", log).stderr)
    config = save(tmp_path / "config.json", advice[2])
    done = cli("rollup", "--config", config, *advice[1].split(), log)
    assert done.returncode == 0
    assert sum(json.loads(line)["valid"] for line in done.stdout.splitlines()) == values.count("1")
