"""Reads a streamed reply of Anthropic's Messages API."""

import json

from roost.models.partial_reply import PartialReply
from roost.models.reported_usage import read_cost
from roost.protocol.base import JsonObject
from roost.protocol.messages import StopReason

_STOP_REASONS: dict[str | None, StopReason] = {
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "refusal": "refusal",
}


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
            case "message_stop":
                self._reply.stop_reason = _STOP_REASONS.get(self._stop_reason, "end_turn")
                self._reply.window_full = self._stop_reason == "model_context_window_exceeded"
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
                self._reply.write(index, "thinking", block.get("thinking"))
                self._started[index] = block
            case "tool_use":
                self._reply.open_call(index, block.get("id"), block["name"])
                self._started[index] = block

    def _continue(self, index: int, delta: JsonObject) -> None:
        match delta["type"]:
            case "text_delta":
                self._reply.write(index, "text", delta["text"])
            case "thinking_delta":
                self._reply.write(index, "thinking", delta["thinking"])
            case "signature_delta":
                self._reply.spend(len(delta["signature"]))
                self._started[index]["signature"] = delta["signature"]  # whole, unlike the other deltas
            case "input_json_delta" if index in self._started:  # else it is a tool that the provider runs
                self._reply.write(index, "call", delta["partial_json"])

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
