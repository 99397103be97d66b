"""Stored answers, by which a request that is sent again has no second effect."""

import functools
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.db.database import Tx, insert_into
from roost.db.prepared import Prepared
from roost.http.tables import OWNERS, receipts
from roost.protocol.base import now
from roost.protocol.errors import Conflict

RETENTION = timedelta(days=7)
PURGE_BATCH = 1000

_BY_KEY = receipts.select().where(receipts.c.key_hash == sa.bindparam("key"))
_UPDATE = receipts.update().where(receipts.c.key_hash == sa.bindparam("key"))
_FILL = Prepared(_UPDATE)
_MADE = sa.bindparam("made", type_=sa.Uuid)
_OWNERS = {
    name: sa.table(table, sa.column("id", sa.Uuid))
    for name, table in {"session_id": "sessions", **OWNERS}.items()
}
_FILL_AND_LINK = Prepared(
    _UPDATE.values({name: t.select().where(t.c.id == _MADE).scalar_subquery() for name, t in _OWNERS.items()})
)


@dataclass(frozen=True, slots=True)
class Receipt:
    status: int
    body: bytes | None


def claim(tx: Tx, key_hash: bytes, input_hash: bytes) -> Receipt | None:
    """The earlier answer, or None if the key is now this transaction's to `fill`.

    While another transaction holds the key, this waits for it to end.
    """
    blank = {"key_hash": key_hash, "input_hash": input_hash, "status": 0, "created_at": now()}
    while not tx.run(_claiming(tx.dialect), blank):
        if row := tx.execute(_BY_KEY, {"key": key_hash}).first():
            if row.input_hash != input_hash:
                raise Conflict("This Idempotency-Key was already used for a request with other input.")
            return Receipt(row.status, row.body)
    return None


def exists(tx: Tx, key_hash: bytes) -> bool:
    return tx.execute(_BY_KEY, {"key": key_hash}).first() is not None


def fill(tx: Tx, key_hash: bytes, receipt: Receipt, session_id: UUID | None) -> None:
    """It is deleted with `session_id`. Without that, it is deleted with whatever has the `id` in its body."""
    values = {"key": key_hash, "status": receipt.status, "body": receipt.body}
    if session_id is None and receipt.body and (made := orjson.loads(receipt.body).get("id")):
        tx.run(_FILL_AND_LINK, values | {"made": UUID(made)})
    else:
        tx.run(_FILL, values | {"session_id": session_id})


@functools.cache
def _claiming(dialect: str) -> Prepared:
    return Prepared(insert_into(dialect, receipts).on_conflict_do_nothing().returning(receipts.c.status))


def purge_some(tx: Tx) -> bool:
    """Delete one batch of old receipts, so that other writes do not wait long. True if more may remain."""
    old = sa.select(receipts.c.key_hash).where(receipts.c.created_at < now() - RETENTION).limit(PURGE_BATCH)
    return tx.execute(receipts.delete().where(receipts.c.key_hash.in_(old))).rowcount == PURGE_BATCH
