"""Keeps the access tokens of OAuth credentials usable."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.identity import audit
from roost.protocol.base import now
from roost.protocol.vaults import Credential, OAuthPayload
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.vaults import credentials
from roost.vaults.oauth import authorization_server, clients
from roost.vaults.oauth.authorization_server import ClientIdentity, OAuthFailure, Outage, Refusal
from roost.vaults.oauth.leases import lease
from roost.vaults.tables import vaults

AHEAD = timedelta(seconds=60)


class ReconnectRequired(OAuthFailure):
    """The authorization has ended, and a person must give consent again."""


class NotRefreshable(OAuthFailure):
    """The token was rejected, and there is no refresh token."""


class Gone(OAuthFailure):
    """The credential was deleted or replaced meanwhile."""


@dataclass(frozen=True, slots=True)
class _OAuthCredential:
    credential: Credential
    payload: OAuthPayload

    @property
    def ended(self) -> bool:
        return self.credential.status == "reconnect_required" and not self.credential.reconnect_reason

    def usable(self) -> OAuthPayload:
        if self.ended:
            raise ReconnectRequired("The credential's authorization has ended. Someone must reconnect it.")
        return self.payload


class Refresher:
    def __init__(self, database: Database, key: MasterKey, guard: Guard) -> None:
        self._database = database
        self._key = key
        self._guard = guard
        self._running: dict[tuple[UUID, str], asyncio.Task[OAuthPayload]] = {}
        # New tokens that could not be saved yet, by the payload that they replace. There is no other copy.
        self._unsaved: dict[tuple[UUID, OAuthPayload], OAuthPayload] = {}

    async def token(
        self,
        credential_id: UUID,
        *,
        rejected: str | None = None,
        strict: bool = False,
        needed_for: timedelta = timedelta(),
    ) -> str:
        """Returns the token to send. Refreshes it first if it may expire while needed, or was `rejected`.

        Unless `strict`, a token that has not expired is returned during an outage of its authorization
        server.
        """
        seen = (await self._database.read(lambda tx: self._read(tx, credential_id))).usable()
        refused = seen.access_token == rejected
        if seen.refresh is None:
            if refused:
                raise NotRefreshable("The credential's token was rejected, and it has no refresh token.")
            return seen.access_token
        if not refused and not _expires_within(seen, max(AHEAD, needed_for)):
            return seen.access_token
        try:
            return (await self._shared_refresh(credential_id, seen)).access_token
        except Outage as outage:
            if strict or refused or _expires_within(seen, timedelta()):
                raise Outage(f"The credential's token could not be refreshed. {outage}") from None
            return seen.access_token

    async def close(self) -> None:
        """Waits for the refreshes under way, whose answers cannot be asked for again."""
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _shared_refresh(self, credential_id: UUID, seen: OAuthPayload) -> OAuthPayload:
        """Runs in its own task: the server revokes the old refresh token even if the caller is cancelled."""
        job = credential_id, seen.access_token

        def finished(task: asyncio.Task[OAuthPayload]) -> None:
            del self._running[job]
            if not task.cancelled():
                task.exception()  # marks it as read, since no caller may be left

        if job not in self._running:
            self._running[job] = asyncio.create_task(self._refresh(credential_id, seen))
            self._running[job].add_done_callback(finished)
        return await asyncio.shield(self._running[job])

    async def _refresh(self, credential_id: UUID, seen: OAuthPayload) -> OAuthPayload:
        await authorization_server.load_sdk()
        from roost.vaults.oauth import sdk  # the MCP SDK is heavy

        async with lease(self._database, credential_id):
            current = await self._database.read(lambda tx: self._read(tx, credential_id))
            if current.usable() != seen:
                return current.payload
            assert seen.refresh is not None
            identity = await self._database.read(lambda tx: self._identity(tx, current))
            outcome: OAuthPayload | Refusal
            job = credential_id, seen
            try:
                outcome = self._unsaved.pop(job, None) or await sdk.refresh(
                    self._guard, identity, seen.refresh
                )
            except Refusal as refusal:
                outcome = refusal
            try:
                saved = await self._database.write(
                    lambda tx: self._save_outcome(tx, current, identity, outcome)
                )
            except (sa.exc.SQLAlchemyError, StorageFault):
                if isinstance(outcome, OAuthPayload):
                    self._unsaved[job] = outcome
                raise
            return saved.usable()

    def _save_outcome(
        self, tx: Tx, before: _OAuthCredential, identity: ClientIdentity, outcome: OAuthPayload | Refusal
    ) -> _OAuthCredential:
        credential = before.credential
        current = self._read(tx, credential.id, for_update=True)
        if current.payload != before.payload:  # reconnected or replaced meanwhile
            return current
        if isinstance(outcome, OAuthPayload):
            credentials.save_refreshed(tx, self._key, credential.id, outcome)
            if current.ended:  # a new token has no more scopes than the old, so that status stays
                credentials.set_status(tx, credential.id, "active")
            _audit(tx, "vault_credential_refreshed", credential)
        elif self._identity(tx, current) != identity:
            raise Outage("The secret of its OAuth client was being changed.")
        else:
            credentials.set_status(tx, credential.id, "reconnect_required")
            _audit(tx, "vault_credential_refresh_refused", credential, reason=outcome.reason)
        return self._read(tx, credential.id)

    def _read(self, tx: Tx, credential_id: UUID, *, for_update: bool = False) -> _OAuthCredential:
        stored = credentials.read(tx, self._key, credential_id, for_update=for_update)
        if stored is None or not isinstance(stored.payload, OAuthPayload):
            raise Gone("The credential has just been deleted or replaced.")
        return _OAuthCredential(stored.credential, stored.payload)

    def _identity(self, tx: Tx, current: _OAuthCredential) -> ClientIdentity:
        refresh = current.payload.refresh
        assert refresh is not None
        if current.credential.oauth_client_id:
            return clients.identity(tx, self._key, current.credential.oauth_client_id, refresh.resource)
        return ClientIdentity.model_validate(refresh.model_dump() | refresh.token_endpoint_auth.model_dump())


def _expires_within(payload: OAuthPayload, time: timedelta) -> bool:
    return payload.expires_at is not None and payload.expires_at <= now() + time


def _audit(tx: Tx, action: str, credential: Credential, **details: Any) -> None:
    vault_id = credential.vault_id
    workspace_id = tx.scalar(sa.select(vaults.c.workspace_id).filter_by(id=vault_id))
    subject = ("credential", credential.id)
    audit.record(tx, audit.System(), action, subject, workspace_id, vault_id=vault_id, **details)
