"""Computes a session's state from the rows of its log."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from roost.engine import apps, loops, reminders
from roost.engine.context import backlog, compaction, window, writers
from roost.engine.dates import Dates
from roost.engine.private_rows import (
    CallPaused,
    CallStarted,
    ExchangeBegun,
    InputCut,
    InputDeferred,
    InputRestored,
    InputWithheld,
    KeptPart,
    ModelReminded,
    ReplayPlanned,
    ReplyKept,
    Row,
    ThinkingDropped,
    ToolsListed,
)
from roost.engine.state import (
    Answered,
    Call,
    Ready,
    Replay,
    Run,
    Started,
    State,
)
from roost.engine.turns import (
    Reply,
    ReplyPart,
    Result,
    Results,
    Text,
    Thinking,
    ToolUse,
    Turn,
    UserTurn,
    content_of,
    parts_of,
    unsigned,
    user_turn,
)
from roost.engine.waits import forms
from roost.engine.waits.app_calls import AwaitingApp
from roost.engine.waits.approvals import AwaitingApproval, edit_note
from roost.engine.waits.forms import AwaitingInput
from roost.protocol import events
from roost.protocol.messages import TextBlock, ThinkingBlock, ToolCallBlock

WITHHELD = (Text("[This was left out, because the model provider's content filter refused it.]"),)
EXCERPT_CHARS = 2000  # of an unread message that the state has no room for
MAX_HISTORY_BYTES = 4 * window.MAX_BYTES


def fold(state: State, rows: Iterable[Row]) -> State:
    for row in rows:
        state = _apply(state._replace(seq=row.seq), row)
        if state.replay:
            state = state._replace(replay=_replay_progress(state.replay, row))
    return state


def _apply(state: State, row: Row) -> State:
    match row:  # the commonest rows come first, since each case that does not match takes time
        case events.MessageAssistant():
            return _with_reply(writers.with_reply(state, row), row)
        case ReplyKept():
            return _with_kept_parts(state, row)
        case events.ToolCall():
            return state  # its reply has it already
        case CallStarted():
            return state.with_stage(row.call_id, Started())
        case events.ToolResult():
            state = state._replace(has_kept_results=True) if row.kept else state
            state = loops.with_result(state, row)
            answered = Answered(content_of(row.content), row.is_error)
            return _with_results(state.with_stage(row.call_id, answered))
        case events.RunQueued():
            return state._replace(run=Run(row.run_id), failed_run_id=None)
        case events.RunStarted():
            return state._replace(run=Run(row.run_id, started=True))
        case events.RunFailed():
            return state._replace(run=None, failed_run_id=row.run_id)
        case events.RunCompleted() | events.RunCancelled():
            return state._replace(run=None)
        case events.MessageUser():
            dates = state.dates.with_message(row.seq, _sent_at(state, row))
            return _with_message(state._replace(dates=dates), user_turn(row))
        case events.SessionCreated():
            return state._replace(dates=Dates(row.timezone))
        case InputDeferred():
            return backlog.deferred(state, row)
        case InputRestored():
            return _restored(state, user_turn(row.message))
        case InputCut():
            return window.with_reading_notes(state, row)
        case events.ApprovalRequested():
            return state.with_stage(row.call_id, AwaitingApproval(row.expires_at))
        case events.ApprovalResolved(decision="allow", arguments=None):
            return state.with_stage(row.call_id, Ready())
        case events.ApprovalResolved(decision="allow"):
            return state.with_stage(row.call_id, Ready(), arguments=row.arguments, is_edited=True)
        case events.AllowanceGranted():
            return state._replace(allowances=(*state.allowances, row))
        case events.AllowanceRevoked():
            left = (each for each in state.allowances if each.allowance_id != row.allowance_id)
            return state._replace(allowances=tuple(left))
        case events.InputRequested():
            return state.with_stage(row.call_id, AwaitingInput(row.expires_at, row.request))
        case CallPaused():
            return forms.paused(state, row)
        case events.InputResolved():
            return forms.resumed(state, row)
        case events.ClientToolDispatched():
            return state.with_stage(row.call_id, AwaitingApp(row.expires_at, row.client_id))
        case events.ClientToolAcked():
            return state.with_stage(row.call_id, AwaitingApp(row.expires_at, row.client_id, row))
        case events.ClientRegistered():
            return apps.registered(state, row)
        case events.ClientToolsUpdated():
            return apps.tools_updated(state, row)
        case events.ClientLeft():
            return state._replace(apps=tuple(app for app in state.apps if app.id != row.client_id))
        case ToolsListed():
            state = state if row.tools == state.tools else _without_opaque(state)
            return state._replace(tools=row.tools, tool_problems=row.problems)
        case events.ContextCompacted():
            return _without_opaque(compaction.compacted(_with_dates_restarted(state), row))
        case events.ContextTrimmed():
            return _without_opaque(window.trimmed(_with_dates_restarted(state), row))
        case ReplayPlanned() if state.replay:
            return state._replace(replay=Replay(state.replay.recording.followed_by(row.recording)))
        case ReplayPlanned():
            return state._replace(replay=Replay(row.recording))
        case events.SessionForked():
            return state._replace(replay=None, failed_run_id=None)
        case ThinkingDropped(position=int(position)):
            return writers.disowned(state, position)
        case ThinkingDropped():
            return _without_opaque(state)
        case InputWithheld():
            return _withheld(state, row.through_seq)
        case ModelReminded():
            return reminders.added(state, row.seq, Text(row.text))
        case _:
            return state


def _replay_progress(replay: Replay, row: Row) -> Replay:
    match row:
        case ExchangeBegun():
            return replace(replay, begun=replay.begun + 1, replies=0)
        case events.MessageAssistant():
            return replace(replay, replies=replay.replies + 1)
        case events.ToolCall():
            return replace(replay, calls=(*replay.calls, row))
        case _:
            return replay


def _sent_at(state: State, message: events.MessageUser) -> datetime:
    """A replay's model is told the original's dates, or "tomorrow" would differ between the two."""
    if replay := state.replay:
        return replay.recording.exchanges[replay.begun - 1].messages[-1].sent_at or message.created_at
    return message.created_at


def _with_dates_restarted(state: State) -> State:
    return state._replace(dates=state.dates.restarted())


def _with_message(state: State, message: UserTurn) -> State:
    # Only a log that is older than the limit on unread bytes can pass it. The state then keeps an excerpt,
    # and the whole message is read from the log again before it is sent.
    if message.size > EXCERPT_CHARS and not state.replay and backlog.is_past_byte_limit(state, message):
        short = window.cut_turn(message, EXCERPT_CHARS)
        message = message if short is message else UserTurn(message.seq, short.parts, whole_size=message.size)
    if state.deferred:
        return state._replace(deferred=(*state.deferred, message))
    return state._replace(unread=(*state.unread, message))


def _restored(state: State, whole: UserTurn) -> State:
    return state._replace(unread=tuple(whole if turn.seq == whole.seq else turn for turn in state.unread))


def _with_history(state: State, history: Iterable[Turn]) -> State:
    turns = tuple(history)
    return state._replace(history=turns, history_bytes=sum(turn.size for turn in turns))


def _with_reply(state: State, event: events.MessageAssistant) -> State:
    """The messages that the model saw go before its reply. Those that came while it wrote stay unread."""
    parts: list[ReplyPart] = []
    calls: list[Call] = []
    for block in event.message.content:
        match block:
            case TextBlock(data=text):
                parts.append(Text(text.text))
            case ThinkingBlock(data=thinking):
                parts.append(Thinking(thinking.thinking, thinking.redacted))
            case ToolCallBlock(data=call):
                parts.append(ToolUse(call.id, call.name, call.arguments))
                calls.append(Call(call.id, call.name, call.arguments, Ready()))
    if state.history_bytes > MAX_HISTORY_BYTES:  # only in a log that is older than the limit on a request
        state = _with_history(state, window.newest(state, window.MAX_BYTES))
    read = (message for message in state.unread if message.seq <= event.seen_seq)
    new: tuple[Turn, ...] = (*read, Reply(event.seq, tuple(parts)))
    return state._replace(
        run=state.run and replace(state.run, model_calls=state.run.model_calls + 1),
        history=state.history + new,
        history_bytes=state.history_bytes + sum(turn.size for turn in new),
        unread=tuple(message for message in state.backlog if message.seq > event.seen_seq),
        deferred=(),
        calls=tuple(calls),
        tokens=event.usage.total,
        replied_at=event.created_at,
    )


def _last_reply(state: State) -> Reply:
    reply = state.history[-1]
    assert isinstance(reply, Reply)
    return reply


def _with_kept_parts(state: State, record: ReplyKept) -> State:
    def restore(part: ReplyPart, kept: KeptPart) -> ReplyPart:
        if isinstance(part, ToolUse):
            return ToolUse(
                kept.provider_id or part.provider_id, kept.name or part.name, part.arguments, kept.opaque
            )
        return replace(part, opaque=kept.opaque)

    reply = _last_reply(state)
    parts = tuple(restore(part, kept) for part, kept in zip(reply.parts, record.parts, strict=True))
    whole = Reply(reply.seq, parts)
    size = state.history_bytes + whole.size - reply.size
    return state._replace(history=(*state.history[:-1], whole), history_bytes=size)


def _with_results(state: State) -> State:
    """Once every call is answered, the results join the history together, in the order of the calls."""
    answers = [call.stage for call in state.calls if isinstance(call.stage, Answered)]
    if len(answers) < len(state.calls):
        return state
    uses = (part for part in _last_reply(state).parts if isinstance(part, ToolUse))
    results = (
        Result(use.provider_id, (*_edit_note(call), *answer.parts), answer.is_error)
        for use, call, answer in zip(uses, state.calls, answers, strict=True)
    )
    turn = Results(state.seq, tuple(results))
    size = state.history_bytes + turn.size
    return state._replace(history=(*state.history, turn), history_bytes=size, calls=())


def _edit_note(call: Call) -> list[Text]:
    """The model's own call stays as it wrote it, since a provider may have signed that."""
    return [edit_note(call.arguments)] if call.is_edited else []


def _withheld(state: State, through_seq: int) -> State:
    """The filter does not say which part it refused, so a note replaces all that no reply has seen."""
    history = state.history
    if _summary_is_suspect(state):
        state = state._replace(
            summary=tuple(UserTurn(turn.seq, (turn.parts[0], *WITHHELD)) for turn in state.summary),
        )
    if history and isinstance(last := history[-1], Results):
        noted = tuple(replace(result, parts=WITHHELD) for result in last.results)
        history = (*history[:-1], Results(last.seq, noted))
    unread = (UserTurn(turn.seq, WITHHELD) if turn.seq <= through_seq else turn for turn in state.unread)
    return _with_history(state._replace(unread=tuple(unread)), history)


def _summary_is_suspect(state: State) -> bool:
    """Withholding the input did not help, and the summary has never passed the filter either."""
    last_reply = max((turn.seq for turn in state.history if isinstance(turn, Reply)), default=0)
    untried = any(message.seq > last_reply for message in state.summary)
    new_results: list[UserTurn | Results] = [turn for turn in state.history[-1:] if isinstance(turn, Results)]
    return untried and any(WITHHELD[0] in parts_of(turn) for turn in [*new_results, *state.unread])


def _without_opaque(state: State) -> State:
    """Drops signed blocks. A provider accepts one only with the same tools and turns that came before it."""
    history = (
        Reply(turn.seq, tuple(replace(part, opaque=unsigned(part.opaque)) for part in turn.parts))
        if isinstance(turn, Reply) and any(part.opaque is not None for part in turn.parts)
        else turn
        for turn in state.history
    )
    return _with_history(state, history)
