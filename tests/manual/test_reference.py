"""The reference agrees with the code."""

import re
import runpy
from types import SimpleNamespace
from typing import get_args

import pytest

import roost.client
import roost.testing
from roost.protocol.events import FailureCode
from support.manual import DOCS, ROOT


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(ROOT / "scripts" / "reference.py"))


def names_in(page):
    """The words that a page of the reference sets as code."""
    text = (DOCS / "reference" / page).read_text(encoding="utf-8")
    return {name for code in re.findall(r"`([^`\n]+)`", text) for name in re.findall(r"\w+", code)}


def test_the_generated_parts_are_all_there_and_up_to_date(script):
    texts = [page.read_text(encoding="utf-8") for page in script.PAGES]

    assert {part[2] for text in texts for part in script.GENERATED.finditer(text)} == set(script.PARTS)
    for text in texts:
        assert text == script.refreshed(text), "Run `python scripts/reference.py`"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("client.md", roost.client.__all__),
        ("scripted-model.md", roost.testing.__all__),
        ("model-calls.md", get_args(FailureCode)),
    ],
)
def test_a_page_gives_every_name_that_programs_use(page, names):
    assert set(names) - names_in(page) == set()
