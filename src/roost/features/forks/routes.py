"""The route that forks a session."""

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.forks.forks import Forks
from roost.features.session_api.session_routes import created
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.session_access import Inspecting
from roost.identity.callers import authorize
from roost.protocol.rewind import NewFork
from roost.protocol.sessions import Created, CreatedReceipt

router = responses.router("/v1/sessions/{session_id}", "Sessions")


@router.post("/forks", status_code=201, response_model=Created, responses={200: {"model": CreatedReceipt}})
async def fork_session(request: Request, access: Inspecting, services: ServicesDep, new: NewFork) -> Response:
    """A new session with this one's conversation up to a message. It also needs `session.create`.

    From a person's message, the fork starts a run that answers it. From a reply, it is idle.
    """
    authorize(access.caller, access.workspace_id, "session.create", "session")
    async with services[Forks].prepared(access, new) as create:

        def fork(tx: Tx) -> Done:
            return created(tx, services, access.caller, create(tx), new.session_token)

        return await commit(request, access.caller, fork)
