"""Short-lived credentials, kept in memory and renewed on a thread before they expire."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from roost.models.failures import Fault

T = TypeVar("T")

MAX_TOKENS = 1024
RENEW_EARLY_SECS = 300
LAST_USE_SECS = 30  # before it expires, since clocks differ and a request takes time to arrive
RENEW_AGAIN_SECS = 30
WAIT_SECS = 30


@dataclass(slots=True)
class _Token(Generic[T]):
    value: T = field(repr=False)
    renew_at: float
    good_until: float


class Tokens(Generic[T]):
    def __init__(self, threads: ThreadPoolExecutor) -> None:
        self._threads = threads
        self._tokens: dict[Hashable, _Token[T]] = {}
        self._fetches: dict[Hashable, asyncio.Task[T | Fault]] = {}

    async def get(self, key: Hashable, fetch: Callable[[], tuple[T, float]]) -> T:
        """`fetch` gives a token and its expiry, or raises `Fault`. Callers with one key share one fetch."""
        token, now = self._tokens.get(key), time.time()
        if token and now < token.good_until:
            if now >= token.renew_at:
                token.renew_at = now + RENEW_AGAIN_SECS  # in case this renewal fails
                self._start(key, fetch)
            return token.value
        try:
            async with asyncio.timeout(WAIT_SECS):
                outcome = await asyncio.shield(self._start(key, fetch))
        except TimeoutError:
            raise Fault("provider_unavailable", f"got no token in {WAIT_SECS} seconds.", "retry") from None
        if isinstance(outcome, Fault):
            raise type(outcome)(outcome.code, outcome.what, outcome.remedy)
        return outcome

    def discard(self, key: Hashable) -> None:
        self._tokens.pop(key, None)

    def close(self) -> None:
        for task in self._fetches.values():
            task.cancel()

    def _start(self, key: Hashable, fetch: Callable[[], tuple[T, float]]) -> asyncio.Task[T | Fault]:
        if key not in self._fetches:
            self._fetches[key] = asyncio.create_task(self._fetch(key, fetch))
        return self._fetches[key]

    async def _fetch(self, key: Hashable, fetch: Callable[[], tuple[T, float]]) -> T | Fault:
        """Returns its failure, since a renewal has no caller to raise it to."""
        try:
            value, expires_at = await asyncio.get_running_loop().run_in_executor(self._threads, fetch)
        except Fault as fault:
            return fault
        finally:
            del self._fetches[key]
        early = min(RENEW_EARLY_SECS, (expires_at - time.time()) / 2)
        self.discard(key)
        self._tokens[key] = _Token(value, expires_at - early, expires_at - LAST_USE_SECS)
        if len(self._tokens) > MAX_TOKENS:
            del self._tokens[next(iter(self._tokens))]
        return value
