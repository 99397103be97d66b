"""What a model format provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from roost.models.call import Request
from roost.models.draft import Draft
from roost.protocol.base import JsonObject

# The names of the extras that a server has refused. An extra is a choice that Roost makes unasked,
# which most servers take and a request can do without.
Refusals = frozenset[str]

IMAGES = "images"
IMAGES_REFUSED = (
    r"image.{,40}(not|only) supported|not support.{,20}(image|vision|multimodal)|not a multimodal model"
    r"|could not process image|invalid_image|image_parse_error|unknown variant .image_url"
    r"|at most \d+ image|too many images|image.{,40}exceeds?\b"
)


class Decoder(Protocol):
    def read(self, event: JsonObject) -> bool:
        """Writes one event into the draft. True if it was the stream's last."""

    def done(self) -> None:
        """Hears `data: [DONE]`."""


@dataclass(frozen=True, slots=True)
class Adapter:
    version_path: str  # what a base URL leaves out, before the paths below
    call_path: str
    headers: Callable[[str], dict[str, str]]  # from the API key, which may be empty
    encode: Callable[[Request, Refusals], JsonObject]
    decoder: Callable[[Draft], Decoder]
    extras: Mapping[str, str]  # for each extra, a pattern for the words that refuse it
