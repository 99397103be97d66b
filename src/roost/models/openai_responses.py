"""OpenAI's Responses format, with nothing stored at the provider."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import orjson

from roost.engine.turns import Reply, ReplyPart, Results, Text, Thinking, ToolUse, UserTurn
from roost.models.adapter import Adapter
from roost.models.call import Request
from roost.models.failures import ProviderError, ended_early
from roost.models.images import EncodedImage, ImageEncoder, move_images
from roost.models.openai_shared import MAX_CACHE_KEY_CHARS, headers, result_parts
from roost.models.partial_reply import Kind, PartialReply
from roost.models.quirks import IMAGES, Refusals
from roost.models.reported_usage import read_openai_usage
from roost.protocol.base import JsonObject
from roost.protocol.config import ResponsesModel

MIN_OUTPUT_TOKENS = 16

_NEVER_REASONS = re.compile(r"(^|[/:])(chat)?gpt-[34]|gpt-.*-chat")
_KINDS: dict[str, Kind] = {"message": "text", "reasoning": "thinking", "function_call": "call"}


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
    return body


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


class _Decoder:
    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._keys: dict[str | int, int] = {}  # an item's place, by its id and by its `output_index`
        self._ids: list[str | None] = []
        self._refused = False

    def read(self, event: JsonObject) -> bool:
        match event.get("type"):
            case "response.output_text.delta":
                self._reply.write(self._key(event), "text", event["delta"])
            case "response.refusal.delta":
                self._refused = True
                self._reply.write(self._key(event), "text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._reply.write(self._key(event), "thinking", event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                self._reply.write(self._key(event), "thinking", "\n\n")
            case "response.function_call_arguments.delta":
                self._reply.write(self._key(event), "call", event["delta"])
            case "response.output_item.added":
                self._start(event, event["item"])
            case "response.output_item.done":
                self._end(event, event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._finish(event["type"], event["response"])
                return True
        return False

    def done(self) -> None:
        pass

    def _key(self, event: JsonObject) -> int:
        if (key := self._find(event, event.get("item_id"))) is not None:
            return key
        if self._ids and "item_id" not in event and "output_index" not in event:
            return len(self._ids) - 1
        return self._start(event, {"id": event.get("item_id"), "type": None})  # it was never announced

    def _find(self, event: JsonObject, *ids: str | None) -> int | None:
        # llama.cpp gives no `output_index`, and some gateways give an item a new id in each event.
        names = [event["output_index"]] if "output_index" in event else ids
        return next((self._keys[name] for name in names if name in self._keys), None)

    def _start(self, event: JsonObject, item: JsonObject) -> int:
        key = len(self._ids)
        self._reply.spend(256)
        self._ids.append(item.get("id"))
        for name in (event.get("output_index"), item.get("id"), item.get("call_id")):
            if name is not None:
                self._keys[name] = key
        if item["type"] == "function_call":
            self._reply.open_call(key, item.get("call_id"), item.get("name"))
        elif item["type"] == "reasoning":
            self._reply.part(key, "thinking")
        return key

    def _end(self, event: JsonObject, item: JsonObject) -> None:
        if (key := self._find(event, item.get("id"), item.get("call_id"))) is None:
            key = self._start(event, item)
        self._ids[key] = item.get("id")
        if (kind := _KINDS.get(item["type"])) is None:
            return
        if key not in self._reply.parts or not self._reply.parts[key].pieces:
            self._reply.write(key, kind, _whole_text(item))
        if (part := self._reply.parts.get(key)) is None:
            return
        if kind == "call":
            self._reply.open_call(key, item.get("call_id"), item.get("name"))
        part.closed = item.get("status") != "incomplete"
        part.opaque = {name: item[name] for name in ("id", "phase") if item.get(name)}
        if kind == "thinking":
            # With neither, it is a mere reference to something that the provider did not store.
            replayable = item.get("encrypted_content") or item.get("content")
            part.opaque = {**part.opaque, "item": item} if replayable else None
            self._reply.spend(len(item.get("encrypted_content") or ""))

    def _finish(self, outcome: str, response: JsonObject) -> None:
        read_openai_usage(self._reply, response.get("usage"))
        if outcome == "response.failed" or response.get("error"):
            raise ProviderError(response.get("error"))
        if response.get("status") in ("cancelled", "failed"):  # vLLM ends every stream as "completed"
            raise ended_early()
        for key, item_id in enumerate(self._ids):
            # Ollama never closes a message that a call follows.
            if item_id and (part := self._reply.parts.get(key)) and part.kind == "text":
                part.opaque = part.opaque or {"id": item_id}
        for key, following in enumerate(self._ids[1:]):
            if (part := self._reply.parts.get(key)) and part.kind == "thinking" and part.opaque:
                part.opaque["next"] = following
        match (response.get("incomplete_details") or {}).get("reason"):
            case "max_output_tokens" | "max_tokens":
                self._reply.stop_reason = "max_tokens"
            case "content_filter":
                self._reply.stop_reason = "refusal"
            case _ if outcome == "response.incomplete":
                raise ended_early()
            case _:
                self._reply.stop_reason = "refusal" if self._refused else "end_turn"


def _whole_text(item: JsonObject) -> str:
    if item["type"] == "function_call":
        return item.get("arguments") or ""
    pieces = item.get("summary") or item.get("content") or []
    separator = "\n\n" if item["type"] == "reasoning" else ""
    return separator.join(piece.get("text") or piece.get("refusal") or "" for piece in pieces)


ADAPTER = Adapter(
    version_path="",
    call_path="/responses",
    headers=headers,
    encode=_encode,
    history=lambda request, refused: list(_items(request, refused)),
    decoder=_Decoder,
    extras={
        "summary": r"reasoning[. ]summar|(unsupported|unknown) parameter: .reasoning\b",
        "include": r"encrypted content is not supported|reasoning\.encrypted_content|parameter: .include\b",
        "prompt_cache_key": "prompt_cache_key",
        "result_images": r"output of tool call should be",
    },
)
