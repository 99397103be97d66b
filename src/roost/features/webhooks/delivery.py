"""Delivers what is due. Each webhook has its own task, so a slow one holds up no other."""

import asyncio
import base64
import hmac
import random
import time
from datetime import timedelta
from functools import partial
from uuid import UUID

import httpx2

from roost.db.database import Database, Tx
from roost.features.webhooks import endpoints, records
from roost.identity import audit
from roost.protocol.base import now
from roost.protocol.webhooks import Attempt, CreatedWebhook
from roost.runtime.timers import once
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.security.transport import GuardedTransport, Unreachable

AT_ONCE = 16  # to one webhook, from one server
GONE = 410
TIMEOUT_SECS = 15
# In units of the first wait. At 5 seconds, these are the specification's, from 5 minutes to 24 hours.
RETRY_WAITS = (1, 60, 360, 1440, 3600, 7200, 10080, 14400, 17280)


class Sender:
    def __init__(self, database: Database, key: MasterKey, guard: Guard, first_wait_secs: float) -> None:
        self._database = database
        self._key = key
        self._guard = guard
        self._first_wait_secs = first_wait_secs
        self._tasks: dict[UUID, asyncio.Task[None]] = {}

    async def sweep(self) -> None:
        for webhook_id in set(await self._database.read(records.webhooks_due)) - self._tasks.keys():
            self._tasks[webhook_id] = asyncio.create_task(self._run(webhook_id))

    async def close(self) -> None:
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, webhook_id: UUID) -> None:
        try:
            await once(partial(self._deliver_all, webhook_id))
        finally:
            del self._tasks[webhook_id]

    async def _deliver_all(self, webhook_id: UUID) -> None:
        while batch := await self._database.write(partial(self._claim, webhook_id)):
            webhook, claimed = batch
            outcomes = await asyncio.gather(*(_post(self._guard, webhook, each) for each in claimed))
            await self._database.write(
                partial(self._record_outcomes, webhook, list(zip(claimed, outcomes, strict=True)))
            )

    def _claim(self, webhook_id: UUID, tx: Tx) -> tuple[CreatedWebhook, list[records.Claimed]] | None:
        webhook = endpoints.with_secret(tx, self._key, webhook_id)
        if not webhook or not webhook.enabled:
            endpoints.give_up_pending(tx, webhook_id)  # an append may have raced with turning it off
            return None
        if endpoints.key_has_ended(tx, webhook):  # nothing else runs when a key expires
            endpoints.turn_off(tx, audit.System(), webhook)
            return None
        claimed = records.claim(tx, webhook_id, AT_ONCE)
        return (webhook, claimed) if claimed else None

    def _record_outcomes(
        self, webhook: CreatedWebhook, outcomes: list[tuple[records.Claimed, tuple[Attempt, int]]], tx: Tx
    ) -> None:
        for delivery, (attempt, pause_secs) in outcomes:
            if attempt.status and 200 <= attempt.status < 300:
                records.record_attempt(tx, delivery.id, attempt, "delivered", None)
            elif delivery.tries > len(RETRY_WAITS) or attempt.status == GONE:
                records.record_attempt(tx, delivery.id, attempt, "failed", None)
            else:
                records.record_attempt(
                    tx, delivery.id, attempt, "pending", now() + self._wait(delivery.tries, pause_secs)
                )
        if any(attempt.status == GONE for _, (attempt, _) in outcomes):
            current = endpoints.with_secret(tx, self._key, webhook.id)
            if current and current.url == webhook.url:
                endpoints.turn_off(tx, audit.System(), current)

    def _wait(self, tries: int, asked_secs: int) -> timedelta:
        usual, longest = (
            self._first_wait_secs * units for units in (RETRY_WAITS[tries - 1], RETRY_WAITS[-1])
        )
        return timedelta(seconds=max(usual * random.uniform(1, 1.1), min(asked_secs, longest)))


async def _post(guard: Guard, webhook: CreatedWebhook, delivery: records.Claimed) -> tuple[Attempt, int]:
    """Makes one signed attempt, and also returns its Retry-After. Follows no redirect, and reads no body."""
    at, began, status, error, pause = now(), time.monotonic(), None, None, ""
    timestamp = str(int(at.timestamp()))
    key = base64.b64decode(webhook.secret.removeprefix(endpoints.SECRET_PREFIX))
    signature = hmac.digest(key, f"{delivery.id}.{timestamp}.".encode() + delivery.body, "sha256")
    headers = {
        "content-type": "application/json",
        "user-agent": "roost",
        "webhook-id": str(delivery.id),
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        async with asyncio.timeout(TIMEOUT_SECS), GuardedTransport(guard, max_bytes=0) as transport:
            request = httpx2.Request("POST", webhook.url, headers=headers, content=delivery.body)
            response = await transport.handle_async_request(request)
            status, pause = response.status_code, response.headers.get("retry-after", "")
            await response.aclose()
    except Unreachable as refusal:
        error = str(refusal)
    except TimeoutError:
        error = f"No answer came within {TIMEOUT_SECS} seconds."
    except (httpx2.HTTPError, httpx2.InvalidURL):
        error = "The connection was lost, or the answer was not HTTP."
    duration_ms = round((time.monotonic() - began) * 1000)
    pause_secs = int(pause[:9]) if pause.isascii() and pause.isdigit() else 0
    return Attempt(at=at, duration_ms=duration_ms, status=status, error=error), pause_secs
