"""The console's built files, which answer whatever no route does, and the API reference among them."""

from pathlib import Path, PurePosixPath

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from roost.protocol.errors import NotFound

DIRECTORY = Path(__file__).parent.parent / "console"
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; object-src 'none'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)


class _Files(StaticFiles):
    async def check_config(self) -> None:
        """The API works without a built console, so a missing directory is not a fault."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        url = PurePosixPath(scope["path"])
        if url.is_relative_to("/v1") or scope.get("method") not in ("GET", "HEAD"):
            raise HTTPException(404)
        if url.is_relative_to("/assets"):
            response = await super().get_response(path, scope)
            response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        elif url.suffix:
            response = await super().get_response(path, scope)
        else:
            response = await self._page(scope)
        response.headers["Content-Security-Policy"] = POLICY
        return response

    async def _page(self, scope: Scope) -> Response:
        try:
            return await super().get_response("index.html", scope)
        except HTTPException:
            raise NotFound("This copy of Roost has no built console. Its API is under /v1.") from None


def console_files(directory: Path = DIRECTORY) -> ASGIApp:
    return GZipMiddleware(_Files(directory=directory, check_dir=False), compresslevel=6)


router = APIRouter()
_PAGE = DIRECTORY / "docs.html"


@router.get("/docs", include_in_schema=False)
def get_reference() -> Response:
    if not _PAGE.is_file():
        raise NotFound("This copy of Roost has no built API reference. /openapi.json lists the routes.")
    return FileResponse(_PAGE, headers={"Content-Security-Policy": POLICY})
