"""Ties a database to one master key, and moves it to another."""

from pathlib import Path
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.tables import master_keys, organizations
from roost.protocol.base import now
from roost.security import keys
from roost.security.keys import MasterKey, load_master_key
from roost.settings import Settings

BATCH = 500

_IS_CURRENT = master_keys.c.slot == "current"
# Locked, so that it waits for a rotation that has not yet committed.
_CURRENT = sa.select(master_keys.c.fingerprint).where(_IS_CURRENT).with_for_update()


def unlock(tx: Tx, settings: Settings) -> MasterKey:
    """Returns the database's key, or raises MasterKeyError. A write, since it records the first key."""
    recorded = tx.scalar(_CURRENT)
    key = load_master_key(settings, recorded)
    first = {"slot": "current", "fingerprint": key.fingerprint, "created_at": now()}
    if recorded is None and not tx.insert_if_absent(master_keys, first):
        return load_master_key(settings, tx.scalar(_CURRENT))
    return key


def has_key(tx: Tx) -> bool:
    return tx.scalar(_CURRENT) is not None


def secret_columns(engine: sa.Engine) -> list[sa.Column[bytes]]:
    """Reflects the database, so that a table is found even if its module has not been imported.

    A secret is kept in a column named `encrypted_*`, one to a table, with `row="<table>/<id>"`.
    """
    found = sa.MetaData()
    found.reflect(engine)
    return [c for table in found.tables.values() for c in table.c if c.name.startswith("encrypted_")]


def row_name(table: sa.Table, row_id: object) -> str:
    return f"{table.name}/{UUID(str(row_id))}"  # SQLite keeps a UUID without its hyphens


def rotate(tx: Tx, columns: list[sa.Column[bytes]], old: MasterKey, new: MasterKey) -> int:
    """Returns how many secrets there are. One transaction, so the database is never under two keys."""
    count = sum(_encrypt_again(tx, column, old, new) for column in columns)
    tx.execute(master_keys.update().where(_IS_CURRENT).values(fingerprint=new.fingerprint, created_at=now()))
    organization_id = tx.scalar(sa.select(organizations.c.id))
    subject = organization_id and ("organization", organization_id)
    audit.record(tx, audit.Operator(), "master_key_rotated", subject, None, secrets=count)
    return count


def _encrypt_again(tx: Tx, column: sa.Column[bytes], old: MasterKey, new: MasterKey) -> int:
    table = column.table
    select = sa.select(table.c.id, column).where(column.is_not(None)).order_by(table.c.id).limit(BATCH)
    update = table.update().where(table.c.id == sa.bindparam("row_id"))
    count, rest = 0, select
    while rows := tx.execute(rest).all():
        for row_id, stored in rows:
            name = row_name(table, row_id)
            tx.execute(
                update, {"row_id": row_id, column.name: new.encrypt(old.decrypt(stored, row=name), row=name)}
            )
        count, rest = count + len(rows), select.where(table.c.id > rows[-1].id)
    return count


def key_fingerprint(connection: sa.Connection) -> bytes | None:
    """The fingerprint of the database's key, or None until a server has started on it."""
    fingerprint: bytes | None = connection.scalar(sa.select(master_keys.c.fingerprint).where(_IS_CURRENT))
    return fingerprint


def secret_in(data: Path, fingerprint: bytes) -> str | None:
    """The key, if it is in the data directory. An interrupted rotation leaves it under another name."""
    for path in (data / keys.KEY_FILE, data / keys.NEXT_KEY_FILE):
        if path.exists() and keys.MasterKey(secret := keys.read_key_file(path)).fingerprint == fingerprint:
            return secret
    return None
