"""Compares the job queue with the tickets that wait for a worker, and finds what needs repair."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa
from procrastinate.jobs import Job, Status

from roost.db.database import Tx
from roost.runtime.cluster.jobs import JobQueue
from roost.runtime.cluster.tables import nodes, tickets
from roost.runtime.cluster.tickets import TASK, BySession, Holder, priority

_WAITING = sa.select(tickets).where(~tickets.c.taken)
_RUNNING = sa.select(tickets.c.workspace_id, sa.func.count()).where(tickets.c.taken).group_by("workspace_id")


class Repairs(NamedTuple):
    without_job: BySession  # tickets whose job is gone, as when a worker fetched it and died
    of_dead_workers: list[Job]  # in queues that nobody will read again
    new_priorities: list[tuple[Job, int]]


def inspect(tx: Tx, queue: JobQueue) -> Repairs:
    """The order of the reads matters: a ticket is committed with its job, and a job after its worker."""
    waiting = {str(row.ticket): row for row in tx.execute(_WAITING)}
    jobs = queue.list_all()
    alive = set(tx.execute(sa.select(nodes.c.id)).scalars())
    running = dict(tx.execute(_RUNNING).tuples().all()) if waiting else {}

    by_ticket = {str(job.task_kwargs["ticket"]): job for job in jobs if job.task_name == TASK}
    queued = [(job, waiting[ticket].workspace_id) for ticket, job in by_ticket.items() if ticket in waiting]
    # `JobQueue.set_priority` leaves a job failed if it is cut short.
    half_changed = [(job, job.priority) for job in jobs if job.status == Status.FAILED.value]
    return Repairs(
        without_job={
            row.session_id: Holder(row.node_id, row.ticket, row.taken)
            for ticket, row in waiting.items()
            if ticket not in by_ticket
        },
        of_dead_workers=[job for job in jobs if (owner := _owner(job.queue)) and owner not in alive],
        new_priorities=[*half_changed, *_promotions(queued, running)],
    )


def _promotions(queued: Iterable[tuple[Job, UUID]], running: Mapping[UUID, int]) -> Iterator[tuple[Job, int]]:
    """Each workspace's oldest job in each queue, if the workspace's running runs earn it a better priority.

    With the low priority that it got in a burst, it would wait for as long as later jobs kept coming.
    """
    oldest: dict[tuple[UUID, str], Job] = {}
    for job, workspace_id in queued:
        if job.status == Status.TODO.value:
            oldest.setdefault((workspace_id, job.queue), job)
    for (workspace_id, _), job in oldest.items():
        if (earned := priority(running.get(workspace_id, 0))) > job.priority:
            yield job, earned


def _owner(queue: str) -> UUID | None:
    """The name of a worker's own queue begins with its id."""
    try:
        return UUID(queue.partition(":")[0])
    except ValueError:
        return None
