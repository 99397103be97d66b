"""The authorization code flow with PKCE: a start, a person's consent elsewhere, and a completion."""

import base64
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote, urlencode, urlsplit
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from roost.db.database import Database, Tx
from roost.identity import audit
from roost.identity.callers import Caller, absent
from roost.protocol.base import new_id, now
from roost.protocol.errors import InvalidRequest, NotFound, RoostError
from roost.protocol.oauth import Completion, Started
from roost.protocol.vaults import Credential, CredentialProtocol, McpCredential, OAuthPayload, Vault
from roost.security import tokens
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.vaults import credentials, vaults
from roost.vaults.oauth import authority, clients
from roost.vaults.oauth.authority import Offer, Outage, Party, Unusable
from roost.vaults.oauth.leases import lease
from roost.vaults.tables import oauth_starts as starts

LIFETIME = timedelta(minutes=10)
_REMEMBERED = timedelta(days=1)  # after it expires, to tell a latecomer why
_UNKNOWN = "This state is unknown, already used, or another caller's. Start again."


class Wish(BaseModel):
    """The credential that is to come of it."""

    display_name: str
    protocol: CredentialProtocol
    places: list[str]
    oauth_client_id: UUID | None
    redirect_uri: str
    credential_id: UUID | None = None  # when reconnecting


class _Pending(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    id: UUID
    wish: Wish
    verifier: str = Field(repr=False)
    issuer: str | None
    registered: Party | None  # None with an OAuth client, whose secret may yet change


@dataclass(frozen=True, slots=True)
class Redeemed:
    start_id: UUID
    wish: Wish
    payload: OAuthPayload


def again(credential: Credential, redirect_uri: str) -> Wish:
    if credential.auth_scheme != "oauth":
        raise InvalidRequest("Only an OAuth credential can be reconnected.")
    return Wish(
        display_name=credential.display_name,
        protocol=credential.protocol,
        places=[credential.target] if isinstance(credential, McpCredential) else credential.origins,
        oauth_client_id=credential.oauth_client_id,
        redirect_uri=redirect_uri,
        credential_id=credential.id,
    )


@dataclass(frozen=True, slots=True)
class Connecting:
    """One caller's part in connecting a credential of one vault."""

    database: Database
    key: MasterKey
    guard: Guard
    caller: Caller
    vault: Vault

    async def find_offer(self, wish: Wish) -> Offer:
        await self.database.read(lambda tx: self._check_possible(tx, wish))
        if client_id := wish.oauth_client_id:
            return await self.database.read(lambda tx: clients.offer(tx, self.key, client_id))
        await authority.load()
        from roost.vaults.oauth import sdk

        try:
            return await sdk.discover(self.guard, wish.places[0], wish.redirect_uri)
        except Unusable as problem:
            raise InvalidRequest(f"OAuth could not be set up with this MCP server. {problem}") from None

    def start(self, tx: Tx, wish: Wish, offer: Offer) -> Started:
        vaults.authorized(tx, self.caller, self.vault.id, "credential.manage")
        self._check_possible(tx, wish)
        state, expires_at = tokens.new_secret(), now() + LIFETIME
        pending = _Pending(
            id=new_id(),
            wish=wish,
            verifier=tokens.new_secret(),
            issuer=offer.issuer,
            registered=None if wish.oauth_client_id else offer.party,
        )
        row = {
            "id": pending.id,
            "state_hash": tokens.digest(state),
            "starter_id": self.caller.id,
            "vault_id": self.vault.id,
            "credential_id": wish.credential_id,
            "oauth_client_id": wish.oauth_client_id,
            "encrypted_secret": self.key.encrypt(
                pending.model_dump_json(), row=f"{starts.name}/{pending.id}"
            ),
            "expires_at": expires_at,
        }
        tx.execute(starts.delete().where(starts.c.expires_at < now() - _REMEMBERED))
        tx.execute(starts.insert(), row)
        details = wish.model_dump(include={"credential_id", "oauth_client_id"})
        subject = ("vault", self.vault.id)
        audit.record(tx, self.caller, "vault_oauth_started", subject, self.vault.workspace_id, **details)
        return Started(authorization_url=_authorization_url(offer, pending, state), expires_at=expires_at)

    @asynccontextmanager
    async def redeeming(self, returned: Completion) -> AsyncIterator[Redeemed]:
        """Trades the code for tokens, to `finish` with. Another completion of the start waits meanwhile."""
        start_id = (await self.database.read(lambda tx: self._pending(tx, returned)))[0].id
        await authority.load()
        from roost.vaults.oauth import sdk

        async with lease(self.database, start_id):
            pending, party = await self.database.read(lambda tx: self._pending(tx, returned))
            wish, keep = pending.wish, pending.registered is not None
            try:
                payload = await sdk.redeem(
                    self.guard, party, returned.code, pending.verifier, wish.redirect_uri, keep_secret=keep
                )
                yield Redeemed(start_id, wish, payload)
            except Outage as outage:
                raise InvalidRequest(f"The code could not be redeemed. {outage} Try again.") from None
            except (Unusable, RoostError) as problem:
                await self.database.write(lambda tx: _spend(tx, start_id))
                if isinstance(problem, RoostError):
                    raise
                raise InvalidRequest(f"The code was not accepted. {problem} Start again.") from None

    def finish(self, tx: Tx, redeemed: Redeemed) -> UUID:
        wish, vault = redeemed.wish, self.vault
        if not _spend(tx, redeemed.start_id):  # it went with its vault, credential or client
            raise NotFound(_UNKNOWN)
        if wish.credential_id is None:
            return credentials.create(
                tx,
                self.key,
                self.caller,
                vault,
                wish.display_name,
                wish.protocol,
                wish.places,
                redeemed.payload,
                via="oauth",
                oauth_client_id=wish.oauth_client_id,
            )
        credentials.replace(tx, self.key, wish.credential_id, redeemed.payload, wish.oauth_client_id)
        action, subject = "vault_credential_reconnected", ("credential", wish.credential_id)
        audit.record(tx, self.caller, action, subject, vault.workspace_id, vault_id=vault.id)
        return wish.credential_id

    def _check_possible(self, tx: Tx, wish: Wish) -> None:
        client_id = wish.oauth_client_id
        if client_id and clients.get(tx, client_id).workspace_id != self.vault.workspace_id:
            raise absent("OAuth client")
        if wish.credential_id:
            credentials.get(tx, self.vault.id, wish.credential_id)
        else:
            credentials.check_free(tx, self.vault.id, wish.protocol, wish.places)
        for place in wish.places:
            self.guard.check_field("target" if wish.protocol == "mcp" else "origins", place)

    def _pending(self, tx: Tx, returned: Completion) -> tuple[_Pending, Party]:
        own = starts.select().filter_by(vault_id=self.vault.id, starter_id=self.caller.id)
        row = tx.execute(own.filter_by(state_hash=tokens.digest(returned.state))).first()
        if row is None:
            raise NotFound(_UNKNOWN)
        if row.expires_at <= now():
            raise InvalidRequest("This connection was started more than 10 minutes ago. Start again.")
        text = self.key.decrypt(row.encrypted_secret, row=f"{starts.name}/{row.id}")
        pending = _Pending.model_validate_json(text)
        # RFC 9207: a code from one authorization server must not be handed to another.
        if pending.issuer and returned.iss not in (None, pending.issuer):
            raise InvalidRequest("iss: is not the authorization server that this connection was started with")
        self._check_possible(tx, pending.wish)
        return pending, pending.registered or clients.party(tx, self.key, row.oauth_client_id)


def _spend(tx: Tx, start_id: UUID) -> bool:
    return tx.execute(starts.delete().filter_by(id=start_id)).rowcount == 1


def _authorization_url(offer: Offer, pending: _Pending, state: str) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(pending.verifier.encode()).digest())
    params = {
        "response_type": "code",
        "client_id": offer.party.client_id,
        "redirect_uri": pending.wish.redirect_uri,
        "state": state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
        **({"scope": " ".join(offer.scopes)} if offer.scopes else {}),
        **offer.params,
    }
    endpoint = urlsplit(offer.authorization_endpoint)
    query = "&".join(filter(None, (endpoint.query, urlencode(params, quote_via=quote))))
    return endpoint._replace(query=query).geturl()
