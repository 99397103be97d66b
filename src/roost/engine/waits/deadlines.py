"""The deadlines of a session's open waits, of whatever kind."""

from datetime import datetime

from roost.engine.private_rows import Row
from roost.engine.state import Call, State, Wait

WaitKey = tuple[str, str]  # the call's id, and the wait's kind


def of(state: State) -> dict[WaitKey, datetime]:
    return {(call.id, wait.kind): wait.expires_at for call, wait in state.waits}


def changed(before: State, after: State) -> dict[WaitKey, datetime | None]:
    """The deadlines that are new or have moved, and None for each wait that has ended."""
    old, new = of(before), of(after)
    return {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}


def overdue(state: State, now: datetime) -> list[tuple[Call, Wait]]:
    return [(call, wait) for call, wait in state.waits if wait.expires_at <= now]


def expire(state: State, now: datetime) -> list[Row]:
    return [row for call, wait in overdue(state, now) for row in wait.expire(state, call)]
