"""Which job may work on a session. Each change is made with the session's row locked.

Whoever wakes a resting session issues a ticket and queues its job. Whoever finds a ticket there only nudges
its holder. So a job is harmless once its ticket has been replaced, however late or often it runs.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple
from uuid import UUID, uuid4

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.log.tables import sessions
from roost.runtime.cluster import jobs
from roost.runtime.cluster.tables import nodes, tickets

TASK = "run"
ORDINARY, CROWDED = "runs", "crowded"
FEW_RUNS = 4  # a workspace with this many under way has its next ones queued as crowded
MOST_COUNTED = 128

_SESSION = sa.bindparam("session", type_=sa.Uuid)
_IDS = sa.bindparam("ids", type_=postgresql.ARRAY(sa.Uuid))
_ITS = tickets.c.session_id == _SESSION
_THIS = _ITS & (tickets.c.ticket == sa.bindparam("number"))
_HELD = tickets.c.node_id, tickets.c.ticket, tickets.c.taken
_ISSUING = sa.text(f"""
    INSERT INTO tickets (session_id, workspace_id, ticket, taken, node_id)
    SELECT id, workspace_id, :number, false, (SELECT node_id FROM leases WHERE session_id = :session)
    FROM sessions WHERE id = :session
    ON CONFLICT DO NOTHING
    RETURNING node_id, (
        SELECT count(*) FROM (
            SELECT 1 FROM tickets others WHERE others.workspace_id = tickets.workspace_id
            LIMIT {MOST_COUNTED}
        ) counted
    )
""").columns(node_id=sa.Uuid, others=sa.Integer)
_ISSUE = Prepared(_ISSUING)
_OLDEST_WAITING = sa.text(f"""
    SELECT oldest.id, job.priority, (
        SELECT count(*) FROM (
            SELECT 1 FROM tickets WHERE workspace_id = oldest.workspace_id AND taken LIMIT {MOST_COUNTED}
        ) counted
    )
    FROM (
        SELECT workspace_id, min(id) AS id
        FROM procrastinate_jobs JOIN tickets ON args ->> 'ticket' = ticket::text
        WHERE status = 'todo' GROUP BY workspace_id, queue_name
    ) oldest JOIN procrastinate_jobs job USING (id)
""")
_HOLDER = Prepared(sa.select(*_HELD).where(_ITS))
_VOID = Prepared(tickets.delete().where(_ITS).returning(*_HELD))
_NODE = sa.bindparam("node", type_=sa.Uuid)
_NOT_ANOTHERS = ~tickets.c.taken | (tickets.c.node_id == _NODE)
# A worker that was taken for dead must join again first, or its run could get no lease.
_HAS_JOINED = sa.exists().where(nodes.c.id == _NODE)
_TAKE = Prepared(
    tickets.update()
    .where(_THIS, _NOT_ANOTHERS, _HAS_JOINED)
    .values(node_id=_NODE, taken=True)
    .returning(tickets.c.taken)
)
_MAY_TAKE = sa.select(tickets.c.ticket).where(_THIS, _NOT_ANOTHERS)
_LAST_SEQS = (
    sa.select(tickets.c.ticket, sessions.c.last_seq)
    .join(sessions)
    .where(tickets.c.session_id == sa.any_(_IDS))
)
_GIVE_UP = Prepared(tickets.delete().where(_THIS))
_LOCK = sa.select(sessions.c.runnable).where(sessions.c.id == _SESSION).with_for_update(key_share=True)
_LOCK_FREE = Prepared(
    sa.select(sessions.c.id, sessions.c.runnable)
    .where(sessions.c.id == sa.any_(_IDS))
    .with_for_update(key_share=True, skip_locked=True)
)
_TICKETS = sa.select(tickets.c.session_id, *_HELD)
_HOLDERS = Prepared(_TICKETS.where(tickets.c.session_id == sa.any_(_IDS)))
_VOID_ALL = Prepared(tickets.delete().where(tickets.c.session_id == sa.any_(_IDS)))
_HAS_JOB = sa.exists().where(jobs.table.c.args["ticket"].astext == sa.cast(tickets.c.ticket, sa.Text))
_ABANDONED = Prepared(
    sa.union_all(
        _TICKETS.where(tickets.c.node_id.is_not(None), tickets.c.node_id.not_in(sa.select(nodes.c.id))),
        _TICKETS.where(~_HAS_JOB, ~tickets.c.taken),
        sa.select(sessions.c.id, sa.null(), sa.null(), sa.null()).where(
            sessions.c.runnable, ~sa.exists().where(tickets.c.session_id == sessions.c.id)
        ),
    )
)


class Holder(NamedTuple):
    node_id: UUID | None
    number: UUID
    taken: bool


def queues_of(node_id: UUID) -> tuple[str, str]:
    """For the sessions that a worker has leased: the ordinary queue, and the crowded one."""
    return str(node_id), f"{node_id}:crw"  # a longer name would not fit in its notifications' channel


def issue(tx: Tx, session_id: UUID, *, after_crash: bool = False) -> bool:
    """False if the session has a ticket already."""
    number = uuid4()
    issued = tx.first(_ISSUE, {"session": session_id, "number": number})
    if issued:
        leased_to, others = issued
        ordinary, crowded = queues_of(leased_to) if leased_to else (ORDINARY, CROWDED)
        queue = ordinary if others < FEW_RUNS else crowded
        named = {"session": str(session_id), "ticket": str(number), "after_crash": after_crash}
        jobs.defer(tx, TASK, queue, priority=_priority(others), **named)
    return bool(issued)


def held_back(tx: Tx) -> dict[int, int]:
    """Each workspace's oldest waiting job, with the better priority that its few runs at work now earn it.

    With the priority that it was given in a burst, it would wait for as long as later jobs kept coming.
    """
    oldest = tx.execute(_OLDEST_WAITING)
    return {job: _priority(at_work) for job, given, at_work in oldest if _priority(at_work) > given}


def _priority(runs: int) -> int:
    """Coarse steps keep a workspace's own runs in their order while its backlog wavers."""
    return -runs.bit_length()


def holder(tx: Tx, session_id: UUID) -> Holder | None:
    row = tx.first(_HOLDER, {"session": session_id})
    return Holder(*row) if row else None


def void(tx: Tx, session_id: UUID) -> Holder | None:
    row = tx.first(_VOID, {"session": session_id})
    return Holder(*row) if row else None


def take(tx: Tx, session_id: UUID, number: UUID, node_id: UUID) -> bool:
    """After a crash of the database, two workers may have been given the same job. The first keeps it."""
    return bool(tx.run(_TAKE, {"session": session_id, "number": number, "node": node_id}))


def give_up(tx: Tx, session_id: UUID, number: UUID) -> None:
    tx.run(_GIVE_UP, {"session": session_id, "number": number})


def settle(tx: Tx, session_id: UUID, number: UUID, node_id: UUID, *, pass_on: bool) -> bool:
    """For a job whose runner has returned. False if the job must go on, since there is more to do."""
    runnable = tx.scalar(_LOCK, {"session": session_id})
    if not tx.scalar(_MAY_TAKE, {"session": session_id, "number": number, "node": node_id}):
        return True
    if runnable and not pass_on:
        return False
    give_up(tx, session_id, number)
    if runnable:
        issue(tx, session_id)
    return True


def last_seqs(tx: Tx, session_ids: list[UUID]) -> dict[UUID, int]:
    """Of those of the sessions that have a ticket, by that ticket."""
    return dict(tx.execute(_LAST_SEQS, {"ids": session_ids}).tuples().all())


def held_by(tx: Tx, node_id: UUID, numbers: Collection[UUID]) -> dict[UUID, Holder | None]:
    """By session: the tickets that the worker has taken or is to get, and those of `numbers` nobody has."""
    waiting = ~tickets.c.taken & (tickets.c.ticket == sa.any_(_IDS))
    found = tx.execute(_TICKETS.where((tickets.c.node_id == node_id) | waiting), {"ids": list(numbers)})
    return {row.session_id: Holder(*row[1:]) for row in found}


def abandoned(tx: Tx) -> dict[UUID, Holder | None]:
    """The sessions that nobody will work on, with the tickets that they were left with."""
    return {row.session_id: row.ticket and Holder(*row[1:]) for row in tx.run(_ABANDONED, {})}


def reissue(tx: Tx, left: Mapping[UUID, Holder | None], *, after_crash: bool) -> None:
    """Passes over a ticket that was taken or replaced since it was found, or whose session is locked."""
    runnable = dict(tx.run(_LOCK_FREE, {"ids": list(left)}))
    found = {row.session_id: Holder(*row[1:]) for row in tx.run(_HOLDERS, {"ids": list(runnable)})}
    unchanged = [session_id for session_id in runnable if found.get(session_id) == left[session_id]]
    tx.run(_VOID_ALL, {"ids": unchanged})
    for session_id in unchanged:
        if runnable[session_id]:
            # Even if it was never taken: a worker can die of reading the log, before it takes the ticket.
            issue(tx, session_id, after_crash=after_crash and left[session_id] is not None)
