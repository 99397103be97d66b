"""OpenAI's Responses format, with nothing stored at the provider."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import orjson

from roost.engine.turns import Reply, ReplyPart, Results, Text, Thinking, ToolUse, UserTurn
from roost.models.call import Request
from roost.models.formats.adapter import Adapter
from roost.models.formats.openai_responses_stream import StreamDecoder
from roost.models.formats.openai_shared import MAX_CACHE_KEY_CHARS, ROUTED_CLAUDE, headers, result_parts
from roost.models.formats.sampling import with_settings
from roost.models.images import EncodedImage, ImageEncoder, move_images
from roost.models.quirks import IMAGES, Refusals
from roost.protocol.base import JsonObject
from roost.protocol.config import ResponsesModel

MIN_OUTPUT_TOKENS = 16

_NEVER_REASONS = re.compile(r"(^|[/:])(chat)?gpt-[34]|gpt-.*-chat")


def _encode(request: Request, refused: Refusals) -> JsonObject:
    model = request.model
    assert isinstance(model, ResponsesModel)
    body: JsonObject = {
        "model": model.model,
        "max_output_tokens": max(request.max_tokens, MIN_OUTPUT_TOKENS),
        "stream": True,
        "store": False,
    }
    if "prompt_cache_key" not in refused:
        body["prompt_cache_key"] = request.cache_key[:MAX_CACHE_KEY_CHARS]
    if "cache_control" not in refused and ROUTED_CLAUDE.search(model.model):
        body["cache_control"] = {"type": "ephemeral"}  # OpenRouter reads no marks on this format's items
    reasoning = {"effort": str(model.reasoning_effort)} if model.reasoning_effort else {}
    if model.reasoning_effort != "none" and not _NEVER_REASONS.search(model.model):
        if "summary" not in refused:
            reasoning["summary"] = "auto"
        if "include" not in refused:
            body["include"] = ["reasoning.encrypted_content"]
    if reasoning:
        body["reasoning"] = reasoning
    if request.tools:
        # Left unsaid, `strict` is on, and every optional parameter becomes a required one.
        body["tools"] = [
            {
                "type": "function",
                "name": tool.model_name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,
            }
            for tool in request.tools
        ]
    if request.system_prompt:
        body["instructions"] = request.system_prompt
    body["input"] = [*request.earlier, *_items(request, refused)]
    return with_settings(body, model)


def _items(request: Request, refused: Refusals) -> Iterator[JsonObject]:
    images = ImageEncoder(request, accepted=IMAGES not in refused)
    for turn in request.turns:
        match turn:
            case UserTurn():
                yield _user(images.encode(turn.parts))
            case Reply():
                yield from _reply(turn.parts)
            case Results():
                moved: list[str | EncodedImage] = []
                for result in turn.results:
                    parts = result_parts(result, images)
                    inline = "result_images" not in refused and any(
                        isinstance(p, EncodedImage) for p in parts
                    )
                    output = _content(parts) if inline else move_images(parts, result.provider_id, moved)
                    yield {"type": "function_call_output", "call_id": result.provider_id, "output": output}
                if moved:
                    yield _user(moved)


def _user(parts: list[str | EncodedImage]) -> JsonObject:
    return {"type": "message", "role": "user", "content": _content(parts)}


def _content(parts: list[str | EncodedImage]) -> list[JsonObject]:
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": part.url, "detail": "auto"}
        for part in parts
    ]


def _reply(parts: Sequence[ReplyPart]) -> Iterator[JsonObject]:
    # The provider ties reasoning and what followed it together by their ids, and refuses either alone.
    linked = _is_linked(parts)
    for part in parts:
        kept = part.opaque or {}
        item_id = {"id": kept["id"]} if linked and "id" in kept else {}
        match part:
            case Thinking() if linked:
                yield kept["item"]
            case Text():
                message: JsonObject = {"type": "message", "role": "assistant", "content": part.text}
                if item_id:
                    content = [{"type": "output_text", "text": part.text, "annotations": []}]
                    message |= {**item_id, "status": "completed", "content": content}
                yield message | ({"phase": kept["phase"]} if "phase" in kept else {})
            case ToolUse():
                yield {
                    "type": "function_call",
                    **item_id,
                    "call_id": part.provider_id,
                    "name": part.name,
                    "arguments": orjson.dumps(part.arguments).decode(),
                }


def _is_linked(parts: Sequence[ReplyPart]) -> bool:
    """Whether the reply has reasoning, all of it kept and still followed by the item that followed it."""
    pairs = [(part.opaque, after.opaque) for part, after in pairwise(parts) if isinstance(part, Thinking)]
    return bool(pairs) and all(kept and kept.get("next") == (after or {}).get("id") for kept, after in pairs)


ADAPTER = Adapter(
    version_path="",
    call_path="/responses",
    headers=headers,
    encode=_encode,
    history=lambda request, refused: list(_items(request, refused)),
    decoder=StreamDecoder,
    extras={
        "summary": r"reasoning[. ]summar|(unsupported|unknown) parameter: .reasoning\b",
        "include": r"encrypted content is not supported|reasoning\.encrypted_content|parameter: .include\b",
        "prompt_cache_key": "prompt_cache_key",
        "cache_control": "cache_control",
        "result_images": r"output of tool call should be",
    },
)
