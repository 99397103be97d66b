"""The audit entry of a request that was refused for a missing permission."""

from collections.abc import Mapping
from contextlib import suppress
from uuid import UUID

from fastapi import Request

from roost.http.dependencies import services_of
from roost.identity import audit
from roost.identity.audit_names import AuditTerms
from roost.identity.callers import Denied

_PARTICIPLES = {"get": "read", "set": "set", "send": "sent", "cancel": "cancelled", "try": "tried"}
# The path parameter `agent_id` names an `agent`. These break that rule.
_KINDS = {"provider": "model_provider", "token": "session_token"}


async def record(request: Request, denied: Denied) -> None:
    """In a write of its own, since the request's was rolled back."""
    services, caller, subject = services_of(request), request.scope["auth"], _subject(request)
    action = attempt_of(request.scope["route"].name, services[AuditTerms].actions)
    await services.database.write(lambda tx: audit.record_denial(tx, caller, action, subject, denied))


def attempt_of(route_name: str, exceptions: Mapping[str, str]) -> str:
    """A route named `delete_agent` attempts `agent_deleted`."""
    verb, _, noun = route_name.partition("_")
    participle = _PARTICIPLES.get(verb, verb.removesuffix("e") + "ed")
    return exceptions.get(route_name, f"{noun}_{participle}")


def _subject(request: Request) -> audit.Subject | None:
    """The innermost resource of the path."""
    for name, value in reversed(request.path_params.items()):
        if name.endswith("_id") and name not in (
            "call_id",
            "attachment_id",
            "run_id",
            "allowance_id",
            "delivery_id",
        ):
            with suppress(ValueError):
                noun = name.removesuffix("_id")
                return _KINDS.get(noun, noun), UUID(value)
    return None
