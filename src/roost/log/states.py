"""Folding logs into states, and the cache that keeps a turn's cost from growing with its log."""

import asyncio
import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database, Tx
from roost.db.pacing import paced
from roost.engine.fold import fold
from roost.engine.private_rows import Row
from roost.engine.state import State
from roost.log.rows import NoSession, bodies_of, decode, page_after, pages_after
from roost.protocol.events import ContextCompacted, ContextTrimmed

CACHED_SESSIONS = 2000
CACHED_BYTES = 64 * 1024 * 1024


class Folded(NamedTuple):
    state: State
    size: int  # in bytes, which bounds the memory that it holds

    def followed_by(self, state: State, rows: Sequence[Row], size: int) -> "Folded":
        """A state grows by its rows' size at most. One that may have let text go is measured afresh.

        A replay's is not, since most of it is its plan, which stays and is slow to measure.
        """
        is_large = size > 64 * 1024 and self.size + size > CACHED_BYTES // 2
        is_cut = any(isinstance(row, ContextCompacted | ContextTrimmed) for row in rows)
        if (is_large or is_cut) and not state.replay:
            return Folded(state, state.size)
        return Folded(state, self.size + size)


@dataclass
class InUse:
    """Shared by all who load or write one session now. Its log is folded once, and cannot be evicted."""

    folded: Folded
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


def folded_to(tx: Tx, session_id: UUID, seq: int, see: Callable[[Row], object] = lambda _: None) -> Folded:
    """Not for a write."""
    folded = Folded(State(), 0)
    for bodies in paced(pages_after(tx, session_id, 0)):
        folded = fold_bodies(folded, bodies[: seq - folded.state.seq], see)
        if folded.state.seq == seq:
            return folded
    raise NoSession


def fold_bodies(before: Folded, bodies: list[bytes], see: Callable[[Row], object] = lambda _: None) -> Folded:
    rows = [decode(body) for body in bodies]
    for row in rows:
        see(row)
    return before.followed_by(fold(before.state, rows), rows, sum(map(len, bodies)))


def later(one: Folded | None, other: Folded) -> Folded:
    return one if one and one.state.seq >= other.state.seq else other


class StateCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Only committed states, changed only on the event loop. Transactions look them up from their threads.
        self._cache: OrderedDict[UUID, Folded] = OrderedDict()
        self._cached_bytes = 0
        self._in_use: WeakValueDictionary[UUID, InUse] = WeakValueDictionary()

    async def load(self, session_id: UUID) -> State:
        """A page to each read, so that a long log is never in memory whole and other reads get turns."""

        def fold_page(before: Folded, tx: Tx) -> tuple[Folded, bool]:
            page = page_after(tx, session_id, before.state.seq)
            return fold_bodies(before, bodies_of(tx, page)), page.is_last

        in_use, is_last = self.use(session_id), False
        async with in_use.lock:
            while not is_last:
                folded, is_last = await self._database.read(functools.partial(fold_page, in_use.folded))
                in_use.folded = later(in_use.folded, folded)
            self.remember(session_id, in_use.folded)
            return in_use.folded.state

    def forget(self, session_id: UUID) -> None:
        if folded := self._cache.pop(session_id, None):
            self._cached_bytes -= folded.size

    def get(self, session_id: UUID) -> Folded:
        in_use = self._in_use.get(session_id)
        return in_use.folded if in_use else self._cached(session_id)

    def use(self, session_id: UUID) -> InUse:
        """The state stays in memory for as long as the caller refers to the result."""
        return self._in_use.get(session_id) or self._in_use.setdefault(
            session_id, InUse(self._cached(session_id))
        )

    def remember(self, session_id: UUID, folded: Folded) -> None:
        if in_use := self._in_use.get(session_id):
            in_use.folded = later(in_use.folded, folded)
        cached = self._cached(session_id)
        if folded.state.seq <= cached.state.seq:
            return
        self._cache[session_id] = folded
        self._cache.move_to_end(session_id)
        self._cached_bytes += folded.size - cached.size
        while len(self._cache) > CACHED_SESSIONS or (
            self._cached_bytes > CACHED_BYTES and len(self._cache) > 1
        ):
            self.forget(next(iter(self._cache)))

    def _cached(self, session_id: UUID) -> Folded:
        return self._cache.get(session_id) or Folded(State(), 0)
