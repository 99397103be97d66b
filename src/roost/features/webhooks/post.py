"""One signed attempt to deliver. Slow to import, so do that off the event loop."""

import asyncio
import base64
import hmac
import time

import httpx2

from roost.features.webhooks.endpoints import SECRET_PREFIX
from roost.features.webhooks.records import Taken
from roost.protocol.base import now
from roost.protocol.webhooks import Attempt, CreatedWebhook
from roost.security.guard import Guard
from roost.security.transport import GuardedTransport, Unreachable

TIMEOUT_SECS = 15


async def post(guard: Guard, webhook: CreatedWebhook, delivery: Taken) -> tuple[Attempt, int]:
    """Also gives the pause that the receiver asks for. No redirect is followed, and no body is read."""
    at, began, status, error, pause = now(), time.monotonic(), None, None, ""
    timestamp = str(int(at.timestamp()))
    key = base64.b64decode(webhook.secret.removeprefix(SECRET_PREFIX))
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
