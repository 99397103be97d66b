"""Webhooks, and their deliveries."""

from collections.abc import Sequence
from typing import Unpack

from roost.client.endpoint import Id, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.keys import issue
from roost.client.sync_async import M, operation
from roost.protocol.webhooks import CreatedWebhook, Delivery, DeliveryStatus, Topic, Webhook


class Webhooks(Resource[M]):
    def list(self, **paging: Unpack[Paging]) -> Pages[Webhook, M]:
        return self._at.pages(Webhook, **paging)

    @operation
    async def create(
        self, url: str, *, events: Sequence[Topic], display_name: str | None = None
    ) -> CreatedWebhook:
        new = given(url=url, events=events, display_name=display_name)
        return await issue(self._at, CreatedWebhook, "secret", new)

    @operation
    async def get(self, webhook_id: Id) -> Webhook:
        return await (self._at / webhook_id).get(Webhook)

    @operation
    async def update(
        self,
        webhook_id: Id,
        *,
        url: str | None = None,
        events: Sequence[Topic] | None = None,
        display_name: str | None = None,
        enabled: bool | None = None,
    ) -> Webhook:
        patch = given(url=url, events=events, display_name=display_name, enabled=enabled)
        return await (self._at / webhook_id).patch(Webhook, patch)

    @operation
    async def take_over(self, webhook_id: Id) -> Webhook:
        return await (self._at / webhook_id / "take-over").post(Webhook)

    @operation
    async def delete(self, webhook_id: Id) -> None:
        await (self._at / webhook_id).delete()

    def deliveries(
        self, webhook_id: Id, *, status: DeliveryStatus | None = None, **paging: Unpack[Paging]
    ) -> Pages[Delivery, M]:
        return (self._at / webhook_id / "deliveries").pages(Delivery, given(status=status), **paging)

    @operation
    async def resend(self, webhook_id: Id, delivery_id: Id) -> Delivery:
        return await (self._at / webhook_id / "deliveries" / delivery_id / "resend").post(Delivery)
