"""A session that plays a recording to a model. Calls are answered as they are made, so none starts."""

from collections.abc import Sequence

from roost.engine.changes import result, run_id
from roost.engine.private_rows import ExchangeBegun, Row
from roost.engine.replay.recording import RecordedCall
from roost.engine.state import Replay, State
from roost.engine.turns import Text
from roost.protocol import events

NOT_RECORDED = "This call gave no result: the conversation is a replay, and the original made no such call."


def answer(state: State, call: events.ToolCall, earlier: Sequence[Row]) -> events.ToolResult:
    """The nth call of a tool with the same arguments gets the nth result, or else the last."""
    assert state.replay
    replies = (reply for exchange in state.replay.recording.exchanges for reply in exchange.replies)
    same = [
        each for reply in replies for each in reply.calls if each.content is not None and _is_same(each, call)
    ]
    if not same:
        return result(state, call.call_id, [Text(NOT_RECORDED)], True)
    made = (*state.replay.calls, *(row for row in earlier if isinstance(row, events.ToolCall)))
    recorded = same[min(sum(_is_same(each, call) for each in made), len(same) - 1)]
    return events.ToolResult(
        run_id=run_id(state), call_id=call.call_id, content=recorded.content or [], is_error=recorded.is_error
    )


def begin(replay: Replay, new_run_id: str) -> list[Row]:
    """A run for the next exchange, if there is one."""
    if replay.begun == len(replay.recording.exchanges):
        return []
    messages = _next_messages(replay, new_run_id, steers=False)
    return [ExchangeBegun(), events.RunQueued(run_id=new_run_id), *messages]


def after_calls(replay: Replay, run: str) -> list[Row]:
    """What happened to the original after as many replies: more messages, or the end of its log."""
    current, *later = replay.recording.exchanges[replay.begun - 1 : replay.begun + 1]
    if replay.replies + 1 < len(current.replies) or not current.replies[-1].calls:
        return []
    return (
        [ExchangeBegun(), *_next_messages(replay, run, steers=True)]
        if later
        else [events.RunCompleted(run_id=run)]
    )


def _next_messages(replay: Replay, run: str, *, steers: bool) -> list[Row]:
    return [
        events.MessageUser(run_id=run, source="steer" if steers or index else "client", **dict(recorded))
        for index, recorded in enumerate(replay.recording.exchanges[replay.begun].messages)
    ]


def _is_same(one: RecordedCall | events.ToolCall, other: events.ToolCall) -> bool:
    return one.name == other.name and one.arguments == other.arguments
