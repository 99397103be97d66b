"""The change that time makes: every wait ends."""

from datetime import datetime

from roost.engine.changes import result, run_id, undelivered
from roost.engine.records import Row
from roost.engine.state import AwaitingApproval, AwaitingInput, Dispatched, State
from roost.engine.turns import Text
from roost.engine.waits import forms
from roost.protocol import events
from roost.protocol.forms import Expired

UNDECIDED = "Nobody answered the request for approval in time. The call was not run."


def expire(state: State, now: datetime) -> list[Row]:
    rows: list[Row] = []
    for call in state.calls:
        match call.stage:
            case AwaitingApproval(expires_at=at) if at <= now:
                rows.append(events.ApprovalResolved(run_id=run_id(state), call_id=call.id, decision="deny"))
                rows.append(result(state, call.id, [Text(UNDECIDED)], False))
            case AwaitingInput(expires_at=at) if at <= now:
                rows += forms.settle(state, call, Expired())
            case Dispatched(expires_at=at, ack=ack) if at <= now:
                rows += undelivered(state, call, "result_timeout" if ack else "ack_timeout")
    return rows
