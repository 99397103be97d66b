"""The rows for a model's reply: its message, what happens to each call, and perhaps the run's end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from roost.engine.changes import result, run_id
from roost.engine.private_rows import KeptPart, ReplyKept, Row
from roost.engine.replay import replay
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import Reply, ReplyPart, Text, Thinking, ToolUse
from roost.engine.waits import app_calls, approvals, forms
from roost.engine.waits.approvals import ConditionResult
from roost.protocol import events
from roost.protocol.forms import Form
from roost.protocol.messages import (
    Block,
    Message,
    StopReason,
    TextBlock,
    TextData,
    ThinkingBlock,
    ThinkingData,
    Timing,
    TokenUsage,
    ToolCallBlock,
    ToolCallData,
)

# Why a call's arguments are not acceptable, the form that they describe, or whether they need approval.
Verdict = str | Form | ConditionResult


@dataclass(frozen=True, slots=True)
class ModelOutput:
    """What one model call produced."""

    model: str
    model_call_id: str
    seen_seq: int
    parts: tuple[ReplyPart, ...]
    verdicts: Mapping[int, Verdict]  # by position in `parts`
    stop_reason: StopReason
    usage: TokenUsage
    timing: Timing
    fallback: events.FallbackUsed | None = None


@dataclass(frozen=True, slots=True)
class Deadlines:
    """For the waits that a reply's calls open."""

    approval: datetime
    form: datetime
    ack: datetime


def call_id(model_call_id: str, index: int) -> str:
    """Roost's own id for a call, because providers repeat theirs. It is known before the reply ends."""
    return f"call_{model_call_id.replace('-', '')[-20:]}_{index:03}"


def offered(state: State, model_name: str) -> Tool | None:
    return next((tool for tool in state.tools if tool.model_name == model_name), None)


def full_name(state: State, model_name: str) -> str:
    tool = offered(state, model_name)
    return tool.name if tool else model_name


def reply(state: State, output: ModelOutput, deadlines: Deadlines) -> list[Row]:
    blocks = [_block(state, output, index, part) for index, part in enumerate(output.parts)]
    rows: list[Row] = [
        events.MessageAssistant(
            run_id=run_id(state),
            message=Message(
                role="assistant", content=blocks, model=output.model, model_call_id=output.model_call_id
            ),
            seen_seq=output.seen_seq,
            usage=output.usage,
            stop_reason=output.stop_reason,
            timing=output.timing,
            fallback=output.fallback,
        )
    ]
    uses = {index: part for index, part in enumerate(output.parts) if isinstance(part, ToolUse)}
    if uses or any(part.opaque is not None for part in output.parts):
        rows.append(_kept(state, output.parts))
    for index, use in uses.items():
        own_id = call_id(output.model_call_id, index)
        rows += _open_call(state, own_id, use, output.verdicts.get(index), deadlines, rows)
    if not uses and all(message.seq <= output.seen_seq for message in state.backlog):
        rows.append(events.RunCompleted(run_id=run_id(state)))
    if state.replay:
        next_run_id = output.model_call_id  # a unique id, which a pure function cannot make
        rows += (
            replay.after_calls(state.replay, run_id(state))
            if uses
            else replay.begin(state.replay, next_run_id)
        )
    return rows


def _block(state: State, output: ModelOutput, index: int, part: ReplyPart) -> Block:
    match part:
        case Text():
            return TextBlock(data=TextData(text=part.text))
        case Thinking():
            return ThinkingBlock(data=ThinkingData(thinking=part.text, redacted=part.redacted))
        case ToolUse():
            own_id, name = call_id(output.model_call_id, index), full_name(state, part.name)
            return ToolCallBlock(data=ToolCallData(id=own_id, name=name, arguments=part.arguments))


def _kept(state: State, parts: tuple[ReplyPart, ...]) -> ReplyKept:
    """A provider gets its own call id back unless it used that id before. Then it gets ours."""
    earlier = (part for turn in state.history if isinstance(turn, Reply) for part in turn.parts)
    taken = {""} | {part.provider_id for part in earlier if isinstance(part, ToolUse)}
    kept = []
    for part in parts:
        if isinstance(part, ToolUse):
            # A name that the model made up may be one that its provider then refuses in a history.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", part.name[:64]) or "unnamed"
            provider_id = None if part.provider_id in taken else part.provider_id
            kept.append(KeptPart(provider_id=provider_id, name=name, opaque=part.opaque))
            taken.add(part.provider_id)
        else:
            kept.append(KeptPart(opaque=part.opaque))
    return ReplyKept(parts=tuple(kept))


def _open_call(
    state: State, own_id: str, use: ToolUse, verdict: Verdict | None, deadlines: Deadlines, earlier: list[Row]
) -> list[Row]:
    """Logs the call, and then refuses it, opens a wait, or leaves it ready to start."""
    run, tool = run_id(state), offered(state, use.name)
    called = events.ToolCall(
        run_id=run, call_id=own_id, name=full_name(state, use.name), arguments=use.arguments
    )
    if tool is None:
        names = ", ".join(tool.model_name for tool in state.tools if tool.policy != "deny") or "none"
        verdict = f'There is no tool named "{use.name}". Your tools are: {names}.'
    elif tool.policy == "deny":
        verdict = "The agent's policy forbids this tool. It was not run."
    elif use.fault:
        verdict = use.fault
    if tool is None or isinstance(verdict, str):
        return [called, result(state, own_id, [Text(str(verdict))], True)]
    if state.replay:
        return [called, replay.answer(state, called, earlier)]
    if isinstance(verdict, Form):
        return [called, forms.request(state, own_id, verdict, deadlines.form)]
    if tool.from_app:
        return [called, app_calls.dispatch(state, own_id, tool, use.arguments, deadlines.ack)]
    if tool.policy == "require_approval":
        return approvals.request(state, called, tool, verdict, deadlines.approval)
    return [called]
