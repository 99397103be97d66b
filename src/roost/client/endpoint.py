"""A path on the server, and the ways to call it."""

import hashlib
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Generic, Self, TypedDict, cast
from urllib.parse import quote
from uuid import UUID, uuid4

from pydantic_core import to_json
from typing_extensions import TypeForm

from roost.client.connection import Connection, Content, Request, json_of
from roost.client.decoding import as_json, read
from roost.client.errors import InvalidRequest
from roost.client.feeds import Pages
from roost.client.sync_async import M, Modal, T
from roost.protocol.base import JsonObject, Order, Wire

Id = UUID | str
Json = Mapping[str, Any]

MAX_PAGE = 200
MAX_KEY_CHARS = 255


class Paging(TypedDict, total=False):
    """What every list takes."""

    order: Order  # newest first by default
    after: Id | None  # the id of the last item that you have
    limit: int | None  # the most items in all, however many pages that takes


class _Page(Wire):
    items: list[Any]
    next_cursor: str | int | None = None


@dataclass(frozen=True, slots=True)
class Endpoint(Generic[M]):
    mode: M
    connection: Connection
    url: str
    anonymous: bool = False
    repeatable: bool = True
    is_slow: bool = False

    def __truediv__(self, name: Id | int) -> Self:
        # URLs are normalized on the way, so such a name would reach another route.
        if str(name) in ("", ".", "..") or "/" in str(name):
            raise InvalidRequest(f"{name!r} is not an id or a name.")
        return replace(self, url=f"{self.url}/{quote(str(name), safe='')}")

    @property
    def public(self) -> Self:
        """Takes no credential."""
        return replace(self, anonymous=True)

    @property
    def once(self) -> Self:
        """The server keeps no receipt here, so a request that may have arrived is not sent again."""
        return replace(self, repeatable=False)

    @property
    def slow(self) -> Self:
        """The server may work for minutes before it answers."""
        return replace(self, is_slow=True)

    def request(self, method: str, query: Json | None = None, **more: Any) -> Request:
        return Request(
            method,
            self.url,
            _query(query or {}),
            anonymous=self.anonymous,
            repeatable=self.repeatable,
            is_slow=self.is_slow,
            **more,
        )

    async def get(self, kind: TypeForm[T], **query: object) -> T:
        return await self.call(kind, "GET", query=query)

    async def post(self, kind: TypeForm[T], body: object = None, *, key: Id | None = None) -> T:
        return await self.call(kind, "POST", body, key=key)

    async def put(self, kind: TypeForm[T], body: object) -> T:
        return await self.call(kind, "PUT", body)

    async def patch(self, kind: TypeForm[T], body: object) -> T:
        return await self.call(kind, "PATCH", body)

    async def delete(self) -> None:
        await self.call(object, "DELETE")

    async def call(
        self,
        kind: TypeForm[T],
        method: str,
        body: object = None,
        *,
        query: Json | None = None,
        key: Id | None = None,
        content: Content | None = None,
        length: int | None = None,
    ) -> T:
        headers = {} if length is None else {"Content-Length": str(length)}
        if method == "POST":
            headers["Idempotency-Key"] = _as_header(uuid4() if key is None else key)
        if content or body is not None:
            headers["Content-Type"] = "application/octet-stream" if content else "application/json"
        sent = content or (None if body is None else to_json(as_json(body)))
        response = await self.connection.send(self.request(method, query, headers=headers, content=sent))
        return cast(T, read(kind, json_of(response)))

    def pages(
        self,
        kind: TypeForm[T],
        filters: Json | None = None,
        /,
        *,
        order: Order = "desc",
        after: Id | None = None,
        limit: int | None = None,
    ) -> Pages[T, M]:
        return self.paged(kind, {**(filters or {}), "order": order, "after": after}, "after", limit)

    def paged(
        self, kind: TypeForm[T], query: Json, cursor: str, limit: int | None, first_page: int = 50
    ) -> Pages[T, M]:
        """Pages start small and grow, since most loops end early."""

        async def batches() -> AsyncGenerator[list[T]]:
            place, size, left = query.get(cursor), first_page, limit
            while left is None or left > 0:
                page = await self.get(_Page, **{**query, cursor: place, "limit": min(size, left or size)})
                yield [read(kind, item) for item in page.items]
                if page.next_cursor is None:
                    return
                place, size = page.next_cursor, min(4 * size, MAX_PAGE)
                left = left and left - len(page.items)

        return Pages(self.mode, batches)


class Resource(Modal[M]):
    def __init__(self, at: Endpoint[M]) -> None:
        super().__init__(at.mode)
        self._at = at


def given(**fields: object) -> JsonObject:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def _as_header(key: Id) -> str:
    """Quoting makes 9 characters of each kanji, so even a short key can pass the server's limit."""
    quoted = quote(str(key))
    return quoted if len(quoted) <= MAX_KEY_CHARS else hashlib.sha256(quoted.encode()).hexdigest()


def _query(fields: Json) -> JsonObject:
    query: JsonObject = {}
    for name, value in given(**fields).items():
        if isinstance(value, Mapping):
            query |= {f"{name}[{key}]": each for key, each in value.items()}
        else:
            query[name] = value.isoformat() if isinstance(value, datetime) else value
    return query
