"""A session as a Markdown document, in which no message can make a viewer run or fetch anything."""

import re
from datetime import UTC, tzinfo
from typing import Any

from markdown_it import MarkdownIt

from roost.client import Event
from roost.protocol.sessions import Session
from roost.transcript.entries import (
    AssistantMessage,
    Entry,
    Note,
    ToolCall,
    ToolResult,
    Transcriber,
    UserMessage,
)
from roost.transcript.escaping import escape_controls, json_text, one_line
from roost.transcript.session_summary import summary

_READER = MarkdownIt().enable("table")


class Document:
    def __init__(self, info: Session) -> None:
        self._info = info
        self._transcriber = Transcriber()

    def heading(self, zone: tzinfo | None = UTC) -> str:
        listed = (f"- {name}: {_escaped(value)}\n" for name, value in summary(self._info, zone).items())
        return f"# {_escaped(self._info.display_name) or 'Unnamed session'}\n\n{''.join(listed)}"

    def section(self, event: Event) -> str:
        """Give it each event in order."""
        return "".join(
            f"\n{_section(entry, self._info.agent_name)}\n" for entry in self._transcriber.entries_for(event)
        )


def _section(entry: Entry, agent: str) -> str:
    match entry:
        case UserMessage(who, text):
            return f"## {_escaped(who or 'User')}\n\n{_fenced(text)}"
        case AssistantMessage(text):
            return f"## {_escaped(agent)}\n\n{_reply(text)}"
        case ToolCall(tool, arguments):
            return f"Call of {_escaped(tool)}:\n\n{_fenced(json_text(arguments, indent=2), 'json')}"
        case ToolResult(tool, text, is_error):
            return f"{'Error' if is_error else 'Result'} of {_escaped(tool)}:\n\n{_fenced(text)}"
        case Note(text):
            return f"({_escaped(text)})"


def _reply(text: str) -> str:
    """Puts a reply in a block quote, which also ends a fence that it leaves open.

    A reply with HTML, images or references is fenced instead, since a viewer might run or fetch those.
    """
    quoted = "\n".join(f"> {line}" for line in escape_controls(text).split("\n"))
    found: dict[str, Any] = {}
    blocks = _READER.parse(quoted, found)
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    if kinds & {"html_block", "html_inline", "image"} or found.get("references"):
        return _fenced(text, "markdown")
    return quoted


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{escape_controls(text)}\n{fence}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~#$]|(?<!\w)_|_(?![^\W_])", r"\\\g<0>", one_line(text))
