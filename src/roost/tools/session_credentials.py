"""A session's credentials, as the sources of tools get them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import httpx2

from roost.db.database import Database, Tx
from roost.identity.callers import Caller
from roost.protocol.vaults import (
    BearerPayload,
    CredentialProtocol,
    HeaderPayload,
    OAuthPayload,
    normal_origin,
)
from roost.security.keys import MasterKey
from roost.security.redaction import Redactor
from roost.vaults import session_vaults
from roost.vaults.oauth import scopes
from roost.vaults.oauth.authorization_server import OAuthFailure, load_sdk
from roost.vaults.oauth.refresher import Refresher
from roost.vaults.session_vaults import DecryptedCredential


class Unavailable(Exception):
    """A credential cannot be sent. The message is whole sentences, for people and for the model."""


@dataclass(frozen=True, slots=True)
class Vaults:
    database: Database
    key: MasterKey
    refresher: Refresher


@dataclass(frozen=True, slots=True)
class RunVaults:
    """A session's vaults, as one of its runs uses them."""

    vaults: Vaults
    workspace_id: UUID
    session_id: UUID
    run_id: UUID

    def held(self, tx: Tx) -> list[DecryptedCredential]:
        return session_vaults.for_session(tx, self.vaults.key, self.session_id)

    async def note_use(self, credential: DecryptedCredential) -> None:
        if not credential.use_is_noted(self.run_id):
            await self.vaults.database.write(
                lambda tx: session_vaults.note_use(
                    tx, self.workspace_id, self.session_id, self.run_id, credential
                )
            )


@dataclass(slots=True)
class PreviewVault:
    """One vault, with which a caller lists a server's tools outside any session."""

    vaults: Vaults
    caller: Caller
    workspace_id: UUID
    vault_id: UUID
    noted: bool = False

    def held(self, tx: Tx) -> list[DecryptedCredential]:
        return session_vaults.in_vault(tx, self.vaults.key, self.vault_id)

    async def note_use(self, credential: DecryptedCredential) -> None:
        if not self.noted:
            await self.vaults.database.write(
                lambda tx: session_vaults.note_listing(tx, self.caller, self.workspace_id, credential)
            )
            self.noted = True


class Keyring:
    """The credentials for one listing or one call. None is cached, so a changed secret applies at once."""

    def __init__(self, access: RunVaults | PreviewVault | None = None) -> None:
        self._access = access
        self._held: Sequence[DecryptedCredential] = ()
        self.redactor = Redactor()

    async def read(self) -> None:
        if access := self._access:
            self._held = await access.vaults.database.read(access.held)
            self.hide(secret for each in self._held for secret in each.secrets)

    def hide(self, secrets: Iterable[str]) -> None:
        self.redactor = self.redactor.including(secrets)

    def for_mcp(self, url: str) -> "Credential | None":
        """None if there is none, since many servers need none. Raises Unavailable."""
        return self._only("mcp", url, "this MCP server")

    def for_origin(self, origin: str) -> "Credential":
        """The caller sends it to that origin alone. Raises Unavailable."""
        if credential := self._only("http", normal_origin(origin), origin):
            return credential
        raise Unavailable(f"None of this session's vaults has a credential for {origin}.")

    def _only(self, protocol: CredentialProtocol, target: str, shown: str) -> "Credential | None":
        found = [each for each in self._held if each.protocol == protocol and target in each.places]
        if not found or not self._access:
            return None
        if len(found) > 1:
            raise Unavailable(
                f"{session_vaults.name_vaults(found)} each have a credential for {shown}, so none was sent. "
                "Keep only one of those credentials."
            )
        credential = Credential(self, self._access, found[0])
        if found[0].status == "reconnect_required":
            raise Unavailable(f"{credential.title} is no longer authorized. Someone must reconnect it.")
        return credential


class Credential:
    """One credential, ready to be sent to its target."""

    def __init__(
        self, keyring: Keyring, access: RunVaults | PreviewVault, credential: DecryptedCredential
    ) -> None:
        self._keyring = keyring
        self._access = access
        self._credential = credential
        self._token = ""  # the OAuth access token that was last used
        self.title = f'The credential "{credential.name}" of the vault "{credential.vault_name}"'
        self.account = (credential.id, credential.replaced_at)  # the same across refreshes

    @property
    def renewable(self) -> bool:
        payload = self._credential.payload
        return isinstance(payload, OAuthPayload) and payload.refresh is not None

    async def headers(self, needed_for: timedelta = timedelta()) -> dict[str, str]:
        """Counts as a use, and refreshes a token that is due. Raises Unavailable."""
        match self._credential.payload:
            case BearerPayload() | HeaderPayload() as payload:
                headers = static_headers(payload)
            case OAuthPayload():
                headers = await self._oauth(rejected=None, needed_for=needed_for)
        await self._access.note_use(self._credential)
        return headers

    async def renewed(self) -> dict[str, str] | None:
        """After a 401: headers to try once more with, if there can be any. Raises Unavailable."""
        return await self._oauth(rejected=self._token) if self._token else None

    async def forbidden(self, response: httpx2.Response) -> str | None:
        """After a 403: notes the scopes that it names for the next Reconnect, and says what to do."""
        if not self._token or "insufficient_scope" not in response.headers.get("www-authenticate", ""):
            return None
        await load_sdk()
        from roost.vaults.oauth import sdk  # the MCP SDK is heavy

        needed, vaults = sdk.scopes_needed(response), self._access.vaults
        named = " ".join(needed)
        # The scopes go into the audit log and a URL, so they must not echo a secret.
        if not needed or any(secret in named for secret in (self._token, *self._credential.secrets)):
            return None
        outcome = await vaults.database.write(
            lambda tx: scopes.note_needed(tx, vaults.key, self._access.workspace_id, *self.account, needed)
        )
        lacks = f'{self.title} lacks a scope: this needs "{named}".'
        match outcome:
            case "noted":
                return f"{lacks} Someone must reconnect it, and allow that."
            case "asked_before":
                return f"{lacks} That was asked for when it was connected, so the account may not have it."
            case "unusable":
                return None

    async def _oauth(self, rejected: str | None, needed_for: timedelta = timedelta()) -> dict[str, str]:
        try:
            self._token = await self._access.vaults.refresher.token(
                self._credential.id, rejected=rejected, needed_for=needed_for
            )
        except OAuthFailure as error:
            raise Unavailable(f"{self.title} cannot be used. {error}") from None
        if self._token not in self._credential.secrets:
            self._keyring.hide([self._token])
            await self._keyring.read()  # for the refresh token that came with it
        return bearer(self._token)


def static_headers(payload: BearerPayload | HeaderPayload) -> dict[str, str]:
    if isinstance(payload, BearerPayload):
        return bearer(payload.token)
    return {header.name: header.value for header in payload.headers}


def bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}
