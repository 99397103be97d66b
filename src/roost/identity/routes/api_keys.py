"""API keys. Only people manage them, so a key cannot create another key."""

from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import UserDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging
from roost.identity import api_keys, workspaces
from roost.identity.ownership import Ownership
from roost.protocol.api_keys import ApiKey, ApiKeyReceipt, CreatedApiKey, NewApiKey
from roost.protocol.base import Page

router = responses.router("/v1/api-keys", "API keys")


@router.get("", response_model=Page[ApiKey])
async def list_api_keys(request: Request, user: UserDep, services: ServicesDep, paging: Paging) -> Response:
    """Revoked and expired keys are listed too."""
    workspace_id = workspace_for(request, user, "api_key.read")

    def listed(tx: Tx) -> Page[ApiKey]:
        workspaces.get(tx, user, workspace_id)  # an organization's administrator is authorized for any id
        return api_keys.listed(tx, workspace_id, paging)

    return responses.json(await services.database.read(listed))


@router.post("", status_code=201, response_model=CreatedApiKey, responses={200: {"model": ApiKeyReceipt}})
async def create_api_key(request: Request, user: UserDep, new: NewApiKey) -> Response:
    """A replay under the same `Idempotency-Key` answers 200, without the secret."""
    workspace_id = workspace_for(request, user, "api_key.create")

    def create(tx: Tx) -> Done:
        # Locked, so that removing this user at the same time either revokes the key or prevents it.
        workspaces.lock(tx, user, workspace_id, "api_key.create")
        key = api_keys.issue(tx, user, workspace_id, user.id, new)
        return Done(key, 201, replay=ApiKeyReceipt(**dict(key)))

    return await commit(request, user, create)


@router.delete("/{api_key_id}", response_model=ApiKey)
async def revoke_api_key(api_key_id: UUID, user: UserDep, services: ServicesDep) -> Response:
    """Final. Also ends its session tokens and the open streams of both, and turns its webhooks off."""

    def revoke(tx: Tx) -> ApiKey:
        services[Ownership].revoke_key(tx, user, api_keys.authorized(tx, user, api_key_id), api_key_id)
        services.live.evict(tx, api_key_id)
        return api_keys.get(tx, api_key_id)

    return responses.json(await services.database.write(revoke))


@router.post("/{api_key_id}/take-over", response_model=ApiKey)
async def take_over_api_key(
    request: Request, api_key_id: UUID, user: UserDep, services: ServicesDep
) -> Response:
    """Makes the caller the owner of the key and of its webhooks. The secret stays the same."""

    def take_over(tx: Tx) -> Done:
        workspace_id = api_keys.authorized(tx, user, api_key_id)
        workspaces.lock(tx, user, workspace_id, "api_key.revoke")
        services[Ownership].take_over_key(tx, user, workspace_id, api_key_id)
        return Done(api_keys.get(tx, api_key_id))

    return await commit(request, user, take_over)
