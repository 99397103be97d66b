"""The changes that people make to calls that wait for approval, and to which tools ask for it."""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime

from roost.engine.actor import Actor
from roost.engine.changes import DENIED, result, run_id
from roost.engine.records import Row
from roost.engine.state import AwaitingApproval, State
from roost.engine.tools import Tool
from roost.engine.turns import Text
from roost.engine.waits import reasons
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.errors import Conflict, InvalidRequest, NotFound
from roost.protocol.sessions import Allow, Deny

MAX_EDITED_BYTES = 256 * 1024

Check = Callable[[Tool, JsonObject], list[str]]  # how the arguments break the tool's schema


def args_hash(arguments: JsonObject) -> str:
    return hashlib.sha256(_canonical(arguments)).hexdigest()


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
        return [denied, result(state, call_id, [Text(reasons.told(DENIED, decision.message))], False)]
    tool = state.tool(call.name)
    assert tool, "the tool list does not change while a call is open"
    if (edited := decision.arguments) is not None and _canonical(edited) != _canonical(call.arguments):
        _check_edited(tool, edited, check)
        resolved = resolved.model_copy(update={"arguments": edited, "args_hash": args_hash(edited)})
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
    """For the model, at the start of the call's result."""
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


def _canonical(arguments: JsonObject) -> bytes:
    return json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
