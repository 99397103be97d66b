"""The manual's pages, with their headings, links and fenced blocks."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [
    *sorted(ROOT.glob("README*.md")),
    ROOT / "CHANGELOG.md",
    *sorted(DOCS.rglob("*.md")),
    ROOT / "examples" / "README.md",
]
CLAIMED = set()  # the blocks that `runs` has been given


@dataclass
class Page:
    anchors: set[str] = field(default_factory=set)
    links: list[str] = field(default_factory=list)
    blocks: dict[str, str] = field(default_factory=dict)


@cache
def read(path):
    """A block's name is like `guides/mcp.md#policies json`. The second such block ends in `json 2`."""
    page, seen, anchor = Page(), Counter(), ""
    name = path.relative_to(ROOT).as_posix().removeprefix("docs/")
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            anchor = _anchor(tokens[index + 1])
            page.anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
        elif token.type == "fence":
            block = f"{name}#{anchor} {token.info or 'text'}"
            seen[block] += 1
            page.blocks[block if seen[block] == 1 else f"{block} {seen[block]}"] = token.content
        for child in token.children or ():
            if child.type in ("link_open", "image"):
                page.links.append(child.attrGet("href") or child.attrGet("src"))
    return page


def _anchor(heading):
    """As GitHub makes it."""
    text = "".join(child.content for child in heading.children)
    return re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")


def blocks():
    """Those of the English pages. A test checks that the Japanese ones have the same."""
    english = [path for path in PAGES if not path.name.endswith(".ja.md")]
    return {name: text for path in english for name, text in read(path).blocks.items()}


def runs(*names):
    """Gives a test the text of these blocks as `sample`: the one, or a list of them."""
    CLAIMED.update(names)
    return pytest.mark.parametrize("sample", [names], ids=[names[0]], indirect=True)


def filled(text, stand_ins):
    """Puts real things for a sample's made-up ones. Each must be there, so none is left by an edit."""
    for made_up, real in stand_ins.items():
        assert made_up in text, f"{made_up!r} is not in the sample"
        text = text.replace(made_up, str(real))
    return text
