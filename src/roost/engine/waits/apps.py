"""The changes that apps make: joining, leaving, and taking and answering calls."""

from collections.abc import Sequence
from datetime import datetime
from itertools import count

from roost.engine.changes import result, run_id, undelivered
from roost.engine.records import Row
from roost.engine.state import App, Call, Dispatched, State
from roost.engine.tools import Tool, declared_bytes
from roost.engine.turns import Text
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientResult, ClientTool, NewClient
from roost.protocol.errors import Conflict, InvalidRequest, NotFound

MAX_APPS = 16
MAX_NAME_CHARS = 32
MAX_LIVE_BYTES = 512 * 1024  # of the tools of a session's live apps
# Over a session's life, since each registration and each list of tools stays in its log.
MAX_REGISTRATIONS = 2000
MAX_CHANGES = 20_000
MAX_LOGGED_BYTES = 32 * 1024 * 1024


def check_size(tools: Sequence[ClientTool]) -> int:
    if (size := declared_bytes(tools)) > MAX_LIVE_BYTES:
        raise InvalidRequest(f"tools: may be at most {MAX_LIVE_BYTES:,} bytes of JSON.")
    return size


def register(state: State, app_id: str, new: NewClient) -> list[Row]:
    if len(state.apps) >= MAX_APPS:
        raise Conflict(f"A session may have {MAX_APPS} live clients. Delete one first.")
    if len(state.app_names) >= MAX_REGISTRATIONS:
        raise Conflict(f"Clients may join a session {MAX_REGISTRATIONS:,} times. Start a new session.")
    _check_room(state, app_id, new.tools)
    # A name is never used twice, so that a call meant for one app cannot reach another.
    suffixes = (f"-{n}" if n > 1 else "" for n in count(1))
    names = (new.name[: MAX_NAME_CHARS - len(suffix)] + suffix for suffix in suffixes)
    name = next(name for name in names if name not in state.app_names)
    return [events.ClientRegistered(client_id=app_id, name=name, lifetime=new.lifetime, tools=new.tools)]


def live(state: State, app_id: str) -> App:
    for app in state.apps:
        if app.id == app_id:
            return app
    raise NotFound("No such client. It may have left, or its time may have run out.")


def replace_tools(state: State, app_id: str, tools: list[ClientTool]) -> list[Row]:
    _check_room(state, live(state, app_id).id, tools)
    return [events.ClientToolsUpdated(client_id=app_id, tools=tools)]


def _check_room(state: State, app_id: str, tools: Sequence[ClientTool]) -> None:
    size = check_size(tools)
    if size + sum(app.size for app in state.apps if app.id != app_id) > MAX_LIVE_BYTES:
        raise Conflict(
            f"The tools of a session's live clients may come to {MAX_LIVE_BYTES:,} bytes of JSON."
            " Delete a client, or offer fewer tools."
        )
    if state.app_changes >= MAX_CHANGES or state.app_bytes + size > MAX_LOGGED_BYTES:
        raise Conflict(
            f"Over a session's life, clients may declare tools {MAX_CHANGES:,} times, and"
            f" {MAX_LOGGED_BYTES:,} bytes of them. Start a new session."
        )


def leave(state: State, app_id: str, reason: events.LeavingReason) -> list[Row]:
    rows: list[Row] = [events.ClientLeft(client_id=live(state, app_id).id, reason=reason)]
    for call in state.calls:
        if isinstance(call.stage, Dispatched) and call.stage.app_id == app_id:
            rows += undelivered(state, call, "client_gone")
    return rows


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
        left = ", ".join(offered.name for offered in app.tools) or "none"
        told = f"The app no longer offers this tool, so it did not run. Its tools are now: {left}."
    else:
        told = "The app that offered this tool has left, so it did not run."
    return result(state, call_id, [Text(told)], True)


def ack(state: State, call_id: str, now: datetime, result_by: datetime) -> list[Row]:
    """A second ack changes nothing."""
    call, stage = _open_call(state, call_id, now)
    acked = events.ClientToolAcked(
        run_id=run_id(state), call_id=call.id, client_id=stage.app_id, expires_at=result_by
    )
    return [] if stage.ack else [acked]


def answer(
    state: State, call_id: str, given: ClientResult, now: datetime, kept: events.KeptResult | None = None
) -> list[Row]:
    call, _ = _open_call(state, call_id, now)
    return [result(state, call.id, [Text(given.text)], given.is_error).model_copy(update={"kept": kept})]


def awaits(state: State, app_id: str, call_id: str) -> bool:
    call = state.call(call_id)
    return call is not None and isinstance(call.stage, Dispatched) and call.stage.app_id == app_id


def _open_call(state: State, call_id: str, now: datetime) -> tuple[Call, Dispatched]:
    call = state.call(call_id)
    if not call or not isinstance(call.stage, Dispatched) or call.stage.expires_at <= now:
        raise Conflict("This call is settled: it was already answered, its time ran out, or its run ended.")
    return call, call.stage
