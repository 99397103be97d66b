"""A database as it was at one moment: to read, or to copy between SQLite and PostgreSQL."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from roost.db.database import begin, opened
from roost.db.migrate import migrate, revision_of
from roost.db.scrub import OLD_INDEX, drop_deleted_terms
from roost.identity.tables import PackedUuid
from roost.runtime.cluster.tables import leases, nodes, rpc_calls, tickets
from roost.storage.tables import markers

BATCH = 200
# These rows describe one deployment's machines and storage, so they are never copied.
NOT_COPIED = {table.name for table in (nodes, tickets, leases, rpc_calls, markers)}
_REVISION = "alembic_version"


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Every statement sees what the first one saw. Writers are not held up."""
    with engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def copy_to_file(engine: sa.Engine, path: Path) -> None:
    """Makes an SQLite database with the same schema and rows, and nothing of rows that were removed."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        drop_deleted_terms(str(path))
        return
    with snapshot(engine) as source, opened(path) as copy:
        migrate(copy, to=revision_of(source))
        with copy.begin() as target:
            begin(target)
            _copy_rows(source, target, _tables(source, sqlite=target))


def copy_to_postgresql(source: sa.Connection, target: sa.Connection) -> None:
    """Both have the same schema, and the target has no rows."""
    _copy_rows(source, target, _tables(target, sqlite=source))


class Tally(NamedTuple):
    rows: int
    digest: int  # the sum of the rows' SHA-256, which their order does not change


def tallies(postgresql: sa.Connection, sqlite: sa.Connection) -> dict[str, tuple[Tally, Tally]]:
    """Counts and digests the rows of each table that is copied, in both databases."""

    def tally(connection: sa.Connection, table: sa.Table) -> Tally:
        rows = digest = 0
        for row in connection.execute(table.select().execution_options(yield_per=BATCH)):
            rows += 1
            digest += int.from_bytes(hashlib.sha256(ascii(tuple(row)).encode()).digest())
        return Tally(rows, digest)

    tables = _tables(postgresql, sqlite=sqlite)
    return {table.name: (tally(postgresql, table), tally(sqlite, table)) for table in tables}


def has_rows(connection: sa.Connection, besides: str = "") -> bool:
    names = _table_names(connection) - {besides}
    return any(connection.scalar(sa.select(1).select_from(sa.table(name)).limit(1)) for name in names)


def _table_names(connection: sa.Connection) -> set[str]:
    names = sa.inspect(connection).get_table_names()
    return {name for name in names if name != _REVISION and not name.startswith(OLD_INDEX)}


def _copy_rows(source: sa.Connection, target: sa.Connection, tables: list[sa.Table]) -> None:
    for table in tables:
        rows = source.execute(table.select().execution_options(yield_per=BATCH))
        for batch in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in batch])


def _tables(postgresql: sa.Connection, *, sqlite: sa.Connection) -> list[sa.Table]:
    """Reflects the tables from PostgreSQL, since SQLite cannot tell a UUID from text. Parents come first."""
    found = sa.MetaData()
    binary = {
        (table, column["name"])
        for (_, table), columns in sa.inspect(sqlite).get_multi_columns().items()
        for column in columns
        if isinstance(column["type"], sa.LargeBinary)
    }

    @sa.event.listens_for(found, "column_reflect")
    def for_either_database(_inspector: object, table: sa.Table, column: Any) -> None:
        match column["type"]:
            case sa.JSON():
                column["type"] = sa.JSON(none_as_null=column["nullable"])
            case sa.Uuid() if (table.name, column["name"]) in binary:
                column["type"] = sa.Uuid().with_variant(PackedUuid(), "sqlite")
            case other:
                column["type"] = other.as_generic()

    # SQLite has only Roost's own, where PostgreSQL may have Procrastinate's too.
    found.reflect(postgresql, only=sorted(_table_names(sqlite) - NOT_COPIED))
    return found.sorted_tables
