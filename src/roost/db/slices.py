"""Splitting a large change into short writes, so that other writes run between them."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import sqlalchemy as sa

from roost.db.database import Database, Tx

T = TypeVar("T")
ROWS = 1000
BYTES = 1024 * 1024
LONGEST_PAUSE_SECS = 0.1


def split(items: Iterable[T], size: Callable[[T], int], most: int = BYTES) -> Iterator[list[T]]:
    """In order, in lists whose sizes add up to `most` or less. A larger item gets a list to itself."""
    taken: list[T] = []
    total = 0
    for item in items:
        if (total := total + (more := size(item))) > most and taken:
            yield taken
            taken, total = [], more
        taken.append(item)
    if taken:
        yield taken


def first(items: Iterable[T], size: Callable[[T], int], most: int = BYTES) -> list[T]:
    return next(split(items, size, most), [])


def delete_some(tx: Tx, table: sa.Table, where: sa.ColumnElement[bool], most: int = ROWS) -> bool:
    """True if no such row is left."""
    some = sa.select(*table.primary_key).where(where).limit(most).correlate(None)
    return tx.execute(table.delete().where(sa.tuple_(*table.primary_key).in_(some))).rowcount < most


async def until_done(database: Database, some: Callable[[Tx], bool]) -> None:
    """Writes `some` for as long as it returns True."""
    while await database.write(some):
        pass


async def write(database: Database, work: Callable[[Tx], T]) -> T:
    """Writes one slice, and then pauses for half as long as that took, to leave the writer free."""
    clock = asyncio.get_running_loop().time
    began = clock()
    result = await database.write(work)
    await asyncio.sleep(min((clock() - began) / 2, LONGEST_PAUSE_SECS))
    return result
