"""`subako_http`: a guest's requests and their answers, and the way from its thread to the event loop."""

from __future__ import annotations

import asyncio
import importlib
from typing import TYPE_CHECKING, Annotated, Any, Literal

import orjson
from pydantic import Field, StringConstraints, ValidationError

from roost.features.functions.package import Call
from roost.features.functions.wasm.write_quota import Allowance
from roost.protocol.base import JsonObject, Wire

if TYPE_CHECKING:
    from roost.features.functions.wasm.hops import Hops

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


class Http:
    """For one run. It is made and closed on the event loop."""

    def __init__(self, call: Call, allowance: Allowance, max_request_bytes: int) -> None:
        self._call = call
        self._allowance = allowance
        self._max_request_bytes = max_request_bytes
        self._loop = asyncio.get_running_loop()
        self._hops: Hops | None = None
        self._fetching: asyncio.Task[Any] | None = None
        self._closed = False

    def answer(self, raw: bytes) -> bytes:
        """Blocks the guest's thread. Raises if the run is ended meanwhile."""
        importlib.import_module(
            "roost.features.functions.wasm.hops"
        )  # slow the first time, so not on the loop
        try:
            fetched = asyncio.run_coroutine_threadsafe(self._fetch(self._parse(raw)), self._loop).result()
            answer: JsonObject = {"ok": fetched}
        except HttpError as error:
            answer = {"error": {"kind": error.kind, "message": str(error)}}
        return orjson.dumps(self._call.redactor.json(answer))

    async def close(self) -> None:
        self._closed = True
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])
        if self._hops:
            await self._hops.close()

    def _parse(self, raw: bytes) -> Request:
        if len(raw) > self._max_request_bytes:
            raise HttpError("invalid_request", "The request is too large. Send its body from a file.")
        try:
            return Request.model_validate_json(raw)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            where = ".".join(map(str, first["loc"]))[:200] or "The request"
            raise HttpError("invalid_request", f"{where}: {first['msg']}") from None

    async def _fetch(self, request: Request) -> JsonObject:
        from roost.features.functions.wasm import bodies, hops

        if self._closed:
            raise asyncio.CancelledError
        self._fetching = asyncio.current_task()
        self._hops = self._hops or hops.Hops(self._call)
        secs = None if request.timeout_ms is None else request.timeout_ms / 1000
        target = bodies.place(self._call.volume, request.output) if isinstance(request.output, File) else None
        try:
            async with asyncio.timeout(secs), self._hops.follow(request) as response:
                body = await (
                    bodies.save(response, target, self._allowance, self._call.redactor)
                    if target
                    else bodies.inline(response)
                )
        except TimeoutError:
            raise HttpError("timeout", f"There was no whole answer in {request.timeout_ms} ms.") from None
        return {"status": response.status_code, "headers": dict(response.headers), "body": body}
