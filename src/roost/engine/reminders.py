"""Notes that tell the model what is wrong with its replies. People are not shown them."""

from dataclasses import replace

from roost.engine.state import State
from roost.engine.turns import Results, Text, UserTurn, parts_of

NO_REPLY = Text(
    "[Note from the system: your reply to this had no answer, or its tool call did not arrive. "
    "Make the call that you need, or answer in words.]"
)
REPEATING = Text(
    "[Note from the system: you have made the same call several times and got the same result each time. "
    "Do something else, or tell the person what you are waiting for or what is in the way. "
    "If you go on repeating it, you will be stopped.]"
)


def has(state: State, note: Text) -> bool:
    return any(note in parts_of(turn) for turn in state.unread[-1:] or state.history[-1:])


def added(state: State, note: Text) -> State:
    """The note joins the last turn that the model has yet to answer, so no cached or signed turn changes."""
    if state.unread:
        last = state.unread[-1]
        noted = UserTurn(last.seq, (*last.parts, note), last.whole_size)
        return state._replace(unread=(*state.unread[:-1], noted))
    if not (state.history and isinstance(turn := state.history[-1], Results)):
        return state
    *others, result = turn.results
    results = Results(turn.seq, (*others, replace(result, parts=(*result.parts, note))))
    size = state.history_bytes + results.size - turn.size
    return state._replace(history=(*state.history[:-1], results), history_bytes=size)
