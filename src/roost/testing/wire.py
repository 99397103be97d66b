"""What each format gives the server, and the pieces that formats share."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import orjson

from roost.protocol.base import JsonObject
from roost.testing.request import Request
from roost.testing.script import Block, Reply, StreamError, Usage


class Rejection(Exception):
    """An HTTP error, to be sent in the format's own shape."""

    def __init__(
        self, message: str, *, status: int = 400, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.param = param
        self.code = code


class Failed(Exception):
    """An HTTP error that the test asked for, and so no refusal."""

    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


class Writer(Protocol):
    """Turns one reply into server-sent events, a step at a time."""

    def start(self) -> bytes: ...

    def open(self, block: Block) -> bytes: ...

    def chunk(self, block: Block, text: str) -> bytes: ...

    def close(self, block: Block) -> bytes: ...

    def finish(self) -> bytes: ...

    def error(self, error: StreamError) -> bytes: ...

    def whole(self) -> JsonObject:
        """After `finish`: the body for a client that did not ask for a stream."""


@dataclass(frozen=True, slots=True)
class Dialect:
    check_headers: Callable[[Mapping[str, str], str], None]  # given the right API key
    unknown_model: Callable[[str], Rejection]
    read: Callable[[Request], None]  # fills in the request, or raises Rejection
    check_length: Callable[[Request, int, int], None]  # given its tokens and the context window
    writer: Callable[[Request, Reply, Usage], Writer]
    error_body: Callable[[Rejection], JsonObject]
    request_id_header: str


_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def encode(value: Any) -> bytes:
    # Half a surrogate pair leaves as a JSON escape, which is how real servers send one.
    return _encoder.encode(value).encode(errors="backslashreplace")


def frame(data: Mapping[str, Any] | str, event: str | None = None) -> bytes:
    payload = data.replace("\n", "\ndata: ").encode() if isinstance(data, str) else encode(dict(data))
    return (f"event: {event}\n".encode() if event else b"") + b"data: " + payload + b"\n\n"


def fresh_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def parsed(arguments: str) -> Any:
    """A call's arguments as a value, or as they are if they are not JSON."""
    try:
        return orjson.loads(arguments)
    except orjson.JSONDecodeError:
        return arguments
