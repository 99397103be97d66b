"""What Anthropic's Messages API refuses in the system prompt and the messages."""

from itertools import groupby, takewhile

from roost.testing import images
from roost.testing.anthropic.fields import Fields
from roost.testing.anthropic.signatures import THINKING
from roost.testing.request import Request
from roost.testing.wire import Rejection

MAX_IMAGE_BYTES = 10 * 2**20  # as base64
_CALL_ID = "[a-zA-Z0-9_-]+"
_BLOCK_TYPES = {
    "system": ("text",),
    "user": ("text", "image", "tool_result", "document", "search_result"),
    "assistant": ("text", "thinking", "redacted_thinking", "tool_use"),
    "result": ("text", "image", "document", "search_result", "tool_reference"),
}
_BLOCK_FIELDS = {
    "text": "type text cache_control citations",
    "image": "type source cache_control transformations",
    "thinking": "type thinking signature",
    "redacted_thinking": "type data",
    "tool_use": "type id name input cache_control caller toolset_name",
    "tool_result": "type tool_use_id content is_error status cache_control toolset_name",
}


def _blocks(owner: Fields, key: str) -> list[Fields]:
    if isinstance(text := owner.value.get(key), str):
        return [Fields({"type": "text", "text": text}, owner.at(f"{key}.0"))] if text else []
    return owner.children(key)


class Content:
    """Checks a request's content, and writes its transcript."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._marks = 0
        self._call_ids: set[str] = set()
        self._images: list[tuple[Fields, int]] = []

    def count_mark(self, owner: Fields) -> None:
        if owner.get("cache_control", dict) is not None:
            owner.child("cache_control").choice("type", ("ephemeral",))
            self._marks += 1

    def read(self, body: Fields) -> None:
        for block in _blocks(body, "system") if "system" in body.value else []:
            self._read_block(block, "system")
        messages = body.children("messages")
        if not messages:
            raise Rejection("messages: at least one message is required")
        for message in messages:
            self._read_message(message, is_first=message is messages[0], is_last=message is messages[-1])
        _check_pairs(messages)
        self._check_image_sizes()
        # Automatic caching takes a mark of its own, unless the last block has one already.
        last = _blocks(messages[-1], "content")[-1:]
        if not (last and last[0].value.get("cache_control")):
            self.count_mark(body)
        if self._marks > 4:
            raise Rejection(f"A maximum of 4 blocks with cache_control may be provided. Found {self._marks}.")

    def _read_message(self, message: Fields, *, is_first: bool, is_last: bool) -> None:
        role = message.choice("role", ("user", "assistant") if is_first else ("user", "assistant", "system"))
        if role != "system":
            message.only("role content")
        blocks = _blocks(message, "content")
        if not blocks and not (is_last and role == "assistant"):
            raise Rejection(
                f"{message.path}: all messages must have non-empty content except for the optional final "
                "assistant message"
            )
        for block in blocks:
            self._read_block(block, role)
        if role == "assistant" and blocks:
            final = blocks[-1].value
            if final["type"] == "thinking":
                raise Rejection(
                    f"{message.path}: The final block in an assistant message cannot be `thinking`."
                )
            if is_last and final.get("text", "")[-1:].isspace():
                raise Rejection("messages: final assistant content cannot end with trailing whitespace")

    def _read_block(self, block: Fields, place: str) -> None:
        kind = block.choice("type", _BLOCK_TYPES[place])
        if kind in _BLOCK_FIELDS:
            block.only(_BLOCK_FIELDS[kind])
        self.count_mark(block)
        transcript = self._request.transcript
        match kind:
            case "text":
                self._read_text(block, place)
            case "image":
                self._read_image(block.child("source"))
            case _ if kind in THINKING:
                block.need("signature" if kind == "thinking" else "data", str)
                transcript.append(("thinking", block.need("thinking", str) if kind == "thinking" else ""))
            case "tool_use":
                call_id = block.matching("id", _CALL_ID)
                if call_id in self._call_ids:
                    raise Rejection(f"{block.path}: `tool_use` ids must be unique")
                self._call_ids.add(call_id)
                transcript.append(("call", block.matching("name", ".{1,200}"), block.need("input", dict)))
            case "tool_result":
                self._read_result(block)

    def _read_text(self, block: Fields, place: str) -> None:
        text = block.need("text", str)
        if not text:
            raise Rejection(f"{block.path}: text content blocks must be non-empty")
        if text.isspace() and place != "result":
            raise Rejection(f"{block.path}: text content blocks must contain non-whitespace text")
        match place:
            case "system":
                self._request._instruct(text)
            case "user" | "assistant" | "result":
                self._request.transcript.append((place, text))

    def _read_result(self, block: Fields) -> None:
        block.matching("tool_use_id", _CALL_ID)
        content = _blocks(block, "content") if "content" in block.value else []
        for inner in content:
            self._read_block(inner, "result")
        if not content:
            self._request.transcript.append(("result", ""))
        if block.get("is_error", bool):
            if not content:
                raise block.fault("tool_result", "content cannot be empty if `is_error` is true")
            if any(inner.value["type"] != "text" for inner in content):
                raise block.fault("tool_result", "all content must be type `text` if `is_error` is true")

    def _read_image(self, source: Fields) -> None:
        if source.choice("type", ("base64", "url", "file")) != "base64":
            self._request.transcript.append(("image", "image/*"))
            return
        media_type = source.choice("media_type", images.MEDIA_TYPES)
        data = source.need("data", str)
        if len(data) > MAX_IMAGE_BYTES:
            limit = f"{MAX_IMAGE_BYTES >> 20} MB maximum: {len(data)} bytes > {MAX_IMAGE_BYTES} bytes"
            raise source.fault("base64", f"image exceeds {limit}")
        picture = images.inspect(data)
        if picture is None:
            raise Rejection("Could not process image")
        if picture.media_type != media_type:
            raise source.fault("base64.data", f"Image does not match the provided media type {media_type}")
        self._images.append((source, picture.longest_side))
        self._request.transcript.append(("image", media_type))

    def _check_image_sizes(self) -> None:
        if len(self._images) > 600:
            raise Rejection(f"Too much media: 0 document pages + {len(self._images)} images > 600")
        limit, why = (2000, " for many-image requests") if len(self._images) > 20 else (8000, "")
        for source, side in self._images:
            if side > limit:
                raise source.fault(
                    "base64.data",
                    f"At least one of the image dimensions exceed max allowed size{why}: {limit} pixels",
                )


def _check_pairs(messages: list[Fields]) -> None:
    calls: list[str] = []
    called_at = ""
    # Neighbouring messages of one role count as one turn.
    for _, group in groupby(messages, key=lambda message: message.value["role"]):
        turn = list(group)
        blocks = [block for message in turn for block in _blocks(message, "content")]
        answered: set[str] = set()
        for block in blocks:
            if block.value["type"] != "tool_result":
                continue
            call_id = block.value["tool_use_id"]
            if call_id not in calls:
                raise Rejection(
                    f"{block.path}: unexpected `tool_use_id` found in `tool_result` blocks: {call_id}. Each "
                    "`tool_result` block must have a corresponding `tool_use` block in the previous message."
                )
            if call_id in answered:
                raise Rejection(
                    f"{block.path}: each tool_use must have a single result. "
                    f"Found multiple `tool_result` blocks with id: {call_id}"
                )
            answered.add(call_id)
        leading = takewhile(lambda block: block.value["type"] == "tool_result", blocks)
        _check_answered(called_at, calls, {block.value["tool_use_id"] for block in leading})
        calls = [block.value["id"] for block in blocks if block.value["type"] == "tool_use"]
        called_at = turn[-1].path
    _check_answered(called_at, calls, set())


def _check_answered(path: str, calls: list[str], results: set[str]) -> None:
    if missing := [call_id for call_id in calls if call_id not in results]:
        raise Rejection(
            f"{path}: `tool_use` ids were found without `tool_result` blocks immediately after: "
            f"{', '.join(missing)}. Each `tool_use` block must have a corresponding `tool_result` block in "
            "the next message."
        )
