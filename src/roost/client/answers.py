"""A person's side of a run: deciding approvals and answering forms."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from roost.client.endpoint import Endpoint, given
from roost.client.sync_async import M
from roost.protocol.base import JsonObject
from roost.protocol.events import ApprovalRequested, ApprovalResolved, InputRequested, InputResolved


@dataclass(frozen=True, slots=True)
class Allow:
    """Allows a call with other arguments, or its tool for the rest of the session, or both."""

    arguments: Mapping[str, object] | None = None
    for_session: bool = False
    on_behalf_of: str | None = None  # the person for whom you decide


@dataclass(frozen=True, slots=True)
class Deny:
    """Denies a call, with a reason for the model."""

    message: str | None = None
    on_behalf_of: str | None = None


@dataclass(frozen=True, slots=True)
class Decline:
    """Declines a form, with a reason for the model."""

    message: str | None = None


class _Special(Enum):
    UNSUPPORTED = "unsupported"


UNSUPPORTED = _Special.UNSUPPORTED
"""The answer to a question whose widget you cannot show."""

Answers = Mapping[str, object]  # by question id. None skips a question
OnApproval = Callable[[ApprovalRequested], bool | Allow | Deny | Awaitable[bool | Allow | Deny | None] | None]
OnForm = Callable[[InputRequested], Answers | Decline | Awaitable[Answers | Decline | None] | None]


async def decide(session: Endpoint[M], call_id: str, decision: object) -> ApprovalResolved:
    # Nothing but True and Allow allow, so that a stray "no" cannot.
    match decision:
        case True:
            body: JsonObject = {"decision": "allow"}
        case Allow(arguments, for_session, person):
            scope = "session" if for_session else None
            body = given(decision="allow", arguments=arguments, scope=scope, on_behalf_of=person)
        case False:
            body = {"decision": "deny"}
        case Deny(message, person):
            body = given(decision="deny", message=message, on_behalf_of=person)
        case _:
            raise TypeError(
                f"Decide with True, False, Allow, Deny or None, not with {type(decision).__name__}."
            )
    return await (session / "approvals" / call_id).post(ApprovalResolved, body)


async def fill_in(session: Endpoint[M], call_id: str, reply: object) -> InputResolved:
    match reply:
        case Decline(message):
            body = {"type": "declined", "data": given(message=message)}
        case Mapping():
            answers = [{"question_id": name, "outcome": _outcome(value)} for name, value in reply.items()]
            body = {"type": "submitted", "data": {"answers": answers}}
        case _:
            raise TypeError(f"Answer a form with a dict, Decline or None, not with {type(reply).__name__}.")
    return await (session / "inputs" / call_id).post(InputResolved, body)


def _outcome(value: object) -> JsonObject:
    if value is None or value is UNSUPPORTED:
        return {"type": "skipped" if value is None else "unsupported"}
    return {"type": "answered", "data": {"value": value}}
