"""A session's events, printed as a conversation."""

import sys

from rich.text import Text

from roost.cli.terminal.markdown import Markdown
from roost.cli.terminal.preview import Preview
from roost.cli.terminal.screen import out, say
from roost.client import Delta, Discard, Event, Frame, Output, events
from roost.transcript.entries import (
    AssistantMessage,
    Entry,
    Note,
    ToolCall,
    ToolResult,
    Transcriber,
    UserMessage,
)
from roost.transcript.escaping import brief, escape_controls, one_line

RESULT_LINES = 3
RESULT_LINE_CHARS = 200

_TONES = {"quiet": "dim", "attention": "yellow", "bad": "red"}


class Transcript:
    def __init__(self, hint: str = "") -> None:
        self.seq = 0  # each event is printed once, however often it comes
        self.preview = Preview(hint)
        self._transcriber = Transcriber()

    def take(self, frame: Frame) -> None:
        if isinstance(frame, Delta | Discard | Output):
            self.preview.take(frame)
        else:
            for entry in self.skip(frame):
                _print(entry)

    def skip(self, event: Event) -> list[Entry]:
        """Records the event without printing it, and returns what `take` would have printed."""
        if event.seq <= self.seq:
            return []
        self.seq = event.seq
        entries = self._transcriber.entries_for(event)
        match event:
            case events.MessageAssistant() | events.ToolResult() | events.ContextCompacted():
                self.preview.clear()
            case events.ApprovalRequested() | events.InputRequested():
                self.preview.doing = "Waiting for a person"
            case events.ApprovalResolved() | events.InputResolved():
                self.preview.doing = "Working"
            case events.CompactionStarted():
                self.preview.doing = "Summarizing"
        return entries


def _print(entry: Entry) -> None:
    match entry:
        case UserMessage(who, text):
            out.line()
            if who:
                say(one_line(who), "dim")
            say("› " + text.replace("\n", "\n  "), "bold")
        case AssistantMessage(text):
            out.line()
            if sys.stdout.isatty():
                out.print(Markdown(text))
            else:
                say(text)
        case ToolCall(tool, arguments):
            out.line()
            line = Text.assemble((f"● {one_line(tool)} ", "cyan"), (brief(arguments), "dim"))
            out.print(line, soft_wrap=True)
        case ToolResult(tool, text, is_error):
            lines = escape_controls(text).split("\n")
            shown = [_cut(line) for line in lines[:RESULT_LINES]]
            if more := len(lines) - len(shown):
                shown.append(f"… and {more} more")
            say(f"  {'✗' if is_error else '←'} {one_line(tool)}", "red" if is_error else "dim")
            say("\n".join(f"    {line}" for line in shown), "dim")
        case Note(text, tone):
            say("  " + text.replace("\n", "\n  "), _TONES[tone])


def _cut(line: str) -> str:
    return line if len(line) <= RESULT_LINE_CHARS else line[:RESULT_LINE_CHARS] + "…"
