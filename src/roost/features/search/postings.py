"""Adding messages to the index, taking them out, and finding those that have some terms."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.db import slices
from roost.db.database import Tx
from roost.features.search.tables import BLOCK, GROUP, indexed

TERMS_PER_ID = 64
REMOVED_CHARS = 32 * 1024
REMOVED_GROUPS = 16
MOST_BLOCKS_AT_ONCE = 256

# A list is one JSON parameter. SQLite's driver would release the GIL for each row of an `executemany`.
_ADD = """
    INSERT INTO postings (block, term, id_group, bits)
    SELECT :block, key, :id_group, CAST(value AS BIGINT) FROM {pairs} WHERE true
    ON CONFLICT (block, term, id_group) DO UPDATE SET bits = postings.bits | excluded.bits"""
_OF_GROUP = "block = :block AND id_group = :id_group AND term {in_texts}"
_DROP = f"DELETE FROM postings WHERE {_OF_GROUP} AND (bits & :kept) = 0"
_CLEAR = f"UPDATE postings SET bits = bits & :kept WHERE {_OF_GROUP}"
_FIND = "SELECT id_group, bits FROM postings WHERE block {in_numbers} AND term = :term"
_READING_JSON = {
    "sqlite": {
        "pairs": "json_each(:json)",
        "in_texts": "IN (SELECT value FROM json_each(:json))",
        "in_numbers": "IN (SELECT value FROM json_each(:json))",
    },
    "postgresql": {
        "pairs": "json_each_text(CAST(:json AS json))",
        "in_texts": "= ANY (ARRAY(SELECT json_array_elements_text(CAST(:json AS json))))",
        "in_numbers": "= ANY (CAST(ARRAY(SELECT json_array_elements_text(CAST(:json AS json))) AS BIGINT[]))",
    },
}
_STATEMENTS = {
    (dialect, text): sa.text(text.format(**phrases))
    for dialect, phrases in _READING_JSON.items()
    for text in (_ADD, _DROP, _CLEAR, _FIND)
}
# With RETURNING, SQLAlchemy sends many rows as one statement.
_INSERT = indexed.insert().returning(indexed.c.id).execution_options(insertmanyvalues_page_size=25)
_LAST_ID = sa.select(sa.func.max(indexed.c.id))
_KEY = sa.tuple_(indexed.c.id, indexed.c.part)


class Entry(NamedTuple):
    """A row of `indexed`."""

    id: int
    part: int
    session_id: UUID
    seq: int
    terms: Sequence[str]


def last_id(tx: Tx) -> int:
    return tx.scalar(_LAST_ID) or 0


def id_after(last: int, terms: int) -> int:
    """A message of many terms skips ids, so that a block stays small or is nearly all one message's."""
    return last + min(1 + terms // TERMS_PER_ID, GROUP * BLOCK)


def add(tx: Tx, entries: Sequence[Entry]) -> None:
    tx.execute(_INSERT, [each._asdict() | {"terms": " ".join(each.terms)} for each in entries]).close()
    groups: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for entry in entries:
        bits, bit = groups[entry.id // GROUP], 1 << entry.id % GROUP
        for term in entry.terms:
            bits[term] = bits.get(term, 0) | bit
    for group, bits in groups.items():
        _run(tx, _ADD, bits, block=group // BLOCK, id_group=group)


def remove_some(tx: Tx, session_ids: Collection[UUID]) -> bool:
    """Takes some of these sessions' messages out. True if none was left."""
    theirs = sa.select(indexed.c.id, indexed.c.part, indexed.c.terms).where(
        indexed.c.session_id.in_(session_ids)
    )
    found = tx.execute(theirs.limit(2)).all()
    if sum(len(row.terms) for row in found) < REMOVED_CHARS // 4:  # or else a hundred could be megabytes
        found = tx.execute(theirs.limit(100)).all()
    if not found:
        return True
    groups = defaultdict(list)
    for row in slices.first(found, lambda row: len(row.terms), REMOVED_CHARS):
        groups[row.id // GROUP].append(row)
    for group, rows in list(groups.items())[:REMOVED_GROUPS]:
        ids, terms = (
            {row.id for row in rows},
            dict.fromkeys(term for row in rows for term in row.terms.split()),
        )
        kept = ~sum(1 << each % GROUP for each in ids)
        where = {"block": group // BLOCK, "id_group": group, "kept": kept}
        if _run(tx, _DROP, list(terms), **where).rowcount < len(terms):
            _run(tx, _CLEAR, list(terms), **where)
        keys = [(row.id, row.part) for row in rows]
        tx.execute(indexed.delete().where(indexed.c.id.in_(ids), _KEY.in_(keys)))
    return False


def newest(tx: Tx, terms: Sequence[str], before: int) -> Iterator[int]:
    """The ids of the messages that have all the terms, highest first. Put the rarest term first."""
    end, count = min(before, last_id(tx)) // GROUP // BLOCK + 1, 2
    while end > 0:
        start = max(end - count, 0)
        for group, bits in sorted(_having(tx, terms, range(start, end)).items(), reverse=True):
            ids = (group * GROUP + bit for bit in reversed(range(GROUP)) if bits >> bit & 1)
            yield from (each for each in ids if each < before)
        end, count = start, min(4 * count, MOST_BLOCKS_AT_ONCE)


def _having(tx: Tx, terms: Sequence[str], blocks: Collection[int]) -> dict[int, int]:
    """The bits of each group."""
    common: dict[int, int] = {}
    for number, term in enumerate(terms):
        found = _run(tx, _FIND, list(blocks), term=term).all()
        common = {
            group: both for group, bits in found if (both := bits & common.get(group, 0) if number else bits)
        }
        if not (blocks := {group // BLOCK for group in common}):
            break
    return common


def _run(tx: Tx, text: str, listed: object, **values: object) -> sa.CursorResult[int, int]:
    return tx.execute(_STATEMENTS[tx.dialect, text], {"json": orjson.dumps(listed).decode(), **values})
