import re

import pytest

from support.manual import ROOT, read


def commands(page):
    """Its fenced blocks, and the code within its sentences, up to the end of a README's first screen."""
    text, _, _ = page.read_text(encoding="utf-8").partition("\n## Limits\n")
    return list(read(page).blocks.values()), set(re.findall(r"(?<!`)`([^`\n]+)`", text))


@pytest.mark.parametrize("name", ["README", "docs/guides/quick-start"])
def test_a_japanese_page_has_the_same_commands_as_the_english_one(name):
    assert commands(ROOT / f"{name}.ja.md") == commands(ROOT / f"{name}.md")
