"""OpenAI's Chat Completions format, as OpenAI and the many compatible servers speak it."""

import hashlib
import re
from itertools import pairwise

import orjson

from roost.engine.turns import Reply, Results, Text, Thinking, ToolUse, UserTurn
from roost.models.call import Request
from roost.models.formats.adapter import Adapter
from roost.models.formats.openai_chat_stream import StreamDecoder
from roost.models.formats.openai_shared import MAX_CACHE_KEY_CHARS, ROUTED_CLAUDE, headers, result_parts
from roost.models.formats.sampling import with_settings
from roost.models.images import EncodedImage, ImageEncoder, move_images
from roost.models.quirks import IMAGES, Refusals
from roost.protocol.base import JsonObject
from roost.protocol.config import ChatModel

# OpenAI's reasoning models refuse `max_tokens`, and some other servers silently ignore its successor.
_OPENAI_MODEL = re.compile(r"(chat)?gpt-\d|o\d+(-|$)")
_GROK = re.compile(r"(^|/)grok-")
# What Gemini takes in place of a signature that is gone, as after a conversation was trimmed.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_AFTER_RESULTS = "(Results received.)"


def _call_headers(request: Request, refused: Refusals) -> dict[str, str]:
    """xAI keeps a cache on each of its servers, and sends requests with one id to one server."""
    return {"x-grok-conv-id": request.cache_key} if _GROK.search(request.model.model) else {}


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
    messages = _messages(request, refused)
    if "cache_control" not in refused and ROUTED_CLAUDE.search(model.model):
        _mark_for_cache(system, messages)
    body["messages"] = [*system, *request.earlier, *messages]
    return with_settings(body, model)


def _mark_for_cache(system: list[JsonObject], messages: list[JsonObject]) -> None:
    """Marks what all of an agent's sessions share, the end of the last request, and the end of this one.

    Not every host of Claude takes one mark for the whole request, and all take these.
    """
    inputs = [
        before
        for before, message in pairwise(messages)
        if message["role"] == "assistant"
        and before["role"] != "assistant"
        and message["content"] != _AFTER_RESULTS
    ]
    for message in (*system, *inputs[-1:], messages[-1]):
        if isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
        if texts := [part for part in message["content"] if part.get("text", "").strip()]:
            texts[-1]["cache_control"] = {"type": "ephemeral"}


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
    chunks: list[JsonObject] = []
    for part in reply.parts:
        extra = None if "extra_content" in refused else (part.opaque or {}).get("extra_content")
        signature = {"extra_content": extra} if extra else {}
        match part:
            case Text():
                message["content"] = (message["content"] or "") + part.text
                message |= signature
            case Thinking(opaque=dict(kept)) if "thinking" not in refused:
                if field := kept.get("field"):
                    message[field] = part.text
                if kept.get("in_content"):  # as Mistral sends it, and wants it back
                    chunks.append({"type": "thinking", "thinking": [{"type": "text", "text": part.text}]})
                if details := kept.get("details"):
                    message["reasoning_details"] = details
            case Thinking() if "no_thinking" in refused:
                message["reasoning_content"] = part.text
            case ToolUse():
                function = {"name": part.name, "arguments": orjson.dumps(part.arguments).decode()}
                call = {"id": _call_id(part.provider_id, refused), "type": "function", "function": function}
                message.setdefault("tool_calls", []).append(call | signature)
    if chunks:
        text = [{"type": "text", "text": message["content"]}] if message["content"] else []
        message["content"] = chunks + text
    if "no_thinking" in refused:  # DeepSeek wants the field even of a reply for which it did not think
        message.setdefault("reasoning_content", "")
    if "tool_calls" in message and "no_signature" in refused:
        message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    return message


ADAPTER = Adapter(
    version_path="",
    call_path="/chat/completions",
    headers=headers,
    call_headers=_call_headers,
    encode=_encode,
    history=_messages,
    decoder=StreamDecoder,
    extras={
        "max_tokens": r"use .max_completion_tokens. instead",
        "stream_options": "stream_options",
        "prompt_cache_key": "prompt_cache_key",
        "thinking": (
            r"(unsupported|unknown|unrecognized|unexpected|extra).{,120}\breasoning(_content|_details)?\b"
            r"|\breasoning(_content|_details)?\b.{,60}(unsupported|not (permitted|allowed|supported))"
            r"|think(ing)? ?chunk|invalid value: .thinking\b"
        ),
        "no_thinking": r"reasoning_content.{,60}(passed back|missing)|missing .reasoning_content",
        "cache_control": "cache_control",
        "extra_content": r"\bextra_content\b",
        "no_signature": r"missing a .?thought_signature",
        "loose_turns": r"roles must alternate|successive user|role .user. after role .tool",
        "free_ids": r"tool call ids?\b.{,120}length (of )?9",
    },
)
