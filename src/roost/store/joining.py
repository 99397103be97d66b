"""A PostgreSQL transaction that sends several small writes as one statement, to save their round trips."""

import functools
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from roost.store.database import Tx
from roost.store.prepared import Compiled, Prepared, Values, fetch

MOST_JOINED = 16


class JoiningTx(Tx):
    """What is `put` waits until a statement could tell the difference. Call `flush` before committing.

    Joined statements run in no order and do not see each other, so they share a table only to add to it.
    """

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._held: list[Compiled] = []
        self._arguments: list[Any] = []
        self._named: set[str] = set()
        self._last: Prepared | None = None
        self.execute = self._after_flush(connection.execute)
        self.scalar = self._after_flush(connection.scalar)

    def rows(self, statement: Prepared, values: Values) -> list[Any]:
        if not self._named.isdisjoint(statement.tables):
            self.flush()
        return super().rows(statement, values)

    def put(self, statement: Prepared, values: Values) -> None:
        is_one_more_row = statement is self._last and statement.only_adds
        if len(self._held) >= MOST_JOINED or not (
            is_one_more_row or self._named.isdisjoint(statement.tables)
        ):
            self.flush()
        compiled = statement.compiled(self.connection.dialect, tuple(values))
        self._arguments += compiled.arguments(values)
        self._held.append(compiled)
        self._named |= statement.tables
        self._last = statement

    def flush(self) -> None:
        if self._held:
            sql, arguments = _joined(*self._held), self._arguments
            self._held, self._arguments, self._named = [], [], set()
            fetch(self.connection, sql, arguments)

    def _after_flush(self, run: Callable[..., Any]) -> Any:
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
