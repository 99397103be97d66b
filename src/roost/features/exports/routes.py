"""Exports a session's log as a file, and the requests that its model was sent."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Path, Response
from fastapi.responses import StreamingResponse

from roost.db.database import Tx
from roost.features.exports import model_requests
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.session_access import Inspecting, ReadingMessages
from roost.http.throttle import COSTLY
from roost.http.transfers import saved_as
from roost.identity.callers import authorize
from roost.log import reads
from roost.log.reads import LAST_SEQ
from roost.log.rows import NoSession, decode
from roost.protocol.requests import ModelRequest
from roost.services import Services
from roost.sessions import queries
from roost.sessions.access import Access
from roost.transcript.markdown import Document

PAGE_ROWS = 50
PAGE_BYTES = 1024 * 1024
JSON_LINES, MARKDOWN = "application/jsonl", "text/markdown"

router = responses.router("/v1/sessions/{session_id}", "Events")


@router.get("/events/{seq}/request", response_model=ModelRequest)
async def get_model_request(
    access: Inspecting, services: ServicesDep, seq: Annotated[int, Path(ge=1, lt=LAST_SEQ)]
) -> Response:
    """What the model was sent for the `message_assistant` at `seq`, rebuilt from the log.

    It has the agent's system prompt, so it also needs `agent.read`.
    """
    authorize(access.caller, access.workspace_id, "agent.read", "session")
    format, body = await model_requests.rebuild(services.database, services.blobs, access.session_id, seq)
    return responses.json(b'{"format":"%b","body":%b}' % (format.encode(), body))


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {kind: {"schema": {"type": "string"}} for kind in (JSON_LINES, MARKDOWN)}}},
)
@responses.counts_as(COSTLY)
async def export_session(
    access: ReadingMessages, services: ServicesDep, format: Literal["jsonl", "markdown"] = "jsonl"
) -> Response:
    """The log so far: an event to a line, or as a document to read."""
    if format == "jsonl":
        headers = saved_as(f"{access.session_id}.jsonl", JSON_LINES)
        return StreamingResponse(_lines(services, access), headers=headers)
    headers = saved_as(f"{access.session_id}.md", f"{MARKDOWN}; charset=utf-8")
    return StreamingResponse(_document(services, access), headers=headers)


async def _lines(services: Services, access: Access) -> AsyncIterator[bytes]:
    async for bodies in _pages(services, access):
        yield b"\n".join([*bodies, b""])


async def _document(services: Services, access: Access) -> AsyncIterator[str]:
    def sections(bodies: list[bytes]) -> str:
        return "".join(document.section(decode(body)) for body in bodies)  # type: ignore[arg-type]

    document = Document(await services.database.read(lambda tx: queries.shown(tx, access)))
    yield document.heading()
    async for bodies in _pages(services, access):
        yield await asyncio.to_thread(sections, bodies)


async def _pages(services: Services, access: Access) -> AsyncIterator[list[bytes]]:
    after, end = 0, access.last_seq + 1

    def read(tx: Tx) -> tuple[list[bytes], int]:
        page = reads.page(
            tx, access.session_id, limit=PAGE_ROWS, max_bytes=PAGE_BYTES, after=after, before=end
        )
        if not page.rows:
            raise NoSession  # the answer breaks off, so that a partial export cannot look complete
        return page.bodies(access.view), page.rows[-1].seq

    while after < access.last_seq:
        bodies, after = await reads.in_turn(services.database, access.session_id, read)
        yield bodies
