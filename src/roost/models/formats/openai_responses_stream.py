"""Reads a streamed reply of OpenAI's Responses API."""

from roost.models.failures import ProviderError, ended_early
from roost.models.partial_reply import Kind, PartialReply
from roost.models.reported_usage import read_openai_usage
from roost.models.think_tags import ThinkTags
from roost.protocol.base import JsonObject

_KINDS: dict[str, Kind] = {"message": "text", "reasoning": "thinking", "function_call": "call"}


class StreamDecoder:
    def __init__(self, reply: PartialReply) -> None:
        self._reply = reply
        self._keys: dict[str | int, int] = {}  # an item's place, by its id and by its `output_index`
        self._ids: list[str | None] = []
        self._text = ThinkTags(reply)
        self._streamed: set[int] = set()  # the messages whose text came in pieces

    def read(self, event: JsonObject) -> bool:
        match event.get("type"):
            case "response.output_text.delta":
                self._write_text(self._key(event), event["delta"])
            case "response.refusal.delta":
                self._reply.refuse(event["delta"])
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

    def _write_text(self, key: int, piece: str) -> None:
        if piece:
            self._streamed.add(key)
            self._text.write(key, piece)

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
        self._text.flush()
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
        if kind == "text":
            self._end_message(key, item)
        elif key not in self._reply.parts or not self._reply.parts[key].pieces:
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

    def _end_message(self, key: int, item: JsonObject) -> None:
        if key not in self._streamed:
            self._write_text(key, _whole_text(item))
        self._text.flush()
        if not self._reply.refusal:
            self._reply.refuse("".join(piece.get("refusal") or "" for piece in item.get("content") or ()))

    def _finish(self, outcome: str, response: JsonObject) -> None:
        self._text.flush()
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
                self._reply.stop_reason = "refusal" if self._reply.refusal else "end_turn"


def _whole_text(item: JsonObject) -> str:
    if item["type"] == "function_call":
        return item.get("arguments") or ""
    pieces = item.get("summary") or item.get("content") or []
    separator = "\n\n" if item["type"] == "reasoning" else ""
    return separator.join(piece.get("text") or "" for piece in pieces)
