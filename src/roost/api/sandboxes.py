"""A session's sandboxes and their archives."""

from fastapi import Request, Response

from roost.api import downloads, responses
from roost.api.idempotency import keyed
from roost.api.responses import json
from roost.api.sandbox_orders import Order, give
from roost.api.services import Services, Use
from roost.api.session_access import Managing, Reading, ReadingFiles, WritingFiles
from roost.protocol.config import SandboxGrant, Slug
from roost.protocol.errors import NotFound
from roost.protocol.sandboxes import SandboxList
from roost.protocol.volume import DownloadLink
from roost.sessions import catalog
from roost.sessions.access import Access

router = responses.router("/v1/sessions/{session_id}/sandboxes", "Sandboxes")


async def _grants(use: Services, access: Access) -> list[SandboxGrant]:
    return (await use.database.read(lambda tx: catalog.config(tx, access.session_id))).sandboxes


async def _need_grant(use: Services, access: Access, name: str) -> None:
    if all(grant.name != name for grant in await _grants(use, access)):
        raise NotFound(f'This session\'s agent is granted no sandbox named "{name}".')


@router.get("", response_model=SandboxList)
async def list_sandboxes(access: Reading, use: Use) -> Response:
    """One for each grant, started or not, by name."""
    return json(
        SandboxList(items=await use.sandboxes.describe(access.session_id, await _grants(use, access)))
    )


@router.post("/{name}/suspend", status_code=204)
async def suspend_sandbox(request: Request, access: Managing, use: Use, name: Slug) -> Response:
    """Freezes its processes and saves its archive. 409 during a call, or if it is not live."""
    await _need_grant(use, access, name)
    return await give(use, Order("sandbox_suspended", access, name, keyed(request, access.caller)))


@router.post("/{name}/retire", status_code=204)
async def retire_sandbox(request: Request, access: Managing, use: Use, name: Slug) -> Response:
    """Ends its processes and saves its archive. 409 during a call, or if it never started."""
    await _need_grant(use, access, name)
    return await give(use, Order("sandbox_retired", access, name, keyed(request, access.caller)))


@router.get("/{name}/archive", response_model=DownloadLink)
async def get_sandbox_archive(request: Request, access: ReadingFiles, use: Use, name: Slug) -> Response:
    """A URL that downloads the latest snapshot of /workspace for a few minutes, with no bearer token."""
    await _need_grant(use, access, name)
    key, size = await use.sandboxes.archive(access.session_id, name)
    file = downloads.InBlobs(key=key, name=f"{name}.tar.gz", media_type="application/gzip")
    return json(downloads.link(request, file, size))


@router.delete("/{name}/archive", status_code=204)
async def delete_sandbox_archive(access: WritingFiles, use: Use, name: Slug) -> Response:
    """The sandbox next starts with an empty /workspace. 409 unless it is `archived` or `failed`."""
    await _need_grant(use, access, name)
    return await give(use, Order("sandbox_archive_deleted", access, name, None))
