"""A session's sandboxes and their archives."""

from fastapi import Request, Response

from roost.features.sandboxes.sandbox_commands import Command, dispatch
from roost.features.sandboxes.service import Sandboxes
from roost.http import download_links, responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import keyed
from roost.http.responses import json
from roost.http.session_access import Managing, Reading, ReadingFiles, WritingFiles
from roost.protocol.config import SandboxGrant, Slug
from roost.protocol.errors import NotFound
from roost.protocol.sandboxes import SandboxList
from roost.protocol.volume import DownloadLink
from roost.services import Services
from roost.sessions import queries
from roost.sessions.access import Access

router = responses.router("/v1/sessions/{session_id}/sandboxes", "Sandboxes")


async def _grants(services: Services, access: Access) -> list[SandboxGrant]:
    return (await services.database.read(lambda tx: queries.config(tx, access.session_id))).sandboxes


async def _need_grant(services: Services, access: Access, name: str) -> None:
    if all(grant.name != name for grant in await _grants(services, access)):
        raise NotFound(f'This session\'s agent is granted no sandbox named "{name}".')


@router.get("", response_model=SandboxList)
async def list_sandboxes(access: Reading, services: ServicesDep) -> Response:
    """One for each grant, started or not, by name."""
    return json(
        SandboxList(
            items=await services[Sandboxes].describe(access.session_id, await _grants(services, access))
        )
    )


@router.post("/{name}/suspend", status_code=204)
async def suspend_sandbox(request: Request, access: Managing, services: ServicesDep, name: Slug) -> Response:
    """Freezes its processes and saves its archive. 409 during a call, or if it is not live."""
    await _need_grant(services, access, name)
    return await dispatch(services, Command("sandbox_suspended", access, name, keyed(request, access.caller)))


@router.post("/{name}/retire", status_code=204)
async def retire_sandbox(request: Request, access: Managing, services: ServicesDep, name: Slug) -> Response:
    """Ends its processes and saves its archive. 409 during a call, or if it never started."""
    await _need_grant(services, access, name)
    return await dispatch(services, Command("sandbox_retired", access, name, keyed(request, access.caller)))


@router.get("/{name}/archive", response_model=DownloadLink)
async def get_sandbox_archive(
    request: Request, access: ReadingFiles, services: ServicesDep, name: Slug
) -> Response:
    """A URL that downloads the latest snapshot of /workspace for a few minutes, with no bearer token."""
    await _need_grant(services, access, name)
    key, size = await services[Sandboxes].archive(access.session_id, name)
    file = download_links.InBlobs(key=key, name=f"{name}.tar.gz", media_type="application/gzip")
    return json(download_links.link(request, file, size))


@router.delete("/{name}/archive", status_code=204)
async def delete_sandbox_archive(access: WritingFiles, services: ServicesDep, name: Slug) -> Response:
    """The sandbox next starts with an empty /workspace. 409 unless it is `archived` or `failed`."""
    await _need_grant(services, access, name)
    return await dispatch(services, Command("sandbox_archive_deleted", access, name, None))
