"""The main job, done outside the checkout by an installed program."""

import json
import os
import subprocess
from urllib.request import urlopen

from clicks import click
from manual import ROOT, shell_blocks
from server import lines

PACKAGE, SERVICE, SOURCE = shell_blocks("docs/install.md")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def do_the_main_job(prefix, server, expected):
    server.program = prefix / "bin" / "clickroll"
    server.start(cwd=server.folder)
    clicks = [click(id=n % 5, cost=0.25) for n in range(8)]
    (server.folder / "clicks.jsonl").write_bytes(lines(clicks))
    script = """clickroll rollup --config config.json clicks.jsonl | clickroll load - >&2
        clickroll recount --day 2024-10-14 clicks.jsonl >&2
        clickroll export --day 2024-10-14"""
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "CLICKROLL_SERVER": server.url}
    invoice = run("bash", "-ec", script, cwd=server.folder, env=env)
    assert invoice == expected
    assert b"Chart.js" in server.call("GET", "/web/chart.min.js").body
    page = prefix / "share" / "man" / "man1" / "clickroll.1.gz"
    shown = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, text=True)
    assert "--allow-skipped" in shown.stdout and not shown.stderr
    assert (prefix / "share" / "doc" / "clickroll" / "NOTICES.md").exists()


def follow(block, clone, **env):
    """Runs commands of the page on installing, but changes nothing outside the test's folder."""
    sudo = 'sudo() { if [ "$1" = apt ]; then apt-get --simulate "${@:2}"; else "$@"; fi; }'
    run("bash", "-ec", f"{sudo}\n{block}", cwd=clone, env={**os.environ, **env}, umask=0o77)


def test_tools_run_starts_the_demo():
    with subprocess.Popen(ROOT / "tools/run", stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert "http://127.0.0.1:8080" in demo.stdout.readline()
            with urlopen("http://127.0.0.1:8080/v1/top?last=1h") as reply:
                assert json.load(reply)["top"]
        finally:
            demo.terminate()


def test_from_the_package(new, tmp_path):
    # The checkout's own build stands for the clone's, which would take minutes.
    (tmp_path / "build").symlink_to(ROOT / "build")
    follow(PACKAGE.replace("tools/run", f"{ROOT}/tools/run"), tmp_path)
    (package,) = tmp_path.glob("clickroll_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    for name in (
        "librdkafka",
        "libroaring",
        "libcurl",
        "libpcre2",
        "libisal",
        "libutf8proc",
        "tzdata",
    ):
        assert name in needs
    modes = {line.split()[0] for line in run("dpkg-deb", "--contents", package).splitlines()[1:]}
    assert modes == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    unit = (tmp_path / "root/lib/systemd/system/clickroll.service").read_text()
    assert "User=clickroll" in unit and "ExecStart=/usr/bin/clickroll" in unit
    settings = {f"/etc/clickroll/{file.name}" for file in tmp_path.glob("root/etc/clickroll/*")}
    assert "/etc/clickroll/bots.txt" in settings
    assert set(run("dpkg-deb", "--info", package, "conffiles").split()) == settings
    server = new(json.loads((tmp_path / "root/usr/share/clickroll/config.json").read_text()))
    do_the_main_job(tmp_path / "root" / "usr", server, "account,valid,invalid,cost\n42,5,0,1.25\n")
    enable, *after = SERVICE.splitlines()
    assert enable == "sudo systemctl enable --now clickroll"  # that server stands for the service
    path = f"{tmp_path}/root/usr/bin:/usr/bin:/bin"
    follow("\n".join(after), tmp_path, PATH=path, CLICKROLL_SERVER=server.url)


def test_from_a_clone_built_with_clang(new, tmp_path):
    run("git", "clone", "--quiet", f"file://{ROOT}", tmp_path / "clone")
    follow(SOURCE, tmp_path / "clone", CC="clang", DESTDIR=tmp_path)
    run("rm", "-rf", tmp_path / "clone")
    do_the_main_job(tmp_path / "usr/local", new(), "account,valid,invalid\n42,5,0\n")
