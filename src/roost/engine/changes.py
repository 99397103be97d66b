"""The changes to a run. Each takes a state and something that happened, and returns the rows to append.

The append path calls these inside its transaction, with the session locked, so each check here is
atomic with the rows that it returns.
"""

from collections.abc import Sequence

from roost.engine.actor import SYSTEM, Actor
from roost.engine.context import backlog
from roost.engine.private_rows import CallStarted, Row, ToolsListed
from roost.engine.state import Ready, Started, State, Wait
from roost.engine.tools import Tool
from roost.engine.turns import Content, Image, Text, user_turn
from roost.protocol import events
from roost.protocol.errors import Conflict
from roost.protocol.messages import Attachment, Block, ImageBlock, ImageData, Message, TextBlock, TextData

INTERRUPTED = (
    "Outcome unknown: the server restarted while this call was running. It may or may not have taken "
    "effect, and it was not run again. Check before repeating it."
)
ABANDONED = (
    "Outcome unknown: the run ended while this call was running. It may or may not have taken effect. "
    "Check before repeating it."
)
NEVER_RAN = "The run ended before this call started. It was not run."


def accept(
    state: State,
    text: str,
    new_run_id: str,
    attachments: Sequence[Attachment] = (),
    images: Sequence[Image] = (),
    by: Actor = SYSTEM,
    *,
    is_copy: bool = False,
) -> list[Row]:
    """`images` are the attachments that the model sees. A fork's copy is not held to the unread limit."""
    if state.replay:
        raise Conflict("This session is a replay, so it takes no messages. Fork it to go on from it.")
    message = events.MessageUser(
        run_id=state.run.id if state.run else new_run_id,
        message=Message(role="user", content=_blocks([Text(text), *images] if text.strip() else images)),
        source="steer" if state.run else "client",
        attachments=list(attachments),
        sent_by=by.id,
        sent_by_name=by.name,
    )
    if not is_copy:
        backlog.check_room(state, user_turn(message))
    return [message] if state.run else [events.RunQueued(run_id=new_run_id), message]


def retry(state: State, failed_run_id: str, new_run_id: str, by: Actor) -> list[Row]:
    """After a failure every call has a result and a reply is due, so a run with no message is enough."""
    if state.failed_run_id != failed_run_id:
        raise Conflict("Only a session's latest run can be retried, and only if it failed.")
    return [
        events.RunQueued(run_id=new_run_id, retry_of=failed_run_id, retried_by=by.id, retried_by_name=by.name)
    ]


def claim(state: State) -> list[Row]:
    """A runner takes over the session. Any call that is still running has lost its runner, so it fails."""
    if state.run and not state.run.started:
        return [events.RunStarted(run_id=state.run.id)]
    return [row for call in state.calls for row in answer(state, call.id, [Text(INTERRUPTED)], True)]


def list_tools(state: State, tools: tuple[Tool, ...], problems: tuple[str, ...]) -> list[Row]:
    new = (problem for problem in problems if problem not in state.tool_problems)
    return [
        ToolsListed(tools=tools, problems=problems),
        *(events.Problem(run_id=run_id(state), message=problem) for problem in new),
    ]


def start_calls(state: State) -> list[Row]:
    return [CallStarted(call_id=call.id) for call in state.calls_that_are(Ready)]


def answer(
    state: State,
    call_id: str,
    content: Sequence[Content],
    is_error: bool,
    kept: events.KeptResult | None = None,
) -> list[Row]:
    """The result of a running call. If its tool returned during a wait, the wait expires first."""
    call = state.call(call_id)
    if not call or not call.is_running:
        return []
    expired = call.stage.expire(state, call) if isinstance(call.stage, Wait) else []
    return [*expired, result(state, call_id, content, is_error).model_copy(update={"kept": kept})]


def attach(state: State, call_id: str, attachments: Sequence[Attachment]) -> list[Row]:
    call = state.call(call_id)
    if not call or not call.is_running:
        raise Conflict("The call has ended.")
    return [events.AttachmentsAdded(run_id=run_id(state), call_id=call_id, attachments=list(attachments))]


def cancel(state: State, by: Actor = SYSTEM) -> list[Row]:
    if not state.run:
        return []
    cancelled = events.RunCancelled(run_id=state.run.id, cancelled_by=by.id, cancelled_by_name=by.name)
    return [*_close_calls(state), cancelled]


def fail(state: State, code: events.FailureCode, error: str) -> list[Row]:
    if not state.run:
        return []
    return [*_close_calls(state), events.RunFailed(run_id=state.run.id, code=code, error=error)]


def _close_calls(state: State) -> list[Row]:
    """Providers refuse a history in which a call has no result, so no run ends with one."""
    rows: list[Row] = []
    for call in state.calls:
        match call.stage:
            case Wait():
                rows += call.stage.stop(state, call)
            case Ready() if call.memo is None:
                rows.append(result(state, call.id, [Text(NEVER_RAN)], True))
            case Ready() | Started():  # a ready call with a memo ran until it paused for a form
                rows.append(result(state, call.id, [Text(ABANDONED)], True))
    return rows


def run_id(state: State) -> str:
    assert state.run
    return state.run.id


def result(state: State, call_id: str, content: Sequence[Content], is_error: bool) -> events.ToolResult:
    return events.ToolResult(
        run_id=run_id(state), call_id=call_id, content=_blocks(content), is_error=is_error
    )


def _blocks(content: Sequence[Content]) -> list[Block]:
    return [
        TextBlock(data=TextData(text=part.text))
        if isinstance(part, Text)
        else ImageBlock(data=ImageData(media_type=part.media_type, sha256=part.sha256))
        for part in content
    ]
