"""API keys and session tokens.

A secret is shown once. If that answer is lost, the retry gets a receipt without it, so the key that
nobody holds is revoked and another is made.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Unpack

from roost.client.decoding import read
from roost.client.endpoint import Endpoint, Id, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.sync_async import M, T, operation
from roost.protocol.api_keys import ApiKey, CreatedApiKey, KeyPermission
from roost.protocol.base import JsonObject
from roost.protocol.sessions import Scope, SessionToken, Token


class ApiKeys(Resource[M]):
    def list(self, **paging: Unpack[Paging]) -> Pages[ApiKey, M]:
        return self._at.pages(ApiKey, **paging)

    @operation
    async def create(
        self, *, label: str, permissions: Sequence[KeyPermission], expires_at: datetime | None = None
    ) -> CreatedApiKey:
        new = given(label=label, permissions=permissions, expires_at=expires_at)
        return await issue(self._at, CreatedApiKey, "secret", new)

    @operation
    async def revoke(self, api_key_id: Id) -> None:
        await (self._at / api_key_id).delete()

    @operation
    async def take_over(self, api_key_id: Id) -> ApiKey:
        return await (self._at / api_key_id / "take-over").post(ApiKey)


class SessionTokens(Resource[M]):
    def list(self, **paging: Unpack[Paging]) -> Pages[SessionToken, M]:
        return self._at.pages(SessionToken, **paging)

    @operation
    async def create(self, *, ttl_seconds: int | None = None, scopes: Sequence[Scope] | None = None) -> Token:
        return await issue(self._at, Token, "session_token", given(ttl_seconds=ttl_seconds, scopes=scopes))

    @operation
    async def revoke(self, token_id: Id) -> None:
        await (self._at / token_id).delete()


async def issue(at: Endpoint[M], kind: type[T], secret: str, new: JsonObject) -> T:
    while secret not in (answer := await at.post(JsonObject, new)):
        await (at / answer["id"]).delete()
    issued: T = read(kind, answer)
    return issued
