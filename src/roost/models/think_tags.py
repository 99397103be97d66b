"""Separates the thinking that a server with no reasoning parser leaves in the content, in `<think>` tags."""

from collections.abc import Hashable
from typing import Literal

from roost.models.partial_reply import PartialReply

OPEN, CLOSE = "<think>", "</think>"
MAX_LEADING_SPACE = 256


class ThinkTags:
    """Writes a reply's text. Only a tag at its very start counts: a later one is something that it quotes."""

    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._place: Literal["start", "thinking", "after", "text"] = "start"
        self._held = ""  # what may prove to be the start of a tag
        self._key: Hashable = None

    def write(self, key: Hashable, piece: str | None) -> None:
        if self._place == "text" or not piece:
            self._reply.write(key, "text", piece)
            return
        self._key, piece, self._held = key, self._held + piece, ""
        if self._place == "start":
            piece = self._open(piece)
        if self._place == "thinking":
            piece = self._think(piece)
        if self._place == "after" and (piece := piece.lstrip()):
            self._place = "text"
        self._reply.write(key, "text", piece)

    def flush(self) -> None:
        """For when the text ends: what was held back was no tag."""
        held, self._held = self._held, ""
        if self._place == "thinking":
            self._write_thinking(held)
        elif held:
            self._place = "text"
            self._reply.write(self._key, "text", held)

    def _open(self, piece: str) -> str:
        start = piece.lstrip()
        if start.startswith(OPEN):
            self._place = "thinking"
            return start.removeprefix(OPEN)
        if OPEN.startswith(start) and len(piece) <= MAX_LEADING_SPACE:
            self._held = piece
            return ""
        self._place = "text"
        return piece

    def _think(self, piece: str) -> str:
        """Returns what follows the closing tag."""
        thought, closed, rest = piece.partition(CLOSE)
        if closed:
            self._place = "after"
        elif (at := thought.rfind("<")) >= 0 and CLOSE.startswith(thought[at:]):
            thought, self._held = thought[:at], thought[at:]
        self._write_thinking(thought)
        return rest

    def _write_thinking(self, thought: str) -> None:
        # Qwen writes a blank pair of tags when its thinking is off, and that should leave no block.
        self._reply.write(OPEN, "thinking", thought if OPEN in self._reply.parts else thought.lstrip())
