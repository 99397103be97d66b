"""The import `subako_http`: takes a request on the guest's thread, and sends it on the event loop."""

import asyncio
from typing import Any

import orjson
from pydantic import ValidationError

from roost.features.functions.package import Call
from roost.features.functions.wasm import bodies
from roost.features.functions.wasm.http_client import HttpClient
from roost.features.functions.wasm.http_request import File, HttpError, Request
from roost.features.functions.wasm.write_quota import WriteQuota
from roost.protocol.base import JsonObject


class GuestHttp:
    """For one run. It is made and closed on the event loop."""

    def __init__(self, call: Call, quota: WriteQuota, max_request_bytes: int) -> None:
        self._call = call
        self._quota = quota
        self._max_request_bytes = max_request_bytes
        self._loop = asyncio.get_running_loop()
        self._client: HttpClient | None = None
        self._fetching: asyncio.Task[Any] | None = None
        self._closed = False

    def answer(self, raw: bytes) -> bytes:
        """Blocks the guest's thread. Raises if the run is ended meanwhile."""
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
        if self._client:
            await self._client.close()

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
        if self._closed:
            raise asyncio.CancelledError
        self._fetching = asyncio.current_task()
        self._client = self._client or HttpClient(self._call)
        secs = None if request.timeout_ms is None else request.timeout_ms / 1000
        target = (
            bodies.locate(self._call.volume, request.output) if isinstance(request.output, File) else None
        )
        try:
            async with asyncio.timeout(secs), self._client.send(request) as response:
                body = await (
                    bodies.save(response, target, self._quota, self._call.redactor)
                    if target
                    else bodies.inline(response)
                )
        except TimeoutError:
            raise HttpError("timeout", f"There was no whole answer in {request.timeout_ms} ms.") from None
        return {"status": response.status_code, "headers": dict(response.headers), "body": body}
