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
from roost.vaults.oauth import authority, clients
from roost.vaults.oauth.authority import Outage, Party, Refusal, Unusable
from roost.vaults.oauth.leases import lease
from roost.vaults.tables import vaults

__all__ = ["Gone", "NotRefreshable", "Outage", "ReconnectRequired", "Refresher", "Unusable"]

AHEAD = timedelta(seconds=60)


class ReconnectRequired(Unusable):
    pass


class NotRefreshable(Unusable):
    pass


class Gone(Unusable):
    pass


@dataclass(frozen=True, slots=True)
class _Held:
    credential: Credential
    payload: OAuthPayload

    def usable(self) -> OAuthPayload:
        if self.credential.status == "reconnect_required":
            raise ReconnectRequired("The credential's authorization has ended. Someone must reconnect it.")
        return self.payload


class Refresher:
    def __init__(self, database: Database, key: MasterKey, guard: Guard) -> None:
        self._database = database
        self._key = key
        self._guard = guard
        self._running: dict[tuple[UUID, str], asyncio.Task[OAuthPayload]] = {}
        # Tokens that the database has yet to take, by the payload that they follow. There is no other copy.
        self._unsaved: dict[tuple[UUID, OAuthPayload], OAuthPayload] = {}

    async def token(
        self,
        credential_id: UUID,
        *,
        rejected: str | None = None,
        strict: bool = False,
        needed_for: timedelta = timedelta(),
    ) -> str:
        """The token to send, refreshed first if it may not last while it is needed, or was `rejected`.

        Unless `strict`, a token that has yet to expire outlasts an outage of its authorization server.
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
        """In a task of its own: the server retires the old refresh token even if the caller is stopped."""
        job = credential_id, seen.access_token

        def finished(task: asyncio.Task[OAuthPayload]) -> None:
            del self._running[job]
            if not task.cancelled():
                task.exception()  # nobody may be left to read it

        if job not in self._running:
            self._running[job] = asyncio.create_task(self._refresh(credential_id, seen))
            self._running[job].add_done_callback(finished)
        return await asyncio.shield(self._running[job])

    async def _refresh(self, credential_id: UUID, seen: OAuthPayload) -> OAuthPayload:
        await authority.load()
        from roost.vaults.oauth import sdk

        async with lease(self._database, credential_id):
            held = await self._database.read(lambda tx: self._read(tx, credential_id))
            if held.usable() != seen:
                return held.payload
            assert seen.refresh is not None
            party = await self._database.read(lambda tx: self._party(tx, held))
            outcome: OAuthPayload | Refusal
            job = credential_id, seen
            try:
                outcome = self._unsaved.pop(job, None) or await sdk.refresh(self._guard, party, seen.refresh)
            except Refusal as refusal:
                outcome = refusal
            try:
                settled = await self._database.write(lambda tx: self._settle(tx, held, party, outcome))
            except (sa.exc.SQLAlchemyError, StorageFault):
                if isinstance(outcome, OAuthPayload):
                    self._unsaved[job] = outcome
                raise
            return settled.usable()

    def _settle(self, tx: Tx, before: _Held, party: Party, outcome: OAuthPayload | Refusal) -> _Held:
        credential = before.credential
        held = self._read(tx, credential.id, for_update=True)
        if held.payload != before.payload:  # reconnected or replaced meanwhile
            return held
        if isinstance(outcome, OAuthPayload):
            credentials.save_refreshed(tx, self._key, credential.id, outcome)
            credentials.set_status(tx, credential.id, "active")
            _audit(tx, "vault_credential_refreshed", credential)
        elif self._party(tx, held) != party:
            raise Outage("The secret of its OAuth client was being changed.")
        else:
            credentials.set_status(tx, credential.id, "reconnect_required")
            _audit(tx, "vault_credential_refresh_refused", credential, reason=outcome.reason)
        return self._read(tx, credential.id)

    def _read(self, tx: Tx, credential_id: UUID, *, for_update: bool = False) -> _Held:
        stored = credentials.read(tx, self._key, credential_id, for_update=for_update)
        if stored is None or not isinstance(stored.payload, OAuthPayload):
            raise Gone("The credential has just been deleted or replaced.")
        return _Held(stored.credential, stored.payload)

    def _party(self, tx: Tx, held: _Held) -> Party:
        if held.credential.oauth_client_id:
            return clients.party(tx, self._key, held.credential.oauth_client_id)
        refresh = held.payload.refresh
        assert refresh is not None
        return Party.model_validate(refresh.model_dump() | refresh.token_endpoint_auth.model_dump())


def _expires_within(payload: OAuthPayload, time: timedelta) -> bool:
    return payload.expires_at is not None and payload.expires_at <= now() + time


def _audit(tx: Tx, action: str, credential: Credential, **details: Any) -> None:
    vault_id = credential.vault_id
    workspace_id = tx.scalar(sa.select(vaults.c.workspace_id).filter_by(id=vault_id))
    subject = ("credential", credential.id)
    audit.record(tx, audit.System(), action, subject, workspace_id, vault_id=vault_id, **details)
