"""What the current task is working on, for every log line and span that it causes."""

from contextvars import ContextVar
from typing import NamedTuple
from uuid import UUID


class Ids(NamedTuple):
    request_id: str | None = None
    session_id: UUID | str | None = None
    run_id: str | None = None


# Each request and each session's runner has a task of its own, so nothing needs to be reset.
current: ContextVar[Ids] = ContextVar("ids", default=Ids())  # noqa: B039  # immutable


def enter_request(request_id: str, session_id: str | None) -> None:
    current.set(Ids(request_id, session_id))


def enter_run(session_id: UUID, run_id: str) -> None:
    current.set(Ids(None, session_id, run_id))
