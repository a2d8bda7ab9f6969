"""The commands in the manual print what it shows."""

import re
import subprocess
import sys

import pytest
from manual import (
    MANUAL,
    NEED_KAFKA,
    PAGES,
    PATH,
    ROOT,
    STEP,
    WALKTHROUGHS,
    check_signing_sample,
    is_as_shown,
    on_screen,
    shell_blocks,
)


def on_terminal(command, **options):
    script = ["script", "--quiet", "--command", command, "/dev/null"]
    done = subprocess.run(script, capture_output=True, stdin=subprocess.DEVNULL, **options)
    return on_screen(done.stdout)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in WALKTHROUGHS + NEED_KAFKA],
    ids=lambda page: page.name,
)
def test_the_manual_shows_what_its_commands_print(server, tmp_path, page):
    env = {"PATH": PATH, "CLICKROLL_SERVER": server.url}
    for command, shown in STEP.findall(page.read_text()):
        here = command.replace("127.0.0.1:8080", server.url)
        printed = on_terminal(here, cwd=tmp_path, env={**env, "LANG": "C.UTF-8"})
        assert is_as_shown(printed, shown), f"{command}\n{printed}"


def test_no_command_is_shown_that_nothing_runs():
    """tests/ports runs the page on installing and `tools/run`. The rest is tools/test itself."""
    script = (ROOT / "tools/test").read_text()
    for page in set(MANUAL) - {ROOT / "docs/install.md"}:
        for line in "".join(shell_blocks(page)).splitlines():
            assert line.split()[0] in ("tools/run", "tools/test", "tools/lint", "bench/run"), page
        for name in re.findall(r"bench/run (\w+)", page.read_text()):
            assert f"\nbench/run {name}" in script


def test_every_link_leads_somewhere():
    for page in MANUAL:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_the_python_sample_signs_links_that_count(new, tmp_path):
    check_signing_sample(new, tmp_path, "python", [sys.executable, "-"])
