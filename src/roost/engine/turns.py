"""The conversation as a model sees it, in no provider's format."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from roost.protocol.base import JsonObject
from roost.protocol.messages import ImageType

# `opaque` is whatever a provider needs back, unchanged, with a part: a signed block, an item id.
# Only the adapter that wrote it reads it.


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


@dataclass(frozen=True, slots=True)
class Image:
    media_type: ImageType
    sha256: str


Content = Text | Image
ReplyPart = Text | Thinking | ToolUse


@dataclass(frozen=True, slots=True)
class _Turn:
    # Any provider takes it as it is, and it has no image. Known from the start, since every request asks.
    is_plain: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_plain", _is_plain(self))


@dataclass(frozen=True, slots=True)
class Said(_Turn):
    """A person's message."""

    seq: int
    parts: tuple[Content, ...]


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


Turn = Said | Reply | Results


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
