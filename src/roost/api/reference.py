"""The interactive API reference: a page that is built with the console, and reads `/openapi.json`."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from roost.api import console
from roost.protocol.errors import NotFound

router = APIRouter()
_PAGE = console.DIRECTORY / "docs.html"


@router.get("/docs", include_in_schema=False)
def get_reference() -> Response:
    if not _PAGE.is_file():
        raise NotFound("This copy of Roost has no built API reference. /openapi.json lists the routes.")
    return FileResponse(_PAGE, headers={"Content-Security-Policy": console.POLICY})
