"""The request for a reply: choosing the unread messages that it carries, and building it from a state."""

import asyncio
from functools import partial
from uuid import UUID

from roost.db.database import Database
from roost.engine import model_view
from roost.engine.context import backlog, window, writers
from roost.engine.private_rows import InputRestored
from roost.engine.state import State
from roost.engine.turns import Image, Turn, parts_of
from roost.log.append import Fenced
from roost.log.reads import message_at
from roost.models.call import Request
from roost.models.images import crowded_out
from roost.protocol.config import Config
from roost.runner.claim import Claim
from roost.storage.blobs import Blobs


async def build(
    blobs: Blobs, session_id: UUID, state: State, config: Config, max_tokens: int, position: int
) -> Request:
    """The same state always gives the same request, so a past one can be built again.

    `config` is that of the model at `position` among the agent's models.
    """
    turns = writers.turns_for(state, model_view.turns(state), position)
    images, left_out = await _images(blobs, session_id, turns)
    return Request(
        model=config.model,
        system_prompt=config.system_prompt,
        tools=model_view.tools(state),
        turns=turns,
        images=images,
        crowded_out=left_out,
        max_tokens=max_tokens,
        cache_key=str(session_id),
    )


async def _images(blobs: Blobs, session_id: UUID, turns: list[Turn]) -> tuple[dict[str, bytes], int]:
    """The images that the request will carry, and how many older ones it has no room for."""
    parts = (part for turn in turns if not turn.is_plain for part in parts_of(turn))
    digests = [part.sha256 for part in parts if isinstance(part, Image)]
    if not digests:
        return {}, 0
    left_out = crowded_out(await blobs.image_sizes(session_id, digests))
    shown = list(set(digests[left_out:]))
    found = await asyncio.gather(*(blobs.image(session_id, each) for each in shown))
    return {digest: data for digest, data in zip(shown, found, strict=True) if data is not None}, left_out


async def choose_batch(database: Database, claim: Claim, config: Config) -> None:
    """Leaves in `claim.state.unread` only the messages that fit one request, each with its whole text."""
    while True:
        if window.batch(claim.state, config):
            await claim.append(partial(window.batch, config=config))
        if not (seqs := backlog.excerpted(claim.state.unread)):
            return
        await _restore(database, claim, seqs[0])


async def _restore(database: Database, claim: Claim, seq: int) -> None:
    message = await database.read(partial(message_at, session_id=claim.session_id, seq=seq))
    if message is None:
        raise Fenced  # the session was deleted
    await claim.append(lambda _: [InputRestored(message=message)])
