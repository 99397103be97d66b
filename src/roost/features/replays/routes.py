"""Replays, and their comparison with the original."""

from functools import partial

from fastapi import Request, Response

from roost.features.replays import replays
from roost.features.replays.replays import Replays
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.session_access import Inspecting
from roost.identity.callers import authorize, may
from roost.log import reads
from roost.protocol.rewind import Comparison, NewReplay
from roost.protocol.sessions import Session

router = responses.router("/v1/sessions/{session_id}", "Sessions")


@router.post("/replays", status_code=201, response_model=Session)
async def replay_session(
    request: Request, access: Inspecting, services: ServicesDep, new: NewReplay
) -> Response:
    """Starts a session in which an agent version hears this one's messages. It also needs `session.create`.

    No tool runs there: calls get this session's results.
    """
    authorize(access.caller, access.workspace_id, "session.create", "session")
    async with services[Replays].prepared(access, new) as start:
        return await commit(request, access.caller, lambda tx: Done(start(tx), 201))


@router.get("/comparison", response_model=Comparison)
async def get_comparison(access: Inspecting, services: ServicesDep) -> Response:
    """A replay beside its original, as far as it has come."""
    with_spending = may(access.caller, access.workspace_id, "usage.read")
    compare = partial(replays.compare, session_id=access.session_id, with_spending=with_spending)
    return responses.json(await reads.in_turn(services.database, access.session_id, compare))
