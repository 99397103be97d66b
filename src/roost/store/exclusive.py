"""Keeping a second server off a PostgreSQL database, which a lock file cannot do."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

_LOCK_ID = int.from_bytes(b"serve")


class InUse(Exception):
    pass


@contextmanager
def exclusive(url: sa.URL, *, cluster: bool = False) -> Iterator[None]:
    """PostgreSQL lets go of the lock when the connection ends, as it does in a crash.

    The nodes of a cluster share it.
    """
    lock = sa.func.pg_try_advisory_lock_shared if cluster else sa.func.pg_try_advisory_lock
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        if not connection.scalar(sa.select(lock(_LOCK_ID))):
            raise InUse("Another Roost server is using this database. Stop it first.")
        try:
            yield
        finally:
            connection.invalidate()  # closing politely would raise if the database has gone away
