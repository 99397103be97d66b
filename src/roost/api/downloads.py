"""Links that fetch one file for a few minutes with no other credential, as a browser must to save it."""

import base64
from datetime import datetime, timedelta
from uuid import UUID

from fastapi import Request, Response

from roost.api import responses
from roost.api.logins import origin_of
from roost.api.services import Use, services_of
from roost.api.transfers import GIVES_ANY_TYPE, OCTETS, Download
from roost.protocol.base import Wire, now
from roost.protocol.errors import NotFound
from roost.protocol.volume import AreaName, DownloadLink
from roost.security.keys import MasterKeyError
from roost.store import blobs, log_reads
from roost.store.file_threads import on_file_thread

_PURPOSE = "download link"

router = responses.router("/v1/downloads", "Downloads", responses.SignInRoute)


class InBlobs(Wire):
    key: str
    name: str
    media_type: str = OCTETS


class InVolume(Wire):
    session_id: UUID
    area: AreaName
    path: str


class _Ticket(Wire):
    file: InBlobs | InVolume
    expires_at: datetime


def link(request: Request, file: InBlobs | InVolume, size: int) -> DownloadLink:
    services = services_of(request)
    ticket = _Ticket(file=file, expires_at=now() + timedelta(seconds=services.settings.download_link_secs))
    sealed = services.master_key.encrypt(ticket.model_dump_json(), row=_PURPOSE)
    origin = origin_of(request, services.settings)
    url = f"{origin}{router.prefix}/{base64.urlsafe_b64encode(sealed).decode().rstrip('=')}"
    return DownloadLink(url=url, bytes=size, expires_at=ticket.expires_at)


def _owner_of(key: str) -> UUID:
    """A blob's key begins with `sessions/ID` or `workspaces/ID`."""
    return UUID(key.split("/")[1])


@router.get("/{ticket}", **GIVES_ANY_TYPE)
async def follow_download_link(ticket: str, use: Use) -> Response:
    """Where the `url` of a download link leads. It takes no bearer token."""
    lapsed = "This download link is wrong or has expired. Ask for a new one."
    try:
        sealed = base64.urlsafe_b64decode(ticket + "==")
        opened = _Ticket.model_validate_json(use.master_key.decrypt(sealed, row=_PURPOSE))
    except (ValueError, MasterKeyError):
        raise NotFound(lapsed) from None
    if opened.expires_at <= now():
        raise NotFound(lapsed)
    owner = opened.file.session_id if isinstance(opened.file, InVolume) else blobs.session_of(opened.file.key)
    if owner and not await use.database.read(lambda tx: log_reads.head(tx, owner)):
        raise NotFound("This file has been deleted.")  # though it may not be purged yet
    match opened.file:
        case InBlobs(key=key, name=name, media_type=media_type):
            return Download(_owner_of(key), await use.blobs.open(key), name, media_type)
        case InVolume(session_id=session_id, area=area, path=path):
            file = await on_file_thread(use.volumes.area(session_id, area).open, path)
            return Download(session_id, file, path.rpartition("/")[2])
