"""Every way that a log grows: from a state and something that happened, to the rows that record it.

The append path calls these inside its transaction, with the session locked, so each check here is
atomic with the rows that it returns.
"""

from collections.abc import Sequence

from roost.engine.actor import SYSTEM, Actor
from roost.engine.context import backlog
from roost.engine.records import CallStarted, Row, ToolsListed
from roost.engine.state import Answered, AwaitingInput, Call, Dispatched, Ready, State
from roost.engine.tools import Tool
from roost.engine.turns import Content, Image, Text, said_in
from roost.protocol import events
from roost.protocol.errors import Conflict
from roost.protocol.forms import Expired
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
DENIED = "A person denied this call. It was not run."
UNFINISHED = "The run ended while this call waited for a person's answer."
UNDELIVERED: dict[events.ClientFailure, str] = {
    "ack_timeout": "The app did not take this call in time.",
    "result_timeout": "The app gave no result in time.",
    "client_gone": "The app left before it gave a result.",
    "run_gone": "The run ended before the app gave a result.",
}
MAY_HAVE_RUN = "Outcome unknown: it may or may not have taken effect. Check before repeating it."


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
    """`images` are those of the attachments that the model is shown. A fork's copy needs no room."""
    if state.replay:
        raise Conflict("This session is a replay, so it takes no messages. Fork it to go on from it.")
    said = events.MessageUser(
        run_id=state.run.id if state.run else new_run_id,
        message=Message(role="user", content=_blocks([Text(text), *images] if text.strip() else images)),
        source="steer" if state.run else "client",
        attachments=list(attachments),
        sent_by=by.id,
        sent_by_name=by.name,
    )
    if not is_copy:
        backlog.check_room(state, said_in(said))
    return [said] if state.run else [events.RunQueued(run_id=new_run_id), said]


def retry(state: State, failed_run_id: str, new_run_id: str, by: Actor) -> list[Row]:
    """A failed run leaves the model owing a reply, and every call answered. So a bare run is enough."""
    if state.failed_run_id != failed_run_id:
        raise Conflict("Only a session's latest run can be retried, and only if it failed.")
    return [
        events.RunQueued(run_id=new_run_id, retry_of=failed_run_id, retried_by=by.id, retried_by_name=by.name)
    ]


def claim(state: State) -> list[Row]:
    """A runner takes over. Whoever started the calls that are still running is gone."""
    if state.run and not state.run.started:
        return [events.RunStarted(run_id=state.run.id)]
    return [row for call in state.calls for row in answer(state, call.id, [Text(INTERRUPTED)], True)]


def list_tools(state: State, tools: tuple[Tool, ...], problems: tuple[str, ...]) -> list[Row]:
    news = (problem for problem in problems if problem not in state.tool_problems)
    return [
        ToolsListed(tools=tools, problems=problems),
        *(events.Problem(run_id=run_id(state), message=problem) for problem in news),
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
    """The result of a running call. If its tool gave up on a form, that is closed first."""
    call = state.call(call_id)
    if not call or not call.is_running:
        return []
    closed = events.InputResolved(run_id=run_id(state), call_id=call_id, resolution=Expired())
    answered = result(state, call_id, content, is_error).model_copy(update={"kept": kept})
    return [closed, answered] if isinstance(call.stage, AwaitingInput) else [answered]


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
            case Answered():
                pass
            case Dispatched():
                rows += undelivered(state, call, "run_gone")
            case AwaitingInput(asker="agent"):
                rows.append(result(state, call.id, [Text(UNFINISHED)], True))
            case _:
                began = call.is_running or call.memo is not None
                rows.append(result(state, call.id, [Text(ABANDONED if began else NEVER_RAN)], True))
    return rows


def undelivered(state: State, call: Call, reason: events.ClientFailure) -> list[Row]:
    """An app may run a call without an ack, so even then its outcome is unknown."""
    assert isinstance(call.stage, Dispatched)
    return [
        events.ClientToolFailed(
            run_id=run_id(state), call_id=call.id, client_id=call.stage.app_id, reason=reason
        ),
        result(state, call.id, [Text(f"{UNDELIVERED[reason]} {MAY_HAVE_RUN}")], True),
    ]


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
