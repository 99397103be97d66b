"""A web server for functions to call."""

import asyncio
import base64
import gzip

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from support.mcp_server import Loopback
from support.oauth_server import insufficient_scope


class Site(Loopback):
    def __init__(self, **options):
        super().__init__(self._serve, lifespan="off", **options)
        self.place = f"127.0.0.1:{self.port}"
        self.origin = f"http://{self.place}"
        self.requests = []  # (method, headers, body)
        self.expired = set()  # the tokens that get a 401

    async def _serve(self, scope, receive, send):
        request = Request(scope, receive)
        self.requests.append((request.method, request.headers, await request.body()))
        await self._answer(request)(scope, receive, send)

    def _answer(self, request):
        query, key = request.query_params, request.headers.get("x-api-key", "")
        if request.headers.get("authorization", "").removeprefix("Bearer ") in self.expired:
            return Response(status_code=401)
        match request.url.path:
            case "/redirect":
                location = query.get("to", "/redirect")
                return Response(status_code=int(query.get("status", 302)), headers={"location": location})
            case "/echo":
                said = {"headers": dict(request.headers), "encoded": base64.b64encode(key.encode()).decode()}
                return JSONResponse(said, headers={"x-echo": key})
            case "/padded":
                body = gzip.compress(b"." * int(query["size"]) + key.encode())
                return Response(body, headers={"content-encoding": "gzip"})
            case "/scoped":
                return insufficient_scope("crm.write")
            case "/binary":
                return Response(b"\xff\xfe\x00")
            case "/stall":
                return StreamingResponse(_stall())
        response = Response("見つかりません", 404)
        response.raw_headers += [(b"X-Twice", b"a"), (b"X-Twice", b"b")]
        return response


async def _stall():
    yield b"The start."
    await asyncio.Event().wait()
