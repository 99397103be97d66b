"""The model that the server runs itself."""

from fastapi import Response

from roost.http import responses
from roost.http.authentication import CallerDep, UserDep
from roost.http.dependencies import ServicesDep
from roost.http.responses import json
from roost.identity.callers import authorize_in_organization
from roost.models.provider_calls import Providers
from roost.protocol.providers import LocalModelDownload, LocalModelStatus

router = responses.router("/v1/local-model", "Model providers")


@router.get("", response_model=LocalModelStatus)
async def get_local_model(caller: UserDep, services: ServicesDep) -> Response:
    return json(services[Providers].local.status())


@router.post("/download", response_model=LocalModelStatus, status_code=202)
async def download_local_model(
    caller: CallerDep, services: ServicesDep, body: LocalModelDownload
) -> Response:
    """Begins the download, unless it is under way or done. The model then appears as a platform provider."""
    user = authorize_in_organization(caller, "org.manage")
    services[Providers].local.download(user, body.reference)
    return json(services[Providers].local.status(), 202)
