"""Deleting a session, an agent or a workspace.

The request's own write removes one slice of rows, which is all of a small thing's but for its logs. What
is left is marked, and so hidden, in the same write. `Cleanup` then removes it.
"""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

import sqlalchemy as sa
from pydantic import ValidationError

from roost.agents import agents
from roost.agents.tables import agents as agent_rows
from roost.db.database import Database, Tx
from roost.engine import changes
from roost.identity import audit
from roost.identity.callers import Caller
from roost.identity.tables import api_keys, invitation_workspaces, workspace_members
from roost.log import deletions, reads
from roost.log.append import Log
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.runtime.dispatch import Dispatcher
from roost.runtime.live import Live
from roost.sessions.access import Access
from roost.sessions.deletion.purging import DeleteHook, Purge


class Deleting:
    def __init__(
        self, database: Database, log: Log, dispatch: Dispatcher, live: Live, hooks: Sequence[DeleteHook]
    ) -> None:
        self.purge = Purge(hooks, self._end)
        self._database = database
        self._log = log
        self._dispatch = dispatch
        self._live = live

    async def session(self, access: Access) -> None:
        def delete(tx: Tx) -> None:
            if not reads.head(tx, access.session_id):
                raise NoSession
            if not self.purge.session(tx, access.session_id):
                deletions.mark(tx, "session", [access.session_id])
            access.audit(tx, "session_deleted")

        status = sa.select(sessions.c.status).filter_by(id=access.session_id)
        if await self._database.read(lambda tx: tx.scalar(status)) == "active":
            with suppress(ValidationError):
                await self._log.load(access.session_id)  # so that the readers of a long log see its run end
        await self._database.write(delete)

    def agent(self, tx: Tx, caller: Caller, agent_id: UUID) -> None:
        audit.record(tx, caller, "agent_deleted", ("agent", agent_id), agents.workspace_of(tx, agent_id))
        if not self.purge.agent(tx, agent_id):
            deletions.mark(tx, "agent", [agent_id])

    def workspace(self, tx: Tx, caller: Caller, workspace_id: UUID) -> None:
        audit.record(tx, caller, "workspace_deleted", ("workspace", workspace_id), workspace_id)
        if self.purge.workspace(tx, workspace_id):
            return
        deletions.mark(tx, "workspace", [workspace_id])
        deletions.mark_all(tx, "agent", sa.select(agent_rows.c.id).filter_by(workspace_id=workspace_id))
        # With no member and no key, nobody can reach the rest of what it holds.
        for table in (workspace_members, invitation_workspaces):
            tx.execute(table.delete().filter_by(workspace_id=workspace_id))
        tx.execute(api_keys.update().filter_by(workspace_id=workspace_id).values(revoked_at=now()))
        for hook in self.purge.hooks:
            if hook.workspace_hidden:
                hook.workspace_hidden(tx, workspace_id)

    def _end(self, tx: Tx, session_id: UUID, is_active: bool) -> None:
        if is_active:
            with suppress(ValidationError):  # an unreadable row must not hold up every later purge
                self._log.end(tx, session_id, changes.cancel)
            self._dispatch.abort(tx, session_id)
        tx.after_commit(lambda: self._live.close(session_id))
        tx.after_commit(lambda: self._log.forget(session_id))


def hidden_among(tx: Tx, session_ids: list[UUID]) -> list[UUID]:
    hidden = sa.select(sessions.c.id).where(sessions.c.id.in_(session_ids), ~deletions.SESSION_IS_KEPT)
    return list(tx.execute(hidden).scalars())
