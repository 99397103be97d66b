"""Vaults, their credentials, and the OAuth clients that connect them."""

from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Unpack

from roost.client.decoding import read
from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.sync_async import M, operation
from roost.protocol.base import JsonObject
from roost.protocol.oauth import AuthorizationParam, Checked, ClientAuth, OAuthClient, Started
from roost.protocol.vaults import CreatedId, Credential, CredentialProtocol, Payload, Vault


class Vaults(Resource[M]):
    def list(
        self,
        *,
        search: str | None = None,
        external_id: str | None = None,
        metadata: Mapping[str, str] | None = None,
        **paging: Unpack[Paging],
    ) -> Pages[Vault, M]:
        return self._at.pages(
            Vault, given(search=search, external_id=external_id, metadata=metadata), **paging
        )

    @operation
    async def get(self, vault_id: Id) -> Vault:
        return await (self._at / vault_id).get(Vault)

    @operation
    async def create(
        self, *, display_name: str, external_id: str | None = None, metadata: Mapping[str, str] | None = None
    ) -> CreatedId:
        new = given(display_name=display_name, external_id=external_id, metadata=metadata)
        return await self._at.post(CreatedId, new)

    @operation
    async def update(
        self,
        vault_id: Id,
        *,
        display_name: str | None = None,
        external_id: str | EllipsisType | None = ...,
        metadata: Mapping[str, str] | None = None,
    ) -> Vault:
        """`external_id=None` clears it."""
        changes = given(display_name=display_name, metadata=metadata)
        if external_id is not ...:
            changes["external_id"] = external_id
        return await (self._at / vault_id).patch(Vault, changes)

    @operation
    async def delete(self, vault_id: Id) -> None:
        await (self._at / vault_id).delete()


class Credentials(Resource[M]):
    """One for `mcp` names its server in `target`, and one for `http` its `origins`."""

    def list(self, vault_id: Id, **paging: Unpack[Paging]) -> Pages[Credential, M]:
        return self._of(vault_id).pages(Credential, **paging)

    @operation
    async def create(
        self,
        vault_id: Id,
        *,
        protocol: CredentialProtocol,
        display_name: str,
        payload: Payload | Json,
        target: str | None = None,
        origins: Sequence[str] | None = None,
    ) -> CreatedId:
        new = given(
            protocol=protocol, display_name=display_name, payload=payload, target=target, origins=origins
        )
        return await self._of(vault_id).post(CreatedId, new)

    @operation
    async def update(
        self,
        vault_id: Id,
        credential_id: Id,
        *,
        display_name: str | None = None,
        payload: Payload | Json | None = None,
    ) -> Credential:
        changes = given(display_name=display_name, payload=payload)
        return await (self._of(vault_id) / credential_id).patch(Credential, changes)

    @operation
    async def delete(self, vault_id: Id, credential_id: Id) -> None:
        await (self._of(vault_id) / credential_id).delete()

    @operation
    async def check(self, vault_id: Id, credential_id: Id) -> Checked:
        return await (self._of(vault_id) / credential_id / "check").post(Checked)

    @operation
    async def connect(
        self,
        vault_id: Id,
        *,
        protocol: CredentialProtocol,
        display_name: str,
        redirect_uri: str,
        target: str | None = None,
        origins: Sequence[str] | None = None,
        oauth_client_id: Id | None = None,
        scopes: Sequence[str] | None = None,
    ) -> Started:
        """Starts OAuth. Send a person to `authorization_url`, and `complete` when they come back."""
        new = given(
            protocol=protocol,
            display_name=display_name,
            redirect_uri=redirect_uri,
            target=target,
            origins=origins,
            oauth_client_id=oauth_client_id,
            scopes=scopes,
        )
        return await _start(self._of(vault_id) / "oauth", new)

    @operation
    async def reconnect(
        self, vault_id: Id, credential_id: Id, *, redirect_uri: str, scopes: Sequence[str] | None = None
    ) -> Started:
        """Asks for the scopes of before and any that the server has asked for, unless given `scopes`."""
        return await _start(
            self._of(vault_id) / credential_id / "oauth", given(redirect_uri=redirect_uri, scopes=scopes)
        )

    @operation
    async def complete(self, vault_id: Id, *, state: str, code: str, iss: str | None = None) -> CreatedId:
        """Takes what the authorization server added to `redirect_uri`."""
        at = self._of(vault_id) / "oauth" / "complete"
        return await at.post(CreatedId, given(state=state, code=code, iss=iss))

    def _of(self, vault_id: Id) -> Endpoint[M]:
        return self._at / vault_id / "credentials"


async def _start(at: Endpoint[M], new: JsonObject) -> Started:
    # The retry of a lost answer gets no URL. That start expires unused.
    while "authorization_url" not in (answer := await at.post(JsonObject, new)):
        pass
    started: Started = read(Started, answer)
    return started


class OAuthClients(Resource[M]):
    def list(self, **paging: Unpack[Paging]) -> Pages[OAuthClient, M]:
        return self._at.pages(OAuthClient, **paging)

    @operation
    async def get(self, oauth_client_id: Id) -> OAuthClient:
        return await (self._at / oauth_client_id).get(OAuthClient)

    @operation
    async def create(
        self,
        *,
        display_name: str,
        authorization_endpoint: str,
        token_endpoint: str,
        client_id: str,
        token_endpoint_auth: ClientAuth | Json,
        scopes: Sequence[str] | None = None,
        authorization_params: Sequence[AuthorizationParam | Json] | None = None,
    ) -> CreatedId:
        new = given(
            display_name=display_name,
            authorization_endpoint=authorization_endpoint,
            token_endpoint=token_endpoint,
            client_id=client_id,
            token_endpoint_auth=token_endpoint_auth,
            scopes=scopes,
            authorization_params=authorization_params,
        )
        return await self._at.post(CreatedId, new)

    @operation
    async def update(
        self,
        oauth_client_id: Id,
        *,
        display_name: str | None = None,
        token_endpoint_auth: ClientAuth | Json | None = None,
        scopes: Sequence[str] | None = None,
        authorization_params: Sequence[AuthorizationParam | Json] | None = None,
    ) -> OAuthClient:
        changes = given(
            display_name=display_name,
            token_endpoint_auth=token_endpoint_auth,
            scopes=scopes,
            authorization_params=authorization_params,
        )
        return await (self._at / oauth_client_id).patch(OAuthClient, changes)

    @operation
    async def delete(self, oauth_client_id: Id) -> None:
        await (self._at / oauth_client_id).delete()
