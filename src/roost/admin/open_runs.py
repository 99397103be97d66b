"""Ending the runs that are open in a restored database, since the original may have continued them."""

import asyncio
from collections.abc import Sequence
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.engine import changes
from roost.engine.private_rows import Row
from roost.engine.state import Answered, State, Wait
from roost.engine.turns import Text
from roost.features.volumes import records as volume_records
from roost.log.append import Log
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.tables import sessions
from roost.protocol import events

RUN_ENDED = (
    "This run was open in the backup from which the server was restored. It may have gone on after the "
    "backup was made, so check what it did before you retry it."
)
OUTCOME_UNKNOWN = (
    "Outcome unknown: the server was restored from a backup in which this call was open. It may or may not "
    "have run after that backup, and so may later calls. Check before repeating any."
)


def after_restore(engine: sa.Engine, *, resume_runs: bool = False) -> int:
    """Returns how many runs were ended."""
    return asyncio.run(_prepare(engine, resume_runs))


async def _prepare(engine: sa.Engine, resume_runs: bool) -> int:
    database = Database(engine)
    log = Log(database, queue_run=lambda *_: None, publish=lambda *_: None)

    def work(tx: Tx) -> Sequence[UUID]:
        volume_records.mark_all_stale(tx)  # a backup reads their files later than the database
        active = sa.select(sessions.c.id).filter_by(status="active").where(SESSION_IS_KEPT)
        return [] if resume_runs else tx.execute(active).scalars().all()

    def end(session_id: UUID, tx: Tx) -> bool:
        return bool(log.take_over(tx, session_id, _end_run).rows)

    try:
        return sum([await log.write(each, partial(end, each)) for each in await database.write(work)])
    finally:
        await database.close()


def _end_run(state: State) -> list[Row]:
    """Even a call that was still to be approved, or still to be made, may have run in the original."""
    if not state.run:
        return []
    rows: list[Row] = []
    for call in state.calls:
        if isinstance(call.stage, Wait) and call.stage.runs_elsewhere:
            rows += call.stage.stop(state, call)
        elif not isinstance(call.stage, Answered):
            rows.append(changes.result(state, call.id, [Text(OUTCOME_UNKNOWN)], True))
    return [*rows, events.RunFailed(run_id=state.run.id, code="restored", error=RUN_ENDED)]
