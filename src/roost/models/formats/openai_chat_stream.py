"""Reads a streamed reply of OpenAI's Chat Completions API, and the servers that copy it."""

import json
import re

from roost.models.failures import ProviderError, ended_early
from roost.models.partial_reply import Part, PartialReply
from roost.models.reported_usage import read_chat_chunk
from roost.models.think_tags import ThinkTags
from roost.protocol.base import JsonObject
from roost.protocol.messages import StopReason

_THINKING_FIELDS = ("reasoning_content", "reasoning")
_WINDOW_FULL = ("model_length", "model_context_window_exceeded")  # Mistral's and Z.ai's
_STOP_REASONS: dict[str, StopReason] = {
    "length": "max_tokens",
    **dict.fromkeys(_WINDOW_FULL, "max_tokens"),
    "content_filter": "refusal",
    "sensitive": "refusal",
    "refusal": "refusal",  # Claude's, through a gateway
    "tool_calls": "tool_use",
}
_BROKEN_OFF = re.compile(r"error|abort|insufficient_system_resource|malformed", re.IGNORECASE)


class StreamDecoder:
    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._calls: list[Part] = []
        self._latest: dict[int | None, int] = {}  # the call that each `index` last stood for
        self._text = ThinkTags(reply)

    def read(self, event: JsonObject) -> bool:
        read_chat_chunk(self._reply, event)
        if stopped := (event.get("x_groq") or {}).get("error"):  # beside an ordinary finish reason
            raise ProviderError(stopped)
        for choice in event.get("choices") or ():
            if delta := choice.get("delta"):
                self._continue(delta)
            if reason := choice.get("finish_reason"):
                if _BROKEN_OFF.search(reason):
                    raise ended_early()
                self._reply.window_full = reason in _WINDOW_FULL
                # Gemini adds the cause, as in "content_filter: RECITATION".
                self._stop(_STOP_REASONS.get(reason.partition(":")[0], "end_turn"))
        return False  # usage may still follow

    def done(self) -> None:
        self._text.flush()
        # Some servers give no finish reason. Then a call with no arguments may be one that was cut.
        has_content = self._reply.parts or self._reply.refusal
        if has_content and all(call.closed or call.pieces for call in self._calls):
            self._stop(self._reply.stop_reason or "end_turn")

    def _stop(self, reason: StopReason) -> None:
        self._text.flush()
        self._reply.stop_reason = "refusal" if self._reply.refusal else reason
        for call in self._calls:
            call.closed = True

    def _continue(self, delta: JsonObject) -> None:
        for field in _THINKING_FIELDS:
            if thought := delta.get(field):
                self._kept_thinking()["field"] = field
                self._reply.write("thinking", "thinking", thought)
                break  # some servers send the same text under both names
        for detail in delta.get("reasoning_details") or ():
            self._reply.spend(len(json.dumps(detail)))
            _add_detail(self._kept_thinking().setdefault("details", []), detail)
        self._continue_content(delta.get("content"))
        if (extra := delta.get("extra_content")) and (text := self._reply.parts.get("text")):
            self._reply.spend(len(json.dumps(extra)))
            text.opaque = {"extra_content": extra}  # Gemini signs a reply that has no call here
        if refusal := delta.get("refusal"):
            self._reply.refuse(refusal)
        for call in delta.get("tool_calls") or ():
            self._continue_call(call)

    def _continue_content(self, content: str | list[JsonObject] | None) -> None:
        if not isinstance(content, list):
            self._text.write("text", content)
            return
        for block in content:  # as Mistral's reasoning models send it
            self._text.write("text", block.get("text"))
            for thought in block.get("thinking") or ():
                self._kept_thinking()["in_content"] = True
                self._reply.write("thinking", "thinking", thought.get("text"))

    def _kept_thinking(self) -> JsonObject:
        part = self._reply.part("thinking", "thinking")
        part.opaque = part.opaque or {}
        return part.opaque

    def _continue_call(self, delta: JsonObject) -> None:
        self._text.flush()
        function = delta.get("function") or {}
        key = self._call_key(delta.get("index"), delta.get("id"), function.get("name"))
        part = self._reply.open_call(key, delta.get("id"), function.get("name"))
        if key == len(self._calls):
            self._calls.append(part)
        if extra := delta.get("extra_content"):  # Gemini's thought signature
            self._reply.spend(len(json.dumps(extra)))
            part.opaque = {"extra_content": extra}
        arguments = function.get("arguments")
        self._reply.write(
            key, "call", arguments if isinstance(arguments, str | None) else json.dumps(arguments)
        )

    def _call_key(self, index: int | None, call_id: str | None, name: str | None) -> int:
        """Gemini gives no index, and some servers give every call index 0, so a name may start a call too."""
        key = self._latest.get(index)
        if key is not None and name and (call := self._calls[key]).name:
            another_id = bool(call_id) and call_id != call.call_id
            if another_id or name != call.name or index is None:
                key = None
        if key is None:
            key = len(self._calls)
        self._latest[index] = self._latest[None] = key
        return key


def _add_detail(details: list[JsonObject], piece: JsonObject) -> None:
    """OpenRouter streams a signed block in pieces, and wants it back whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece["type"])
    last = details[-1] if details else {}
    continues = (last.get("type"), last.get("index")) == (piece["type"], piece.get("index"))
    if field and continues and not last.get("signature"):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last |= {name: value for name, value in piece.items() if value} | {field: text}
    else:
        details.append(piece)
