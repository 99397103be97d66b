"""Lists that are paged by id, and searched by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.protocol.base import Order, Page

T = TypeVar("T")
DEFAULT_LIMIT = 50


@dataclass(frozen=True, slots=True)
class PageQuery:
    limit: int = DEFAULT_LIMIT
    order: Order = "desc"
    after: UUID | None = None
    before: UUID | None = None


def page(
    tx: Tx,
    select: sa.Select[*tuple[Any, ...]],
    id_column: sa.Column[UUID],
    query: PageQuery,
    build_item: Callable[[Any], T],
) -> Page[T]:
    """One page of `select`, which must include `id_column`. A cursor's own row need not exist."""
    backwards = query.before is not None
    cursor = query.before or query.after
    ascending = (query.order == "asc") != backwards

    ahead = select.order_by(id_column.asc() if ascending else id_column.desc()).limit(query.limit + 1)
    more_behind = False
    if cursor is not None:
        past_cursor = id_column > cursor if ascending else id_column < cursor
        ahead = ahead.where(past_cursor)
        more_behind = tx.execute(select.where(~past_cursor).limit(1)).first() is not None
    found = tx.execute(ahead).all()

    rows, has_next, has_prev = list(found[: query.limit]), len(found) > query.limit, more_behind
    if backwards:
        rows, has_next, has_prev = rows[::-1], has_prev, has_next
    return Page(
        items=[build_item(row) for row in rows],
        next_cursor=str(rows[-1]._mapping[id_column]) if rows and has_next else None,
        prev_cursor=str(rows[0]._mapping[id_column]) if rows and has_prev else None,
    )


def matching(search: str | None, name: sa.Column[str], id_column: sa.Column[UUID]) -> sa.ColumnElement[bool]:
    """True of rows whose name or id contains `search`, in either case."""
    if search is None:
        return sa.true()
    pattern = sa.func.lower("%" + re.sub(r"[/%_]", r"/\g<0>", search) + "%")
    return sa.func.lower(name).like(pattern, escape="/") | _as_shown(id_column).like(pattern, escape="/")


def _as_shown(id_column: sa.Column[UUID]) -> sa.ColumnElement[str]:
    # SQLite keeps a UUID without its hyphens.
    digits = sa.func.replace(sa.cast(id_column, sa.Text), "-", "")
    text: sa.ColumnElement[str] = sa.func.substr(digits, 1, 8, type_=sa.Text)
    for start, length in ((9, 4), (13, 4), (17, 4), (21, 12)):
        text = text + "-" + sa.func.substr(digits, start, length, type_=sa.Text)
    return text
