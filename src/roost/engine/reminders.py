"""Notes that tell the model what is wrong with its replies. People are not shown them."""

from dataclasses import replace

from roost.engine.state import State
from roost.engine.turns import Text, Turn, UserTurn

# `is_reminder` knows a logged note by its text, so it must go on knowing any wording that was released.
NO_REPLY = Text(
    "[Note from the system: nothing arrived from you after the input above. A call that has a result "
    "above is finished, so do not repeat it. Answer in words, or make the next call if you need one.]"
)
REPEATING = Text(
    "[Note from the system: you have made the same call several times and got the same result each time. "
    "Do something else, or tell the person what you are waiting for or what is in the way. "
    "If you go on repeating it, you will be stopped.]"
)


def has(state: State, note: Text) -> bool:
    return any(note in message.parts for message in state.unread)


def is_reminder(turn: Turn) -> bool:
    """Whether it only stands where a person's message would."""
    return isinstance(turn, UserTurn) and all(part in (NO_REPLY, REPEATING) for part in turn.parts)


def added(state: State, seq: int, note: Text) -> State:
    """The note comes after all that was sent, so the next request extends the last."""
    if not state.unread:
        return state._replace(unread=(UserTurn(seq, (note,)),))
    last = state.unread[-1]  # a turn of its own would be out of order with messages that are deferred
    return state._replace(unread=(*state.unread[:-1], replace(last, parts=(*last.parts, note))))
