"""Reading what a person types during a chat."""

import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.history import History
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings

_LOCAL_MODES = 3  # their place among termios's attributes
_KEYS = KeyBindings()
_KEYS.add("escape", "enter")(lambda press: press.current_buffer.insert_text("\n"))


class Interrupted(Exception):
    """Ctrl-C at a prompt. A KeyboardInterrupt would end the event loop."""


async def read(prompt: str, *, default: str = "", history: History | None = None) -> str:
    """Enter ends it, and Alt-Enter or a paste adds lines. Raises Interrupted, or EOFError for Ctrl-D."""
    editor = PromptSession[str](history=history, key_bindings=_KEYS, interrupt_exception=Interrupted)
    return await editor.prompt_async([("bold ansicyan", prompt)], default=default, handle_sigint=False)


def discard_typeahead() -> None:
    """What was typed before a question appeared is not its answer."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    clear_typeahead(create_input())


@contextmanager
def without_echo() -> Iterator[None]:
    """An echo would move the cursor from under the preview. What is typed waits for the next prompt."""
    before = termios.tcgetattr(sys.stdin)
    quiet = before.copy()
    quiet[_LOCAL_MODES] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
