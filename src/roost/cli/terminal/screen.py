"""Results go to standard output. Progress and questions go to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from roost.cli.messages import Exit, Failed
from roost.client import as_json
from roost.transcript.escaping import escape_controls, json_text, one_line

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str, style: str = "") -> None:
    out.print(Text(escape_controls(text), style), soft_wrap=True)


def note(text: str) -> None:
    err.print(Text(escape_controls(text), "dim"), soft_wrap=True)


def write(text: str) -> None:
    """For a program to read, so it is UTF-8 whatever the locale."""
    sys.stdout.buffer.write(escape_controls(text).encode())
    sys.stdout.buffer.flush()


def write_json(value: object, indent: int | None = 2) -> None:
    write(json_text(as_json(value), indent) + "\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In a pipe, it is values between tabs, with no heading. On a screen, a tuple's values share a cell."""
    cells = [[_lines(value) for value in row] for row in rows]
    if not sys.stdout.isatty():
        write("".join("\t".join(line for cell in row for line in cell) + "\n" for row in cells))
        return
    grid = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        grid.add_column(
            heading, overflow="fold", min_width=len(cells[0][0][0]) if cells and not index else None
        )
    for row in cells:
        grid.add_row(*(Text("\n".join(filter(None, cell))) for cell in row))
    out.print(grid)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function of how much is done, and how much there is."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=err, transient=True, disable=hidden, redirect_stdout=False) as bar:
        task = bar.add_task(one_line(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return input().strip()


def confirm(question: str) -> None:
    """Returns only on a yes."""
    if not sys.stdin.isatty():
        raise Failed(Exit.MISTAKE, "Nothing was changed. There is no terminal to ask on, so add --yes.")
    if ask(f"{question} [y/N] ").lower() not in ("y", "yes"):
        raise Failed(Exit.FAILED, "Nothing was changed.")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def _lines(cell: object) -> list[str]:
    if isinstance(cell, datetime):
        return [f"{cell.astimezone():%Y-%m-%d %H:%M}"]
    return [one_line(str(value)) for value in (cell if isinstance(cell, tuple) else [cell])]
