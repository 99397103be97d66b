"""What is deleted but still has rows. It is hidden at once, and `sessions/deletion/` removes the rows."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.faults import StorageFault
from roost.db.schema import Time
from roost.log.tables import deletions, purges, sessions
from roost.protocol.base import now

# "log" is the log and the search entries of a session that has no row any more.
# "copy" is the same, with its files, for a fork or a replay that has no row yet.
Kind = Literal["workspace", "agent", "session", "log", "copy"]

COPY_LEASE = timedelta(seconds=30)


def is_kept(column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """For the id of an agent or a workspace. Deleting a workspace marks its agents too."""
    return ~sa.exists().where(deletions.c.id == column).correlate_except(deletions)


SESSION_IS_KEPT = is_kept(sessions.c.id) & is_kept(sessions.c.agent_id)


def of_kept_session(column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """For a statement that has a session's id, and does not read `sessions`."""
    return sa.exists().where(sessions.c.id == column, SESSION_IS_KEPT).correlate_except(sessions)


def mark(tx: Tx, kind: Kind, ids: Collection[UUID], after: timedelta = timedelta()) -> None:
    unmark(tx, ids)
    due_at = now() + after
    rows = [{"id": each, "kind": kind, "due_at": due_at} for each in ids]
    tx.execute(deletions.insert().returning(deletions.c.id), rows).close()  # RETURNING makes it one statement


def mark_all(tx: Tx, kind: Kind, ids: sa.Select[UUID]) -> None:
    """In one statement, however many they are."""
    new = ids.where(is_kept(ids.selected_columns[0])).add_columns(sa.literal(kind), sa.literal(now(), Time))
    tx.execute(deletions.insert().from_select(list(deletions.c), new))


def unmark(tx: Tx, ids: Collection[UUID]) -> None:
    tx.execute(deletions.delete().where(deletions.c.id.in_(ids)))


def discard_contents(tx: Tx, session_ids: Collection[UUID]) -> None:
    """Has the logs and the files of these sessions, which have no rows, removed soon."""
    mark(tx, "log", session_ids)
    rows = [{"session_id": each} for each in session_ids]
    tx.execute(purges.insert().returning(purges.c.session_id), rows).close()


def renew_copy(tx: Tx, session_id: UUID) -> None:
    """Call in each write that adds to a copy."""
    _need_copy(tx, deletions.update().values(due_at=now() + COPY_LEASE), session_id)


def keep_copy(tx: Tx, session_id: UUID) -> None:
    """Call in the write that gives the session its row."""
    _need_copy(tx, deletions.delete(), session_id)


def discard_copy(tx: Tx, session_id: UUID) -> None:
    """Does nothing to one that was kept."""
    if tx.scalar(sa.select(deletions.c.id).filter_by(id=session_id, kind="copy")):
        discard_contents(tx, [session_id])


def _need_copy(tx: Tx, change: sa.Update | sa.Delete, session_id: UUID) -> None:
    if not tx.execute(change.where(deletions.c.id == session_id, deletions.c.kind == "copy")).rowcount:
        raise StorageFault("Copying the session stalled, so the copy was not kept.", can_repeat=False)
