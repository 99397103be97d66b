"""A PostgreSQL transaction that sends several small writes as one statement, to save their round trips."""

import functools
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from roost.store.database import Tx
from roost.store.prepared import Compiled, Prepared, Values, fetch

MOST_JOINED = 16


class JoiningTx(Tx):
    """What is `put` waits until a statement could tell the difference. Call `flush` before committing."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._held = _Held(connection)
        self.flush = self._held.flush
        self.execute = self._held.before(connection.execute)
        self.scalar = self._held.before(connection.scalar)

    def rows(self, statement: Prepared, values: Values) -> list[Any]:
        if self._held.matters_to(statement):
            self.flush()
        return super().rows(statement, values)

    def put(self, statement: Prepared, values: Values) -> None:
        self._held.add(statement, values)


class _Held:
    """Joined writes run in no order and do not see each other, so they share a table only to add to it."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._statements: list[Compiled] = []
        self._arguments: list[Any] = []
        self._tables: set[str] = set()
        self._last: Prepared | None = None

    def matters_to(self, statement: Prepared) -> bool:
        return not self._tables.isdisjoint(statement.tables)

    def add(self, statement: Prepared, values: Values) -> None:
        is_one_more_row = statement is self._last and statement.only_adds
        if len(self._statements) >= MOST_JOINED or (self.matters_to(statement) and not is_one_more_row):
            self.flush()
        compiled = statement.compiled(self._connection.dialect, tuple(values))
        self._arguments += compiled.arguments(values)
        self._statements.append(compiled)
        self._tables |= statement.tables
        self._last = statement

    def flush(self) -> None:
        if self._statements:
            sql, arguments = _joined(*self._statements), self._arguments
            self._statements, self._arguments, self._tables = [], [], set()
            fetch(self._connection, sql, arguments)

    def before(self, run: Callable[..., Any]) -> Any:
        def flush_and_run(*arguments: Any, **named: Any) -> Any:
            self.flush()
            return run(*arguments, **named)

        return flush_and_run


@functools.lru_cache(256)
def _joined(*statements: Compiled) -> str:
    parts, first = [], 1
    for number, statement in enumerate(statements):
        parts.append(f"write{number} AS ({statement.numbered_from(first)})")
        first += statement.size
    return f"WITH {', '.join(parts)} SELECT"
