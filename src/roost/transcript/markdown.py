"""A session as a Markdown document, in which nothing that was said can act on a viewer."""

import re
from datetime import UTC, tzinfo
from typing import Any

from markdown_it import MarkdownIt

from roost.client import Event
from roost.protocol.sessions import Session
from roost.transcript.facts import facts
from roost.transcript.inert import inert, json_text, one_line
from roost.transcript.narration import Called, Entry, Narrator, Note, Replied, Returned, Said

_READER = MarkdownIt().enable("table")


class Document:
    def __init__(self, info: Session) -> None:
        self._info = info
        self._narrator = Narrator()

    def heading(self, zone: tzinfo | None = UTC) -> str:
        listed = (f"- {name}: {_escaped(value)}\n" for name, value in facts(self._info, zone).items())
        return f"# {_escaped(self._info.display_name) or 'Unnamed session'}\n\n{''.join(listed)}"

    def section(self, event: Event) -> str:
        """Give it each event in order."""
        return "".join(
            f"\n{_section(entry, self._info.agent_name)}\n" for entry in self._narrator.tell(event)
        )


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
