"""Getting unread messages to the model, whole and in order."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from uuid import UUID

from roost.engine import backlog, window
from roost.engine.records import InputRestored
from roost.protocol.base import new_id
from roost.protocol.events import MessageUser
from roost.sessions.claim import Claim
from roost.store.database import Database, Tx
from roost.store.log import Fenced, Log
from roost.store.log_reads import rows


@asynccontextmanager
async def resuming_when_full(log: Log, session_id: UUID) -> AsyncIterator[None]:
    """Around sending a message. If it is refused while no run is open, a run is started all the same.

    Otherwise nothing would read the waiting messages, and every later one would be refused too.
    """
    try:
        yield
    except backlog.Full as full:
        if not full.is_being_read:
            resume = partial(backlog.resume, new_run_id=str(new_id()))
            await log.write(session_id, lambda tx: log.append(tx, session_id, resume))
        raise


async def choose_batch(database: Database, claim: Claim) -> None:
    """Leaves in `claim.state.unread` only the messages that fit one request, each with its whole text."""
    while True:
        if window.batch(claim.state, claim.config):
            await claim.append(partial(window.batch, config=claim.config))
        if not (seqs := backlog.excerpted(claim.state.unread)):
            return
        await _restore(database, claim, seqs[0])


async def _restore(database: Database, claim: Claim, seq: int) -> None:
    message = await database.read(partial(message_at, session_id=claim.session_id, seq=seq))
    if message is None:
        raise Fenced  # the session was deleted
    await claim.append(lambda _: [InputRestored(message=message)])


def message_at(tx: Tx, session_id: UUID, seq: int) -> MessageUser | None:
    found = rows(tx, session_id, limit=1, after=seq - 1, before=seq + 1)
    return next((MessageUser.model_validate_json(r.body) for r in found if r.type == "message_user"), None)
