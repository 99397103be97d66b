"""A reply as the chunks of the Chat Completions API."""

import time

from roost.protocol.base import JsonObject
from roost.testing.openai import chat_usage
from roost.testing.openai.errors import stream_error
from roost.testing.request import Request
from roost.testing.script import Block, Call, Reply, StreamError, Text, Thinking, Usage, text_of
from roost.testing.wire import frame, fresh_id

_FINISH_REASONS = {"max_tokens": "length", "refusal": "content_filter", "tool_use": "tool_calls"}


class ChatWriter:
    def __init__(self, request: Request, reply: Reply, usage: Usage) -> None:
        self._reply = reply
        self._refusal = reply.stop.explanation if reply.stop else None
        self._calls: list[JsonObject] = []
        self._head: JsonObject = {
            "id": fresh_id("chatcmpl-"),
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": request.body["model"],
            "service_tier": "default",
            "system_fingerprint": None,
        }
        if (request.body.get("stream_options") or {}).get("include_usage"):
            self._head["usage"] = None
        self._usage = usage

    def start(self) -> bytes:
        return self._delta({"role": "assistant", "content": "", "refusal": None})

    def open(self, block: Block) -> bytes:
        if not isinstance(block, Call):
            return b""
        call_id = fresh_id("call_") if block.id is None else block.id
        call = {"id": call_id, "type": "function", "function": {"name": block.name, "arguments": ""}}
        self._calls.append(call)
        return self._call_delta(call)

    def chunk(self, block: Block, text: str) -> bytes:
        if isinstance(block, Call):
            return self._call_delta({"function": {"arguments": text}})
        return self._delta({"content" if isinstance(block, Text) else "reasoning_content": text})

    def close(self, block: Block) -> bytes:
        if isinstance(block, Call):
            self._calls[-1]["function"]["arguments"] = text_of(block)
        return b""

    def finish(self) -> bytes:
        last = self._chunk({}, self._finish_reason())
        events = self._delta({"refusal": self._refusal}) if self._refusal else b""
        return events + b"".join(map(frame, chat_usage.closing_chunks(last, self._usage))) + frame("[DONE]")

    def error(self, error: StreamError) -> bytes:
        return frame({"error": stream_error(error)})

    def whole(self) -> JsonObject:
        blocks = self._reply.blocks
        text = "".join(text_of(block) for block in blocks if isinstance(block, Text))
        message: JsonObject = {"role": "assistant", "content": text, "refusal": self._refusal}
        if thinking := "".join(text_of(block) for block in blocks if isinstance(block, Thinking)):
            message["reasoning_content"] = thinking
        if self._calls:
            message |= {"content": text or None, "tool_calls": self._calls}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish_reason()}
        usage = chat_usage.usage_object(self._usage)
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": usage}

    def _finish_reason(self) -> str:
        if self._reply.stop and not self._refusal:
            return _FINISH_REASONS[self._reply.stop.reason]
        return "tool_calls" if self._calls else "stop"

    def _call_delta(self, fields: JsonObject) -> bytes:
        return self._delta({"tool_calls": [{"index": len(self._calls) - 1, **fields}]})

    def _delta(self, delta: JsonObject) -> bytes:
        return frame(self._chunk(delta))

    def _chunk(self, delta: JsonObject, finish_reason: str | None = None) -> JsonObject:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return self._head | {"choices": [choice]}
