"""The vaults that a session was started with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.callers import Caller, UserCaller
from roost.protocol.base import now
from roost.protocol.config import Config
from roost.protocol.errors import Conflict, InvalidRequest, NotFound
from roost.protocol.vaults import CredentialProtocol, Payload
from roost.security.keys import MasterKey
from roost.vaults.credentials import payload_and_secrets
from roost.vaults.tables import StoredStatus, credentials, oauth_clients, session_vaults, vaults

LAST_USE_PRECISION = timedelta(minutes=1)

_OF_SESSION = (
    sa.select(
        credentials,
        vaults.c.display_name.label("vault_name"),
        session_vaults.c.last_runs,
        oauth_clients.c.encrypted_client_secret,
    )
    .select_from(session_vaults)
    .join(vaults, vaults.c.id == session_vaults.c.vault_id)
    .join(credentials, credentials.c.vault_id == vaults.c.id)
    .outerjoin(oauth_clients, oauth_clients.c.id == credentials.c.oauth_client_id)
    .where(session_vaults.c.session_id == sa.bindparam("session"))
    .order_by(vaults.c.id)
)


@dataclass(frozen=True, slots=True)
class DecryptedCredential:
    """A credential in one of a session's vaults, with its secrets decrypted."""

    id: UUID
    name: str
    vault_id: UUID
    vault_name: str
    protocol: CredentialProtocol
    places: Sequence[str]
    status: StoredStatus
    replaced_at: datetime | None
    last_used_at: datetime | None
    last_run_id: str | None  # of this session
    payload: Payload
    secrets: Sequence[str] = field(repr=False)

    def use_is_noted(self, run_id: UUID) -> bool:
        recent = self.last_used_at is not None and now() - self.last_used_at < LAST_USE_PRECISION
        return recent and self.last_run_id == str(run_id)


def attach(
    tx: Tx, caller: Caller, workspace_id: UUID, session_id: UUID, vault_ids: Sequence[UUID], config: Config
) -> None:
    if not vault_ids:
        return
    if len(set(vault_ids)) < len(vault_ids):
        raise Conflict("vault_ids names a vault more than once.")
    chosen = vaults.select().where(vaults.c.id.in_(vault_ids)).with_for_update(read=True, key_share=True)
    workspace_ids = {row.id: row.workspace_id for row in tx.execute(chosen)}
    for vault_id in vault_ids:
        if (workspace_of_vault := workspace_ids.get(vault_id)) == workspace_id:
            continue
        if isinstance(caller, UserCaller) and workspace_of_vault in caller.workspaces:
            raise InvalidRequest(f"vault_ids: the vault {vault_id} belongs to another workspace")
        raise NotFound(f"There is no vault {vault_id}.")
    rows = [{"session_id": session_id, "vault_id": vault_id, "last_runs": {}} for vault_id in vault_ids]
    tx.execute(session_vaults.insert(), rows)

    found = tx.execute(_OF_SESSION, {"session": session_id}).all()
    for grant in config.mcp:
        if len(matches := [row for row in found if row.protocol == "mcp" and grant.url in row.places]) > 1:
            raise Conflict(
                f"{name_vaults(matches)} each have a credential for the MCP server {grant.name}. "
                "Choose one of them."
            )


def name_vaults(matches: Sequence[Any]) -> str:
    return "The vaults " + " and ".join(f'"{each.vault_name}" ({each.vault_id})' for each in matches)


def for_session(tx: Tx, key: MasterKey, session_id: UUID) -> list[DecryptedCredential]:
    """The credentials in all of the session's vaults."""
    return [_decrypted(key, row) for row in tx.execute(_OF_SESSION, {"session": session_id})]


def in_vault(tx: Tx, key: MasterKey, vault_id: UUID) -> list[DecryptedCredential]:
    """One vault's credentials, for a use outside any session."""
    select = (
        sa.select(
            credentials,
            vaults.c.display_name.label("vault_name"),
            sa.null().label("last_runs"),
            oauth_clients.c.encrypted_client_secret,
        )
        .select_from(vaults)
        .join(credentials, credentials.c.vault_id == vaults.c.id)
        .outerjoin(oauth_clients, oauth_clients.c.id == credentials.c.oauth_client_id)
        .where(vaults.c.id == vault_id)
    )
    return [_decrypted(key, row) for row in tx.execute(select)]


def note_listing(tx: Tx, caller: Caller, workspace_id: UUID, credential: DecryptedCredential) -> None:
    tx.execute(credentials.update().filter_by(id=credential.id).values(last_used_at=now()))
    subject = ("credential", credential.id)
    audit.record(tx, caller, "mcp_tools_listed", subject, workspace_id, vault_id=credential.vault_id)


def note_use(
    tx: Tx, workspace_id: UUID, session_id: UUID, run_id: UUID, credential: DecryptedCredential
) -> None:
    """Sets when it was last used, and audits the first use in each run."""
    this = {"session_id": session_id, "vault_id": credential.vault_id}
    tx.execute(credentials.update().filter_by(id=credential.id).values(last_used_at=now()))
    last_runs = tx.scalar(sa.select(session_vaults.c.last_runs).filter_by(**this).with_for_update()) or {}
    if last_runs.get(str(credential.id)) == str(run_id):
        return
    last_runs[str(credential.id)] = str(run_id)
    tx.execute(session_vaults.update().filter_by(**this).values(last_runs=last_runs))
    audit.record(
        tx,
        audit.System(),
        "vault_credential_used",
        ("credential", credential.id),
        workspace_id,
        run_id=run_id,
        session_id=session_id,
        used_for=credential.protocol,
    )


def _decrypted(key: MasterKey, row: Any) -> DecryptedCredential:
    payload, secrets = payload_and_secrets(key, row)
    if row.encrypted_client_secret:
        client_row = f"{oauth_clients.name}/{row.oauth_client_id}"
        secrets.append(key.decrypt(row.encrypted_client_secret, row=client_row))
    return DecryptedCredential(
        id=row.id,
        name=row.display_name,
        vault_id=row.vault_id,
        vault_name=row.vault_name,
        protocol=row.protocol,
        places=row.places,
        status=row.status,
        replaced_at=row.replaced_at,
        last_used_at=row.last_used_at,
        last_run_id=(row.last_runs or {}).get(str(row.id)),
        payload=payload,
        secrets=secrets,
    )
