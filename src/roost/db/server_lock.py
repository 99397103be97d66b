"""Keeping a second server off a PostgreSQL database, which a lock file cannot do."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

CHECK_SECS = 1
_LOCK_ID = int.from_bytes(b"serve")

logger = logging.getLogger(__name__)


class InUse(Exception):
    pass


@contextmanager
def exclusive(url: sa.URL, *, cluster: bool = False) -> Iterator[None]:
    """PostgreSQL lets go of the lock when the connection ends, as it does in a crash.

    The nodes of a cluster share it.
    """
    lock = _Lock(url, shared=cluster)
    if not lock.take():
        lock.release()
        raise InUse("Another Roost server is using this database. Stop it first.")
    ending = threading.Event()
    keeping = threading.Thread(target=lock.keep, args=[ending], name="roost-lock", daemon=True)
    keeping.start()
    try:
        yield
    finally:
        ending.set()
        keeping.join(CHECK_SECS)  # no longer, since the database may hang


def has_nodes(connection: sa.Connection) -> bool:
    """Whether a node of a cluster is running on this database."""
    shared = sa.text("""
        SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
        WHERE datname = current_database() AND locktype = 'advisory' AND mode = 'ShareLock'
        AND (classid::bigint << 32) + objid::bigint = :id
    """)
    return connection.dialect.name == "postgresql" and bool(connection.scalar(shared, {"id": _LOCK_ID}))


class _Lock:
    def __init__(self, url: sa.URL, *, shared: bool) -> None:
        take = sa.func.pg_try_advisory_lock_shared if shared else sa.func.pg_try_advisory_lock
        self._take = sa.select(take(_LOCK_ID))
        engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        self._connection = engine.connect()

    def take(self) -> bool:
        """Also true if it is held already. Connects again if need be."""
        if self._connection.invalidated:
            self._connection.rollback()
        return bool(self._connection.scalar(self._take))

    def keep(self, ending: threading.Event) -> None:
        """A restart of PostgreSQL drops the lock."""
        held = True
        while not ending.wait(CHECK_SECS):
            with suppress(sa.exc.DBAPIError):
                held, held_before = self.take(), held
                if held_before and not held:
                    logger.error("Another Roost server has begun to use this database. Stop one of the two")
        self.release()

    def release(self) -> None:
        self._connection.invalidate()  # closing politely would raise if the database has gone away
