"""One run of a session: going on after its failure, and what it used."""

from functools import partial
from uuid import UUID

from fastapi import Request, Response

from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import run_command
from roost.http.session_access import Chatting, ReadingUsage
from roost.http.throttle import COSTLY
from roost.protocol.runs import RunUsage
from roost.protocol.sessions import Accepted
from roost.sessions.commands import Sessions
from roost.usage import runs

router = responses.router("/v1/sessions/{session_id}/runs/{run_id}", "Runs")


@router.post("/retry", response_model=Accepted)
@responses.counts_as(COSTLY)
async def retry_run(request: Request, access: Chatting, services: ServicesDep, run_id: UUID) -> Response:
    """Starts a run that goes on from the log. A conflict, unless this run failed and is the latest."""
    return await run_command(request, access, partial(services[Sessions].retry, access, run_id))


@router.get("/usage", response_model=RunUsage)
async def get_run_usage(access: ReadingUsage, services: ServicesDep, run_id: UUID) -> Response:
    """So far, if the run is open."""
    return responses.json(await services.database.read(lambda tx: runs.total(tx, access.session_id, run_id)))
