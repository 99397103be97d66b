"""Every way that a log grows: from a state and something that happened, to the rows that record it.

The append path calls these inside its transaction, with the session locked, so each check here is
atomic with the rows that it returns.
"""

from collections.abc import Sequence
from datetime import datetime

from roost.engine.records import CallStarted, Row, ToolsListed
from roost.engine.state import Answered, Asking, Ready, Started, State
from roost.engine.tools import Tool
from roost.engine.turns import Content, Text
from roost.protocol import events
from roost.protocol.errors import Conflict
from roost.protocol.messages import Block, ImageBlock, ImageData, Message, TextBlock, TextData
from roost.protocol.sessions import Allow, Deny

INTERRUPTED = (
    "Outcome unknown: the server restarted while this call was running. It may or may not have taken "
    "effect, and it was not run again. Check before repeating it."
)
ABANDONED = (
    "Outcome unknown: the run ended while this call was running. It may or may not have taken effect. "
    "Check before repeating it."
)
NEVER_RAN = "The run ended before this call started. It was not run."
DENIED = "A person denied this call. It was not run."
EXPIRED = "Nobody answered the request for approval in time. The call was not run."


def accept(state: State, text: str, new_run_id: str) -> list[Row]:
    message = Message(role="user", content=[TextBlock(data=TextData(text=text))])
    if state.run:
        return [events.MessageUser(run_id=state.run.id, message=message, source="steer")]
    return [
        events.RunQueued(run_id=new_run_id),
        events.MessageUser(run_id=new_run_id, message=message, source="client"),
    ]


def claim(state: State) -> list[Row]:
    """A runner takes over. Whoever started the calls that are still running is gone."""
    if state.run and not state.run.started:
        return [events.RunStarted(run_id=state.run.id)]
    return [result(state, call.id, [Text(INTERRUPTED)], True) for call in state.calls_that_are(Started)]


def list_tools(state: State, tools: tuple[Tool, ...], problems: tuple[str, ...]) -> list[Row]:
    news = (problem for problem in problems if problem not in state.tool_problems)
    return [
        ToolsListed(tools=tools, problems=problems),
        *(events.Problem(run_id=run_id(state), message=problem) for problem in news),
    ]


def start_calls(state: State) -> list[Row]:
    return [CallStarted(call_id=call.id) for call in state.calls_that_are(Ready)]


def answer(state: State, call_id: str, content: Sequence[Content], is_error: bool) -> list[Row]:
    call = state.call(call_id)
    return [result(state, call_id, content, is_error)] if call and isinstance(call.stage, Started) else []


def resolve(
    state: State, call_id: str, decision: Allow | Deny, now: datetime, by: str, by_name: str | None
) -> list[Row]:
    call = state.call(call_id)
    if not call or not isinstance(call.stage, Asking) or call.stage.expires_at <= now:
        raise Conflict(
            "This approval is settled: it was already decided, its time ran out, or its run ended."
        )
    reason = decision.message if isinstance(decision, Deny) else None
    resolved = events.ApprovalResolved(
        run_id=run_id(state),
        call_id=call_id,
        decision=decision.decision,
        deny_message=reason,
        resolved_by=by,
        resolved_by_name=by_name,
    )
    if isinstance(decision, Allow):
        return [resolved]
    told = f"{DENIED} Their reason: {reason}" if reason and reason.strip() else DENIED
    return [resolved, result(state, call_id, [Text(told)], False)]


def expire(state: State, now: datetime) -> list[Row]:
    rows: list[Row] = []
    for call in state.calls:
        if isinstance(call.stage, Asking) and call.stage.expires_at <= now:
            rows.append(events.ApprovalResolved(run_id=run_id(state), call_id=call.id, decision="deny"))
            rows.append(result(state, call.id, [Text(EXPIRED)], False))
    return rows


def cancel(state: State) -> list[Row]:
    return [*_close_calls(state), events.RunCancelled(run_id=state.run.id)] if state.run else []


def fail(state: State, code: events.FailureCode, error: str) -> list[Row]:
    if not state.run:
        return []
    return [*_close_calls(state), events.RunFailed(run_id=state.run.id, code=code, error=error)]


def _close_calls(state: State) -> list[Row]:
    """Providers refuse a history in which a call has no result, so no run ends with one."""
    return [
        result(state, call.id, [Text(ABANDONED if isinstance(call.stage, Started) else NEVER_RAN)], True)
        for call in state.calls
        if not isinstance(call.stage, Answered)
    ]


def run_id(state: State) -> str:
    assert state.run
    return state.run.id


def result(state: State, call_id: str, content: Sequence[Content], is_error: bool) -> events.ToolResult:
    blocks: list[Block] = [
        TextBlock(data=TextData(text=part.text))
        if isinstance(part, Text)
        else ImageBlock(data=ImageData(media_type=part.media_type, sha256=part.sha256))
        for part in content
    ]
    return events.ToolResult(run_id=run_id(state), call_id=call_id, content=blocks, is_error=is_error)
