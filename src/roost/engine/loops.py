"""Notices a model that makes the same calls again and again, and gets the same results."""

import re
from datetime import timedelta
from itertools import filterfalse

from roost.engine import changes, reminders
from roost.engine.private_rows import ModelReminded, Row
from roost.engine.state import State
from roost.engine.turns import Reply, Results, Text, ToolUse
from roost.protocol.events import ToolResult

LONGEST_CYCLE = 3  # in replies: a model may also go back and forth between calls
LEAST_WAIT = timedelta(seconds=10)

# A result that was cut names its own call, which makes it no different from the one before.
_CALL_ID = re.compile(r"call_[0-9a-f]{20}_\d{3}")

Round = tuple[Reply, Results]


def with_result(state: State, result: ToolResult) -> State:
    """A model that sleeps and then looks again is waiting for something, so a slow success is no repeat."""
    if result.is_error or not state.replied_at or result.created_at - state.replied_at < LEAST_WAIT:
        return state
    return state._replace(waited_seq=result.seq)


def interrupt(state: State, limit: int) -> list[Row]:
    """Before a model call: a note for the model from half of `limit` repeats on, and at `limit` a failure."""
    rounds = _rounds(state, limit * LONGEST_CYCLE)
    repeats = max(_repeats(rounds, length) for length in range(1, LONGEST_CYCLE + 1))
    if repeats >= limit:
        name = _calls(rounds[0])[0][0]
        error = (
            f'The model called "{name}" {repeats} times with the same arguments and the same result, and '
            "went on when it was told to stop. Send a message to go on. If it must repeat a call that "
            "often, have the administrator raise ROOST_MAX_REPEATED_CALLS."
        )
        return changes.fail(state, "tool_loop", error)
    if repeats >= max(limit // 2, 2) and not reminders.has(state, reminders.REPEATING):
        return [ModelReminded(text=reminders.REPEATING.text)]
    return []


def _rounds(state: State, most: int) -> list[Round]:
    """This run's replies and their results since a person last wrote or a call waited, the newest first."""
    rounds: list[Round] = []
    if state.run and all(map(reminders.is_reminder, state.backlog)):
        turns = filterfalse(reminders.is_reminder, reversed(state.history))
        for _, results, reply in zip(range(min(most, state.run.model_calls)), turns, turns, strict=False):
            if (
                not (isinstance(reply, Reply) and isinstance(results, Results))
                or reply.seq < state.waited_seq
            ):
                break
            rounds.append((reply, results))
    return rounds


def _repeats(rounds: list[Round], length: int) -> int:
    """How many times in a row the newest `length` rounds have happened."""
    matched = 0
    for newer, older in zip(rounds, rounds[length:], strict=False):
        if _calls(newer) != _calls(older) or _outcomes(newer) != _outcomes(older):
            break
        matched += 1
    return 1 + matched // length


def _calls(each: Round) -> list[tuple[str, object]]:
    return [(part.name, part.arguments) for part in each[0].parts if isinstance(part, ToolUse)]


def _outcomes(each: Round) -> list[object]:
    return [
        _CALL_ID.sub("", part.text) if isinstance(part, Text) else part
        for result in each[1].results
        for part in result.parts
    ]
