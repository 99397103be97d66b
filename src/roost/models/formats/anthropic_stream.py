"""Reads a streamed reply of Anthropic's Messages API."""

import json

from roost.models.partial_reply import Part, PartialReply
from roost.models.reported_usage import read_cost
from roost.protocol.base import JsonObject
from roost.protocol.messages import StopReason

_STOP_REASONS: dict[str | None, StopReason] = {
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "refusal": "refusal",
    "tool_use": "tool_use",
}


def _is_update(part: Part) -> bool:
    return part.kind == "text" and part.opaque is not None


def _has_words(part: Part) -> bool:
    return any(not piece.isspace() for piece in part.pieces)


class StreamDecoder:
    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._started: dict[int, JsonObject] = {}
        self._stop_reason: str | None = None

    def read(self, event: JsonObject) -> bool:
        match event.get("type"):
            case "content_block_delta":
                self._continue(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_stop":
                self._stop(event["index"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
                if details := event["delta"].get("stop_details"):
                    reasons = (details.get("category"), details.get("explanation"))
                    self._reply.refuse(": ".join(filter(None, reasons)))
            case "message_stop":
                self._reply.stop_reason = _STOP_REASONS.get(self._stop_reason, "end_turn")
                self._reply.window_full = self._stop_reason == "model_context_window_exceeded"
                self._hide_idle_updates()
                return True
        return False

    def done(self) -> None:
        pass

    def _start(self, index: int, block: JsonObject) -> None:
        match block["type"]:
            case "text":
                self._reply.write(index, "text", block.get("text"))
            case "thinking" | "redacted_thinking":
                self._reply.spend(len(block.get("data", "")))
                self._reply.part(index, "thinking")
                self._think(index, block.get("thinking"))
                self._started[index] = block
            case "tool_use":
                self._reply.open_call(index, block.get("id"), block["name"])
                self._started[index] = block

    def _continue(self, index: int, delta: JsonObject) -> None:
        match delta["type"]:
            case "text_delta":
                self._reply.write(index, "text", delta["text"])
            case "thinking_delta":
                self._think(index, delta["thinking"])
            case "signature_delta":
                self._reply.spend(len(delta["signature"]))
                self._started[index]["signature"] = delta["signature"]  # whole, unlike the other deltas
            case "input_json_delta" if index in self._started:  # else it is a tool that the provider runs
                self._reply.write(index, "call", delta["partial_json"])

    def _think(self, index: int, piece: str | None) -> None:
        """A progress update is written for people, so it is text. It keeps its signed block, to send back."""
        if piece and self._reply.thinking_is_updates:
            self._reply.part(index, "thinking").kind = "text"
        self._reply.write(index, "thinking", piece)

    def _hide_idle_updates(self) -> None:
        """An update that is blank, or that nothing follows, stays thinking: no reply may end in its block."""
        is_followed = False
        for part in reversed(self._reply.parts.values()):
            if _is_update(part) and not (is_followed and _has_words(part)):
                part.kind = "thinking"
            is_followed = is_followed or part.kind == "call" or (part.kind == "text" and _has_words(part))

    def _stop(self, index: int) -> None:
        if (block := self._started.pop(index, None)) is None:
            return
        part = self._reply.parts[index]
        part.closed = True
        match block["type"]:
            case "thinking":
                part.opaque = {"signature": "", **block, "thinking": part.text}
            case "redacted_thinking":
                part.opaque = block
            case "tool_use" if block.get("input") and not part.pieces:  # some gateways send it in one piece
                self._reply.write(index, "call", json.dumps(block["input"]))

    def _count(self, usage: JsonObject | None) -> None:
        if usage:
            read_cost(self._reply, usage)
            self._reply.count(
                input_tokens=usage.get("input_tokens") or None,  # a gateway's 0 at the end undoes no count
                cache_read_tokens=usage.get("cache_read_input_tokens"),
                cache_write_tokens=usage.get("cache_creation_input_tokens"),
                output_tokens=usage.get("output_tokens"),
                reasoning_tokens=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
            )
