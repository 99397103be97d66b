"""Delivers what is due. Each webhook has its own task, so a slow one holds up no other."""

import asyncio
import random
from datetime import timedelta
from functools import partial
from importlib import import_module
from uuid import UUID

from roost.db.database import Database, Tx
from roost.features.webhooks import endpoints, records
from roost.identity import audit
from roost.protocol.base import now
from roost.protocol.webhooks import Attempt, CreatedWebhook
from roost.runtime.timers import once
from roost.security.guard import Guard
from roost.security.keys import MasterKey

AT_ONCE = 16  # to one webhook, from one server
GONE = 410
# In units of the first wait. At 5 seconds, these are the specification's, from 5 minutes to 24 hours.
WAITS = (1, 60, 360, 1440, 3600, 7200, 10080, 14400, 17280)


class Sender:
    def __init__(self, database: Database, key: MasterKey, guard: Guard, first_wait_secs: float) -> None:
        self._database = database
        self._key = key
        self._guard = guard
        self._first_wait_secs = first_wait_secs
        self._rounds: dict[UUID, asyncio.Task[None]] = {}

    async def sweep(self) -> None:
        for webhook_id in set(await self._database.read(records.webhooks_due)) - self._rounds.keys():
            self._rounds[webhook_id] = asyncio.create_task(self._round(webhook_id))

    async def close(self) -> None:
        for task in (tasks := list(self._rounds.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _round(self, webhook_id: UUID) -> None:
        try:
            await once(partial(self._deliver_all, webhook_id))
        finally:
            del self._rounds[webhook_id]

    async def _deliver_all(self, webhook_id: UUID) -> None:
        await asyncio.to_thread(import_module, "roost.features.webhooks.post")
        from roost.features.webhooks.post import post

        while batch := await self._database.write(partial(self._take, webhook_id)):
            webhook, taken = batch
            outcomes = await asyncio.gather(*(post(self._guard, webhook, each) for each in taken))
            await self._database.write(partial(self._note, webhook, list(zip(taken, outcomes, strict=True))))

    def _take(self, webhook_id: UUID, tx: Tx) -> tuple[CreatedWebhook, list[records.Taken]] | None:
        webhook = endpoints.with_secret(tx, self._key, webhook_id)
        if not webhook or not webhook.enabled:
            endpoints.give_up_pending(tx, webhook_id)  # an append may have crossed its being turned off
            return None
        if endpoints.key_has_ended(tx, webhook):  # nothing else runs when a key expires
            endpoints.turn_off(tx, audit.System(), webhook)
            return None
        taken = records.take(tx, webhook_id, AT_ONCE)
        return (webhook, taken) if taken else None

    def _note(
        self, webhook: CreatedWebhook, outcomes: list[tuple[records.Taken, tuple[Attempt, int]]], tx: Tx
    ) -> None:
        for delivery, (attempt, pause_secs) in outcomes:
            if attempt.status and 200 <= attempt.status < 300:
                records.note(tx, delivery.id, attempt, "delivered", None)
            elif delivery.tries > len(WAITS) or attempt.status == GONE:
                records.note(tx, delivery.id, attempt, "failed", None)
            else:
                records.note(
                    tx, delivery.id, attempt, "pending", now() + self._wait(delivery.tries, pause_secs)
                )
        if any(attempt.status == GONE for _, (attempt, _) in outcomes):
            current = endpoints.with_secret(tx, self._key, webhook.id)
            if current and current.url == webhook.url:
                endpoints.turn_off(tx, audit.System(), current)

    def _wait(self, tries: int, asked_secs: int) -> timedelta:
        usual, longest = (self._first_wait_secs * units for units in (WAITS[tries - 1], WAITS[-1]))
        return timedelta(seconds=max(usual * random.uniform(1, 1.1), min(asked_secs, longest)))
