"""OpenAI's Chat Completions format, as OpenAI and the many compatible servers speak it."""

import hashlib
import json
import re

import orjson

from roost.engine.turns import Reply, Results, Text, Thinking, ToolUse, UserTurn
from roost.models.adapter import Adapter
from roost.models.call import Request
from roost.models.failures import ended_early
from roost.models.images import EncodedImage, ImageEncoder, move_images
from roost.models.openai_shared import MAX_CACHE_KEY_CHARS, headers, result_parts
from roost.models.partial_reply import Part, PartialReply
from roost.models.quirks import IMAGES, Refusals
from roost.models.reported_usage import read_chat_chunk
from roost.protocol.base import JsonObject
from roost.protocol.config import ChatModel
from roost.protocol.messages import StopReason

# OpenAI's reasoning models refuse `max_tokens`, and some other servers silently ignore its successor.
_OPENAI_MODEL = re.compile(r"(chat)?gpt-\d|o\d+(-|$)")
_THINKING_FIELDS = ("reasoning_content", "reasoning")
_WINDOW_FULL = ("model_length", "model_context_window_exceeded")  # Mistral's and Z.ai's
_STOP_REASONS: dict[str, StopReason] = {
    "length": "max_tokens",
    **dict.fromkeys(_WINDOW_FULL, "max_tokens"),
    "content_filter": "refusal",
    "sensitive": "refusal",
}
# What Gemini takes in place of a signature that is gone, as after a conversation was trimmed.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_AFTER_RESULTS = "(Results received.)"
_BROKEN_OFF = re.compile(r"error|abort|insufficient_system_resource|malformed", re.IGNORECASE)


def _encode(request: Request, refused: Refusals) -> JsonObject:
    model = request.model
    assert isinstance(model, ChatModel)
    successor = "max_tokens" in refused or _OPENAI_MODEL.match(model.model)
    limit = "max_completion_tokens" if successor else "max_tokens"
    body: JsonObject = {"model": model.model, limit: request.max_tokens, "stream": True}
    if "stream_options" not in refused:
        body["stream_options"] = {"include_usage": True}
    if "prompt_cache_key" not in refused:
        body["prompt_cache_key"] = request.cache_key[:MAX_CACHE_KEY_CHARS]
    if model.reasoning_effort:
        body["reasoning_effort"] = model.reasoning_effort
    if request.tools:
        functions = (
            {"name": tool.model_name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        )
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    system = [{"role": "system", "content": request.system_prompt}] if request.system_prompt else []
    body["messages"] = [*system, *request.earlier, *_messages(request, refused)]
    return body


def _messages(request: Request, refused: Refusals) -> list[JsonObject]:
    images = ImageEncoder(request, accepted=IMAGES not in refused)
    messages: list[JsonObject] = []
    user_parts: list[str | EncodedImage] = []  # the content of the last message, while that is a user's
    for turn in request.turns:
        match turn:
            case UserTurn():
                if user_parts and "loose_turns" in refused:
                    messages.pop()
                    user_parts += images.encode(turn.parts)
                else:
                    user_parts = images.encode(turn.parts)
            case Reply():
                user_parts = []
                messages.append(_reply(turn, refused))
            case Results():
                user_parts = []  # a tool message holds text alone, so its images follow as a user's
                for result in turn.results:
                    text = move_images(result_parts(result, images), result.provider_id, user_parts)
                    call_id = _call_id(result.provider_id, refused)
                    messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
        if user_parts:
            if "loose_turns" in refused and messages and messages[-1]["role"] == "tool":
                messages.append({"role": "assistant", "content": _AFTER_RESULTS})
            messages.append(_user(user_parts))
    return messages


def _call_id(provider_id: str, refused: Refusals) -> str:
    """Mistral's tokenizers take nine letters and digits, and nothing else."""
    if "free_ids" in refused and not re.fullmatch(r"[A-Za-z0-9]{9}", provider_id):
        return hashlib.sha256(provider_id.encode()).hexdigest()[:9]
    return provider_id


def _user(parts: list[str | EncodedImage]) -> JsonObject:
    if len(parts) == 1 and isinstance(parts[0], str):
        return {"role": "user", "content": parts[0]}
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": part.url}}
        for part in parts
    ]
    return {"role": "user", "content": content}


def _reply(reply: Reply, refused: Refusals) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": None}
    for part in reply.parts:
        signature = {} if "extra_content" in refused else part.opaque or {}
        match part:
            case Text():
                message["content"] = (message["content"] or "") + part.text
                message |= signature
            case Thinking(opaque=dict(kept)) if "thinking" not in refused:
                if field := kept.get("field"):
                    message[field] = part.text
                if details := kept.get("details"):
                    message["reasoning_details"] = details
            case Thinking() if "no_thinking" in refused:
                message["reasoning_content"] = part.text
            case ToolUse():
                function = {"name": part.name, "arguments": orjson.dumps(part.arguments).decode()}
                call = {"id": _call_id(part.provider_id, refused), "type": "function", "function": function}
                message.setdefault("tool_calls", []).append(call | signature)
    if "no_thinking" in refused:  # DeepSeek wants the field even of a reply for which it did not think
        message.setdefault("reasoning_content", "")
    if "tool_calls" in message and "no_signature" in refused:
        message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    return message


class _Decoder:
    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._calls: list[Part] = []
        self._latest: dict[int | None, int] = {}  # the call that each `index` last stood for
        self._refused = False

    def read(self, event: JsonObject) -> bool:
        read_chat_chunk(self._reply, event)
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
        # Some servers give no finish reason. Then a call with no arguments may be one that was cut.
        if self._reply.parts and all(call.closed or call.pieces for call in self._calls):
            self._stop(self._reply.stop_reason or "end_turn")

    def _stop(self, reason: StopReason) -> None:
        self._reply.stop_reason = "refusal" if self._refused else reason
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
            self._refused = True
            self._reply.write("text", "text", refusal)
        for call in delta.get("tool_calls") or ():
            self._continue_call(call)

    def _continue_content(self, content: str | list[JsonObject] | None) -> None:
        if not isinstance(content, list):
            self._reply.write("text", "text", content)
            return
        for block in content:  # as Mistral's reasoning models send it
            self._reply.write("text", "text", block.get("text"))
            for thought in block.get("thinking") or ():
                self._reply.write("thinking", "thinking", thought.get("text"))

    def _kept_thinking(self) -> JsonObject:
        part = self._reply.part("thinking", "thinking")
        part.opaque = part.opaque or {}
        return part.opaque

    def _continue_call(self, delta: JsonObject) -> None:
        function = delta.get("function") or {}
        key = self._call_key(delta.get("index"), delta.get("id"), function.get("name"))
        part = self._reply.open_call(key, delta.get("id"), function.get("name"))
        if key == len(self._calls):
            self._calls.append(part)
        if extra := delta.get("extra_content"):  # Gemini's thought signature
            self._reply.spend(len(json.dumps(extra)))
            part.opaque = {"extra_content": extra}
        arguments = function.get("arguments")
        self._reply.write(key, "call", json.dumps(arguments) if isinstance(arguments, dict) else arguments)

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


ADAPTER = Adapter(
    version_path="",
    call_path="/chat/completions",
    headers=headers,
    encode=_encode,
    history=_messages,
    decoder=_Decoder,
    extras={
        "max_tokens": r"use .max_completion_tokens. instead",
        "stream_options": "stream_options",
        "prompt_cache_key": "prompt_cache_key",
        "thinking": (
            r"(unsupported|unknown|unrecognized|unexpected|extra).{,120}\breasoning(_content|_details)?\b"
            r"|\breasoning(_content|_details)?\b.{,60}(unsupported|not (permitted|allowed|supported))"
        ),
        "no_thinking": r"reasoning_content.{,60}(passed back|missing)|missing .reasoning_content",
        "extra_content": r"\bextra_content\b",
        "no_signature": r"missing a .?thought_signature",
        "loose_turns": r"roles must alternate|successive user|role .user. after role .tool",
        "free_ids": r"tool call ids?\b.{,120}length (of )?9",
    },
)
