"""The wait for an app to run a call. The app first acknowledges the call, and then sends its result."""

from dataclasses import dataclass
from datetime import datetime

from roost.engine.changes import result, run_id
from roost.engine.private_rows import Row
from roost.engine.state import Call, State, Wait
from roost.engine.tools import Tool
from roost.engine.turns import Text
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientResult
from roost.protocol.errors import Conflict

_FAILURES: dict[events.ClientFailure, str] = {
    "ack_timeout": "The app did not take this call in time.",
    "result_timeout": "The app gave no result in time.",
    "client_gone": "The app left before it gave a result.",
    "run_gone": "The run ended before the app gave a result.",
}
_MAY_HAVE_RUN = "Outcome unknown: it may or may not have taken effect. Check before repeating it."


@dataclass(frozen=True, slots=True)
class AwaitingApp(Wait):
    """The deadline is for the ack until there is one, and then for the result."""

    app_id: str
    ack: events.ClientToolAcked | None = None

    runs_elsewhere = True

    @property
    def kind(self) -> str:
        return self.app_id

    def expire(self, state: State, call: Call) -> list[Row]:
        return self.fail(state, call, "result_timeout" if self.ack else "ack_timeout")

    def stop(self, state: State, call: Call) -> list[Row]:
        return self.fail(state, call, "run_gone")

    def fail(self, state: State, call: Call, reason: events.ClientFailure) -> list[Row]:
        """An app may run a call without an ack, so the outcome is unknown even if there was none."""
        failed = events.ClientToolFailed(
            run_id=run_id(state), call_id=call.id, client_id=self.app_id, reason=reason
        )
        return [failed, result(state, call.id, [Text(f"{_FAILURES[reason]} {_MAY_HAVE_RUN}")], True)]


def dispatch(state: State, call_id: str, tool: Tool, arguments: JsonObject, ack_by: datetime) -> Row:
    """The app may have left, or changed its tools, while the model was writing."""
    app = next((app for app in state.apps if app.server == tool.server), None)
    if app and any(offered.name == tool.tool for offered in app.tools):
        return events.ClientToolDispatched(
            run_id=run_id(state),
            call_id=call_id,
            client_id=app.id,
            tool=tool.tool,
            arguments=arguments,
            expires_at=ack_by,
        )
    if app:
        names = ", ".join(offered.name for offered in app.tools) or "none"
        text = f"The app no longer offers this tool, so it did not run. Its tools are now: {names}."
    else:
        text = "The app that offered this tool has left, so it did not run."
    return result(state, call_id, [Text(text)], True)


def ack(state: State, call_id: str, now: datetime, result_by: datetime) -> list[Row]:
    """A second ack changes nothing."""
    call, wait = _open_call(state, call_id, now)
    acked = events.ClientToolAcked(
        run_id=run_id(state), call_id=call.id, client_id=wait.app_id, expires_at=result_by
    )
    return [] if wait.ack else [acked]


def answer(
    state: State, call_id: str, given: ClientResult, now: datetime, kept: events.KeptResult | None = None
) -> list[Row]:
    call, _ = _open_call(state, call_id, now)
    return [result(state, call.id, [Text(given.text)], given.is_error).model_copy(update={"kept": kept})]


def awaits(state: State, app_id: str, call_id: str) -> bool:
    call = state.call(call_id)
    return call is not None and isinstance(call.stage, AwaitingApp) and call.stage.app_id == app_id


def _open_call(state: State, call_id: str, now: datetime) -> tuple[Call, AwaitingApp]:
    call = state.call(call_id)
    if not call or not isinstance(call.stage, AwaitingApp) or call.stage.expires_at <= now:
        raise Conflict("This call is settled: it was already answered, its time ran out, or its run ended.")
    return call, call.stage
