"""Deleting a session, an agent, a workspace or a webhook.

The request's own write removes one slice of rows, which is all of a small thing's but for its logs. What
is left is marked, and so hidden, in the same write. `purge_some` then removes it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

import sqlalchemy as sa
from pydantic import ValidationError

from roost.engine import changes
from roost.protocol.base import now
from roost.protocol.webhooks import Webhook
from roost.runtime.dispatch import Dispatcher
from roost.runtime.live import Live
from roost.sessions import purging
from roost.sessions.access import Access
from roost.store import deletions, log_reads, slices
from roost.store.database import Database, Tx
from roost.store.log import Log, NoSession
from roost.store.people_tables import invitation_workspaces
from roost.store.session_tables import sessions
from roost.store.webhook_tables import deliveries, webhooks
from roost.store.workspace_tables import agents as agent_rows
from roost.store.workspace_tables import api_keys, workspace_members
from roost.workspace import agents, audit
from roost.workspace.access import Caller
from roost.workspace.webhooks import endpoints

_STATUS = sa.select(sessions.c.status)


@dataclass(frozen=True, slots=True)
class Deleting:
    database: Database
    log: Log
    dispatch: Dispatcher
    live: Live

    async def warm(self, access: Access) -> None:
        """Call before `session`, so that the readers of a long log see its open run end."""
        if (
            await self.database.read(lambda tx: tx.scalar(_STATUS.filter_by(id=access.session_id)))
            == "active"
        ):
            with suppress(ValidationError):
                await self.log.load(access.session_id)

    def session(self, tx: Tx, access: Access) -> None:
        if not log_reads.head(tx, access.session_id):
            raise NoSession
        if not purging.session(tx, access.session_id, self._end):
            deletions.mark(tx, "session", [access.session_id])
        access.audit(tx, "session_deleted")

    def agent(self, tx: Tx, caller: Caller, agent_id: UUID) -> None:
        audit.record(tx, caller, "agent_deleted", ("agent", agent_id), agents.workspace_of(tx, agent_id))
        if not purging.agent(tx, agent_id, self._end):
            deletions.mark(tx, "agent", [agent_id])

    def workspace(self, tx: Tx, caller: Caller, workspace_id: UUID) -> None:
        audit.record(tx, caller, "workspace_deleted", ("workspace", workspace_id), workspace_id)
        if purging.workspace(tx, workspace_id, self._end):
            return
        deletions.mark(tx, "workspace", [workspace_id])
        deletions.mark_all(tx, "agent", sa.select(agent_rows.c.id).filter_by(workspace_id=workspace_id))
        # With no member and no key, nobody can reach the rest of what it holds.
        for table in (workspace_members, invitation_workspaces):
            tx.execute(table.delete().filter_by(workspace_id=workspace_id))
        tx.execute(api_keys.update().filter_by(workspace_id=workspace_id).values(revoked_at=now()))
        tx.execute(webhooks.update().filter_by(workspace_id=workspace_id).values(enabled=False))

    def purge_some(self, tx: Tx) -> bool:
        """False if there was nothing to do."""
        return purging.purge_some(tx, self._end)

    def _end(self, tx: Tx, session_id: UUID, is_active: bool) -> None:
        if is_active:
            with suppress(ValidationError):  # an unreadable row must not hold up every later purge
                self.log.end(tx, session_id, changes.cancel)
            self.dispatch.abort(tx, session_id)
        tx.after_commit(lambda: self.live.close(session_id))
        tx.after_commit(lambda: self.log.forget(session_id))


async def webhook(database: Database, caller: Caller, find: Callable[[Tx], Webhook]) -> None:
    """Its deliveries of a month can be very many, so they go first, in slices."""

    def some(tx: Tx) -> bool:
        found = find(tx)
        if is_done := slices.delete_some(tx, deliveries, deliveries.c.webhook_id == found.id):
            endpoints.delete(tx, caller, found)
        return is_done

    while not await slices.write(database, some):
        pass


def hidden_among(tx: Tx, session_ids: list[UUID]) -> list[UUID]:
    hidden = sa.select(sessions.c.id).where(sessions.c.id.in_(session_ids), ~deletions.SESSION_IS_KEPT)
    return list(tx.execute(hidden).scalars())
