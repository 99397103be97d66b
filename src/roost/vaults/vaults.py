"""Vaults: each holds the credentials of one customer, team or purpose."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, matching, page
from roost.identity import audit
from roost.identity.callers import Caller, absent, authorize
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict
from roost.protocol.vaults import NewVault, Vault, VaultPatch
from roost.vaults.tables import vault_labels, vaults

_TAKEN = "external_id: another vault of this workspace has it"


def authorized(tx: Tx, caller: Caller, vault_id: UUID, permission: str) -> Vault:
    row = tx.execute(vaults.select().where(vaults.c.id == vault_id)).first()
    if row is None:
        raise absent("vault")
    authorize(caller, row.workspace_id, permission, "vault")
    return _vault(row)


def create(tx: Tx, caller: Caller, workspace_id: UUID, new: NewVault) -> UUID:
    vault = Vault(id=new_id(), workspace_id=workspace_id, created_at=now(), **new.model_dump())
    if not tx.insert_if_absent(vaults, vault.model_dump()):
        raise Conflict(_TAKEN)
    _label(tx, vault.id, new.metadata)
    audit.record(tx, caller, "vault_created", ("vault", vault.id), workspace_id)
    return vault.id


def find(
    tx: Tx,
    workspace_id: UUID,
    search: str | None,
    external_id: str | None,
    metadata: dict[str, str],
    query: PageQuery,
) -> Page[Vault]:
    select = vaults.select().where(
        vaults.c.workspace_id == workspace_id, matching(search, vaults.c.display_name, vaults.c.id)
    )
    if external_id is not None:
        select = select.where(vaults.c.external_id == external_id)
    for key, value in metadata.items():
        labelled = sa.select(vault_labels.c.vault_id).filter_by(key=key, value=value)
        select = select.where(vaults.c.id.in_(labelled))
    return page(tx, select, vaults.c.id, query, _vault)


def change(tx: Tx, caller: Caller, vault: Vault, patch: VaultPatch) -> Vault:
    given = patch.model_dump(exclude_unset=True)
    values = {name: value for name, value in given.items() if value != getattr(vault, name)}
    if not values:
        return vault
    try:
        tx.execute(vaults.update().where(vaults.c.id == vault.id).values(values))
    except sa.exc.IntegrityError:
        raise Conflict(_TAKEN) from None
    if "metadata" in values:
        tx.execute(vault_labels.delete().where(vault_labels.c.vault_id == vault.id))
        _label(tx, vault.id, values["metadata"])
    changed: dict[str, Any] = {name: name in values for name in VaultPatch.model_fields}
    audit.record(tx, caller, "vault_updated", ("vault", vault.id), vault.workspace_id, **changed)
    return vault.model_copy(update=values)


def delete(tx: Tx, caller: Caller, vault: Vault) -> None:
    tx.execute(vaults.delete().where(vaults.c.id == vault.id))
    audit.record(tx, caller, "vault_deleted", ("vault", vault.id), vault.workspace_id)


def _label(tx: Tx, vault_id: UUID, metadata: dict[str, str]) -> None:
    if labels := [{"vault_id": vault_id, "key": key, "value": value} for key, value in metadata.items()]:
        tx.execute(vault_labels.insert(), labels)


def _vault(row: Any) -> Vault:
    return Vault.model_validate(row._mapping)
