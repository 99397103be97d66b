"""Finds messages by the index, and then checks them against their text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Tx
from roost.features.search import postings, terms
from roost.features.search.tables import indexed
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.rows import BODY_IF_SMALL, body_of, decode
from roost.log.tables import events, sessions
from roost.protocol.errors import InvalidRequest
from roost.protocol.events import MessageAssistant, MessageUser
from roost.protocol.search import Excerpt, Hit, Hits

NEWEST = 2**62
MOST_CHECKED = 500
MOST_CHECKED_BYTES = 4 * 1024 * 1024
CHECKED_AT_ONCE = 25
BEFORE_CHARS, AFTER_CHARS = 40, 120

_PHRASE = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)')
_MESSAGES = (
    sa.select(
        indexed.c.id, *events.c["session_id", "seq"], BODY_IF_SMALL, sessions.c.display_name, agents.c.name
    )
    .join_from(
        indexed, events, (events.c.session_id == indexed.c.session_id) & (events.c.seq == indexed.c.seq)
    )
    .join(sessions, sessions.c.id == indexed.c.session_id)
    .join(agents, agents.c.id == sessions.c.agent_id)
    .where(indexed.c.id.in_(sa.bindparam("ids", expanding=True)), indexed.c.part == 0, SESSION_IS_KEPT)
    .order_by(indexed.c.id.desc())
)


def find(tx: Tx, workspace_id: UUID, query: str, limit: int, before: int | None) -> Hits:
    """The index has no positions, so it also gives messages that have a phrase's parts in other places."""
    if not (wanted := terms.of_query(query)):
        raise InvalidRequest("q: must have a letter or a digit")
    written = (quoted or bare for quoted, bare in _PHRASE.findall(terms.folded(query)))
    phrases = [re.compile(r"\s+".join(map(re.escape, each.split()))) for each in written if each.strip()]
    # A longer term is likely to be rarer.
    ordered = [*sorted(wanted, key=len, reverse=True), terms.of_workspace(workspace_id)]
    candidates = postings.newest(tx, ordered, before or NEWEST)
    hits, room, checked = [], MOST_CHECKED_BYTES, 0
    some = _MESSAGES.where(sessions.c.workspace_id == workspace_id)
    while ids := list(islice(candidates, CHECKED_AT_ONCE)):
        for row in tx.execute(some, {"ids": ids}).all():
            if (body := body_of(tx, row.session_id, row)) and (hit := _hit(row, body, phrases)):
                hits.append(hit)
            if len(hits) == limit or (room := room - len(body or b"")) <= 0:
                is_last = row.id == ids[-1] and next(candidates, None) is None
                return Hits(items=hits, next_cursor=None if is_last else str(row.id))
        if (checked := checked + len(ids)) >= MOST_CHECKED:
            return Hits(items=hits, next_cursor=str(ids[-1]))
    return Hits(items=hits, next_cursor=None)


def _hit(row: Any, body: bytes, phrases: Sequence[re.Pattern[str]]) -> Hit | None:
    event = decode(body)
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


def _original_offset(text: str, folded_offset: int, *, is_end: bool) -> int:
    """Maps an offset in the folded text to one in `text`, which may be longer or shorter."""
    passed = 0
    for piece in terms.pieces(text):
        if (length := len(terms.folded(piece))) + is_end > folded_offset:
            sizes, folded_size = range(len(piece) + 1), partial(_folded_size, piece)
            if is_end:
                folded_offset = folded_size(bisect_left(sizes, folded_offset, key=folded_size))
            # The last such offset, which is past a mark that adds no length, as a half-width ﾞ does.
            return passed + bisect_right(sizes, folded_offset, key=folded_size) - 1
        passed, folded_offset = passed + len(piece), folded_offset - length
    return passed


def _folded_size(piece: str, size: int) -> int:
    return len(terms.folded(piece[:size]))


def _excerpt(text: str, start: int, end: int) -> Excerpt:
    first, last = _original_offset(text, start, is_end=False), _original_offset(text, end, is_end=True)
    before, after = max(first - BEFORE_CHARS, 0), last + AFTER_CHARS
    return Excerpt(
        before="…" * (before > 0) + text[before:first],
        match=text[first:last],
        after=text[last:after] + "…" * (after < len(text)),
    )
