"""The request for a reply: built from a state to call the model, and again for whoever asks to see it."""

import asyncio
from dataclasses import replace
from uuid import UUID

from roost.engine import view, window
from roost.engine.records import RequestVaried
from roost.engine.state import State
from roost.engine.turns import Image, Turn, parts_of
from roost.models.call import Request
from roost.models.client import encode
from roost.models.images import crowded_out
from roost.protocol.config import Config, Format
from roost.protocol.errors import NotFound
from roost.protocol.events import MessageAssistant
from roost.sessions import catalog
from roost.store import log_reads
from roost.store.blobs import Blobs
from roost.store.database import Database, Tx
from roost.store.log import decode, folded_to, next_fork
from roost.workspace import agents


async def build(blobs: Blobs, session_id: UUID, state: State, config: Config, max_tokens: int) -> Request:
    turns = view.turns(state)
    images, left_out = await _images(blobs, session_id, turns)
    return Request(
        model=config.model,
        system_prompt=config.system_prompt,
        tools=view.tools(state),
        turns=turns,
        images=images,
        crowded_out=left_out,
        max_tokens=max_tokens,
        cache_key=str(session_id),
    )


async def rebuild(database: Database, blobs: Blobs, session_id: UUID, seq: int) -> tuple[Format, bytes]:
    """The body that the reply at `seq` answered."""

    def read(tx: Tx) -> tuple[UUID, Config, State, RequestVaried]:
        rows = log_reads.rows(tx, session_id, limit=2, order="desc", before=seq + 1)
        match [decode(row.body) for row in rows]:
            case [MessageAssistant() as reply, before] if reply.seq == seq:
                sender, config = _sender(tx, session_id, seq)
                varied = before if isinstance(before, RequestVaried) else None
                state = folded_to(tx, session_id, (varied and varied.built_at_seq) or reply.seen_seq).state
                usual = RequestVaried(max_tokens=window.max_tokens(state, config), refused=())
                return sender, config, state, varied or usual
        raise NotFound("This session has no message_assistant with this seq.")

    sender, config, state, sent = await database.read(read)
    request = replace(await build(blobs, session_id, state, config, sent.max_tokens), cache_key=str(sender))
    return config.model.format, await asyncio.to_thread(encode, request, frozenset(sent.refused))


def _sender(tx: Tx, session_id: UUID, seq: int) -> tuple[UUID, Config]:
    """The session in which a reply was written, which for a fork's copy of one is the original."""
    if forked := next_fork(tx, session_id, after=seq):
        return forked.logged_in_session_id or forked.from_session_id, agents.version(
            tx, forked.from_agent_version_id
        ).config
    return session_id, catalog.config(tx, session_id)


async def _images(blobs: Blobs, session_id: UUID, turns: list[Turn]) -> tuple[dict[str, bytes], int]:
    """Those that the request will carry, and how many older ones it has no room for."""
    parts = (part for turn in turns if not turn.is_plain for part in parts_of(turn))
    digests = [part.sha256 for part in parts if isinstance(part, Image)]
    if not digests:
        return {}, 0
    left_out = crowded_out(await blobs.image_sizes(session_id, digests))
    shown = list(set(digests[left_out:]))
    found = await asyncio.gather(*(blobs.image(session_id, each) for each in shown))
    return {digest: data for digest, data in zip(shown, found, strict=True) if data is not None}, left_out
