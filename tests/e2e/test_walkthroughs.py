"""The pages that start, use and stop their own nodes print what they show."""

import pytest
from manual import NEED_KAFKA, WALKTHROUGHS, check_walkthrough


@pytest.mark.parametrize(
    "page", [page for page in WALKTHROUGHS if page not in NEED_KAFKA], ids=lambda page: page.name
)
def test_the_walkthrough_shows_what_its_commands_print(page, tmp_path):
    check_walkthrough(page.read_text(), tmp_path)
