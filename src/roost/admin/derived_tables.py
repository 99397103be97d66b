"""Whether what is derived from a session's log agrees with it, found by folding the log again."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

from roost.engine.private_rows import Record, Row
from roost.log.append import refold
from roost.log.rows import decode
from roost.log.tables import events, fold_name, session_labels, sessions, waits


class BrokenLog(Exception):
    """The log itself is damaged, so nothing can be derived from it."""


@dataclass(frozen=True, slots=True)
class Difference:
    what: str
    repair: sa.Executable


def differences(connection: sa.Connection, session_id: UUID, *, lock: bool = False) -> list[Difference]:
    """Needs a snapshot, or else `lock` in a transaction that writes."""
    found = sessions.select().filter_by(id=session_id)
    session = connection.execute(found.with_for_update(key_share=True) if lock else found).mappings().first()
    if session is None:
        return []
    rows, wrong = _read(connection, session_id)
    if len(rows) < session["last_seq"]:
        raise BrokenLog(f"its log ends at row {len(rows)} of {session['last_seq']}")
    try:
        columns, open_waits = refold(rows)
    except (AssertionError, LookupError, ValueError):
        raise BrokenLog("its rows contradict each other") from None

    columns.setdefault("folded_name", fold_name(session["display_name"]))
    for name, value in columns.items():
        if session[name] != value:
            update = sessions.update().filter_by(id=session_id).values({name: value})
            wrong.append(Difference(f"{name} is {session[name]!r}, and should be {value!r}", update))

    own = {"session_id": session_id}
    stored = {(w.call_id, w.kind): w.expires_at for w in connection.execute(waits.select().filter_by(**own))}
    for call_id, kind in sorted(stored.keys() | open_waits.keys()):
        wait, deadline = own | {"call_id": call_id, "kind": kind}, open_waits.get((call_id, kind))
        if (call_id, kind) not in stored:
            insert = waits.insert().values(**wait, expires_at=deadline)
            wrong.append(Difference(f"the wait of call {call_id} is missing", insert))
        elif not _same_time(stored[call_id, kind], deadline):
            update = waits.update().filter_by(**wait).values(expires_at=deadline)
            wrong.append(Difference(f"the wait of call {call_id} has the wrong deadline", update))

    labels = {row.key: row.value for row in connection.execute(session_labels.select().filter_by(**own))}
    for key, _ in sorted(labels.items() - session["metadata"].items()):
        delete = session_labels.delete().filter_by(**own, key=key)
        wrong.append(Difference(f"the label {key!r} is not in its metadata", delete))
    for key, value in sorted(session["metadata"].items() - labels.items()):
        insert = session_labels.insert().values(**own, key=key, value=value)
        wrong.append(Difference(f"the label {key!r} is missing", insert))
    return wrong


def _read(connection: sa.Connection, session_id: UUID) -> tuple[list[Row], list[Difference]]:
    rows, wrong = [], []
    log = events.select().filter_by(session_id=session_id).order_by(events.c.seq)
    for seq, stored in enumerate(connection.execute(log).all(), 1):
        try:
            row = decode(stored.body)
        except ValueError:
            raise BrokenLog(f"row {stored.seq} of its log is unreadable") from None
        if not seq == stored.seq == row.seq:
            raise BrokenLog(f"row {seq} of its log is missing")
        on_wire = not isinstance(row, Record)
        if (stored.type, stored.on_wire) != (row.type, on_wire):
            update = events.update().filter_by(session_id=session_id, seq=seq)
            wrong.append(Difference(f"row {seq} is misfiled", update.values(type=row.type, on_wire=on_wire)))
        rows.append(row)
    return rows, wrong


def _same_time(stored: datetime | None, logged: datetime | None) -> bool:
    """A table keeps milliseconds."""
    return abs(stored - logged) < timedelta(milliseconds=1) if stored and logged else stored is logged
