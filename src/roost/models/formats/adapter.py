"""What a model format provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from roost.models.call import Request
from roost.models.partial_reply import PartialReply
from roost.models.quirks import Refusals
from roost.protocol.base import JsonObject


class Decoder(Protocol):
    def read(self, event: JsonObject) -> bool:
        """Writes one event into the reply. True if it was the stream's last."""

    def done(self) -> None:
        """Called for `data: [DONE]`."""


@dataclass(frozen=True, slots=True)
class Adapter:
    version_path: str  # what a base URL leaves out, before the paths below
    call_path: str
    headers: Callable[[str], dict[str, str]]  # from the API key, which may be empty
    encode: Callable[[Request, Refusals], JsonObject]
    history: Callable[[Request, Refusals], list[JsonObject]]  # what `encode` makes of the turns
    decoder: Callable[[PartialReply], Decoder]
    extras: Mapping[str, str]  # for each of the format's own extras, a pattern for the words that refuse it
    call_headers: Callable[[Request, Refusals], dict[str, str]] = lambda request, refused: {}
    thinking_is_updates: Callable[[Request, Refusals], bool] = lambda request, refused: False
