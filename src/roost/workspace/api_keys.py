"""Keys with which a backend calls one workspace."""

from collections.abc import Sequence
from uuid import UUID

from roost.protocol.base import new_id, now
from roost.security import tokens
from roost.store.database import Tx
from roost.store.workspace_tables import api_keys

# The protocol's keys carry an environment tag. Their listed prefix adds 8 characters of the secret.
_MARKER = tokens.API_KEY + "live_"


def create(tx: Tx, workspace_id: UUID, created_by: UUID, label: str, permissions: Sequence[str]) -> str:
    """The new key's secret, which cannot be read again."""
    secret = tokens.new_secret(_MARKER)
    tx.execute(
        api_keys.insert().values(
            id=new_id(),
            workspace_id=workspace_id,
            label=label,
            prefix=secret[: len(_MARKER) + 8],
            secret_hash=tokens.digest(secret),
            permissions=list(permissions),
            created_by=created_by,
            created_at=now(),
        )
    )
    return secret
