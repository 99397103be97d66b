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
from roost.storage import blobs
from roost.storage.file_threads import on_file_thread

router = responses.router(PREFIX, "Downloads", responses.SignInRoute)


def _owner_of(key: str) -> UUID:
    """A blob's key begins with `sessions/ID` or `workspaces/ID`."""
    return UUID(key.split("/")[1])


@router.get("/{ticket}", **GIVES_ANY_TYPE)
async def follow_download_link(ticket: str, services: ServicesDep) -> Response:
    """Where the `url` of a download link leads. It takes no bearer token."""
    lapsed = "This download link is wrong or has expired. Ask for a new one."
    try:
        sealed = base64.urlsafe_b64decode(ticket + "==")
        opened = Ticket.model_validate_json(services.master_key.decrypt(sealed, row=PURPOSE))
    except (ValueError, MasterKeyError):
        raise NotFound(lapsed) from None
    if opened.expires_at <= now():
        raise NotFound(lapsed)
    owner = opened.file.session_id if isinstance(opened.file, InVolume) else blobs.session_of(opened.file.key)
    if owner and not await services.database.read(lambda tx: reads.head(tx, owner)):
        raise NotFound("This file has been deleted.")  # though it may not be purged yet
    match opened.file:
        case InBlobs(key=key, name=name, media_type=media_type):
            return Download(_owner_of(key), await services.blobs.open(key), name, media_type)
        case InVolume(session_id=session_id, area=area, path=path):
            file = await on_file_thread(services[Volumes].area(session_id, area).open, path)
            return Download(session_id, file, path.rpartition("/")[2])
