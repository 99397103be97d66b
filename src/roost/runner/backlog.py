"""Getting unread messages to the model, whole and in order."""

from functools import partial

from roost.db.database import Database
from roost.engine.context import backlog, window
from roost.engine.records import InputRestored
from roost.log.log import Fenced
from roost.log.reads import message_at
from roost.runner.claim import Claim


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
