"""Builds the request of a past reply again, byte for byte."""

import asyncio
from dataclasses import replace
from uuid import UUID

from roost.agents import agents
from roost.db.database import Database, Tx
from roost.engine.context import window, writers
from roost.engine.private_rows import RequestVaried
from roost.engine.state import State
from roost.log import reads
from roost.log.rows import decode, next_fork
from roost.log.states import folded_to
from roost.models.client import encode
from roost.protocol.config import Config, Format
from roost.protocol.errors import NotFound
from roost.protocol.events import MessageAssistant
from roost.runner.requests import build
from roost.sessions import queries
from roost.storage.blobs import Blobs


async def rebuild(database: Database, blobs: Blobs, session_id: UUID, seq: int) -> tuple[Format, bytes]:
    """Returns the format and the body of the request that the reply at `seq` answered."""

    def read(tx: Tx) -> tuple[UUID, Config, int, State, RequestVaried]:
        rows = reads.rows(tx, session_id, limit=2, order="desc", before=seq + 1)
        match [decode(row.body) for row in rows]:
            case [MessageAssistant() as reply, before] if reply.seq == seq:
                sender, config = _sender(tx, session_id, seq)
                position = writers.position_of(reply)
                config = writers.config_for(config, position)
                varied = before if isinstance(before, RequestVaried) else None
                state = folded_to(tx, session_id, (varied and varied.built_at_seq) or reply.seen_seq).state
                usual = RequestVaried(max_tokens=window.max_tokens(state, config), refused=())
                return sender, config, position, state, varied or usual
        raise NotFound("This session has no message_assistant with this seq.")

    sender, config, position, state, sent = await reads.in_turn(database, session_id, read)
    request = await build(blobs, session_id, state, config, sent.max_tokens, position)
    request = replace(request, cache_key=str(sender))
    return config.model.format, await asyncio.to_thread(encode, request, frozenset(sent.refused))


def _sender(tx: Tx, session_id: UUID, seq: int) -> tuple[UUID, Config]:
    """The session in which a reply was written, which for a fork's copy of one is the original."""
    if forked := next_fork(tx, session_id, after=seq):
        version = agents.version(tx, forked.from_agent_version_id)
        return forked.logged_in_session_id or forked.from_session_id, version.config
    return session_id, queries.config(tx, session_id)
