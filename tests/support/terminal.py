"""A `roost` command on a pseudo-terminal, with an emulator that shows what a person would see."""

import os
import pty
import select
import subprocess
import sys
import termios
import time

import pyte

from support.client import PATIENCE

CTRL_C, CTRL_D, ENTER, UP = "\x03", "\x04", "\r", "\x1b[A"
# With the terminal as its own, Ctrl-C is a signal.
_START = "import os; os.login_tty(os.dup(0)); from roost.cli import main; main()"


class Terminal:
    def __init__(self, arguments, environment, rows=24, columns=80):
        self.raw = b""  # every byte that the command wrote
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self.screen.write_process_input = self.type  # answers to questions about the cursor
        self._emulator = pyte.ByteStream(self.screen)
        self._keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (rows, columns))
        kept = {k: v for k, v in environment.items() if k not in ("COLUMNS", "LINES", "NO_COLOR")}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, arguments)],
            env=kept | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)

    @property
    def text(self):
        """What has scrolled off the top, and then the screen."""
        return "\n".join(self._line(row).rstrip() for row in self._rows()).rstrip()

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._keyboard)[3] & termios.ECHO)

    def is_bold(self, character):
        return next(cell.bold for row in self._rows() for cell in row.values() if cell.data == character)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def expect(self, text, times=1):
        self._read_until(lambda: self.text.count(text) >= times, text)

    def prompt(self, text="›"):
        """Waits until the screen ends with this."""
        self._read_until(lambda: self.text.endswith(text), text)

    def enter(self, line, at="›"):
        self.prompt(at)
        self.type(line + ENTER)
        seen = len(self.raw)
        self._read_until(lambda: b"\x1b[?2004l" in self.raw[seen:], "the prompt's end")

    def finish(self):
        """Gives the exit code."""
        while self._read(time.monotonic() + PATIENCE):
            pass
        assert "Traceback" not in self.text, self.text
        return self.process.wait(PATIENCE)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def _read_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._read(deadline), f"It ended before {what!r}:\n{self.text}"

    def _read(self, deadline):
        left = deadline - time.monotonic()
        assert left > 0, self.text
        assert select.select([self._keyboard], [], [], left)[0], self.text
        try:
            chunk = os.read(self._keyboard, 65536)
        except OSError:  # how Linux says that the other end has closed
            return False
        self.raw += chunk
        self._emulator.feed(chunk)
        return bool(chunk)

    def _rows(self):
        return [*self.screen.history.top, *(self.screen.buffer[y] for y in range(self.screen.lines))]

    def _line(self, row):
        return "".join(row[x].data for x in range(max(row, default=-1) + 1))
