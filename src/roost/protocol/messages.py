"""Messages and the blocks they are made of."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from roost.protocol.base import JsonObject, Wire, omitted

ImageType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]


class TextData(Wire):
    text: str


class TextBlock(Wire):
    type: Literal["text"] = "text"
    data: TextData


class ThinkingData(Wire):
    thinking: str
    redacted: bool


class ThinkingBlock(Wire):
    type: Literal["thinking"] = "thinking"
    data: ThinkingData


class ToolCallData(Wire):
    id: str
    name: str
    arguments: JsonObject


class ToolCallBlock(Wire):
    type: Literal["tool_call"] = "tool_call"
    data: ToolCallData


class ImageData(Wire):
    media_type: ImageType
    sha256: str


class ImageBlock(Wire):
    type: Literal["image"] = "image"
    data: ImageData


Block = Annotated[TextBlock | ThinkingBlock | ToolCallBlock | ImageBlock, Field(discriminator="type")]


class Message(Wire):
    role: Literal["user", "assistant"]
    content: list[Block]
    model: str | None = omitted()
    model_call_id: str | None = omitted()

    @property
    def text(self) -> str:
        """Without its thinking, calls and images."""
        return "".join(block.data.text for block in self.content if isinstance(block, TextBlock))


class Attachment(Wire):
    id: UUID
    name: str
    media_type: str
    bytes: int
    image_sha256: str | None = omitted()  # of the message's image block that was made from this file


class TokenUsage(Wire):
    """One model call's tokens, counted alike in every format: the three input counts do not overlap."""

    input_tokens: int = Field(
        default=0, description="Input that was neither read from nor written to a cache"
    )
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = Field(default=0, description="All output, reasoning included")
    reasoning_tokens: int = 0
    estimated: bool | None = omitted()  # true if Roost estimated a count that the provider did not report

    @property
    def total(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens + self.output_tokens


TOKEN_COUNTS = tuple(name for name in TokenUsage.model_fields if name.endswith("_tokens"))


StopReason = Literal["end_turn", "tool_use", "max_tokens", "refusal"]


class Timing(Wire):
    first_token_ms: int
    total_ms: int
