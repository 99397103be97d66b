"""Removing the rows of what was deleted. Each method does one slice, which is one short write."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agent_versions, agents
from roost.db import slices
from roost.db.database import Tx
from roost.db.due_rows import Due
from roost.http.tables import receipts
from roost.identity.tables import api_keys, session_tokens, workspaces
from roost.log import deletions
from roost.log.tables import deletions as marks
from roost.log.tables import events, purges, sessions, waits
from roost.packages.tables import packages
from roost.protocol.base import now
from roost.storage import blobs
from roost.vaults.tables import vaults

SESSIONS = 100
BUSY_SESSIONS = 10  # those with a run to stop or storage to record, which take several statements each
LARGE_ROWS = 50  # those that can be large, or have many rows that are deleted with them

End = Callable[[Tx, UUID, bool], None]
"""Ends what is going on in a session. It is told whether a run is open, and may be called again."""

DUE = Due(marks.c.due_at, *marks.c, most=SESSIONS)


@dataclass(frozen=True, slots=True, kw_only=True)
class DeleteHook:
    """What a feature does when sessions are deleted. Rows with a foreign key to the session need none."""

    large_tables: Sequence[sa.Table] = ()
    """Those that grow with a session's age. Their rows are deleted in slices, by `session_id`."""
    settle: tuple[sa.Table, Callable[[Tx, UUID], object]] | None = None
    """Records the last usage of a session that has a row in this table."""
    purge_derived: Callable[[Tx, Collection[UUID]], bool] | None = None
    """Removes a slice of what was derived from these sessions' logs. True if nothing is left."""
    workspace_hidden: Callable[[Tx, UUID], object] | None = None
    """Called for a deleted workspace whose rows will be purged later."""


@dataclass(frozen=True, slots=True)
class Purge:
    hooks: Sequence[DeleteHook]
    end: End = lambda *_: None

    def purge_some(self, tx: Tx) -> bool:
        """A slice of the deletion that has waited longest for one. False if there is none."""
        if not (due := DUE(tx)):
            return False
        first = due[0]
        ids = [first.id]
        match first.kind:
            case "copy":
                deletions.discard_copy(tx, first.id)
                return True
            case "log":
                ids = [each.id for each in due if (each.kind, each.due_at) == (first.kind, first.due_at)]
                if is_done := self._logs(tx, ids):
                    deletions.unmark(tx, ids)
            case "session":
                is_done = self.session(tx, first.id)
            case "agent":
                is_done = self.agent(tx, first.id)
            case _:
                is_done = self.workspace(tx, first.id)
        if not is_done:
            tx.execute(marks.update().where(marks.c.id.in_(ids)).values(due_at=now()))
        return True

    def purge_all(self, tx: Tx) -> bool:
        """For a copy of the database, which no server uses. False if there was nothing to remove."""
        had_any = bool(tx.scalar(sa.select(marks.c.id).limit(1)))
        while tx.execute(marks.update().where(marks.c.due_at > now()).values(due_at=now())).rowcount or DUE(
            tx
        ):
            while self.purge_some(tx):
                pass
        tx.execute(purges.delete())  # the files of those sessions are not copied
        return had_any

    def session(self, tx: Tx, session_id: UUID) -> bool:
        """True once it has no row. Its log and its files are removed later."""
        return self._sessions(tx, sessions.c.id == session_id)

    def agent(self, tx: Tx, agent_id: UUID) -> bool:
        """True once it has no row. Sessions that are at work go first."""
        # Filtered here, or SQLite would read all the agent's sessions to find them.
        at_work = tx.execute(sa.select(sessions.c.id, sessions.c.agent_id).filter_by(runnable=sa.true()))
        first = [row.id for row in at_work if row.agent_id == agent_id][:BUSY_SESSIONS]
        if first and (not self._sessions(tx, sessions.c.id.in_(first)) or len(first) == BUSY_SESSIONS):
            return False
        if not (
            self._sessions(tx, sessions.c.agent_id == agent_id)
            and slices.delete_some(tx, agent_versions, agent_versions.c.agent_id == agent_id, LARGE_ROWS)
        ):
            return False
        tx.execute(agents.delete().filter_by(id=agent_id))
        deletions.unmark(tx, [agent_id])
        return True

    def workspace(self, tx: Tx, workspace_id: UUID) -> bool:
        """True once it has no row."""
        some_agent = sa.select(agents.c.id).filter_by(workspace_id=workspace_id).limit(1)
        if (agent_id := tx.scalar(some_agent)) and (not self.agent(tx, agent_id) or tx.scalar(some_agent)):
            return False
        for table in (vaults, packages, api_keys):
            if not slices.delete_some(tx, table, table.c.workspace_id == workspace_id, LARGE_ROWS):
                return False
        tx.execute(workspaces.delete().filter_by(id=workspace_id))
        blobs.discard(tx, blobs.workspace_key(workspace_id))
        deletions.unmark(tx, [workspace_id])
        return True

    def _sessions(self, tx: Tx, which: sa.ColumnElement[bool]) -> bool:
        """True if none is left."""
        settled = [hook.settle for hook in self.hooks if hook.settle]
        stores = (sa.exists().where(table.c.session_id == sessions.c.id) for table, _ in settled)
        columns = (
            sessions.c.id,
            (sessions.c.status == "active").label("is_active"),
            sa.or_(sa.false(), *stores).label("stores"),
        )
        found = tx.execute(
            sa.select(*columns).where(which).limit(SESSIONS).with_for_update(of=sessions)
        ).all()
        taken = slices.first(found, lambda row: int(row.is_active or row.stores), BUSY_SESSIONS)
        if not (ids := [row.id for row in taken]):
            return True
        for row in taken:
            self.end(tx, row.id, row.is_active)
        # These grow with a session's age. The database's cascades take the rows of the other tables.
        for table in (
            receipts,
            session_tokens,
            waits,
            *(each for hook in self.hooks for each in hook.large_tables),
        ):
            if not slices.delete_some(tx, table, table.c.session_id.in_(ids)):
                return False
        for row in taken:
            for _, settle in settled if row.stores else ():
                settle(tx, row.id)
        tx.execute(sessions.delete().where(sessions.c.id.in_(ids)))
        deletions.discard_contents(tx, ids)
        return len(taken) == len(found) < SESSIONS

    def _logs(self, tx: Tx, session_ids: Collection[UUID]) -> bool:
        derived = (hook.purge_derived for hook in self.hooks if hook.purge_derived)
        return all(purge(tx, session_ids) for purge in derived) and _events(tx, session_ids)


def _events(tx: Tx, session_ids: Collection[UUID]) -> bool:
    """From the end of each log, so that a read which began before the deletion meets no gap."""
    sizes = sa.select(events.c.session_id, events.c.seq, sa.func.length(events.c.body).label("size"))
    last = sizes.where(events.c.session_id.in_(session_ids)).limit(slices.ROWS)
    found = tx.execute(last.order_by(events.c.session_id.desc(), events.c.seq.desc())).all()
    if taken := slices.first(found, lambda row: row.size):
        cut = taken[-1]
        whole = {row.session_id for row in taken} - {cut.session_id}
        tx.execute(events.delete().where(events.c.session_id.in_(whole)))
        tx.execute(events.delete().where(events.c.session_id == cut.session_id, events.c.seq >= cut.seq))
    return len(taken) == len(found) < slices.ROWS
