"""Reads that may take long. They have a time limit, and leave the database's own readers free."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from roost.db.database import Tx

T = TypeVar("T")
_STEPS_BETWEEN_CHECKS = 100_000


def read_within(engine: sa.Engine, seconds: float, work: Callable[[Tx], T]) -> T:
    """Blocks, so call it on a thread. Raises `TimeoutError` once the database has given up."""
    deadline = time.monotonic() + seconds
    with engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            driver: Any = connection.connection.driver_connection
            connection.detach()  # so that the limit does not go back to the pool with it
            driver.set_progress_handler(lambda: time.monotonic() >= deadline, _STEPS_BETWEEN_CHECKS)
        else:
            limit = str(int(seconds * 1000) + 1)
            connection.execute(sa.select(sa.func.set_config("statement_timeout", limit, True)))
        try:
            return work(Tx(connection))
        except sa.exc.OperationalError:
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            raise
