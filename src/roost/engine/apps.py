"""The apps of a session: joining, changing their tools and leaving, and the limits on those."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from pydantic_core import to_json

from roost.engine.private_rows import Row
from roost.engine.state import App, State
from roost.engine.waits.app_calls import AwaitingApp
from roost.protocol import events
from roost.protocol.clients import ClientTool, NewClient
from roost.protocol.errors import Conflict, InvalidRequest, NotFound

MAX_APPS = 16
MAX_NAME_CHARS = 32
MAX_LIVE_BYTES = 512 * 1024  # of the tools of a session's live apps
# Over a session's life, since each registration and each list of tools stays in its log.
MAX_REGISTRATIONS = 2000
MAX_CHANGES = 20_000
MAX_LOGGED_BYTES = 32 * 1024 * 1024


def check_size(tools: Sequence[ClientTool]) -> int:
    if (size := _declared_bytes(tools)) > MAX_LIVE_BYTES:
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


def leave(state: State, app_id: str, reason: events.LeavingReason) -> list[Row]:
    rows: list[Row] = [events.ClientLeft(client_id=live(state, app_id).id, reason=reason)]
    for call, wait in state.waits:
        if isinstance(wait, AwaitingApp) and wait.app_id == app_id:
            rows += wait.fail(state, call, "client_gone")
    return rows


def registered(state: State, event: events.ClientRegistered) -> State:
    """For `fold`."""
    app = App(event.client_id, event.name, event.lifetime, tuple(event.tools), _declared_bytes(event.tools))
    state = _count_declaration(state, app.size)
    return state._replace(apps=(*state.apps, app), app_names=state.app_names | {event.name})


def tools_updated(state: State, event: events.ClientToolsUpdated) -> State:
    """For `fold`."""
    tools, size = tuple(event.tools), _declared_bytes(event.tools)
    apps = (replace(app, tools=tools, size=size) if app.id == event.client_id else app for app in state.apps)
    return _count_declaration(state, size)._replace(apps=tuple(apps))


def _count_declaration(state: State, size: int) -> State:
    return state._replace(app_bytes=state.app_bytes + size, app_changes=state.app_changes + 1)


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


def _declared_bytes(tools: Sequence[ClientTool]) -> int:
    """The size of an app's tools as JSON."""
    return len(to_json(list(tools)))
