"""Step-up authorization: remembers the scopes that a server asks for, so that Reconnect adds them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationError

from roost.db.database import Tx
from roost.identity import audit
from roost.protocol.oauth import Scopes
from roost.protocol.vaults import OAuthPayload
from roost.security.keys import MasterKey
from roost.vaults import credentials

Outcome = Literal["noted", "asked_before", "unusable"]

_SCOPES: TypeAdapter[list[str]] = TypeAdapter(Scopes)


class ScopeRecord(BaseModel):
    """Stored with a credential, under these field names."""

    asked: list[str] = []  # at the last consent
    # To ask for again. An OAuth client's own scopes are left out, so that removing one there takes effect.
    kept: list[str] = []


def union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(scope for scopes in lists for scope in scopes))


def read(tx: Tx, key: MasterKey, credential_id: UUID) -> ScopeRecord:
    if record := credentials.read_scopes(tx, key, credential_id):
        return ScopeRecord.model_validate(record)
    # A token that was given to Roost may say what it was for.
    stored = credentials.read(tx, key, credential_id)
    refresh = stored.payload.refresh if stored and isinstance(stored.payload, OAuthPayload) else None
    return ScopeRecord(kept=(refresh.scope or "").split() if refresh else [])


def save(tx: Tx, key: MasterKey, credential_id: UUID, record: ScopeRecord) -> None:
    credentials.save_scopes(tx, key, credential_id, record.model_dump())


def note_needed(
    tx: Tx,
    key: MasterKey,
    workspace_id: UUID,
    credential_id: UUID,
    replaced_at: datetime | None,
    needed: Sequence[str],
) -> Outcome:
    """`replaced_at` is of the credential as it was sent. A refusal of an older token changes nothing."""
    stored = credentials.read(tx, key, credential_id, for_update=True)
    if stored is None or stored.credential.replaced_at != replaced_at:
        return "unusable"
    credential, record = stored.credential, read(tx, key, credential_id)
    if set(needed) <= set(record.asked):
        return "asked_before"  # the same request for consent would most likely end the same way
    try:
        kept = _SCOPES.validate_python(union(record.kept, needed))
    except ValidationError:
        return "unusable"
    if kept == record.kept and credential.status != "active":
        return "noted"
    save(tx, key, credential_id, ScopeRecord(asked=record.asked, kept=kept))
    if credential.status == "active":
        credentials.set_status(tx, credential_id, "insufficient_scope")
    audit.record(
        tx,
        audit.System(),
        "vault_credential_scope_needed",
        ("credential", credential_id),
        workspace_id,
        vault_id=credential.vault_id,
        scope=" ".join(needed),
    )
    return "noted"
