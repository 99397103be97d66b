"""Removing from SQLite's files what has been overwritten or deleted."""

import sqlalchemy as sa


def scrub(engine: sa.Engine) -> bool:
    """Rewrites the whole database. False if another program's open transaction kept old pages alive."""
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
