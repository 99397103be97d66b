"""Apps that offer tools to a session."""

from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.app_tools.commands import Apps
from roost.features.app_tools.source import check_tools
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done
from roost.http.session_access import Serving, append
from roost.protocol.clients import ClientResult, ClientTools, Lease, NewClient, Registered
from roost.protocol.events import ClientToolAcked, ClientToolsUpdated
from roost.sessions.commands import Sessions

router = responses.router("/v1/sessions/{session_id}/clients", "App tools")


@router.post("", status_code=201, response_model=Registered)
async def register_client(
    request: Request, access: Serving, services: ServicesDep, new: NewClient
) -> Response:
    """The model is offered its tools from its next call. A name that was used before gets a suffix."""
    await check_tools(access.session_id, new.tools)
    return await append(request, access, lambda tx: Done(services[Apps].register(tx, access, new), 201))


@router.delete("/{client_id}", status_code=204)
async def remove_client(access: Serving, services: ServicesDep, client_id: UUID) -> Response:
    """Its open calls fail."""
    await services[Sessions].write(access, lambda tx: services[Apps].leave(tx, access, client_id))
    return responses.no_content()


@router.post("/{client_id}/ping", response_model=Lease)
async def ping_client(request: Request, access: Serving, services: ServicesDep, client_id: UUID) -> Response:
    return await append(request, access, lambda tx: Done(services[Apps].ping(tx, access, client_id)))


@router.put("/{client_id}/tools", response_model=ClientToolsUpdated)
async def set_client_tools(
    access: Serving, services: ServicesDep, client_id: UUID, body: ClientTools
) -> Response:
    await check_tools(access.session_id, body.tools)
    return responses.json(
        await services[Sessions].write(
            access, lambda tx: services[Apps].replace_tools(tx, access, client_id, body.tools)
        )
    )


@router.post("/{client_id}/calls/{call_id}/ack", response_model=ClientToolAcked)
async def ack_client_call(
    request: Request, access: Serving, services: ServicesDep, client_id: UUID, call_id: str
) -> Response:
    """Run the call only if this succeeds. A second ack answers with the first one's event."""
    return await append(request, access, lambda tx: Done(services[Apps].ack(tx, access, client_id, call_id)))


@router.post("/{client_id}/calls/{call_id}/result", status_code=204)
async def answer_client_call(
    request: Request,
    access: Serving,
    services: ServicesDep,
    client_id: UUID,
    call_id: str,
    result: ClientResult,
) -> Response:
    async with services[Apps].excerpted(access, client_id, call_id, result) as (excerpt, kept):

        def answer(tx: Tx) -> Done:
            services[Apps].answer(tx, access, client_id, call_id, excerpt, kept)
            return Done(None, 204)

        return await append(request, access, answer)
