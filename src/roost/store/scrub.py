"""Removing from SQLite's files what has been overwritten or deleted."""

import sqlite3
from contextlib import closing

import sqlalchemy as sa

from roost.store.search_tables import FULL_TEXT


def drop_deleted_terms(database: str) -> None:
    """The index of messages keeps them, even through a vacuum, until its parts are merged."""
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [FULL_TEXT]).fetchone():
            connection.execute("PRAGMA secure_delete=ON")
            connection.execute(f"INSERT INTO {FULL_TEXT} ({FULL_TEXT}) VALUES ('optimize')")


def scrub(engine: sa.Engine) -> bool:
    """Rewrites the whole database. False if another program's open transaction kept old pages alive."""
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
