"""Decides which of a conversation's images a request carries."""

import base64
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from roost.engine.turns import Content, Image, Text
from roost.models.call import Request

# Anthropic's limits are the tightest: 100 images, and 32 MB a request after base64.
MAX_IMAGES = 100
MAX_IMAGE_BYTES = 18_000_000

UNSUPPORTED = "[An image was left out here: this model could not take it.]"
CROWDED_OUT = "[An older image was left out here to make room for newer ones.]"
LOST = "[An image was left out here: its file is gone.]"


@dataclass(frozen=True, slots=True)
class EncodedImage:
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class ImageEncoder:
    """Turns each image into base64, or into a note if it is left out. Give it every turn once, in order."""

    def __init__(self, request: Request, *, accepted: bool) -> None:
        self._data = request.images
        self._shown = accepted and request.model.image_input == "supported"
        self._to_skip = request.crowded_out

    def encode(self, parts: Iterable[Content]) -> list[str | EncodedImage]:
        return [part.text if isinstance(part, Text) else self._image(part) for part in parts]

    def _image(self, image: Image) -> str | EncodedImage:
        if not self._shown:
            return UNSUPPORTED
        if self._to_skip:
            self._to_skip -= 1
            return CROWDED_OUT
        if image.sha256 not in self._data:
            return LOST
        return EncodedImage(image.media_type, base64.b64encode(self._data[image.sha256]).decode())


def move_images(parts: list[str | EncodedImage], call_id: str, moved: list[str | EncodedImage]) -> str:
    """A result as text alone. Its images are added to `moved`, to follow the results."""
    if images := [part for part in parts if isinstance(part, EncodedImage)]:
        moved += [f"[Images from the result of tool call {call_id}:]", *images]
    return "\n".join(part if isinstance(part, str) else "[An image, shown below.]" for part in parts)


def crowded_out(sizes: Iterable[int]) -> int:
    """How many of the oldest images to drop. Half go at a time, since each change spoils the prompt cache."""
    kept: deque[int] = deque()
    dropped = size = 0
    for each in sizes:
        kept.append(each)
        size += each
        if len(kept) > MAX_IMAGES or size > MAX_IMAGE_BYTES:
            while len(kept) > 1 and (len(kept) > MAX_IMAGES // 2 or size > MAX_IMAGE_BYTES // 2):
                size -= kept.popleft()
                dropped += 1
    return dropped
