"""A reply while it is being written: the part of decoding that all formats share."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from roost.engine.turns import ReplyPart, Text, Thinking, ToolUse
from roost.models.call import Answer, Watcher
from roost.models.failures import MAX_EXPLANATION_CHARS, Fault, ended_early, too_large
from roost.models.strict_json import fix_surrogates, fix_surrogates_in, parse_arguments
from roost.protocol.base import JsonObject
from roost.protocol.messages import StopReason, TokenUsage

MAX_PARTS = 1024
MAX_ECHOED_CHARS = 1000

Kind = Literal["text", "thinking", "call"]


@dataclass(slots=True)
class Part:
    kind: Kind
    index: int
    pieces: list[str] = field(default_factory=list)
    half: str = ""  # the first half of a surrogate pair, held back for the second
    opaque: JsonObject | None = None
    call_id: str = ""
    name: str = ""
    closed: bool = False

    @property
    def text(self) -> str:
        return "".join(self.pieces) + fix_surrogates(self.half)


class PartialReply:
    def __init__(self, watcher: Watcher, *, max_tokens: int, max_size: int, max_depth: int) -> None:
        self.parts: dict[Hashable, Part] = {}  # under keys of the decoder's choosing
        self.stop_reason: StopReason | None = None  # set once the provider has said that the reply is whole
        self.window_full = False  # whether it was the context window, rather than `max_tokens`, that ran out
        self.is_begun = False  # the provider has taken the request
        self.cost: int | None = None
        self.refusal = ""  # the reason for one, in the provider's or the model's words
        self.thinking_is_updates = False  # the request hid Claude's reasoning, and asked for its notes
        self._watcher = watcher
        self._max_tokens = max_tokens
        self._max_depth = max_depth
        self._room = max_size
        self._usage = TokenUsage()

    @property
    def progress(self) -> tuple[int, int]:
        """Changes whenever the reply gains content, which keep-alives and empty events never do."""
        return len(self.parts), self._room

    def part(self, key: Hashable, kind: Kind) -> Part:
        if (part := self.parts.get(key)) is None:
            if len(self.parts) == MAX_PARTS:
                raise Fault("bad_reply", f"sent a reply of more than {MAX_PARTS} parts.")
            part = self.parts[key] = Part(kind, len(self.parts))
        return part

    def open_call(self, key: Hashable, call_id: str | None, name: str | None) -> Part:
        part = self.part(key, "call")
        part.call_id = part.call_id or fix_surrogates(call_id or "")
        if name and not part.name:
            part.name = fix_surrogates(name)
            self.spend(len(name) + len(part.call_id))
            self._watcher.tool_call(part.index, part.name, "")
        return part

    def write(self, key: Hashable, kind: Kind, piece: str | None) -> None:
        if not piece:
            return
        self.spend(len(piece))
        part = self.part(key, kind)
        if part.half or not piece.isascii():
            piece, part.half = part.half + piece, ""
            if "\ud800" <= piece[-1] <= "\udbff":
                piece, part.half = piece[:-1], piece[-1]
            if not (piece := fix_surrogates(piece)):
                return
        part.pieces.append(piece)
        match part.kind:
            case "text":
                self._watcher.text(part.index, piece)
            case "thinking":
                self._watcher.thinking(part.index, piece)
            case "call":
                self._watcher.tool_call(part.index, part.name, piece)

    def refuse(self, piece: str | None) -> None:
        self.spend(len(piece or ""))
        self.refusal = (self.refusal + (piece or ""))[:MAX_EXPLANATION_CHARS]

    def spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise too_large()

    def count(self, **tokens: int | None) -> None:
        """Takes running totals by `TokenUsage`'s names. None leaves a total as it was."""
        known = {name: min(max(int(n), 0), 2**31 - 1) for name, n in tokens.items() if n is not None}
        self._usage = self._usage.model_copy(update=known)
        self._watcher.usage(self._usage)

    def finish(self) -> Answer:
        if (stop_reason := self.stop_reason) is None:
            raise ended_early()
        parts = list(self.parts.values())
        if stop_reason == "refusal":  # the provider may have cut in anywhere, so nothing may run
            parts = list(takewhile(lambda part: part.kind != "call", parts))
        if self.window_full and all(part.kind == "thinking" for part in parts):
            raise self._output_limit()
        if stop_reason == "max_tokens" and parts and parts[-1].kind == "call":
            raise self._output_limit()
        if any(part.kind == "call" for part in parts):
            stop_reason = "tool_use"
        finished = tuple(map(self._finish_part, parts))
        return Answer(finished, stop_reason, cost=self.cost, refusal=fix_surrogates(self.refusal))

    def _finish_part(self, part: Part) -> ReplyPart:
        opaque = fix_surrogates_in(part.opaque) if part.opaque else None
        match part.kind:
            case "text":
                return Text(part.text, opaque)
            case "thinking":
                return Thinking(part.text, redacted=opaque is not None and not part.text, opaque=opaque)
            case "call":
                return self._finish_call(part, opaque)

    def _finish_call(self, call: Part, opaque: JsonObject | None) -> ToolUse:
        # llama.cpp's Responses endpoint reports a reply that reached its limit as complete.
        at_limit = self.stop_reason == "max_tokens" or self._usage.output_tokens >= self._max_tokens
        if at_limit and not (call.closed and call.pieces):
            raise self._output_limit()
        if not call.closed:
            raise ended_early()
        try:
            return ToolUse(call.call_id, call.name, parse_arguments(call.text, self._max_depth), opaque)
        except ValueError as error:
            if at_limit:
                raise self._output_limit() from None
            # Providers refuse a history with such arguments, so the model reads them in the result instead.
            wrote = call.text[:MAX_ECHOED_CHARS] + ("…" if len(call.text) > MAX_ECHOED_CHARS else "")
            fault = (
                f"The arguments {error}, so the call was not run. Call it again with one valid JSON object. "
                f"You wrote: {wrote}"
            )
            return ToolUse(call.call_id, call.name, {}, opaque, fault)

    def _output_limit(self) -> Fault:
        if self.window_full:
            what = "ran out of context window before it finished an answer or a tool call."
            return Fault("context_overflow", f"{what} Check the agent's context_window.", "trim")
        if 0 < (written := self._usage.output_tokens) < self._max_tokens:
            # llama.cpp says "length" of a full window, and a gateway of its own cap: trimming cures only one.
            return Fault(
                "output_limit",
                f"stopped inside a tool call after {written} tokens, short of the agent's max_tokens, so it "
                "was not run. Check that context_window is no more than the server's, or ask for less.",
            )
        return Fault(
            "output_limit",
            f"reached the limit of {self._max_tokens} output tokens inside a tool call, so it was not run. "
            "Raise the agent's max_tokens, or ask for less at a time.",
        )
