"""A runner's exclusive right to append to one session, with the state that it has seen."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agent_versions
from roost.db.database import Tx
from roost.db.faults import StorageFault
from roost.db.prepared import Prepared
from roost.engine import changes
from roost.engine.decide import Rest, decide
from roost.engine.state import State
from roost.log.append import Appended, Change, Fenced, Log
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.config import Config
from roost.runtime.dispatch import Ticket
from roost.usage.record import Account
from roost.vaults.tables import session_vaults

T = TypeVar("T")
STORAGE_POLL_SECS = 0.5
REMEMBERED_CONFIGS = 64

_RUNNABLE = Prepared(
    sa.select(
        sessions.c.workspace_id,
        sessions.c.agent_id,
        agent_versions.c.model_provider_id,
        agent_versions.c.config,
        sessions.c.metadata,
        sa.exists().where(session_vaults.c.session_id == sessions.c.id).label("has_vaults"),
    )
    .join_from(sessions, agent_versions)
    .where(sessions.c.id == sa.bindparam("session"), sessions.c.runnable)
)
_config = functools.lru_cache(REMEMBERED_CONFIGS)(Config.model_validate_json)


@dataclass(slots=True)
class Claim:
    account: Account
    config: Config
    provider_id: UUID
    has_vaults: bool
    state: State  # the latest that this runner has seen
    epoch: int
    _log: Log
    _nudged: asyncio.Event
    _ticket: Ticket | None
    _given_up: bool = False
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    async def take(
        cls, log: Log, session_id: UUID, nudged: asyncio.Event, ticket: Ticket | None
    ) -> "Claim | None":
        """None when the session has nothing to do, or is another worker's."""
        try:
            return await log.write(session_id, lambda tx: cls.take_in(tx, log, session_id, nudged, ticket))
        except (Fenced, NoSession):
            return None

    @classmethod
    def take_in(
        cls,
        tx: Tx,
        log: Log,
        session_id: UUID,
        nudged: asyncio.Event,
        ticket: Ticket | None = None,
    ) -> "Claim | None":
        row = tx.first(_RUNNABLE, {"session": session_id})
        if row is None:
            return None
        claimed = log.take_over(tx, session_id, changes.claim)
        if ticket and not ticket.take(tx):
            raise Fenced
        return cls(
            Account(row.workspace_id, row.agent_id, session_id, row.metadata),
            _config(row.config),
            row.model_provider_id,
            row.has_vaults,
            claimed.state,
            claimed.epoch,
            log,
            nudged,
            ticket,
        )

    @property
    def session_id(self) -> UUID:
        return self.account.session_id

    async def append(self, change: Change, always_commit: Callable[[Tx], None] | None = None) -> Appended:
        """Raises `Fenced` if the claim is lost. What `always_commit` writes is committed even then."""

        def write(tx: Tx) -> Appended | None:
            try:
                appended = self._log.append_as(tx, self.session_id, self.epoch, change)
            except Fenced:
                appended = None
            if always_commit:  # last, since every other writer too locks a session before its budgets
                always_commit(tx)
            if appended and self._ticket:
                self._given_up = isinstance(decide(appended.state), Rest)
                if self._given_up:
                    self._ticket.give_up(tx)
            return appended

        appended = await _with_retries(
            lambda: self._log.write(self.session_id, write, last_seq=self.state.seq)
        )
        if appended is None:
            raise Fenced
        self._update(appended.state)
        return appended

    async def catch_up(self) -> None:
        if self._nudged.is_set():
            self._nudged.clear()
            state = await _with_retries(lambda: self._log.load(self.session_id))
            if not self._given_up:  # after that, new work on the session belongs to another job
                self._update(state)

    def nudge(self) -> None:
        self._nudged.set()

    async def until_nudged(self) -> None:
        await self._nudged.wait()

    async def until_changed(self) -> None:
        await self._changed.wait()

    def _update(self, state: State) -> None:
        if state.seq > self.state.seq:
            self.state = state
            self._changed.set()
            self._changed.clear()


async def _with_retries(transaction: Callable[[], Awaitable[T]]) -> T:
    """Retries while the disk is full or locked: a reply was paid for, and a tool cannot be run again."""
    while True:
        try:
            return await transaction()
        except StorageFault as fault:
            if not fault.can_repeat:
                raise
        await asyncio.sleep(STORAGE_POLL_SECS)
