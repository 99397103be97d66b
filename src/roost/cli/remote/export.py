"""`roost sessions export`."""

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from markdown_it import MarkdownIt

from roost.cli.remote.server import connected
from roost.cli.remote.sessions import facts
from roost.cli.terminal.inert import inert, json_text, one_line
from roost.cli.terminal.narration import Called, Entry, Narrator, Note, Replied, Returned, Said
from roost.cli.terminal.screen import progress
from roost.client import Event, Session, SessionInfo, as_json

_READER = MarkdownIt().enable("table")


def export(given: str, *, markdown: bool, output: Path | None) -> None:
    # Gathered first, so that a lost connection leaves no half of an export, and an earlier one whole.
    with connected() as roost, tempfile.TemporaryFile() as gathered:
        info = roost.sessions.open(given).info()
        log = _log(roost.sessions.open(info.id))
        for piece in (
            _document(info, log) if markdown else (json_text(as_json(event)) + "\n" for event in log)
        ):
            gathered.write(piece.encode())
        gathered.seek(0)
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as file:
            copyfileobj(gathered, file)
            file.flush()


def _log(session: Session) -> Iterator[Event]:
    last = session.last_seq()
    with progress("Exporting") as advance:
        for event in session.events(before_seq=last + 1):
            advance(event.seq, last)
            yield event


def _document(info: SessionInfo, log: Iterable[Event]) -> Iterator[str]:
    yield f"# {_escaped(info.display_name) or 'Unnamed session'}\n\n"
    yield from (f"- {name}: {_escaped(value)}\n" for name, value in facts(info).items())
    narrator = Narrator()
    for event in log:
        yield from (f"\n{_section(entry, info.agent_name)}\n" for entry in narrator.tell(event))


def _section(entry: Entry, agent: str) -> str:
    match entry:
        case Said(who, text):
            return f"## {_escaped(who or 'User')}\n\n{_fenced(text)}"
        case Replied(text):
            return f"## {_escaped(agent)}\n\n{_reply(text)}"
        case Called(tool, arguments):
            return f"Call of {_escaped(tool)}:\n\n{_fenced(json_text(arguments, indent=2), 'json')}"
        case Returned(tool, text, is_error):
            return f"{'Error' if is_error else 'Result'} of {_escaped(tool)}:\n\n{_fenced(text)}"
        case Note(text):
            return f"({_escaped(text)})"


def _reply(text: str) -> str:
    """A quotation contains it, even if it leaves a fence open. What a viewer might run or fetch is fenced."""
    quoted = "\n".join(f"> {line}" for line in inert(text).split("\n"))
    found: dict[str, Any] = {}
    blocks = _READER.parse(quoted, found)
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    if kinds & {"html_block", "html_inline", "image"} or found.get("references"):
        return _fenced(text, "markdown")
    return quoted


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{inert(text)}\n{fence}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~#$]|(?<!\w)_|_(?![^\W_])", r"\\\g<0>", one_line(text))
