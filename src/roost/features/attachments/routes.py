"""Files that go with messages."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.db.database import Tx
from roost.features.attachments import records
from roost.features.attachments.attachments import Attachments
from roost.http import download_links, responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit, was_answered
from roost.http.session_access import Attaching, ReadingFiles
from roost.http.transfers import (
    GIVES_ANY_TYPE,
    IMMUTABLE,
    TAKES_BYTES,
    Download,
    receive,
    replay,
    uploading,
)
from roost.protocol.attachments import FileName, Upload
from roost.protocol.volume import DownloadLink
from roost.storage.reservations import Reservation

router = responses.router("/v1/sessions/{session_id}", "Attachments")


@router.post("/uploads", response_model=Upload, **TAKES_BYTES)
async def upload_attachment(
    request: Request, access: Attaching, services: ServicesDep, name: Annotated[FileName, Query()]
) -> Response:
    """Name the answer's `id` in one message's `upload_ids`. 409 if attachments are off, or at the quota."""
    caller, session_id, max_bytes = access.caller, access.session_id, services.settings.max_upload_bytes
    attachments = services[Attachments]
    async with uploading(request, session_id):
        if await was_answered(request, caller):
            return await replay(request, caller, max_bytes)
        async with (
            Reservation(services.database, attachments.upload_quota(session_id)).held() as reservation,
            receive(request, max_bytes, reservation) as staged,
            attachments.storing(session_id, name, staged) as file,
        ):

            def add(tx: Tx) -> Done:
                reservation.release(tx)
                return Done(attachments.add_upload(tx, access, file))

            return await commit(request, caller, add, session_id=session_id)


@router.get("/attachments/{attachment_id}", **GIVES_ANY_TYPE)
async def get_attachment(access: ReadingFiles, services: ServicesDep, attachment_id: UUID) -> Response:
    """A file that a message carries. Its bytes never change."""
    file = await services.database.read(lambda tx: records.get(tx, access.session_id, attachment_id))
    opened = await services[Attachments].open(access.session_id, file)
    return Download(access.session_id, opened, file.name, file.media_type, IMMUTABLE)


@router.get("/attachments/{attachment_id}/link", response_model=DownloadLink)
async def get_attachment_link(
    request: Request, access: ReadingFiles, services: ServicesDep, attachment_id: UUID
) -> Response:
    """A URL that downloads the file for a few minutes, with no bearer token."""
    file = await services.database.read(lambda tx: records.get(tx, access.session_id, attachment_id))
    key = records.key(access.session_id, file.id)
    blob = download_links.InBlobs(key=key, name=file.name, media_type=file.media_type)
    return responses.json(download_links.link(request, blob, file.bytes))
