"""One run of a session: going on after its failure, and what it used."""

from uuid import UUID

from fastapi import Request, Response

from roost.api import responses
from roost.api.idempotency import Done
from roost.api.services import Use
from roost.api.session_access import Chatting, ReadingUsage, append
from roost.protocol.runs import RunUsage
from roost.protocol.sessions import Accepted
from roost.store.run_reads import require_run
from roost.workspace.usage import runs

router = responses.router("/v1/sessions/{session_id}/runs/{run_id}", "Runs")


@router.post("/retry", response_model=Accepted)
async def retry_run(request: Request, access: Chatting, services: Use, run_id: UUID) -> Response:
    """Starts a run that goes on from the log. A conflict, unless this run failed and is the latest."""
    await services.database.read(lambda tx: require_run(tx, access.session_id, run_id))
    return await append(request, access, lambda tx: Done(services.sessions.retry(tx, access, run_id)))


@router.get("/usage", response_model=RunUsage)
async def get_run_usage(access: ReadingUsage, services: Use, run_id: UUID) -> Response:
    """So far, if the run is open."""
    return responses.json(await services.database.read(lambda tx: runs.total(tx, access.session_id, run_id)))
