"""Signed thinking. A signature carries all that is needed to check it, so the server keeps no state."""

import base64
import hashlib
from dataclasses import astuple, dataclass
from typing import Any

import orjson

from roost.protocol.base import JsonObject
from roost.testing.wire import Rejection

THINKING = ("thinking", "redacted_thinking")
BINDING_BETA = "thinking-binding-controls-2026-08-01"


def blocks_of(content: str | list[JsonObject] | None) -> list[JsonObject]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _meaning(block: JsonObject) -> Any:
    """What the model reads of a block: neither cache marks nor the choice between equal spellings."""
    match block["type"]:
        case "text":
            return block["text"].encode(errors="replace").decode()
        case "tool_use":
            return [block["id"], block["name"], block["input"]]
        case "tool_result":
            content = [_meaning(inner) for inner in blocks_of(block.get("content") or None)]
            return [block["tool_use_id"], bool(block.get("is_error")), content]
        case _:
            return _unmarked(block)


def _unmarked(block: JsonObject) -> JsonObject:
    return {key: value for key, value in block.items() if key != "cache_control"}


@dataclass(frozen=True, slots=True)
class Signature:
    text: str  # digests of the block's text,
    prefix: str  # of everything but thinking before it,
    previous: str | None  # and of the signature before it
    siblings: int  # how many thinking blocks its reply has

    def seal(self, model: str) -> str:
        fields = list(astuple(self))
        return base64.b64encode(orjson.dumps([*fields, _digest([model, fields])])).decode()

    @classmethod
    def unseal(cls, sealed: str, model: str) -> "Signature | None":
        try:
            *fields, check = orjson.loads(base64.b64decode(sealed, validate=True))
        except (ValueError, TypeError):
            return None
        return cls(*fields) if check == _digest([model, fields]) else None


class Conversation:
    """Reads a request block by block, checking its thinking, and then signs the thinking of the reply."""

    def __init__(self, body: JsonObject, *, binding_beta: bool) -> None:
        self.dropped: list[str] = []
        self._model = body["model"]
        self._prefix = hashlib.sha256()
        self._previous: str | None = None
        self._binding_beta = binding_beta
        binding = (body.get("thinking") or {}).get("block_binding") or {}
        self._may_drop = binding.get("prefix_mismatch_behavior") == "drop_block"

        tools = sorted(body.get("tools") or [], key=lambda tool: tool.get("name", ""))
        self._prefix.update(orjson.dumps([_unmarked(tool) for tool in tools], option=orjson.OPT_SORT_KEYS))
        for block in blocks_of(body.get("system")):
            self.add("system", block)
        messages = body["messages"]
        latest = max((i for i, m in enumerate(messages) if m["role"] == "assistant"), default=None)
        for i, message in enumerate(messages):
            self._read(f"messages.{i}", message, is_latest=i == latest)

    def add(self, role: str, block: JsonObject) -> None:
        # A blank block cannot be sent back, so leaving it out must not count as a change.
        if block["type"] != "text" or block["text"].strip():
            self._prefix.update(orjson.dumps([role, _meaning(block)], option=orjson.OPT_SORT_KEYS))

    def sign(self, text: str | None, siblings: int) -> str:
        """`text` is None for redacted thinking."""
        signature = Signature(_digest(text), self._prefix.hexdigest()[:24], self._previous, siblings)
        sealed = signature.seal(self._model)
        self._previous = _digest(sealed)
        return sealed

    def _read(self, path: str, message: JsonObject, *, is_latest: bool) -> None:
        blocks = blocks_of(message["content"])
        siblings = sum(block["type"] in THINKING for block in blocks)
        must_be_whole = is_latest and any(block["type"] == "tool_use" for block in blocks)
        for j, block in enumerate(blocks):
            if block["type"] not in THINKING:
                self.add(message["role"], block)
                continue
            at, kind = f"{path}.content.{j}", block["type"]
            field = "signature" if kind == "thinking" else "data"
            invalid = f"{at}: Invalid `{field}` in `{kind}` block"
            signature = Signature.unseal(block[field], self._model)
            if signature is None:
                raise Rejection(invalid)
            altered = signature.text != _digest(block.get("thinking"))
            if (altered and is_latest) or (must_be_whole and signature.siblings != siblings):
                raise Rejection(
                    f"{at}: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot "
                    "be modified. These blocks must remain as they were in the original response."
                )
            if altered:
                raise Rejection(invalid)
            if self._is_in_place(signature):
                self._previous = _digest(block[field])
            elif self._may_drop:
                self.dropped.append(at)
            else:
                raise self._misplaced(invalid)

    def _is_in_place(self, signature: Signature) -> bool:
        # Thinking may be left out from the start of a conversation, but not from its middle.
        follows = self._previous is None or self._previous == signature.previous
        return follows and signature.prefix == self._prefix.hexdigest()[:24]

    def _misplaced(self, invalid: str) -> Rejection:
        hint = f" That setting requires the `{BINDING_BETA}` value in the `anthropic-beta` header."
        return Rejection(
            f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
            + ("" if self._binding_beta else hint)
        )
