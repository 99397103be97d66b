"""The conversation as a model sees it, in no provider's format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import orjson

from roost.protocol.base import JsonObject
from roost.protocol.events import MessageUser
from roost.protocol.messages import Attachment, Block, ImageBlock, ImageType, TextBlock

IMAGE_CHARS = 5000  # as much text as costs about what an image does
TOKEN_BYTES = 3
PART_TOKENS = 16

# `opaque` is whatever a provider needs back, unchanged, with a part: a signed block, an item id.
# Only the adapter that wrote it reads it.

# The keys of `opaque` that are signed by nothing, so they stay true whatever changes before the part:
# OpenAI's label of a message as commentary or answer, and the mark of thinking that came as Mistral's does.
_UNSIGNED = ("phase", "in_content")


def unsigned(opaque: JsonObject | None) -> JsonObject | None:
    return {key: opaque[key] for key in _UNSIGNED if key in opaque} or None if opaque else None


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    opaque: JsonObject | None = None


@dataclass(frozen=True, slots=True)
class Thinking:
    text: str
    redacted: bool = False
    opaque: JsonObject | None = None


@dataclass(frozen=True, slots=True)
class ToolUse:
    provider_id: str  # the call's id on the provider's wire; in a history, never empty or repeated
    name: str  # as the model wrote it, which may be no tool's name at all
    arguments: JsonObject
    opaque: JsonObject | None = None
    fault: str | None = None  # in a new reply, why its arguments could not be read. They are then empty


@dataclass(frozen=True, slots=True)
class Image:
    media_type: ImageType
    sha256: str


Content = Text | Image
ReplyPart = Text | Thinking | ToolUse


@dataclass(frozen=True, slots=True)
class _Turn:
    # Every provider accepts it as it is, and it has no image. Computed at once, since every request needs it.
    is_plain: bool = field(init=False, repr=False, compare=False)
    # Each is measured once, when first asked for, so that no request pays for the text of earlier ones.
    _size: int | None = field(default=None, init=False, repr=False, compare=False)
    _tokens: int | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_plain", _is_plain(self))

    @property
    def size(self) -> int:
        """In bytes of JSON, as it is stored and sent. A control character takes six."""
        assert isinstance(self, Turn)
        if (size := self._size) is None:
            size = sum(map(_stored_bytes, parts_of(self)))
            object.__setattr__(self, "_size", size)
        return size

    @property
    def tokens(self) -> int:
        """Overestimated, at three bytes to a token."""
        assert isinstance(self, Turn)
        if (tokens := self._tokens) is None:
            tokens = sum(utf8_bytes(text_of(part)) // TOKEN_BYTES + PART_TOKENS for part in parts_of(self))
            object.__setattr__(self, "_tokens", tokens)
        return tokens


@dataclass(frozen=True, slots=True)
class UserTurn(_Turn):
    """A person's message."""

    seq: int
    parts: tuple[Content, ...]
    whole_size: int = 0  # if `parts` is only an excerpt of an unread message, the `size` of all of it


@dataclass(frozen=True, slots=True)
class Reply(_Turn):
    seq: int
    parts: tuple[ReplyPart, ...]


@dataclass(frozen=True, slots=True)
class Result:
    provider_id: str
    parts: tuple[Content, ...]
    is_error: bool


@dataclass(frozen=True, slots=True)
class Results(_Turn):
    """One result for each call of the reply before, in the order of the calls."""

    seq: int
    results: tuple[Result, ...]


Turn = UserTurn | Reply | Results


def text_of(part: Content | ReplyPart) -> str:
    """A text that takes as much of the window as the part does."""
    match part:
        case Image():
            return " " * IMAGE_CHARS
        case ToolUse():
            return f"{part.name}{part.arguments}"
        case _:
            return part.text


def utf8_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def _stored_bytes(part: Content | ReplyPart) -> int:
    if isinstance(part, Image):
        return len(part.sha256)  # its data is a file
    return len(orjson.dumps(text_of(part))) + (len(repr(part.opaque)) if part.opaque else 0)


def content_of(blocks: Iterable[Block]) -> tuple[Content, ...]:
    return tuple(
        Text(block.data.text)
        if isinstance(block, TextBlock)
        else Image(block.data.media_type, block.data.sha256)
        for block in blocks
        if isinstance(block, TextBlock | ImageBlock)
    )


def user_turn(event: MessageUser) -> UserTurn:
    return UserTurn(event.seq, (*content_of(event.message.content), *map(_file_note, event.attachments)))


def _file_note(file: Attachment) -> Text:
    unseen = file.media_type.startswith("image/") and not file.image_sha256
    return Text(
        f"[Attached file: {file.name} ({file.media_type}, {file.bytes} bytes), attachment id {file.id}"
        f"{'. It could not be shown as an image' if unseen else ''}]"
    )


def is_blank(part: ReplyPart | Content) -> bool:
    return isinstance(part, Text) and (not part.text or part.text.isspace())


def _is_plain(turn: _Turn) -> bool:
    assert isinstance(turn, Turn)
    return all(
        each.parts
        and not isinstance(each.parts[-1], Thinking)
        and not any(isinstance(part, Image) or is_blank(part) for part in each.parts)
        for each in (turn.results if isinstance(turn, Results) else (turn,))
    )


def parts_of(turn: Turn) -> Iterator[Content | ReplyPart]:
    if isinstance(turn, Results):
        return (part for result in turn.results for part in result.parts)
    return iter(turn.parts)
