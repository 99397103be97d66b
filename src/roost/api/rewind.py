"""Forks and replays."""

from functools import partial

from fastapi import Request, Response

from roost.api import responses
from roost.api.idempotency import Done, commit
from roost.api.services import Use
from roost.api.session_access import Inspecting
from roost.api.sessions import created
from roost.protocol.rewind import Comparison, NewFork, NewReplay
from roost.protocol.sessions import Created, CreatedReceipt, Session
from roost.sessions import replays
from roost.store.database import Tx
from roost.workspace.access import authorize, may

router = responses.router("/v1/sessions/{session_id}", "Sessions")


@router.post("/forks", status_code=201, response_model=Created, responses={200: {"model": CreatedReceipt}})
async def fork_session(request: Request, access: Inspecting, use: Use, new: NewFork) -> Response:
    """A new session with this one's conversation up to a message. It also needs `session.create`.

    From a person's message, the fork starts a run that answers it. From a reply, it is idle.
    """
    authorize(access.caller, access.workspace_id, "session.create", "session")
    async with use.forks.prepared(access, new) as create:

        def fork(tx: Tx) -> Done:
            return created(tx, use, access.caller, create(tx), new.session_token)

        return await commit(request, access.caller, fork)


@router.post("/replays", status_code=201, response_model=Session)
async def replay_session(request: Request, access: Inspecting, use: Use, new: NewReplay) -> Response:
    """Starts a session in which an agent version hears this one's messages. It also needs `session.create`.

    No tool runs there: calls get this session's results.
    """
    authorize(access.caller, access.workspace_id, "session.create", "session")
    async with use.replays.prepared(access, new) as start:
        return await commit(request, access.caller, lambda tx: Done(start(tx), 201))


@router.get("/comparison", response_model=Comparison)
async def get_comparison(access: Inspecting, use: Use) -> Response:
    """A replay beside its original, as far as it has come."""
    with_spending = may(access.caller, access.workspace_id, "usage.read")
    compare = partial(replays.compare, session_id=access.session_id, with_spending=with_spending)
    return responses.json(await use.database.read(compare))
