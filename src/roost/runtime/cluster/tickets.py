"""Which job may work on a session. Each change is made with the session's row locked.

An append that wakes a resting session issues a ticket and queues its job. One that finds a ticket only
nudges its holder. So a job is harmless once its ticket has been replaced, however late or often it runs.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.log.tables import sessions
from roost.runtime.cluster import jobs
from roost.runtime.cluster.tables import nodes, tickets

TASK = "run"
ORDINARY, CROWDED = "runs", "crowded"  # the queues that any worker takes from
FEW_RUNS = 4  # a workspace with this many tickets has its next runs queued as crowded
MOST_COUNTED = 128

_SESSION = sa.bindparam("session", type_=sa.Uuid)
_NODE = sa.bindparam("node", type_=sa.Uuid)
_IDS = sa.bindparam("ids", type_=postgresql.ARRAY(sa.Uuid))

_OF_SESSION = tickets.c.session_id == _SESSION
_OF_SESSIONS = tickets.c.session_id == sa.any_(_IDS)
_THIS_TICKET = _OF_SESSION & (tickets.c.ticket == sa.bindparam("number"))
_NOT_TAKEN_BY_ANOTHER = ~tickets.c.taken | (tickets.c.node_id == _NODE)
# A worker that was taken for dead must join again first, or its run could get no lease.
_HAS_JOINED = sa.exists().where(nodes.c.id == _NODE)

_HOLDER = tickets.c.node_id, tickets.c.ticket, tickets.c.taken
_TICKETS = sa.select(tickets.c.session_id, *_HOLDER)
_RUNNABLE = sa.select(sessions.c.id, sessions.c.runnable).where(sessions.c.id == sa.any_(_IDS))
_ABANDONED = sa.union_all(
    _TICKETS.where(tickets.c.node_id.is_not(None), tickets.c.node_id.not_in(sa.select(nodes.c.id))),
    sa.select(sessions.c.id, sa.null(), sa.null(), sa.null()).where(
        sessions.c.runnable, ~sa.exists().where(tickets.c.session_id == sessions.c.id)
    ),
)

# Every turn runs these three.
_ISSUE = Prepared(
    sa.text(f"""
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
)
_TAKE = Prepared(
    tickets.update()
    .where(_THIS_TICKET, _NOT_TAKEN_BY_ANOTHER, _HAS_JOINED)
    .values(node_id=_NODE, taken=True)
    .returning(tickets.c.taken)
)
_GIVE_UP = Prepared(tickets.delete().where(_THIS_TICKET))


class Holder(NamedTuple):
    """A ticket. Until it is taken, `node_id` is the worker that has the session's lease, if any has."""

    node_id: UUID | None
    number: UUID
    taken: bool


BySession = Mapping[UUID, Holder | None]


def queues_of(node_id: UUID | None) -> tuple[str, str]:
    """The ordinary and the crowded queue: of the sessions that a worker has leased, or of all others."""
    if node_id is None:
        return ORDINARY, CROWDED
    return str(node_id), f"{node_id}:crw"  # a longer name would not fit in the name of a NOTIFY channel


def priority(runs: int) -> int:
    """For a workspace with this many runs. The steps are coarse, so that its own runs stay in order."""
    return -min(runs, MOST_COUNTED).bit_length()


def issue(tx: Tx, session_id: UUID, *, after_crash: bool = False) -> bool:
    """Also queues the ticket's job. False if the session has a ticket already."""
    number = uuid4()
    issued = tx.first(_ISSUE, {"session": session_id, "number": number})
    if issued:
        leased_to, others = issued
        ordinary, crowded = queues_of(leased_to)
        queue = ordinary if others < FEW_RUNS else crowded
        arguments = {"session": str(session_id), "ticket": str(number), "after_crash": after_crash}
        # A run that was cut off has waited for a lease already, so no later job may go before it.
        jobs.defer(tx, TASK, queue, priority(0 if after_crash else others), **arguments)
    return bool(issued)


def take(tx: Tx, session_id: UUID, number: UUID, node_id: UUID) -> bool:
    """Two workers may be given the same job, as after a crash of the database. The first keeps it."""
    return bool(tx.run(_TAKE, {"session": session_id, "number": number, "node": node_id}))


def give_up(tx: Tx, session_id: UUID, number: UUID) -> None:
    tx.run(_GIVE_UP, {"session": session_id, "number": number})


def holder(tx: Tx, session_id: UUID) -> Holder | None:
    row = tx.execute(sa.select(*_HOLDER).where(_OF_SESSION), {"session": session_id}).first()
    return Holder(*row) if row else None


def revoke(tx: Tx, session_id: UUID) -> Holder | None:
    deletion = tickets.delete().where(_OF_SESSION).returning(*_HOLDER)
    row = tx.execute(deletion, {"session": session_id}).first()
    return Holder(*row) if row else None


def finish(tx: Tx, session_id: UUID, number: UUID, node_id: UUID, *, pass_on: bool) -> bool:
    """For a worker whose runner has returned. False if the worker must go on, since there is more to do.

    With `pass_on`, what is left to do is queued for another worker instead.
    """
    session = tx.execute(_RUNNABLE.with_for_update(key_share=True), {"ids": [session_id]}).first()
    still_its_own = sa.select(tickets.c.ticket).where(_THIS_TICKET, _NOT_TAKEN_BY_ANOTHER)
    if not session or not tx.scalar(
        still_its_own, {"session": session_id, "number": number, "node": node_id}
    ):
        return True
    if session.runnable and not pass_on:
        return False
    give_up(tx, session_id, number)
    if session.runnable:
        issue(tx, session_id)
    return True


def reissue(tx: Tx, found: BySession, *, after_crash: bool) -> None:
    """Replaces the tickets. Skips one that has changed since it was found, or whose session is locked."""
    unlocked = _RUNNABLE.with_for_update(key_share=True, skip_locked=True)
    runnable = dict(tx.execute(unlocked, {"ids": list(found)}).tuples().all())
    current = _by_session(tx.execute(_TICKETS.where(_OF_SESSIONS), {"ids": list(runnable)}))
    unchanged = [session_id for session_id in runnable if current.get(session_id) == found[session_id]]
    tx.execute(tickets.delete().where(_OF_SESSIONS), {"ids": unchanged})
    for session_id in unchanged:
        if runnable[session_id]:
            # Even if it was never taken: a worker can crash while it reads the log, before it takes it.
            issue(tx, session_id, after_crash=after_crash and found[session_id] is not None)


def last_seqs(tx: Tx, session_ids: list[UUID]) -> dict[UUID, int]:
    """By ticket, where the session's log ends. Sessions that have no ticket are left out."""
    query = sa.select(tickets.c.ticket, sessions.c.last_seq).join(sessions).where(_OF_SESSIONS)
    return dict(tx.execute(query, {"ids": session_ids}).tuples().all())


def held_by(tx: Tx, node_id: UUID, fetched: Collection[UUID] = ()) -> BySession:
    """The tickets that the worker has taken or is to get, and those of `fetched` that nobody has taken."""
    waiting = ~tickets.c.taken & (tickets.c.ticket == sa.any_(_IDS))
    query = _TICKETS.where((tickets.c.node_id == node_id) | waiting)
    return _by_session(tx.execute(query, {"ids": list(fetched)}))


def abandoned(tx: Tx) -> BySession:
    """The sessions whose ticket is a dead worker's, and those that have work to do and no ticket."""
    return _by_session(tx.execute(_ABANDONED))


def _by_session(rows: Iterable[Any]) -> BySession:
    return {row.session_id: row.ticket and Holder(*row[1:]) for row in rows}
