"""Anthropic's Messages format."""

import hashlib
import re

from roost.engine.turns import Reply, Results, Text, Thinking, ToolUse, Turn, UserTurn
from roost.models.call import Request
from roost.models.formats.adapter import Adapter
from roost.models.formats.anthropic_stream import StreamDecoder
from roost.models.formats.anthropic_thinking import (
    UPDATES_BETA,
    asks_for_updates,
    thinking,
    thinking_is_updates,
)
from roost.models.formats.sampling import with_settings
from roost.models.images import EncodedImage, ImageEncoder, move_images
from roost.models.quirks import IMAGES, THOUGHTLESS_TURN, Refusals
from roost.protocol.base import JsonObject
from roost.protocol.config import AnthropicModel

_VALID_ID = re.compile(r"[A-Za-z0-9_-]+")


def _headers(api_key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": api_key} if api_key else {})


def _call_headers(request: Request, refused: Refusals) -> dict[str, str]:
    return {"anthropic-beta": UPDATES_BETA} if asks_for_updates(request, refused) else {}


def _encode(request: Request, refused: Refusals) -> JsonObject:
    model = request.model
    assert isinstance(model, AnthropicModel)
    body: JsonObject = {"model": model.model, "max_tokens": request.max_tokens, "stream": True}
    if asked := thinking(request, refused):
        body["thinking"] = asked
    if model.effort:
        body["output_config"] = {"effort": model.effort}
    if request.tools:
        body["tools"] = [
            {"name": tool.model_name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    if request.system_prompt and not request.system_prompt.isspace():
        body["system"] = [{"type": "text", "text": request.system_prompt}]
    body["messages"] = _messages(request, refused)
    if "cache_control" not in refused:
        _mark_for_cache(body)
    body["messages"][:0] = request.earlier
    return with_settings(body, model)


def _mark_for_cache(body: JsonObject) -> None:
    """Marks what all of an agent's sessions share, the end of the last request, and the end of this one."""
    messages = body["messages"]
    marked = [body.get("system") or body.get("tools"), messages[-1]["content"]]
    # The provider looks only 20 blocks back from a mark, and one batch of calls can be longer.
    for index in range(len(messages) - 1, 0, -1):
        if messages[index]["role"] == "assistant" and messages[index - 1]["role"] == "user":
            marked.append(messages[index - 1]["content"])
            break
    for blocks in filter(None, marked):
        blocks[-1]["cache_control"] = {"type": "ephemeral"}


def _messages(request: Request, refused: Refusals) -> list[JsonObject]:
    images = ImageEncoder(request, accepted=IMAGES not in refused)
    return [_message(turn, images) for turn in request.turns]


def _message(turn: Turn, images: ImageEncoder) -> JsonObject:
    match turn:
        case UserTurn():
            return {"role": "user", "content": [_block(part) for part in images.encode(turn.parts)]}
        case Results():
            return {"role": "user", "content": _results(turn, images)}
        case Reply():
            return {"role": "assistant", "content": _reply(turn)}


def _block(part: str | EncodedImage) -> JsonObject:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.base64}}


def _results(turn: Results, images: ImageEncoder) -> list[JsonObject]:
    blocks: list[JsonObject] = []
    moved: list[str | EncodedImage] = []
    for result in turn.results:
        call_id, parts = _call_id(result.provider_id), images.encode(result.parts)
        if result.is_error:  # an error's content must be text alone
            parts = [move_images(parts, call_id, moved)]
        content = [_block(part) for part in parts]
        blocks.append(
            {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": result.is_error}
        )
    return blocks + [_block(part) for part in moved]


def _reply(reply: Reply) -> list[JsonObject]:
    blocks: list[JsonObject] = []
    for part in reply.parts:
        match part:
            case Text(opaque=dict(update)) if (
                update.get("type") == "thinking"
            ):  # signed, though shown as text
                blocks.append(update)
            case Text():
                blocks.append({"type": "text", "text": part.text})
            case Thinking() if part.opaque:
                blocks.append(part.opaque)
            case ToolUse():
                call_id = _call_id(part.provider_id)
                blocks.append({"type": "tool_use", "id": call_id, "name": part.name, "input": part.arguments})
    return blocks


def _call_id(provider_id: str) -> str:
    if _VALID_ID.fullmatch(provider_id):
        return provider_id
    return "call_" + hashlib.sha256(provider_id.encode()).hexdigest()[:24]


ADAPTER = Adapter(
    version_path="/v1",
    call_path="/messages",
    headers=_headers,
    call_headers=_call_headers,
    thinking_is_updates=thinking_is_updates,
    encode=_encode,
    history=_messages,
    decoder=StreamDecoder,
    extras={
        "display": r"thinking.{,40}\bdisplay(?!.{,40}(summarized|updates))",
        "updates": r"\bdisplay.{,40}(summarized|updates)|anthropic.beta|beta flag",
        "cache_control": "cache_control",
        THOUGHTLESS_TURN: r"must start with a thinking block|thinking mode must be passed back",
    },
)
