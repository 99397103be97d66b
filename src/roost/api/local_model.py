"""The model that the server runs itself."""

from fastapi import Response

from roost.api import responses
from roost.api.auth import Person, Who
from roost.api.responses import json
from roost.api.services import Use
from roost.protocol.providers import LocalModelDownload, LocalModelStatus
from roost.workspace.access import authorize_in_organization

router = responses.router("/v1/local-model", "Model providers")


@router.get("", response_model=LocalModelStatus)
async def get_local_model(caller: Person, use: Use) -> Response:
    return json(use.providers.local.status())


@router.post("/download", response_model=LocalModelStatus, status_code=202)
async def download_local_model(caller: Who, use: Use, body: LocalModelDownload) -> Response:
    """Begins the download, unless it is under way or done. The model then appears as a platform provider."""
    user = authorize_in_organization(caller, "org.manage")
    use.providers.local.download(user, body.reference)
    return json(use.providers.local.status(), 202)
