import pytest
from rich.console import Console

from roost.cli.terminal.markdown import Markdown


def drawn(text):
    console = Console(width=100, color_system=None)
    with console.capture() as capture:
        console.print(Markdown(text))
    return capture.get()


@pytest.mark.parametrize(
    "text",
    [
        "Sources:\n\n[1]: https://example.com/KEPT",
        "| Command | Does |\n|---|---|\n| `ls | wc` | KEPT |",
        "> a | b\n> --|--\n> 1 | 2 | KEPT",
        "".join("  " * depth + "- item\n" for depth in range(10)) + "\nKEPT",
        "> " * 20 + "KEPT",
    ],
    ids=["a link's definition", "a surplus cell", "the same in a quote", "a deep list", "a deep quote"],
)
def test_no_part_of_a_reply_is_left_out(text):
    assert "KEPT" in drawn(text)


def test_a_table_whose_rows_fit_is_drawn_as_one():
    shown = drawn("> | a | b |\n> |---|---|\n> | 1 \\| 2 | 3 |\n> | 4 |")

    assert shown.count("|") == 1
