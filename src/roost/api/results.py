"""The whole of a tool's result, where the log holds an excerpt."""

from functools import partial

from fastapi import Response

from roost.api import responses
from roost.api.services import Use
from roost.api.session_access import Reading
from roost.api.transfers import GIVES_BYTES, IMMUTABLE, Download
from roost.protocol.errors import Forbidden, NotFound
from roost.store import log_reads
from roost.tools.builtin import long_results

router = responses.router("/v1/sessions/{session_id}", "Events")


@router.get("/results/{call_id}", **GIVES_BYTES)
async def get_kept_result(access: Reading, use: Use, call_id: str) -> Response:
    """The UTF-8 text that a `tool_result` with `kept` is an excerpt of."""
    showed_form = partial(log_reads.ever_asked, session_id=access.session_id, call_id=call_id, kind="input")
    if access.view is not None and await use.database.read(showed_form):
        # If staff declined the form, the file ends with their reason.
        raise Forbidden("A session token cannot download the result of a call that showed a form.")
    try:
        file = await use.blobs.open(long_results.key(access.session_id, call_id))
    except NotFound:
        raise NotFound("No result is kept for this call. Only one that was cut is.") from None
    return Download(access.session_id, file, f"{call_id}.txt", headers=IMMUTABLE)
