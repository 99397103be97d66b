"""The credentials in a vault. A secret is stored encrypted, as the payload that the API takes.

The last few secrets that it replaced are encrypted with it, because a tool may still echo them.

A credential's `places` are where it may be sent: one MCP server's URL, or a list of HTTP origins.
"""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson
import sqlalchemy as sa
from pydantic import TypeAdapter

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit
from roost.identity.callers import Caller, absent
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.vaults import (
    BearerPayload,
    Credential,
    CredentialPatch,
    CredentialProtocol,
    HeaderPayload,
    HttpCredential,
    McpCredential,
    OAuthPayload,
    Payload,
    Vault,
    check_mcp_headers,
)
from roost.security.keys import MasterKey
from roost.vaults.tables import StoredStatus, credentials, vaults

# Each tool call of a session reads all of its credentials, to keep their secrets out of the result.
MAX_PER_VAULT = 200
MAX_FORMER_PAYLOADS = 3

_MIN_KEY_CHARS = 20
_FORMER = "former_secrets"  # beside the payload's own keys: a list for each payload, the latest first
_SCOPES = "scopes"  # also beside them, so that noting a scope cannot disturb a refresh that is under way
_PAYLOAD: TypeAdapter[Payload] = TypeAdapter(Payload)


@dataclass(frozen=True, slots=True)
class Stored:
    credential: Credential
    payload: Payload


def check_free(tx: Tx, vault_id: UUID, protocol: CredentialProtocol, places: Sequence[str]) -> None:
    """Raises if the vault is full, or already has a credential for one of `places`."""
    existing = tx.execute(
        sa.select(credentials.c.id, credentials.c.protocol, credentials.c.places).filter_by(vault_id=vault_id)
    ).all()
    for row in existing:
        if row.protocol == protocol and (taken := [place for place in places if place in row.places]):
            raise Conflict(
                f"This vault already has a credential for {taken[0]}. Replace or delete that one ({row.id})."
            )
    if len(existing) >= MAX_PER_VAULT:
        raise InvalidRequest(f"A vault holds at most {MAX_PER_VAULT} credentials.")


def create(
    tx: Tx,
    key: MasterKey,
    caller: Caller,
    vault: Vault,
    display_name: str,
    protocol: CredentialProtocol,
    places: Sequence[str],
    payload: Payload,
    *,
    via: str = "direct",
    oauth_client_id: UUID | None = None,
) -> UUID:
    if tx.scalar(sa.select(vaults.c.id).filter_by(id=vault.id).with_for_update()) is None:
        raise absent("vault")
    check_free(tx, vault.id, protocol, places)
    credential_id = new_id()
    row = {
        "id": credential_id,
        "vault_id": vault.id,
        "display_name": display_name,
        "protocol": protocol,
        "places": list(places),
        "status": "active",
        "oauth_client_id": oauth_client_id,
        "created_at": now(),
    }
    tx.execute(credentials.insert(), row | _encrypted(key, credential_id, payload))
    _audit(tx, caller, "vault_credential_created", vault, credential_id, via=via)
    return credential_id


def listed(tx: Tx, vault_id: UUID, query: PageQuery) -> Page[Credential]:
    return page(tx, credentials.select().filter_by(vault_id=vault_id), credentials.c.id, query, _credential)


def get(tx: Tx, vault_id: UUID, credential_id: UUID) -> Credential:
    row = tx.execute(credentials.select().filter_by(id=credential_id, vault_id=vault_id)).first()
    if row is None:
        raise absent("credential")
    return _credential(row)


def read(tx: Tx, key: MasterKey, credential_id: UUID, *, for_update: bool = False) -> Stored | None:
    select = credentials.select().filter_by(id=credential_id)
    row = tx.execute(select.with_for_update() if for_update else select).first()
    return None if row is None else Stored(_credential(row), payload_of(key, row))


def payload_of(key: MasterKey, row: Any) -> Payload:
    return _decrypted(key, row)[0]


def payload_and_secrets(key: MasterKey, row: Any) -> tuple[Payload, list[str]]:
    """Returns the payload, and every secret that a tool could echo: the current ones and the replaced."""
    payload, former = _decrypted(key, row)
    return payload, [*_secrets(payload), *(secret for secrets in former for secret in secrets)]


def save_refreshed(tx: Tx, key: MasterKey, credential_id: UUID, payload: Payload) -> None:
    """Saves new tokens for the same account, so MCP sessions continue."""
    scopes = read_scopes(tx, key, credential_id)
    _update(tx, credential_id, **_reencrypted(tx, key, credential_id, payload))
    if scopes:
        save_scopes(tx, key, credential_id, scopes)


def read_scopes(tx: Tx, key: MasterKey, credential_id: UUID) -> dict[str, Any]:
    """What `save_scopes` saved since the secret was last replaced."""
    return dict(_document(tx, key, credential_id).get(_SCOPES, {}))


def save_scopes(tx: Tx, key: MasterKey, credential_id: UUID, scopes: dict[str, Any]) -> None:
    """The caller has locked the credential's row."""
    text = orjson.dumps(_document(tx, key, credential_id) | {_SCOPES: scopes}).decode()
    _update(tx, credential_id, encrypted_secret=key.encrypt(text, row=_row_name(credential_id)))


def replace(
    tx: Tx, key: MasterKey, credential_id: UUID, payload: Payload, oauth_client_id: UUID | None
) -> None:
    """Saves a secret that may belong to another account, so MCP sessions start again."""
    encrypted = _reencrypted(tx, key, credential_id, payload)
    _update(
        tx, credential_id, status="active", replaced_at=now(), oauth_client_id=oauth_client_id, **encrypted
    )


def set_status(tx: Tx, credential_id: UUID, status: StoredStatus) -> None:
    _update(tx, credential_id, status=status)


def change(
    tx: Tx, key: MasterKey, caller: Caller, vault: Vault, credential_id: UUID, patch: CredentialPatch
) -> Credential:
    credential = get(tx, vault.id, credential_id)
    if patch.payload is not None:
        _check_fits(credential, patch.payload)
        replace(tx, key, credential_id, patch.payload, None)
        _audit(tx, caller, "vault_credential_replaced", vault, credential_id)
    if patch.display_name not in (None, credential.display_name):
        _update(tx, credential_id, display_name=patch.display_name)
        _audit(tx, caller, "vault_credential_renamed", vault, credential_id)
    return get(tx, vault.id, credential_id)


def delete(tx: Tx, caller: Caller, vault: Vault, credential_id: UUID) -> None:
    if not tx.execute(credentials.delete().filter_by(id=credential_id, vault_id=vault.id)).rowcount:
        raise absent("credential")
    _audit(tx, caller, "vault_credential_deleted", vault, credential_id)


def _check_fits(credential: Credential, payload: Payload) -> None:
    if isinstance(credential, McpCredential):
        try:
            check_mcp_headers(payload)
        except ValueError as error:
            raise InvalidRequest(f"payload: {error}") from None
    elif not isinstance(payload, HeaderPayload):
        raise InvalidRequest('payload.auth_scheme: an http credential takes "header"')


def _audit(tx: Tx, caller: Caller, action: str, vault: Vault, credential_id: UUID, **details: Any) -> None:
    subject = ("credential", credential_id)
    audit.record(tx, caller, action, subject, vault.workspace_id, vault_id=vault.id, **details)


def _row_name(credential_id: UUID) -> str:
    return f"{credentials.name}/{credential_id}"


def _document(tx: Tx, key: MasterKey, credential_id: UUID) -> dict[str, Any]:
    encrypted = tx.scalar(sa.select(credentials.c.encrypted_secret).filter_by(id=credential_id))
    if encrypted is None:
        raise absent("credential")
    return dict(orjson.loads(key.decrypt(encrypted, row=_row_name(credential_id))))


def _decrypted(key: MasterKey, row: Any) -> tuple[Payload, list[list[str]]]:
    stored = orjson.loads(key.decrypt(row.encrypted_secret, row=_row_name(row.id)))
    former = stored.pop(_FORMER, [])
    return _PAYLOAD.validate_json(orjson.dumps(stored)), former


def _secrets(payload: Payload) -> Iterator[str]:
    match payload:
        case BearerPayload():
            yield payload.token
        case HeaderPayload():
            for header in payload.headers:
                yield from (header.value, header.value.split()[-1])  # "Token abc…" is often echoed bare
                yield from _basic_secrets(header.value)
        case OAuthPayload(refresh=refresh):
            yield payload.access_token
            if refresh:
                yield from filter(None, (refresh.refresh_token, refresh.token_endpoint_auth.client_secret))


def _basic_secrets(value: str) -> list[str]:
    """What a server would echo after decoding a Basic header."""
    scheme, _, encoded = value.partition(" ")
    try:
        pair = base64.b64decode(encoded + "==").decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return []
    user, _, password = pair.partition(":")
    # Some services take an API key as the user name. A person's name is kept, since results need it.
    is_key = len(password) <= 1 or (len(user) >= _MIN_KEY_CHARS and "@" not in user)
    return [secret for secret in (pair, password, user if is_key else "") if secret]


def _reencrypted(tx: Tx, key: MasterKey, credential_id: UUID, payload: Payload) -> dict[str, Any]:
    row = tx.execute(credentials.select().filter_by(id=credential_id).with_for_update()).first()
    former: list[list[str]] = []
    if row is not None:
        last, former = _decrypted(key, row)
        if replaced := sorted(set(_secrets(last)) - set(_secrets(payload))):
            former = [replaced, *former][:MAX_FORMER_PAYLOADS]
    return _encrypted(key, credential_id, payload, former)


def _encrypted(
    key: MasterKey, credential_id: UUID, payload: Payload, former: Sequence[list[str]] = ()
) -> dict[str, Any]:
    stored = payload.model_dump(mode="json") | ({_FORMER: former} if former else {})
    names = (
        [each.name for each in payload.headers] if isinstance(payload, HeaderPayload) else ["authorization"]
    )
    return {
        "auth_scheme": payload.auth_scheme,
        "header_names": names,
        "encrypted_secret": key.encrypt(orjson.dumps(stored).decode(), row=_row_name(credential_id)),
    }


def _update(tx: Tx, credential_id: UUID, **values: Any) -> None:
    tx.execute(credentials.update().filter_by(id=credential_id).values(values))


def _credential(row: Any) -> Credential:
    headers = [{"name": name} for name in row.header_names]
    if row.protocol == "mcp":
        named = headers if row.auth_scheme == "header" else None
        return McpCredential.model_validate({**row._mapping, "target": row.places[0], "headers": named})
    return HttpCredential.model_validate({**row._mapping, "origins": row.places, "headers": headers})
