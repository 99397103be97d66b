"""Links that fetch one file for a few minutes with no other credential, as a browser must to save it."""

import base64
from datetime import datetime, timedelta
from uuid import UUID

from fastapi import Request

from roost.http.dependencies import services_of
from roost.http.transfers import OCTETS
from roost.protocol.base import Wire, now
from roost.protocol.volume import AreaName, DownloadLink
from roost.settings import Settings

PREFIX = "/v1/downloads"
PURPOSE = "download link"


class InBlobs(Wire):
    key: str
    name: str
    media_type: str = OCTETS


class InVolume(Wire):
    session_id: UUID
    area: AreaName
    path: str


class Ticket(Wire):
    file: InBlobs | InVolume
    expires_at: datetime


def link(request: Request, file: InBlobs | InVolume, size: int) -> DownloadLink:
    services = services_of(request)
    ticket = Ticket(file=file, expires_at=now() + timedelta(seconds=services.settings.download_link_secs))
    sealed = services.master_key.encrypt(ticket.model_dump_json(), row=PURPOSE)
    origin = origin_of(request, services.settings)
    url = f"{origin}{PREFIX}/{base64.urlsafe_b64encode(sealed).decode().rstrip('=')}"
    return DownloadLink(url=url, bytes=size, expires_at=ticket.expires_at)


def origin_of(request: Request, settings: Settings) -> str:
    """Where people reach this server."""
    return settings.public_url or str(request.base_url).removesuffix("/")
