"""The JSON in which a guest describes an HTTP request, and the errors that it can get back."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from roost.protocol.base import Wire

Kind = Literal[
    "invalid_request",
    "host_not_allowed",
    "forbidden_destination",
    "credential_header",
    "credential_unavailable",
    "too_many_redirects",
    "too_large",
    "not_text",
    "write_budget",
    "bad_path",
    "timeout",
    "connection",
]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[!#$%&'*+.^_`|~0-9A-Za-z-]+$", to_lower=True)]
HeaderValue = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x08\x0a-\x1f\x7f]*$", max_length=65536)]


class Text(Wire):
    type: Literal["text"]
    text: str = ""


class Json(Wire):
    type: Literal["json"]
    value: Any = Field(default=None, alias="json")


class File(Wire):
    type: Literal["file"]
    path: str


class Inline(Wire):
    type: Literal["inline"]


class Request(Wire):
    url: str
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "GET"
    headers: Annotated[dict[HeaderName, HeaderValue], Field(max_length=256)] | None = None
    body: Annotated[Text | Json | File, Field(discriminator="type")] | None = None
    output: Annotated[Inline | File, Field(discriminator="type")] | None = None
    follow_redirects: bool = True
    timeout_ms: Annotated[int, Field(ge=0, lt=2**64)] | None = None


class HttpError(Exception):
    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
