from functools import partial
from uuid import UUID

from roost.db import slices
from roost.db.database import Tx
from roost.feature import Feature
from roost.features.webhooks import outbox, records
from roost.features.webhooks.delivery import Sender
from roost.features.webhooks.ownership import WebhookOwnership
from roost.features.webhooks.routes import router
from roost.features.webhooks.tables import deliveries, webhooks
from roost.identity.audit_names import named
from roost.log.append import AppendHook
from roost.runtime.timers import HOUR, Job
from roost.services import Services
from roost.sessions.deletion.purging import DeleteHook


async def _start(services: Services) -> None:
    retry_secs = services.settings.webhook_retry_secs
    sender = services.add(Sender(services.database, services.master_key, services.guard, retry_secs))
    services.stack.push_async_callback(sender.close)


def _jobs(services: Services) -> list[Job]:
    purge_expired = partial(slices.until_done, services.database, records.purge_some)
    return [Job(services[Sender].sweep), Job(purge_expired, HOUR, "every worker")]


def _turn_off(tx: Tx, workspace_id: UUID) -> None:
    tx.execute(webhooks.update().filter_by(workspace_id=workspace_id).values(enabled=False))


WEBHOOKS = Feature(
    routers=[router],
    start=_start,
    jobs=_jobs,
    on_append=AppendHook(outbox.queue, only_if=outbox.HAS_WEBHOOKS),
    on_delete=DeleteHook(large_tables=[deliveries], workspace_hidden=_turn_off),
    on_owner_change=WebhookOwnership(),
    audit_names={"webhook": named(webhooks, "display_name")},
    audit_actions={
        "list_deliveries": "webhook_deliveries_listed",
        "resend_delivery": "webhook_delivery_resent",
        "take_over_webhook": "webhook_taken_over",
    },
)
