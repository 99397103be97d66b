"""The statements of an append and of the token check, compiled once and then given straight to the driver.

SQLAlchemy's own way from a statement to its rows costs more than the database's work on a few rows.
"""

import functools
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Values = Mapping[str, Any]
Convert = Callable[[Any], Any]

SHAPES = 64  # of one statement: by engine, and by the columns that are given
KEPT_CURSORS = 64
KEPT_BYTES = 16 * 1024


class Prepared:
    """Keep it in a constant. It can have no expanding parameter, and no column with a default in Python."""

    def __init__(self, statement: sa.ClauseElement) -> None:
        self.compiled = functools.lru_cache(SHAPES)(functools.partial(Compiled, statement))


class Compiled:
    def __init__(self, statement: Any, dialect: sa.Dialect, keys: tuple[str, ...]) -> None:
        compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=list(keys))
        assert not any((compiled.post_compile_params, compiled.insert_prefetch, compiled.update_prefetch))
        self._names = compiled.positiontup or list(compiled.bind_names.values())
        numbered = {name: f"${number}" for number, name in enumerate(self._names, 1)}  # for PostgreSQL
        self.sql = compiled.string if dialect.positional else compiled.string % numbered
        binds = [compiled.binds[name] for name in self._names]
        self._fixed = {
            name: bind.value for name, bind in zip(self._names, binds, strict=True) if not bind.required
        }
        self._dumps = _places([bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds])
        columns = getattr(statement, "exported_columns", {}).items()
        self._loads = _places(
            [c.type.dialect_impl(dialect).result_processor(dialect, None) for _, c in columns]
        )
        self._row: Any = namedtuple("Row", [name or "" for name, _ in columns], rename=True)  # type: ignore[misc]

    def arguments(self, values: Values) -> list[Any]:
        given = {**self._fixed, **values}
        return _converted([given[name] for name in self._names], self._dumps)

    def rows(self, fetched: Sequence[Sequence[Any]]) -> list[Any]:
        return [self._row._make(_converted(list(row), self._loads)) for row in fetched]


def fetch(connection: sa.Connection, sql: str, arguments: Sequence[Any] = ()) -> list[Any]:
    """Fails as `connection.execute` would."""
    if not connection.in_transaction():
        connection.begin()  # or its `commit` would do nothing
    dialect, driver = connection.dialect, connection.connection
    try:
        if dialect.name == "sqlite":
            rows: list[Any] = driver.driver_connection.execute(sql, arguments).fetchall()  # type: ignore[union-attr]
            return rows
        return _fetch_from_postgresql(driver, sql, arguments)
    except dialect.loaded_dbapi.Error as error:
        if lost := dialect.is_disconnect(error, driver, None):
            connection.invalidate(error)
        raise sa.exc.DBAPIError.instance(
            sql, None, error, dialect.loaded_dbapi.Error, connection_invalidated=lost, dialect=dialect
        ) from error


def _fetch_from_postgresql(driver: sa.PoolProxiedConnection, sql: str, arguments: Sequence[Any]) -> list[Any]:
    # A cursor that is given the same statement again keeps its adapters. It also keeps its last arguments.
    if "cursors" not in driver.info:
        from psycopg import RawCursor

        opened: Any = driver.driver_connection
        driver.info["cursors"] = functools.lru_cache(KEPT_CURSORS)(lambda _sql: RawCursor(opened))
    cursors = driver.info["cursors"]
    is_large = sum(len(each) for each in arguments if isinstance(each, bytes)) > KEPT_BYTES
    cursor = (cursors.__wrapped__ if is_large else cursors)(sql).execute(sql, arguments)
    rows: list[Any] = cursor.fetchall() if cursor.pgresult.nfields else []
    cursor.pgresult.clear()
    return rows


def _places(converters: Sequence[Convert | None]) -> list[tuple[int, Convert]]:
    return [(place, convert) for place, convert in enumerate(converters) if convert]


def _converted(values: list[Any], converters: list[tuple[int, Convert]]) -> list[Any]:
    for place, convert in converters:
        values[place] = convert(values[place])
    return values
