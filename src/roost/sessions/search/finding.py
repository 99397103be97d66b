"""Finds messages by the index, and then checks them against their text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from roost.protocol.errors import InvalidRequest
from roost.protocol.events import MessageAssistant, MessageUser
from roost.protocol.search import Excerpt, Hit, Hits
from roost.sessions.search import terms
from roost.store.database import Tx
from roost.store.log import decode
from roost.store.search_tables import FULL_TEXT, indexed, terms_of
from roost.store.session_tables import events, sessions
from roost.store.workspace_tables import agents

NEWEST = 2**62
LATEST = 2000
MOST_CHECKED = 500
MOST_CHECKED_BYTES = 4 * 1024 * 1024
CHECKED_AT_ONCE = 25
BEFORE_CHARS, AFTER_CHARS = 40, 120

_PHRASE = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)')
_FULL_TEXT = sa.table(FULL_TEXT, sa.column("rowid"), sa.column(FULL_TEXT))
_MESSAGES = (
    sa.select(indexed.c.id, events.c.session_id, events.c.body, sessions.c.display_name, agents.c.name)
    .join_from(
        indexed, events, (events.c.session_id == indexed.c.session_id) & (events.c.seq == indexed.c.seq)
    )
    .join(sessions, sessions.c.id == indexed.c.session_id)
    .join(agents, agents.c.id == sessions.c.agent_id)
    .where(indexed.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(indexed.c.id.desc())
)


def find(tx: Tx, workspace_id: UUID, query: str, limit: int, before: int | None) -> Hits:
    """The index has no positions, so it also gives messages that have a phrase's parts in other places."""
    if not (wanted := terms.of_query(query)):
        raise InvalidRequest("q: must have a letter or a digit")
    spelled = (quoted or bare for quoted, bare in _PHRASE.findall(terms.folded(query)))
    phrases = [re.compile(r"\s+".join(map(re.escape, each.split()))) for each in spelled if each.strip()]
    candidates = _in_sqlite if tx.dialect == "sqlite" else _in_postgresql
    ids, are_all = candidates(tx, [*wanted, terms.of_workspace(workspace_id)], before or NEWEST, limit + 1)
    hits, room = [], MOST_CHECKED_BYTES
    some = _MESSAGES.where(sessions.c.workspace_id == workspace_id)
    for start in range(0, len(ids), CHECKED_AT_ONCE):
        for row in tx.execute(some, {"ids": ids[start : start + CHECKED_AT_ONCE]}).all():
            if hit := _hit(row, phrases):
                hits.append(hit)
            if len(hits) == limit or (room := room - len(row.body)) <= 0:
                is_last = are_all and row.id == ids[-1]
                return Hits(items=hits, next_cursor=None if is_last else str(row.id))
    return Hits(items=hits, next_cursor=None if are_all else str(ids[-1]))


def _in_sqlite(tx: Tx, wanted: list[str], before: int, _enough: int) -> tuple[list[int], bool]:
    """The newest ids that have all the terms, and whether those are all."""
    # A term has only letters and digits, so quotes are enough to keep it from being an operator.
    has_all = _FULL_TEXT.c[FULL_TEXT].match(" ".join(f'"{each}"' for each in wanted))
    ids = _newest(tx, sa.select(_FULL_TEXT.c.rowid).where(has_all, _FULL_TEXT.c.rowid < before))
    return ids, len(ids) < MOST_CHECKED


def _in_postgresql(tx: Tx, wanted: list[str], before: int, enough: int) -> tuple[list[int], bool]:
    """GIN gives every match or none, so the latest rows are tried first: common terms are found there.

    The planner is not shown the terms. It would walk the whole table for two common ones that never meet.
    """
    hidden = sa.select(sa.literal(wanted, postgresql.ARRAY(sa.Text))).scalar_subquery()
    latest = (
        indexed.select().where(indexed.c.id < before).order_by(indexed.c.id.desc()).limit(LATEST).subquery()
    )
    ids = _newest(tx, sa.select(latest.c.id).where(terms_of(latest).contains(hidden)))
    if len(ids) >= enough:
        return ids, False
    found = (
        sa.select(indexed.c.id).where(terms_of(indexed).contains(hidden)).cte().prefix_with("MATERIALIZED")
    )
    ids = _newest(tx, sa.select(found.c.id).where(found.c.id < before))
    return ids, len(ids) < MOST_CHECKED


def _newest(tx: Tx, ids: sa.Select[int]) -> list[int]:
    return list(tx.execute(ids.order_by(ids.selected_columns[0].desc()).limit(MOST_CHECKED)).scalars())


def _hit(row: Any, phrases: Sequence[re.Pattern[str]]) -> Hit | None:
    event = decode(row.body)
    assert isinstance(event, MessageUser | MessageAssistant)
    text = event.message.text
    folded = terms.folded(text)
    matches = [phrase.search(folded) for phrase in phrases]
    if not (all(matches) and (first := matches[0])):
        return None
    return Hit(
        session_id=row.session_id,
        session_name=row.display_name,
        agent_name=row.name,
        seq=event.seq,
        role=event.message.role,
        created_at=event.created_at,
        excerpt=_excerpt(text, *first.span()),
    )


def _place(text: str, folded_place: int, *, is_end: bool) -> int:
    """Where a place in the folded text is in `text`, which may be longer or shorter."""
    passed = 0
    for piece in terms.pieces(text):
        if (length := len(terms.folded(piece))) + is_end > folded_place:
            sizes, folded_size = range(len(piece) + 1), partial(_folded_size, piece)
            if is_end:
                folded_place = folded_size(bisect_left(sizes, folded_place, key=folded_size))
            # The last such place, which is past a mark that adds no length, as a half-width ﾞ does.
            return passed + bisect_right(sizes, folded_place, key=folded_size) - 1
        passed, folded_place = passed + len(piece), folded_place - length
    return passed


def _folded_size(piece: str, size: int) -> int:
    return len(terms.folded(piece[:size]))


def _excerpt(text: str, start: int, end: int) -> Excerpt:
    first, last = _place(text, start, is_end=False), _place(text, end, is_end=True)
    before, after = max(first - BEFORE_CHARS, 0), last + AFTER_CHARS
    return Excerpt(
        before="…" * (before > 0) + text[before:first],
        match=text[first:last],
        after=text[last:after] + "…" * (after < len(text)),
    )
