"""How much of one server a caller may use at a time. Each node of a cluster counts for itself."""

import asyncio
import math
import time
from collections import OrderedDict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from uuid import UUID

from roost.identity.callers import Caller, SessionCaller
from roost.protocol.errors import TooManyRequests
from roost.settings import Settings

MINUTE = 60
MAX_OPEN_REQUESTS = 128  # of a session token. An app may be answering 64 calls
READS_AT_ONCE = 4  # of a session token, since each holds its answer until the client has taken it
BYTES_PER_REQUEST = 16 * 1024  # of a JSON body, which count as one more request
SMALL_BODY_BYTES = 16 * 1024  # never refused for what other requests hold
BODIES_OF_A_TOKEN = 2  # times the largest body
COSTLY = 20  # the requests that one counts as if it starts a run or reads a whole log


@dataclass(slots=True)
class _Account:
    """What one credential is using."""

    credential: UUID | None
    requests_left: float
    counted_at: float = field(default_factory=time.monotonic)
    open_requests: int = 0
    body_bytes: int = 0
    reading: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(READS_AT_ONCE))

    def refill(self, per_minute: int) -> None:
        at = time.monotonic()
        earned = (at - self.counted_at) * per_minute / MINUTE
        self.requests_left, self.counted_at = min(per_minute, self.requests_left + earned), at


class Throttle:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.body_bytes = self.token_body_bytes = 0
        self._accounts: OrderedDict[UUID | None, _Account] = OrderedDict()  # None for those not signed in

    async def admit(
        self, caller: Caller | None, weight: int, is_read: bool, until: AsyncExitStack
    ) -> "Share":
        """The request counts as open until the stack is closed. Raises TooManyRequests."""
        account, is_token = self._account(caller.id if caller else None), isinstance(caller, SessionCaller)
        if is_token:
            self._count(account, weight)
        share = Share(self, account, is_token)
        account.open_requests += 1
        until.callback(share.release)
        if is_token and is_read:
            await until.enter_async_context(account.reading)
        return share

    def _account(self, credential: UUID | None) -> _Account:
        most = self.settings.max_token_requests_per_minute
        account = self._accounts.pop(credential, None) or _Account(credential, most)
        account.refill(most)
        # Each request can add one account and looks at two, so idle ones cannot pile up.
        for _ in range(min(2, len(self._accounts))):
            _, other = self._accounts.popitem(last=False)
            other.refill(most)
            if other.open_requests or other.requests_left < most:
                self._accounts[other.credential] = other
        self._accounts[credential] = account
        return account

    def _count(self, account: _Account, weight: int) -> None:
        most = self.settings.max_token_requests_per_minute
        if account.open_requests >= MAX_OPEN_REQUESTS:
            raise TooManyRequests(f"A session token may have {MAX_OPEN_REQUESTS} requests open at once.")
        if (lacking := min(weight, most) - account.requests_left) > 0:
            raise TooManyRequests(
                f"A session token may make {most} requests a minute, and this one counts as {weight}.",
                math.ceil(lacking * MINUTE / most),
            )
        account.requests_left -= weight


class Share:
    """One request's part of its credential's account."""

    def __init__(self, throttle: Throttle, account: _Account, is_token: bool) -> None:
        self.credential = account.credential
        self._throttle = throttle
        self._account = account
        self._is_token = is_token
        self._body_bytes = 0

    def hold(self, size: int) -> None:
        """Counts more bytes of the JSON body, which stay in memory until the request is answered."""
        self._add(size)
        if self._is_token:
            self._account.requests_left -= size / BYTES_PER_REQUEST
        if self._body_bytes > SMALL_BODY_BYTES and (excess := self._excess()):
            self._add(-self._body_bytes)  # at once, or the other bodies would be refused for it too
            raise TooManyRequests(excess)

    def release(self) -> None:
        self._account.open_requests -= 1
        self._add(-self._body_bytes)

    def _add(self, size: int) -> None:
        self._body_bytes += size
        self._account.body_bytes += size
        self._throttle.body_bytes += size
        if self._is_token:
            self._throttle.token_body_bytes += size

    def _excess(self) -> str | None:
        throttle, settings = self._throttle, self._throttle.settings
        if self._is_token and self._account.body_bytes > (
            most := BODIES_OF_A_TOKEN * settings.max_body_bytes
        ):
            return f"A session token may be sending {most} bytes of JSON at once."
        # Session tokens get half, so that end users cannot shut staff and backends out.
        of_tokens = throttle.token_body_bytes if self._is_token else 0
        is_full = max(throttle.body_bytes, 2 * of_tokens) > settings.max_open_body_bytes
        if is_full and throttle.body_bytes > self._body_bytes:  # one body alone always fits
            return "The server is receiving too many large requests. Send this one again."
        return None
