"""Stored answers, by which a request that is sent again has no second effect."""

import functools
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import now
from roost.protocol.errors import Conflict
from roost.store.database import Tx, insert_into
from roost.store.prepared import Prepared
from roost.store.workspace_tables import receipts

RETENTION = timedelta(days=7)
PURGE_BATCH = 1000

_BY_KEY = receipts.select().where(receipts.c.key_hash == sa.bindparam("key"))
_FILL = Prepared(receipts.update().where(receipts.c.key_hash == sa.bindparam("key")))


@dataclass(frozen=True, slots=True)
class Receipt:
    status: int
    body: bytes | None


def claim(tx: Tx, key_hash: bytes, input_hash: bytes) -> Receipt | None:
    """The earlier answer, or None if the key is now this transaction's to `fill`.

    While another transaction holds the key, this waits for it to end.
    """
    blank = {"key_hash": key_hash, "input_hash": input_hash, "status": 0, "created_at": now()}
    while not tx.rows(_claiming(tx.dialect), blank):
        if row := tx.execute(_BY_KEY, {"key": key_hash}).first():
            if row.input_hash != input_hash:
                raise Conflict("This Idempotency-Key was already used for a request with other input.")
            return Receipt(row.status, row.body)
    return None


def exists(tx: Tx, key_hash: bytes) -> bool:
    return tx.execute(_BY_KEY, {"key": key_hash}).first() is not None


def fill(tx: Tx, key_hash: bytes, receipt: Receipt, session_id: UUID | None) -> None:
    values = {"key": key_hash, "status": receipt.status, "body": receipt.body, "session_id": session_id}
    tx.put(_FILL, values)


@functools.cache
def _claiming(dialect: str) -> Prepared:
    return Prepared(insert_into(dialect, receipts).on_conflict_do_nothing().returning(receipts.c.status))


def purge_some(tx: Tx) -> bool:
    """Delete one batch of old receipts, so that other writes do not wait long. True if more may remain."""
    old = sa.select(receipts.c.key_hash).where(receipts.c.created_at < now() - RETENTION).limit(PURGE_BATCH)
    return tx.execute(receipts.delete().where(receipts.c.key_hash.in_(old))).rowcount == PURGE_BATCH
