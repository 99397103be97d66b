"""A session's log: reading it, following it, and the requests that add to it."""

from functools import partial
from typing import Annotated

import orjson
from fastapi import Header, Path, Query, Request, Response

from roost.db.database import Tx
from roost.features.session_api.event_stream import EventStream
from roost.http import responses
from roost.http.dependencies import ServicesDep, services_of
from roost.http.idempotency import run_command
from roost.http.session_access import Approving, Chatting, Reading, ReadingMessages
from roost.http.throttle import COSTLY
from roost.http.transfers import (
    GIVES_BYTES,
    IMMUTABLE,
    Download,
    Streamed,
)
from roost.log import reads
from roost.log.reads import LAST_SEQ
from roost.protocol.base import Order
from roost.protocol.errors import Forbidden, NotFound
from roost.protocol.events import ApprovalResolved, EventPage, InputResolved
from roost.protocol.forms import FormReply
from roost.protocol.sessions import Accepted, Cancelled, Decision, Input
from roost.runtime.reader import Extras
from roost.sessions.commands import Sessions
from roost.storage.blobs import image_key
from roost.storage.file_threads import on_file_thread
from roost.tools import images, long_results

router = responses.router("/v1/sessions/{session_id}", "Events")

Seq = Annotated[int | None, Query(ge=0, le=LAST_SEQ)]


@router.get("/events", response_model=EventPage)
async def list_events(
    access: ReadingMessages,
    services: ServicesDep,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    order: Order = "desc",
    after_seq: Seq = None,
    before_seq: Seq = None,
) -> Response:
    """A page may be short or empty, and seq may skip, so go on until `next_cursor` is null.

    Rows that are not shown count towards `limit`, and a page ends early where it would pass 4 MiB.
    """
    after, before = after_seq or 0, LAST_SEQ if before_seq is None else before_seq

    def read(tx: Tx) -> bytes:
        page = reads.page(tx, access.session_id, limit=limit, order=order, after=after, before=before)
        cursor = orjson.dumps(page.rows[-1].seq if page.has_more else None)
        return b'{"items":[%b],"next_cursor":%b}' % (b",".join(page.bodies(access.view)), cursor)

    return responses.json(await reads.in_turn(services.database, access.session_id, read))


_FRAME = {
    "description": "One server-sent event",
    "type": "object",
    "properties": {
        "event": {"type": "string", "description": "A logged event's `type`, or the name of a live frame"},
        "data": {"type": "string", "description": "JSON. For a logged event, what listing events gives"},
        "id": {"type": "string", "description": "The `seq` to resume after"},
    },
}


@router.get(
    "/events/stream",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": _FRAME}}}},
)
async def stream_events(
    request: Request,
    access: ReadingMessages,
    after_seq: Seq = None,
    deltas: bool = False,
    output: Annotated[bool, Query(description="Also send what running commands print")] = False,
    last_event_id: Annotated[int | None, Header(ge=0, le=LAST_SEQ)] = None,
) -> Response:
    """Server-sent events from after `Last-Event-ID`, or else after `after_seq`, or else from now."""
    start = next(seq for seq in (last_event_id, after_seq, access.last_seq) if seq is not None)
    return EventStream(request, access, start, Extras(deltas, output, access.view))


@router.post("/events", response_model=Accepted)
@responses.counts_as(COSTLY)
async def send_message(request: Request, access: Chatting, message: Input) -> Response:
    """Starts a run, or steers the one that is open. The message is in the log when this answers."""
    return await run_command(request, access, partial(services_of(request)[Sessions].send, access, message))


@router.post("/cancel", response_model=Cancelled)
async def cancel_run(request: Request, access: Chatting, services: ServicesDep) -> Response:
    """The run has ended when this answers. `run_id` is null if none was open."""
    return await run_command(request, access, partial(services[Sessions].cancel, access))


@router.post("/approvals/{call_id:path}", response_model=ApprovalResolved)
async def resolve_approval(
    request: Request, access: Approving, services: ServicesDep, call_id: str, decision: Decision
) -> Response:
    """The first decision wins, and any later one is a conflict."""
    return await run_command(request, access, partial(services[Sessions].resolve, access, call_id, decision))


@router.post("/inputs/{call_id:path}", response_model=InputResolved)
async def resolve_input(
    request: Request, access: Chatting, services: ServicesDep, call_id: str, reply: FormReply
) -> Response:
    """Answers a form. Invalid answers leave it open."""
    return await run_command(request, access, partial(services[Sessions].answer, access, call_id, reply))


@router.get("/results/{call_id}", **GIVES_BYTES)
async def get_kept_result(access: Reading, services: ServicesDep, call_id: str) -> Response:
    """The UTF-8 text that a `tool_result` with `kept` is an excerpt of."""
    showed_form = partial(reads.ever_asked, session_id=access.session_id, call_id=call_id, kind="input")
    if access.view is not None and await services.database.read(showed_form):
        # If staff declined the form, the file ends with their reason.
        raise Forbidden("A session token cannot download the result of a call that showed a form.")
    try:
        file = await services.blobs.open(long_results.key(access.session_id, call_id))
    except NotFound:
        raise NotFound("No result is kept for this call. Only one that was cut is.") from None
    return Download(access.session_id, file, f"{call_id}.txt", headers=IMMUTABLE)


@router.get(
    "/images/{sha256}",
    response_class=Response,
    responses={200: {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}},
)
async def get_image(
    access: ReadingMessages, services: ServicesDep, sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """An image that the model was shown."""
    try:
        file = await services.blobs.open(image_key(access.session_id, sha256))
    except NotFound:
        raise NotFound("No such image in this session.") from None
    try:
        media_type = images.media_type(await on_file_thread(file.read, 4))
        file.seek(0)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox", **IMMUTABLE}
    return Streamed(access.session_id, file, {"Content-Type": media_type, **headers})
