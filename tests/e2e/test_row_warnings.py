"""Warnings for rows that are accepted, but are likely to make a figure wrong."""

import pytest
from server import DAY, lines, row

TEN = "2024-10-14T10:00:00Z"
BY_NETWORK = f"ad,start,valid,network\n7,{TEN},10,search\n8,{TEN},1,search\n7,{TEN},4,display\n"


def warned(reply):
    return {warning["code"]: warning["message"] for warning in reply.get("warnings", [])}


@pytest.mark.parametrize("query", ["", "?ignore=network", "?check=true"])
def test_a_collision_gives_the_field_the_lines_and_the_clicks(server, query):
    message = warned(server.ok("POST", "/v1/totals" + query, BY_NETWORK))["collision"]
    for part in "lines 2 and 4", '"network"', "4 clicks", "clickroll import":
        assert part in message


def test_a_collision_in_json(server):
    rows = [row(valid=10, extra={"slot": 1}), row(valid=4, extra={"slot": 2})]
    message = warned(server.send(*rows))["collision"]
    assert "lines 1 and 2" in message and '"extra"' in message


def test_rows_that_repeat_or_differ_in_their_key_do_not_collide(server):
    rows = [row(valid=3, net="a"), row(valid=5, net="a"), row(ad=8, net="b"), row("10:01", net="c")]
    assert warned(server.send(*rows)) == {}


def test_a_collision_is_found_across_a_large_body(server):
    filler = "".join(f"{ad},{TEN},1,search\n" for ad in range(100, 200_100))
    head, *rows = BY_NETWORK.splitlines(keepends=True)
    reply = server.ok("POST", "/v1/totals", head + rows[0] + filler + rows[2])
    assert "lines 2 and 200003" in warned(reply)["collision"]


def test_a_commit_repeats_a_collision_even_after_a_restart(server):
    server.stage("r", DAY)
    assert "collision" in warned(server.ok("POST", "/v1/runs/r/totals?ignore=network", BY_NETWORK))
    server.stop()
    server.start()
    assert "collision" in warned(server.ok("POST", "/v1/runs/r/commit", {"force": True}))


@pytest.mark.parametrize("end, is_long", [("10:01", False), ("10:05", True)])
def test_sliding_windows(server, end, is_long):
    window = {"start": TEN, "end": f"2024-10-14T{end}:00Z"}
    reply = server.send(*[{"ad": ad, "window": window, "valid": 1} for ad in range(50)])
    assert list(warned(reply)) == ["long_window"] * is_long


def test_a_runs_windows_are_as_long_as_its_grain(server):
    server.stage("r", {**DAY, "grain": "hour"})
    body = lines([row(end="2024-10-14T11:00:00Z")])
    assert warned(server.ok("POST", "/v1/runs/r/totals", body)) == {}


@pytest.mark.parametrize("mark", [" --", "-", "n/a", "N/A"])
def test_a_mark_for_an_id_is_found_among_rows_of_one_shape(server, mark):
    rows = [row(ad=f"a{number}") for number in range(50)] + [row(ad=mark)]
    assert "line 51 " in warned(server.send(*rows))["placeholder"]
    assert server.metrics()['row_warnings_total{code="placeholder"}'] == 1


def test_load_gives_the_files_own_lines(new, tmp_path):
    node = new({"limits": {"body_bytes": 4096}}).start()
    filler = "".join(f"{ad},{TEN},1,search\n" for ad in range(100, 1100))
    (path := tmp_path / "a.csv").write_text(
        "ad,start,valid,network\n" + filler + f"--,{TEN},9,\n" * 500
    )
    done = node.cli("load", path)
    assert done.returncode == 0 and done.stderr.count("has a mark") == 1
    assert "a.csv: warning: line 1002 has a mark" in done.stderr


def test_a_mark_in_a_joined_ad(server):
    reply = server.ok("POST", "/v1/totals?field.ad=a+b", f"a,b,start,valid\nc,--,{TEN},5\n")
    assert list(warned(reply)) == ["placeholder"]
