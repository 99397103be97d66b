"""Files that go with messages, and the images that a model was shown."""

from contextlib import suppress
from typing import Annotated, NoReturn, cast
from uuid import UUID

from fastapi import Path, Query, Request, Response

from roost.api import downloads, responses
from roost.api.bodies import JsonRequest
from roost.api.idempotency import KEY_HEADER, Done, commit
from roost.api.services import Use
from roost.api.session_access import Attaching, ReadingFiles, ReadingMessages
from roost.api.transfers import GIVES_ANY_TYPE, IMMUTABLE, TAKES_BYTES, Download, receive
from roost.protocol.attachments import FileName, Upload
from roost.protocol.errors import NotFound
from roost.protocol.volume import DownloadLink
from roost.store.database import Tx
from roost.tools import images
from roost.workspace import attachment_ledger as ledger

router = responses.router("/v1/sessions/{session_id}", "Attachments")


class _Admitted(Exception):
    """The upload is no replay, and the session can take it."""


@router.post("/uploads", response_model=Upload, **TAKES_BYTES)
async def upload_attachment(
    request: Request, access: Attaching, use: Use, name: Annotated[FileName, Query()]
) -> Response:
    """Name the answer's `id` in one message's `upload_ids`. 409 if attachments are off, or at the quota."""
    caller, session_id = access.caller, access.session_id

    def admit(tx: Tx) -> NoReturn:
        use.uploads.check_open(tx, access)
        raise _Admitted

    async with use.uploads.after_earlier(session_id, request.headers.get(KEY_HEADER)):
        # A rehearsal, which is rolled back, so that a replay or a refusal need not wait for the bytes.
        cast(JsonRequest, request).canonical = request.headers.get("content-length", "").encode()
        with suppress(_Admitted):
            return await commit(request, caller, admit)
        async with (
            receive(request, use.settings.max_upload_bytes) as draft,
            use.uploads.attachments.keeping(session_id, name, draft) as file,
        ):
            return await commit(
                request, caller, lambda tx: Done(use.uploads.add(tx, access, file)), session_id=session_id
            )


@router.get("/attachments/{attachment_id}", **GIVES_ANY_TYPE)
async def get_attachment(access: ReadingFiles, use: Use, attachment_id: UUID) -> Response:
    """A file that a message carries. Its bytes never change."""
    file = await use.database.read(lambda tx: ledger.get(tx, access.session_id, attachment_id))
    opened = await use.uploads.attachments.open(access.session_id, file)
    return Download(opened, file.name, file.media_type, IMMUTABLE)


@router.get("/attachments/{attachment_id}/link", response_model=DownloadLink)
async def get_attachment_link(
    request: Request, access: ReadingFiles, use: Use, attachment_id: UUID
) -> Response:
    """A URL that downloads the file for a few minutes, with no bearer token."""
    file = await use.database.read(lambda tx: ledger.get(tx, access.session_id, attachment_id))
    key = ledger.key(access.session_id, file.id)
    blob = downloads.InBlobs(key=key, name=file.name, media_type=file.media_type)
    return responses.json(downloads.link(request, blob, file.bytes))


@router.get(
    "/images/{sha256}",
    response_class=Response,
    responses={200: {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}},
)
async def get_image(
    access: ReadingMessages, use: Use, sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """An image that the model was shown."""
    data = await use.blobs.image(access.session_id, sha256)
    if data is None:
        raise NotFound("No such image in this session.")
    headers = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox", **IMMUTABLE}
    return Response(data, media_type=images.media_type(data), headers=headers)
