"""Where a download link leads."""

import base64
from uuid import UUID

from fastapi import Response

from roost.features.volumes.volumes import Volumes
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.download_links import PREFIX, PURPOSE, InBlobs, InVolume, Ticket
from roost.http.transfers import GIVES_ANY_TYPE, Download
from roost.log import reads
from roost.protocol.base import now
from roost.protocol.errors import NotFound
from roost.security.keys import MasterKeyError
from roost.services import Services
from roost.storage import blobs
from roost.storage.file_threads import on_file_thread

router = responses.router(PREFIX, "Downloads", responses.SignInRoute)


@router.get("/{ticket}", **GIVES_ANY_TYPE)
async def follow_download_link(ticket: str, services: ServicesDep) -> Response:
    """Where the `url` of a download link leads. It takes no bearer token."""
    refusal = "This download link is wrong or has expired. Ask for a new one."
    try:
        sealed = base64.urlsafe_b64decode(ticket + "==")
        opened = Ticket.model_validate_json(services.master_key.decrypt(sealed, row=PURPOSE))
    except (ValueError, MasterKeyError):
        raise NotFound(refusal) from None
    if opened.expires_at <= now():
        raise NotFound(refusal)
    match opened.file:
        case InBlobs(key=key, name=name, media_type=media_type):
            owner_id = blobs.owner_of(key)
            if blobs.is_of_session(key):
                await _require_session(services, owner_id)
            return Download(owner_id, await services.blobs.open(key), name, media_type)
        case InVolume(session_id=session_id, area=area, path=path):
            await _require_session(services, session_id)
            file = await on_file_thread(services[Volumes].area(session_id, area).open, path)
            return Download(session_id, file, path.rpartition("/")[2])


async def _require_session(services: Services, session_id: UUID) -> None:
    """A deleted session's files may not be purged yet, and must not be served."""
    if not await services.database.read(lambda tx: reads.head(tx, session_id)):
        raise NotFound("This file has been deleted.")
