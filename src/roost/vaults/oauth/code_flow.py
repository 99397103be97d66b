"""Connects a credential by the authorization code flow with PKCE: start, a person's consent, completion."""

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
from roost.protocol.oauth import Completion, Reconnect, Started
from roost.protocol.vaults import Credential, CredentialProtocol, McpCredential, OAuthPayload, Vault
from roost.security import tokens
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.settings import Settings
from roost.vaults import credentials, vaults
from roost.vaults.oauth import authorization_server, clients, scopes
from roost.vaults.oauth.authorization_server import AuthorizationRequest, ClientIdentity, OAuthFailure, Outage
from roost.vaults.oauth.leases import lease
from roost.vaults.oauth.scopes import ScopeRecord, union
from roost.vaults.tables import oauth_starts as starts

LIFETIME = timedelta(minutes=10)
_KEPT_AFTER_EXPIRY = timedelta(days=1)  # an expired start is kept this long, to explain the refusal
_UNKNOWN = "This state is unknown, already used, or another caller's. Start again."


class CredentialSpec(BaseModel):
    """The credential that the flow creates or reconnects. Its field names are stored."""

    display_name: str
    protocol: CredentialProtocol
    places: list[str]
    oauth_client_id: UUID | None
    redirect_uri: str
    credential_id: UUID | None = None  # when reconnecting
    scopes: list[str] | None = None  # the caller's own choice


class _Pending(BaseModel):
    """A started flow, as it is stored, encrypted."""

    model_config = ConfigDict(hide_input_in_errors=True, validate_by_name=True, serialize_by_alias=True)

    id: UUID
    spec: CredentialSpec = Field(alias="wish")  # the stored name
    verifier: str = Field(repr=False)
    issuer: str | None
    registered: ClientIdentity | None  # None with an OAuth client, whose secret may yet change
    resource: str | None = None
    iss_required: bool = False
    scopes: ScopeRecord = ScopeRecord()


@dataclass(frozen=True, slots=True)
class Redeemed:
    start_id: UUID
    spec: CredentialSpec
    payload: OAuthPayload
    scopes: ScopeRecord


def spec_for_reconnect(credential: Credential, wish: Reconnect) -> CredentialSpec:
    if credential.auth_scheme != "oauth":
        raise InvalidRequest("Only an OAuth credential can be reconnected.")
    return CredentialSpec(
        display_name=credential.display_name,
        protocol=credential.protocol,
        places=[credential.target] if isinstance(credential, McpCredential) else credential.origins,
        oauth_client_id=credential.oauth_client_id,
        redirect_uri=wish.redirect_uri,
        scopes=wish.scopes,
        credential_id=credential.id,
    )


@dataclass(frozen=True, slots=True)
class CodeFlow:
    """The flow of one caller, for a credential of one vault."""

    database: Database
    key: MasterKey
    guard: Guard
    settings: Settings
    caller: Caller
    vault: Vault

    async def find_authorization(self, spec: CredentialSpec) -> AuthorizationRequest:
        def read(tx: Tx) -> tuple[AuthorizationRequest | None, list[str]]:
            self._check_possible(tx, spec)
            client_id, credential_id = spec.oauth_client_id, spec.credential_id
            return (
                clients.authorization(tx, self.key, client_id) if client_id else None,
                scopes.read(tx, self.key, credential_id).kept if credential_id else [],
            )

        request, kept = await self.database.read(read)
        if spec.protocol == "mcp":
            await authorization_server.load_sdk()
            from roost.vaults.oauth import sdk  # the MCP SDK is heavy

            target = spec.places[0]
            try:
                if request is None:
                    return await sdk.discover(
                        self.guard, self.settings, target, spec.redirect_uri, kept, spec.scopes
                    )
                request = await sdk.for_mcp_server(self.guard, target, request)
            except OAuthFailure as problem:
                raise InvalidRequest(f"OAuth could not be set up with this MCP server. {problem}") from None
        assert request is not None
        asked = union(request.scopes, kept) if spec.scopes is None else spec.scopes
        return request.model_copy(update={"scopes": asked})

    def start(self, tx: Tx, spec: CredentialSpec, authorization: AuthorizationRequest) -> Started:
        vaults.authorized(tx, self.caller, self.vault.id, "credential.manage")
        self._check_possible(tx, spec)
        state, expires_at = tokens.new_secret(), now() + LIFETIME
        pending = _Pending(
            id=new_id(),
            spec=spec,
            verifier=tokens.new_secret(),
            issuer=authorization.issuer,
            registered=None if spec.oauth_client_id else authorization.identity,
            resource=authorization.identity.resource,
            iss_required=authorization.iss_required,
            scopes=ScopeRecord(
                asked=authorization.scopes,
                kept=[scope for scope in authorization.scopes if scope not in authorization.client_scopes],
            ),
        )
        row = {
            "id": pending.id,
            "state_hash": tokens.digest(state),
            "starter_id": self.caller.id,
            "vault_id": self.vault.id,
            "credential_id": spec.credential_id,
            "oauth_client_id": spec.oauth_client_id,
            "encrypted_secret": self.key.encrypt(
                pending.model_dump_json(), row=f"{starts.name}/{pending.id}"
            ),
            "expires_at": expires_at,
        }
        tx.execute(starts.delete().where(starts.c.expires_at < now() - _KEPT_AFTER_EXPIRY))
        tx.execute(starts.insert(), row)
        details = spec.model_dump(include={"credential_id", "oauth_client_id"})
        subject = ("vault", self.vault.id)
        audit.record(tx, self.caller, "vault_oauth_started", subject, self.vault.workspace_id, **details)
        return Started(
            authorization_url=_authorization_url(authorization, pending, state),
            expires_at=expires_at,
            issuer=authorization.issuer,
            iss_required=authorization.iss_required or None,
        )

    @asynccontextmanager
    async def redeeming(self, completion: Completion) -> AsyncIterator[Redeemed]:
        """Exchanges the code for tokens, to pass to `finish`.

        Another completion of the same start waits meanwhile.
        """
        start_id = (await self.database.read(lambda tx: self._pending(tx, completion)))[0].id
        await authorization_server.load_sdk()
        from roost.vaults.oauth import sdk  # the MCP SDK is heavy

        async with lease(self.database, start_id):
            pending, identity = await self.database.read(lambda tx: self._pending(tx, completion))
            spec, keep = pending.spec, pending.registered is not None
            try:
                payload, granted = await sdk.redeem(
                    self.guard,
                    identity,
                    completion.code,
                    pending.verifier,
                    spec.redirect_uri,
                    keep_secret=keep,
                )
                # A later request that names any scope would lose the defaults that this one was granted.
                record = pending.scopes if pending.scopes.asked else ScopeRecord(kept=list(granted))
                yield Redeemed(start_id, spec, payload, record)
            except Outage as outage:
                raise InvalidRequest(f"The code could not be redeemed. {outage} Try again.") from None
            except (OAuthFailure, RoostError) as problem:
                await self.database.write(lambda tx: _consume_start(tx, start_id))
                if isinstance(problem, RoostError):
                    raise
                raise InvalidRequest(f"The code was not accepted. {problem} Start again.") from None

    def finish(self, tx: Tx, redeemed: Redeemed) -> UUID:
        if not _consume_start(tx, redeemed.start_id):  # deleted with its vault, credential or client
            raise NotFound(_UNKNOWN)
        credential_id = self._save_tokens(tx, redeemed)
        scopes.save(tx, self.key, credential_id, redeemed.scopes)
        return credential_id

    def _save_tokens(self, tx: Tx, redeemed: Redeemed) -> UUID:
        spec, vault = redeemed.spec, self.vault
        if spec.credential_id is None:
            return credentials.create(
                tx,
                self.key,
                self.caller,
                vault,
                spec.display_name,
                spec.protocol,
                spec.places,
                redeemed.payload,
                via="oauth",
                oauth_client_id=spec.oauth_client_id,
            )
        credentials.replace(tx, self.key, spec.credential_id, redeemed.payload, spec.oauth_client_id)
        action, subject = "vault_credential_reconnected", ("credential", spec.credential_id)
        audit.record(tx, self.caller, action, subject, vault.workspace_id, vault_id=vault.id)
        return spec.credential_id

    def _check_possible(self, tx: Tx, spec: CredentialSpec) -> None:
        client_id = spec.oauth_client_id
        if client_id and clients.get(tx, client_id).workspace_id != self.vault.workspace_id:
            raise absent("OAuth client")
        if spec.credential_id:
            credentials.get(tx, self.vault.id, spec.credential_id)
        else:
            credentials.check_free(tx, self.vault.id, spec.protocol, spec.places)
        for place in spec.places:
            self.guard.check_field("target" if spec.protocol == "mcp" else "origins", place)

    def _pending(self, tx: Tx, completion: Completion) -> tuple[_Pending, ClientIdentity]:
        own = starts.select().filter_by(vault_id=self.vault.id, starter_id=self.caller.id)
        row = tx.execute(own.filter_by(state_hash=tokens.digest(completion.state))).first()
        if row is None:
            raise NotFound(_UNKNOWN)
        if row.expires_at <= now():
            raise InvalidRequest("This connection was started more than 10 minutes ago. Start again.")
        text = self.key.decrypt(row.encrypted_secret, row=f"{starts.name}/{row.id}")
        pending = _Pending.model_validate_json(text)
        # RFC 9207: a code from one authorization server must not be handed to another.
        if pending.issuer and completion.iss not in (None, pending.issuer):
            raise InvalidRequest("iss: is not the authorization server that this connection was started with")
        if pending.iss_required and completion.iss is None:
            raise InvalidRequest("iss: is required, since this authorization server always sends it")
        self._check_possible(tx, pending.spec)
        return pending, pending.registered or clients.identity(
            tx, self.key, row.oauth_client_id, pending.resource
        )


def _consume_start(tx: Tx, start_id: UUID) -> bool:
    return tx.execute(starts.delete().filter_by(id=start_id)).rowcount == 1


def _authorization_url(authorization: AuthorizationRequest, pending: _Pending, state: str) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(pending.verifier.encode()).digest())
    params = {
        "response_type": "code",
        "client_id": authorization.identity.client_id,
        "redirect_uri": pending.spec.redirect_uri,
        "state": state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
        **({"scope": " ".join(authorization.scopes)} if authorization.scopes else {}),
        **({"resource": pending.resource} if pending.resource else {}),
        **authorization.params,
    }
    endpoint = urlsplit(authorization.authorization_endpoint)
    query = "&".join(filter(None, (endpoint.query, urlencode(params, quote_via=quote))))
    return endpoint._replace(query=query).geturl()
