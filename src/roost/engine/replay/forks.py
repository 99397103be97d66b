"""How a fork's log ends, after the rows that it shares with its original."""

from collections.abc import Iterable

from roost.engine import changes
from roost.engine.actor import Actor
from roost.engine.fold import fold
from roost.engine.private_rows import ReplyKept, Row, ThinkingDropped
from roost.engine.state import Answered, State
from roost.engine.waits import approvals
from roost.protocol import events


def rows_to_copy(
    state: State, message: events.MessageUser | events.MessageAssistant, later: Iterable[Row]
) -> list[Row]:
    """`message` if it is a reply, and the later rows of the calls open at it. `state` is from before it."""
    rows: list[Row] = [message] if isinstance(message, events.MessageAssistant) else []
    state = fold(state, rows)
    for row in later:
        ends_reply = isinstance(row, ReplyKept | events.RunCompleted) and rows and row.seq == rows[-1].seq + 1
        call = state.call(getattr(row, "call_id", ""))
        if ends_reply or (call and not isinstance(call.stage, Answered)):
            rows.append(row)
            state = fold(state, [row])
        elif not state.calls:
            break
    return rows


def closing_rows(state: State, forked: events.SessionForked, *, same_version: bool) -> list[Row]:
    """Leaves nothing open: the original's run, calls, apps and allowances all end in the fork."""
    by = Actor(forked.forked_by, forked.forked_by_name)
    return [
        *changes.cancel(state, by),
        *(events.ClientLeft(client_id=app.id, reason="departed") for app in state.apps),
        *(approvals.revocation(each, by) for each in state.allowances),
        *([] if same_version else [ThinkingDropped()]),  # it was signed under another prompt or model
        forked,
    ]
