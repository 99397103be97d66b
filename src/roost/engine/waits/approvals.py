"""The wait for a person to allow or deny a call, and allowances, which let a tool run without asking."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from roost.engine.actor import Actor
from roost.engine.changes import NEVER_RAN, result, run_id
from roost.engine.private_rows import Row
from roost.engine.state import Call, State, Wait
from roost.engine.tools import Tool
from roost.engine.turns import Text
from roost.engine.waits import refusals
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.errors import Conflict, InvalidRequest, NotFound
from roost.protocol.sessions import Allow, Deny

MAX_EDITED_BYTES = 256 * 1024
UNDECIDED = "Nobody answered the request for approval in time. The call was not run."

Check = Callable[[Tool, JsonObject], list[str]]  # how the arguments break the tool's schema


@dataclass(frozen=True, slots=True)
class AwaitingApproval(Wait):
    kind = "approval"
    waiting_for = "approval"
    expiry_audit_action = "approval_expired"

    def expire(self, state: State, call: Call) -> list[Row]:
        denied = events.ApprovalResolved(run_id=run_id(state), call_id=call.id, decision="deny")
        return [denied, result(state, call.id, [Text(UNDECIDED)], False)]

    def stop(self, state: State, call: Call) -> list[Row]:
        return [result(state, call.id, [Text(NEVER_RAN)], True)]


@dataclass(frozen=True, slots=True)
class ConditionResult:
    """Whether the condition of a tool's rule asks for approval of one call."""

    condition: str
    asks: bool
    problem: str | None = None  # why it could not be evaluated


def request(
    state: State, call: events.ToolCall, tool: Tool, condition: ConditionResult | None, expires_at: datetime
) -> list[Row]:
    """Logs a call of a tool that needs approval, and asks unless a condition or an allowance waives that."""
    if condition and not condition.asks:
        return [call.model_copy(update={"waived_by": "condition"})]
    if state.is_allowed(tool):
        return [call.model_copy(update={"waived_by": "allowance"})]
    requested = events.ApprovalRequested(
        run_id=call.run_id,
        call_id=call.call_id,
        server=tool.server,
        tool=tool.tool,
        arguments=call.arguments,
        args_hash=_hash(call.arguments),
        expires_at=expires_at,
        condition=condition.condition if condition else None,
        condition_error=condition.problem if condition else None,
    )
    return [call, requested]


def resolve(
    state: State,
    call_id: str,
    decision: Allow | Deny,
    check: Check,
    now: datetime,
    by: Actor,
) -> list[Row]:
    call = state.call(call_id)
    if not call or not isinstance(call.stage, AwaitingApproval) or call.stage.expires_at <= now:
        raise Conflict(
            "This approval is settled: it was already decided, its time ran out, or its run ended."
        )
    resolved = events.ApprovalResolved(
        run_id=run_id(state),
        call_id=call_id,
        decision=decision.decision,
        resolved_by=by.id,
        resolved_by_name=by.name,
        on_behalf_of=decision.on_behalf_of,
    )
    if isinstance(decision, Deny):
        denied = resolved.model_copy(update={"deny_message": decision.message})
        return [
            denied,
            result(state, call_id, [Text(refusals.told(refusals.DENIED, decision.message))], False),
        ]
    tool = state.tool(call.name)
    assert tool, "the tool list does not change while a call is open"
    if (edited := decision.arguments) is not None and _canonical(edited) != _canonical(call.arguments):
        _check_edited(tool, edited, check)
        resolved = resolved.model_copy(update={"arguments": edited, "args_hash": _hash(edited)})
    if decision.scope == "call" or state.is_allowed(tool):
        return [resolved]
    granted = events.AllowanceGranted(
        allowance_id=call_id,
        server=tool.server,
        tool=tool.tool,
        granted_by=by.id,
        granted_by_name=by.name,
        on_behalf_of=decision.on_behalf_of,
    )
    return [resolved, granted]


def edit_note(arguments: JsonObject) -> Text:
    """Tells the model, at the start of the call's result, which arguments were used."""
    written = json.dumps(arguments, ensure_ascii=False)
    return Text(f"[A person changed the arguments of this call before allowing it. They became: {written}]")


def revoke(state: State, allowance_id: str, by: Actor) -> list[Row]:
    for granted in state.allowances:
        if granted.allowance_id == allowance_id:
            return [revocation(granted, by)]
    raise NotFound("This session has no such allowance. It may have been revoked already.")


def revocation(granted: events.AllowanceGranted, by: Actor) -> events.AllowanceRevoked:
    which = granted.model_dump(include={"allowance_id", "server", "tool"})
    return events.AllowanceRevoked(**which, revoked_by=by.id, revoked_by_name=by.name)


def _check_edited(tool: Tool, arguments: JsonObject, check: Check) -> None:
    if len(_canonical(arguments)) > MAX_EDITED_BYTES:
        raise InvalidRequest(f"arguments: may be at most {MAX_EDITED_BYTES} bytes of JSON.")
    if faults := check(tool, arguments):
        raise InvalidRequest(f"The arguments do not fit the tool's schema. {'; '.join(faults)}")


def _hash(arguments: JsonObject) -> str:
    return hashlib.sha256(_canonical(arguments)).hexdigest()


def _canonical(arguments: JsonObject) -> bytes:
    return json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
