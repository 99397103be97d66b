"""Webhooks, and the log of their deliveries."""

from uuid import UUID

from fastapi import Request, Response

from roost.db import slices
from roost.db.database import Tx
from roost.features.webhooks import endpoints, records
from roost.features.webhooks.endpoints import PERMISSION, authorized
from roost.features.webhooks.tables import deliveries
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging
from roost.http.responses import json, no_content
from roost.identity import workspaces
from roost.identity.callers import Caller
from roost.protocol.base import Page
from roost.protocol.webhooks import (
    CreatedWebhook,
    Delivery,
    DeliveryStatus,
    NewWebhook,
    Webhook,
    WebhookPatch,
)

router = responses.router("/v1/webhooks", "Webhooks")


@router.get("", response_model=Page[Webhook])
async def list_webhooks(
    request: Request, caller: CallerDep, services: ServicesDep, paging: Paging
) -> Response:
    workspace_id = workspace_for(request, caller, PERMISSION)
    return json(await services.database.read(lambda tx: endpoints.listed(tx, workspace_id, paging)))


@router.post("", response_model=CreatedWebhook, status_code=201, responses={200: {"model": Webhook}})
async def create_webhook(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewWebhook
) -> Response:
    """A replay under the same `Idempotency-Key` answers 200, without the secret."""
    workspace_id = workspace_for(request, caller, PERMISSION)

    def create(tx: Tx) -> Done:
        workspaces.lock(tx, caller, workspace_id, PERMISSION)
        services.guard.check_field("url", body.url)
        created = endpoints.create(tx, caller, services.master_key, workspace_id, body)
        return Done(created, 201, replay=Webhook(**dict(created)))

    return await commit(request, caller, create)


@router.get("/{webhook_id}", response_model=Webhook)
async def get_webhook(webhook_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: authorized(tx, caller, webhook_id)))


@router.patch("/{webhook_id}", response_model=Webhook)
async def update_webhook(
    webhook_id: UUID, caller: CallerDep, services: ServicesDep, body: WebhookPatch
) -> Response:
    """While it is off, nothing is queued for it. Turning it off fails its pending deliveries.

    The caller becomes its owner by changing its URL, or by turning on one that has no owner.
    """

    def change(tx: Tx) -> Webhook:
        webhook = _locked(tx, caller, webhook_id)
        if body.url:
            services.guard.check_field("url", body.url)
        return endpoints.change(tx, caller, webhook, body)

    return json(await services.database.write(change))


@router.post("/{webhook_id}/take-over", response_model=Webhook)
async def take_over_webhook(request: Request, webhook_id: UUID, caller: CallerDep) -> Response:
    """From now on it ends with the caller's access. It is not turned on or off."""

    def take_over(tx: Tx) -> Done:
        endpoints.take_over(tx, caller, _locked(tx, caller, webhook_id).workspace_id, webhook_id)
        return Done(endpoints.get(tx, webhook_id))

    return await commit(request, caller, take_over)


def _locked(tx: Tx, caller: Caller, webhook_id: UUID) -> Webhook:
    """Locks, so that removing the caller meanwhile either turns the webhook off or prevents the change."""
    webhook = authorized(tx, caller, webhook_id)
    workspaces.lock(tx, caller, webhook.workspace_id, PERMISSION)
    return webhook


@router.delete("/{webhook_id}", status_code=204)
async def delete_webhook(webhook_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    def delete_some(tx: Tx) -> bool:
        # Its deliveries of a month can be very many, so they go first, in slices.
        webhook = authorized(tx, caller, webhook_id)
        if is_done := slices.delete_some(tx, deliveries, deliveries.c.webhook_id == webhook_id):
            endpoints.delete(tx, caller, webhook)
        return is_done

    while not await slices.write(services.database, delete_some):
        pass
    return no_content()


@router.get("/{webhook_id}/deliveries", response_model=Page[Delivery])
async def list_deliveries(
    webhook_id: UUID,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    status: DeliveryStatus | None = None,
) -> Response:
    def listed(tx: Tx) -> Page[Delivery]:
        return records.listed(tx, authorized(tx, caller, webhook_id).id, status, paging)

    return json(await services.database.read(listed))


@router.post("/{webhook_id}/deliveries/{delivery_id}/resend", response_model=Delivery)
async def resend_delivery(
    request: Request, webhook_id: UUID, delivery_id: UUID, caller: CallerDep, services: ServicesDep
) -> Response:
    """Queues it now, under the same id, with all its tries anew."""

    def resend(tx: Tx) -> Done:
        return Done(records.resend(tx, caller, authorized(tx, caller, webhook_id), delivery_id))

    return await commit(request, caller, resend)
