"""Removing the rows of what was deleted. Each function does one slice, which is one short write."""

from collections.abc import Callable, Collection
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import now
from roost.sessions.search import postings
from roost.store import blobs, deletions, slices
from roost.store.attachment_tables import attachments
from roost.store.database import Tx
from roost.store.due import Due
from roost.store.package_tables import packages
from roost.store.sandbox_tables import sandboxes
from roost.store.search_tables import unindexed
from roost.store.session_tables import deletions as marks
from roost.store.session_tables import events, purges, sessions, waits
from roost.store.vault_tables import vaults
from roost.store.volume_tables import volumes
from roost.store.webhook_tables import deliveries
from roost.store.workspace_tables import (
    agent_versions,
    agents,
    api_keys,
    receipts,
    session_tokens,
    workspaces,
)
from roost.tools.sandbox import ledger as sandbox_ledger
from roost.workspace import attachment_ledger, volume_ledger

SESSIONS = 100
BUSY_SESSIONS = 10  # those with a run to stop or storage to record, which take several statements each
LARGE_ROWS = 50  # those that can be large, or have many rows that are deleted with them

End = Callable[[Tx, UUID, bool], None]
"""Ends what is going on in a session. It is told whether a run is open, and may be called again."""

DUE = Due(marks.c.due_at, *marks.c, most=SESSIONS)
_SETTLED = {attachments: attachment_ledger, volumes: volume_ledger, sandboxes: sandbox_ledger}


def purge_some(tx: Tx, end: End) -> bool:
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
            if is_done := _logs(tx, ids):
                deletions.unmark(tx, ids)
        case "session":
            is_done = session(tx, first.id, end)
        case "agent":
            is_done = agent(tx, first.id, end)
        case _:
            is_done = workspace(tx, first.id, end)
    if not is_done:
        tx.execute(marks.update().where(marks.c.id.in_(ids)).values(due_at=now()))
    return True


def purge_all(tx: Tx) -> bool:
    """For a copy of the database, which no server uses. False if there was nothing to remove."""
    had_any = bool(tx.scalar(sa.select(marks.c.id).limit(1)))
    while tx.execute(marks.update().where(marks.c.due_at > now()).values(due_at=now())).rowcount or DUE(tx):
        while purge_some(tx, lambda *_: None):
            pass
    tx.execute(purges.delete())  # the files of those sessions are not copied
    return had_any


def session(tx: Tx, session_id: UUID, end: End) -> bool:
    """True once it has no row. Its log and its files are removed later."""
    return _sessions(tx, sessions.c.id == session_id, end)


def agent(tx: Tx, agent_id: UUID, end: End) -> bool:
    """True once it has no row. Sessions that are at work go first."""
    # Filtered here, or SQLite would read all the agent's sessions to find them.
    at_work = tx.execute(sa.select(sessions.c.id, sessions.c.agent_id).filter_by(runnable=sa.true()))
    first = [row.id for row in at_work if row.agent_id == agent_id][:BUSY_SESSIONS]
    if first and (not _sessions(tx, sessions.c.id.in_(first), end) or len(first) == BUSY_SESSIONS):
        return False
    if not (
        _sessions(tx, sessions.c.agent_id == agent_id, end)
        and slices.delete_some(tx, agent_versions, agent_versions.c.agent_id == agent_id, LARGE_ROWS)
    ):
        return False
    tx.execute(agents.delete().filter_by(id=agent_id))
    deletions.unmark(tx, [agent_id])
    return True


def workspace(tx: Tx, workspace_id: UUID, end: End) -> bool:
    """True once it has no row."""
    some_agent = sa.select(agents.c.id).filter_by(workspace_id=workspace_id).limit(1)
    if (agent_id := tx.scalar(some_agent)) and (not agent(tx, agent_id, end) or tx.scalar(some_agent)):
        return False
    for table in (vaults, packages, api_keys):
        if not slices.delete_some(tx, table, table.c.workspace_id == workspace_id, LARGE_ROWS):
            return False
    tx.execute(workspaces.delete().filter_by(id=workspace_id))
    blobs.discard(tx, blobs.workspace_key(workspace_id))
    deletions.unmark(tx, [workspace_id])
    return True


def _sessions(tx: Tx, which: sa.ColumnElement[bool], end: End) -> bool:
    """True if none is left."""
    stores = (sa.exists().where(table.c.session_id == sessions.c.id) for table in _SETTLED)
    columns = (
        sessions.c.id,
        (sessions.c.status == "active").label("is_active"),
        sa.or_(*stores).label("stores"),
    )
    found = tx.execute(sa.select(*columns).where(which).limit(SESSIONS).with_for_update(of=sessions)).all()
    taken = slices.first(found, lambda row: int(row.is_active or row.stores), BUSY_SESSIONS)
    if not (ids := [row.id for row in taken]):
        return True
    for row in taken:
        end(tx, row.id, row.is_active)
    # These grow with a session's age. The database's cascades take the rows of the other tables.
    for table in (receipts, deliveries, session_tokens, waits):
        if not slices.delete_some(tx, table, table.c.session_id.in_(ids)):
            return False
    for row in taken:
        for ledger in _SETTLED.values() if row.stores else ():
            ledger.settle(tx, row.id)
    tx.execute(sessions.delete().where(sessions.c.id.in_(ids)))
    deletions.discard_contents(tx, ids)
    return len(taken) == len(found) < SESSIONS


def _logs(tx: Tx, session_ids: Collection[UUID]) -> bool:
    """The queue goes first, since the indexer adds only messages that are still in it."""
    return (
        slices.delete_some(tx, unindexed, unindexed.c.session_id.in_(session_ids))
        and _events(tx, session_ids)
        and postings.remove_some(tx, session_ids)
    )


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
