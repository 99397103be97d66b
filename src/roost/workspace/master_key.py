"""Ties a database to the master key that it was first opened with."""

import sqlalchemy as sa

from roost.protocol.base import now
from roost.security.keys import MasterKey, load_master_key
from roost.settings import Settings
from roost.store.database import Tx
from roost.store.workspace_tables import master_keys

_CURRENT = sa.select(master_keys.c.fingerprint).where(master_keys.c.slot == "current")


def unlock(tx: Tx, settings: Settings) -> MasterKey:
    """The database's key, or MasterKeyError. Run it as a write: the first key is recorded."""
    recorded = tx.scalar(_CURRENT)
    key = load_master_key(settings, recorded)
    first = {"slot": "current", "fingerprint": key.fingerprint, "created_at": now()}
    if recorded is None and not tx.insert_if_absent(master_keys, first):
        return load_master_key(settings, tx.scalar(_CURRENT))
    return key
