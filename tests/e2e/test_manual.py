"""The commands in the manual print what it shows."""

import re
import subprocess
from pathlib import Path

import pytest
from server import PROGRAM

ROOT = Path(__file__).parents[2]
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.M)
WALKTHROUGH = ROOT / "docs" / "billing.md"  # it starts its own nodes: see test_billing_guide.py
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page != WALKTHROUGH and STEP.search(page.read_text())
]


def on_screen(output):
    """What stays on the screen, without progress bars."""
    return re.sub(r"(?m)^.*\r\x1b\[K", "", re.sub("\r+\n", "\n", output.decode()))


def is_as_shown(printed, shown):
    return re.fullmatch(re.escape(shown).replace("…", ".+"), printed)


def on_terminal(command, **options):
    script = ["script", "--quiet", "--command", command, "/dev/null"]
    done = subprocess.run(script, capture_output=True, stdin=subprocess.DEVNULL, **options)
    return on_screen(done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_shows_what_its_commands_print(server, tmp_path, page):
    env = {"PATH": f"{Path(PROGRAM).parent}:/usr/bin:/bin", "CLICKROLL_SERVER": server.url}
    for command, shown in STEP.findall(page.read_text()):
        here = command.replace("127.0.0.1:8080", server.url)
        printed = on_terminal(here, cwd=tmp_path, env={**env, "LANG": "C.UTF-8"})
        assert is_as_shown(printed, shown), f"{command}\n{printed}"


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_the_pandas_recipe(server):
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.S)[1]
    exec(recipe.replace("http://127.0.0.1:8080", server.url), names := {})
    assert names["clicks"].values.tolist() == [["2025-03-04", "007", "NA", 5, 0, "provisional"]]
