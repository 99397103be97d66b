"""A reply as the events of Anthropic's Messages API."""

from typing import Any

from roost.protocol.base import JsonObject
from roost.testing.anthropic.signatures import BINDING_BETA, Conversation
from roost.testing.request import Request
from roost.testing.script import (
    Block,
    Call,
    ProgressUpdate,
    RedactedThinking,
    Reply,
    StreamError,
    Text,
    Thinking,
    Usage,
    text_of,
)
from roost.testing.wire import frame, fresh_id, parsed

_ERRORS = {
    "overloaded": ("overloaded_error", "Overloaded"),
    "rate_limit": ("rate_limit_error", "Rate limited"),
    "server": ("api_error", "Internal server error"),
}


def _event(kind: str, **fields: Any) -> bytes:
    return frame({"type": kind, **fields}, kind)


class MessageWriter:
    def __init__(self, request: Request, reply: Reply, usage: Usage) -> None:
        binding_beta = BINDING_BETA in request.headers.get("anthropic-beta", "")
        self._conversation = Conversation(request.body, binding_beta=binding_beta)
        self._display = (request.body.get("thinking") or {}).get("display")
        self._siblings = sum(isinstance(block, Thinking | RedactedThinking) for block in reply.blocks)
        calls = any(isinstance(block, Call) for block in reply.blocks)
        reason = reply.stop.reason if reply.stop else "tool_use" if calls else "end_turn"
        self._stop: JsonObject = {"stop_reason": reason, "stop_sequence": None}
        if (stop := reply.stop) and stop.reason == "refusal":
            details = {"type": "refusal", "category": stop.category, "explanation": stop.explanation}
            self._stop["stop_details"] = details
        self._content: list[JsonObject] = []
        self._usage = {
            "input_tokens": usage.input,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.thinking},
            **usage.cost_field,
        }
        self._message: JsonObject = {
            "id": fresh_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input,
                "cache_creation_input_tokens": usage.cache_write,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": usage.cache_write,
                    "ephemeral_1h_input_tokens": 0,
                },
                "output_tokens": min(1, usage.output),
                "service_tier": "standard",
            },
        }
        if binding_beta:
            self._message["input_transformations"] = [
                {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
                for path in self._conversation.dropped
            ]

    def start(self) -> bytes:
        return _event("message_start", message=self._message)

    def open(self, block: Block) -> bytes:
        content: JsonObject
        match block:
            case Text():
                content = {"type": "text", "text": ""}
            case Thinking():
                content = {"type": "thinking", "thinking": "", "signature": ""}
            case RedactedThinking():
                content = {"type": "redacted_thinking", "data": self._conversation.sign(None, self._siblings)}
            case Call():
                call_id = fresh_id("toolu_") if block.id is None else block.id
                content = {"type": "tool_use", "id": call_id, "name": block.name, "input": {}}
                content["caller"] = {"type": "direct"}
        index = len(self._content)
        self._content.append(content)
        events = _event("content_block_start", index=index, content_block=content)
        if index == 0:
            events += _event("ping")
        if isinstance(block, Call):
            events += self._delta("input_json_delta", partial_json="")
        return events

    def chunk(self, block: Block, text: str) -> bytes:
        match block:
            case Text():
                return self._delta("text_delta", text=text)
            case Thinking() if self._shows(block):
                return self._delta("thinking_delta", thinking=text)
            # A call with no arguments streams no JSON at all.
            case Call() if block.chunks != ("{}",):
                return self._delta("input_json_delta", partial_json=text)
        return b""

    def close(self, block: Block) -> bytes:
        content, text, events = self._content[-1], text_of(block), b""
        match block:
            case Text():
                content["text"] = text
                self._conversation.add("assistant", content)
            case Thinking():
                content["thinking"] = text if self._shows(block) else ""
                content["signature"] = self._conversation.sign(content["thinking"], self._siblings)
                events = self._delta("signature_delta", signature=content["signature"])
            case Call():
                content["input"] = arguments if isinstance(arguments := parsed(text), dict) else {}
                self._conversation.add("assistant", content)
        return events + _event("content_block_stop", index=len(self._content) - 1)

    def finish(self) -> bytes:
        return _event("message_delta", delta=self._stop, usage=self._usage) + _event("message_stop")

    def error(self, error: StreamError) -> bytes:
        kind, message = _ERRORS.get(error.kind, (error.kind, error.kind))
        return _event("error", error={"type": kind, "message": error.message or message})

    def whole(self) -> JsonObject:
        usage = self._message["usage"] | self._usage
        return self._message | self._stop | {"content": self._content, "usage": usage}

    def _shows(self, block: Thinking) -> bool:
        return isinstance(block, ProgressUpdate) if self._display == "updates" else self._display != "omitted"

    def _delta(self, kind: str, **fields: str) -> bytes:
        return _event("content_block_delta", index=len(self._content) - 1, delta={"type": kind, **fields})
