"""A reply as the events of the Responses API."""

import time
from itertools import count
from typing import Any

from roost.protocol.base import JsonObject
from roost.testing.openai.errors import stream_error
from roost.testing.openai.responses_rules import encrypt
from roost.testing.request import Request
from roost.testing.script import (
    Block,
    Call,
    RedactedThinking,
    Reply,
    StreamError,
    Text,
    Thinking,
    Usage,
    text_of,
)
from roost.testing.wire import frame, fresh_id

_INCOMPLETE_REASONS = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}
_ECHOED: JsonObject = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "model": None,
    "parallel_tool_calls": True,
    "prompt_cache_key": None,
    "reasoning": {"effort": None, "summary": None},
    "store": True,
    "tool_choice": "auto",
    "tools": [],
}


def _output_text(text: str) -> JsonObject:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


class ResponseWriter:
    def __init__(self, request: Request, reply: Reply, usage: Usage) -> None:
        self._refusal = reply.stop.explanation if reply.stop else None
        is_incomplete = reply.stop and reply.stop.reason in _INCOMPLETE_REASONS and not self._refusal
        self._stop = reply.stop if is_incomplete else None
        self._length = len(reply.blocks)
        self._summarizes = bool((request.body.get("reasoning") or {}).get("summary"))
        self._sequence = count()
        self._output: list[JsonObject] = []
        self._item: JsonObject = {}
        self._response: JsonObject = {
            "id": fresh_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": self._output,
            "usage": None,
        } | {key: request.body.get(key, default) for key, default in _ECHOED.items()}
        prompt = usage.input + usage.cache_read + usage.cache_write
        self._usage = {
            "input_tokens": prompt,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.thinking},
            "total_tokens": prompt + usage.output,
            **usage.cost_field,
        }

    def start(self) -> bytes:
        return self._status("created") + self._status("in_progress")

    def open(self, block: Block) -> bytes:
        match block:
            case Text():
                self._item = {"id": self._item_id("msg_"), "type": "message", "status": "in_progress"}
                self._item |= {"role": "assistant", "content": []}
            case Thinking() | RedactedThinking():
                item_id = fresh_id("rs_")
                # Only the finished item's encrypted content may be sent back.
                unfinished = encrypt(self._response["model"], item_id)[:40]
                self._item = {"id": item_id, "type": "reasoning", "summary": []}
                self._item["encrypted_content"] = unfinished
            case Call():
                call_id = fresh_id("call_") if block.id is None else block.id
                self._item = {"id": self._item_id("fc_"), "type": "function_call", "status": "in_progress"}
                self._item |= {"call_id": call_id, "name": block.name, "arguments": ""}
        events = self._event("response.output_item.added", output_index=len(self._output), item=self._item)
        match block:
            case Text():
                events += self._within("content_part.added", content_index=0, part=_output_text(""))
            case Thinking() if self._summarizes:
                part = {"type": "summary_text", "text": ""}
                events += self._within("reasoning_summary_part.added", summary_index=0, part=part)
        return events

    def chunk(self, block: Block, text: str) -> bytes:
        match block:
            case Text():
                return self._within("output_text.delta", content_index=0, delta=text, logprobs=[])
            case Thinking() if self._summarizes:
                return self._within("reasoning_summary_text.delta", summary_index=0, delta=text)
            case Call():
                return self._within("function_call_arguments.delta", delta=text)
        return b""

    def close(self, block: Block) -> bytes:
        item, text, events = self._item, text_of(block), b""
        match block:
            case Text():
                item["content"] = [_output_text(text)]
                events += self._within("output_text.done", content_index=0, text=text, logprobs=[])
                events += self._within("content_part.done", content_index=0, part=item["content"][0])
            case Thinking() if self._summarizes:
                item["summary"] = [{"type": "summary_text", "text": text}]
                events += self._within("reasoning_summary_text.done", summary_index=0, text=text)
                events += self._within(
                    "reasoning_summary_part.done", summary_index=0, part=item["summary"][0]
                )
            case Call():
                item["arguments"] = text
                events += self._within("function_call_arguments.done", arguments=text)
        index = len(self._output)
        if item["type"] == "reasoning":
            item["encrypted_content"] = encrypt(self._response["model"], item["id"])
        else:
            item["status"] = "incomplete" if self._stop and index == self._length - 1 else "completed"
        self._output.append(item)
        return events + self._event("response.output_item.done", output_index=index, item=item)

    def finish(self) -> bytes:
        events = self._refuse(self._refusal) if self._refusal else b""
        status = "incomplete" if self._stop else "completed"
        self._response |= {"status": status, "usage": self._usage}
        if self._stop:
            self._response["incomplete_details"] = {"reason": _INCOMPLETE_REASONS[self._stop.reason]}
        return events + self._status(status)

    def error(self, error: StreamError) -> bytes:
        details = stream_error(error)
        brief = {"code": details["code"], "message": details["message"]}
        self._response |= {"status": "failed", "error": brief}
        # The API reference puts these fields at the top level, while the live API nests them.
        return self._event("error", **brief, param=None, error=details) + self._status("failed")

    def whole(self) -> JsonObject:
        return self._response

    def _refuse(self, words: str) -> bytes:
        item: JsonObject = {"id": self._item_id("msg_"), "type": "message", "role": "assistant"}
        self._item, index = item | {"status": "in_progress", "content": []}, len(self._output)
        part = {"type": "refusal", "refusal": words}
        events = self._event("response.output_item.added", output_index=index, item=self._item)
        events += self._within("content_part.added", content_index=0, part=part | {"refusal": ""})
        events += self._within("refusal.delta", content_index=0, delta=words)
        events += self._within("refusal.done", content_index=0, refusal=words)
        events += self._within("content_part.done", content_index=0, part=part)
        self._output.append(item | {"status": "completed", "content": [part]})
        return events + self._event("response.output_item.done", output_index=index, item=self._output[-1])

    def _item_id(self, prefix: str) -> str:
        before = self._item
        return fresh_id(prefix) + (f"_{before['id']}" if before.get("type") == "reasoning" else "")

    def _status(self, status: str) -> bytes:
        return self._event(f"response.{status}", response=self._response)

    def _within(self, kind: str, **fields: Any) -> bytes:
        index = len(self._output)
        return self._event(f"response.{kind}", item_id=self._item["id"], output_index=index, **fields)

    def _event(self, kind: str, **fields: Any) -> bytes:
        return frame({"type": kind, "sequence_number": next(self._sequence), **fields}, kind)
