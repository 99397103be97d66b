"""Which of an agent's models wrote each reply, so that a model gets back only its own signed blocks.

A model is known by its position: 0 for the agent's first model, and from 1 for its fallbacks.
"""

import hashlib
import re
from bisect import bisect_right
from dataclasses import replace

from roost.engine.state import State
from roost.engine.turns import Reply, Results, Thinking, ToolUse, Turn
from roost.protocol.config import Config
from roost.protocol.events import MessageAssistant

FIRST = 0
NOBODY = -1  # stands for a model that refused its own blocks

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # what every format takes as a call's id


def position_of(reply: MessageAssistant) -> int:
    return reply.fallback.index + 1 if reply.fallback else FIRST


def config_for(config: Config, position: int) -> Config:
    """The agent's config, with the model at this position as its `model`."""
    if position == FIRST:
        return config
    return config.model_copy(update={"model": config.fallbacks[position - 1].model})


def with_reply(state: State, reply: MessageAssistant) -> State:
    position = position_of(reply)
    if position == state.writers[-1][1]:
        return state
    return state._replace(writers=(*state.writers, (reply.seq, position)))


def disowned(state: State, position: int) -> State:
    """The model no longer gets the blocks that it has written so far. The other models still get theirs."""
    return state._replace(writers=tuple((seq, NOBODY if at == position else at) for seq, at in state.writers))


def turns_for(state: State, turns: list[Turn], position: int) -> list[Turn]:
    """The turns as one model is sent them.

    A turn always looks the same to the same model, whoever writes later. So its signatures, which cover all
    that came before them, and its prompt cache are still good when it returns.
    """
    if state.writers == ((0, position),):
        return turns
    starts = [seq for seq, _ in state.writers]
    shown, is_foreign = [], False
    for turn in turns:
        if isinstance(turn, Reply):  # its results follow it, and must keep its ids
            is_foreign = state.writers[bisect_right(starts, turn.seq) - 1][1] != position
        shown.append(_portable(turn) if is_foreign else turn)
    return shown


def _portable(turn: Turn) -> Turn:
    match turn:
        case Reply():
            parts = tuple(
                ToolUse(_portable_id(part.provider_id), part.name, part.arguments)
                if isinstance(part, ToolUse)
                else replace(part, opaque=None)
                for part in turn.parts
                if not isinstance(part, Thinking)
            )
            return turn if parts == turn.parts else replace(turn, parts=parts)
        case Results():
            results = tuple(
                replace(each, provider_id=_portable_id(each.provider_id)) for each in turn.results
            )
            return turn if results == turn.results else replace(turn, results=results)
        case _:
            return turn


def _portable_id(provider_id: str) -> str:
    """Some gateways pack a signature into a call's id, and OpenAI refuses an id that long."""
    if _PORTABLE_ID.fullmatch(provider_id):
        return provider_id
    return "call_" + hashlib.sha256(provider_id.encode()).hexdigest()[:24]
