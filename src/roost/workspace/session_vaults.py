"""The vaults that a session was started with."""

from collections.abc import Sequence
from uuid import UUID

from roost.protocol.config import Config
from roost.protocol.errors import Conflict, NotFound
from roost.store.database import Tx
from roost.workspace.access import Caller


def attach(
    tx: Tx, caller: Caller, workspace_id: UUID, session_id: UUID, vault_ids: Sequence[UUID], config: Config
) -> None:
    if len(set(vault_ids)) < len(vault_ids):
        raise Conflict("vault_ids names a vault more than once.")
    if vault_ids:
        raise NotFound(f"There is no vault {vault_ids[0]}.")
