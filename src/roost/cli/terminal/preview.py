"""The bottom of the screen during a run: the reply as it is written, or a command's output, and a spinner.

All of it is erased again, since a preview may be partial or discarded. The log's events replace it.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from roost.cli.terminal.markdown import Markdown, ending
from roost.cli.terminal.screen import out
from roost.client import Delta, Discard, Output
from roost.transcript.escaping import escape_controls, one_line

REDRAW_SECS = 0.1
OUTPUT_LINES = 8
OUTPUT_CHARS = 4000


class Preview:
    def __init__(self, hint: str) -> None:
        self.doing = "Working"
        self._hint = hint
        self._reply = self._output = ""
        self._drawn: list[list[Segment]] | None = None
        self._spinner = Spinner("dots", style="cyan")
        self._live: Live | None = None

    def take(self, frame: Delta | Discard | Output) -> None:
        match frame:
            case Delta(kind="text"):
                self._reply += frame.text
                self.doing = "Writing"
            case Delta(kind="thinking"):
                self.doing = "Thinking"
            case Delta():
                self.doing = "Preparing a call"
            case Output():
                self._output = (("" if frame.replace else self._output) + frame.text)[-OUTPUT_CHARS:]
            case Discard():
                self.clear()
        self._drawn = None

    def clear(self) -> None:
        self._reply, self._output, self._drawn, self.doing = "", "", None, "Working"

    def show(self) -> None:
        if self._live is None:
            # Rich's own thread would redraw in the middle of a print.
            self._live = Live(self, console=out, auto_refresh=False, transient=True)
            self._live.start()
            self._redraw(self._live)

    def hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    @contextmanager
    def hidden(self) -> Iterator[None]:
        self.hide()
        yield
        self.show()

    def _redraw(self, live: Live) -> None:
        if live is self._live:
            live.refresh()
            asyncio.get_running_loop().call_later(REDRAW_SECS, self._redraw, live)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # What scrolls off the top could not be erased.
        room = max(1, console.height - 3)
        if self._drawn is None:
            self._drawn = console.render_lines(self._body(room), options.reset_height(), pad=False)
        yield SegmentLines(self._drawn[-room:], new_lines=True)
        self._spinner.update(text=Text(f"{one_line(self.doing)}… {self._hint}", "dim", no_wrap=True))
        yield self._spinner

    def _body(self, room: int) -> Group:
        if self._reply:
            return Group(Text(), Markdown(ending(self._reply, room)))
        return Group(
            *(Text(escape_controls(line), "dim") for line in self._output.splitlines()[-OUTPUT_LINES:])
        )
