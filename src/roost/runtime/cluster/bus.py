"""Messages between nodes, over Valkey. Any may be lost, so a poll of the database must back up each kind."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from uuid import UUID

import orjson
from valkey.asyncio import Valkey
from valkey.asyncio.client import PubSub
from valkey.exceptions import ValkeyError

from roost.runtime.timers import end

SILENCE_SECS = 2  # after this much silence Valkey is pinged, and after as much again it counts as down
RETRY_SECS = 0.5
MAX_UNSENT_BYTES = 16 * 1024 * 1024
EVERYONE = "everyone"

logger = logging.getLogger(__name__)

Message = list[Any]  # its kind, and then its values


class _Subscriber(NamedTuple):
    on_message: Callable[[Message], None]
    on_subscribed: Callable[[], None] | None


class Bus:
    def __init__(self, url: str, cluster: str, node_id: UUID) -> None:
        """Topics are prefixed with `cluster`, since all of Valkey's numbered databases share them."""
        self.up = False
        self.outages = 0
        self._valkey = Valkey.from_url(url, socket_connect_timeout=SILENCE_SECS)
        try:
            self._valkey.connection_pool.make_connection()  # connects to nothing yet
        except TypeError as error:
            raise ValueError("The URL has an unknown option.") from error
        self.port: int = self._valkey.get_connection_kwargs().get("port", 6379)
        self._prefix = f"roost:{cluster}:"
        self._sender = node_id.bytes
        self._subscribers: dict[str, _Subscriber] = {}
        self._changed_topics: asyncio.Queue[str] = asyncio.Queue()
        self._unsent: list[tuple[str, bytes]] = []
        self._unsent_bytes = 0
        self._to_send = asyncio.Event()
        self._tried = asyncio.Event()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Waits for the first attempt, but does not need it to succeed."""
        task = asyncio.create_task(self._stay_connected())
        try:
            await self._tried.wait()
            yield
        finally:
            await end(task)
            await self._valkey.aclose()

    def subscribe(
        self,
        topic: object,
        on_message: Callable[[Message], None],
        on_subscribed: Callable[[], None] | None = None,
    ) -> None:
        """`on_subscribed` is called when the subscription begins, and again after each outage."""
        self._subscribers[name := f"{self._prefix}{topic}"] = _Subscriber(on_message, on_subscribed)
        if self.up:
            self._changed_topics.put_nowait(name)

    def unsubscribe(self, topic: object) -> None:
        del self._subscribers[name := f"{self._prefix}{topic}"]
        if self.up:
            self._changed_topics.put_nowait(name)

    def send(self, topic: object, *message: object) -> None:
        """Sends to the other nodes, in order. It never waits: while Valkey is down or slow, it drops."""
        if self.up and self._unsent_bytes < MAX_UNSENT_BYTES:
            encoded = self._sender + orjson.dumps(message)
            self._unsent.append((f"{self._prefix}{topic}", encoded))
            self._unsent_bytes += len(encoded)
            self._to_send.set()

    async def _stay_connected(self) -> None:
        while True:
            try:
                async with self._valkey.pubsub() as subscriptions, asyncio.TaskGroup() as tasks:
                    await self._begin(subscriptions)
                    tasks.create_task(self._send())
                    tasks.create_task(self._update_subscriptions(subscriptions))
                    await self._receive(subscriptions)
            except* (ValkeyError, OSError) as errors:
                if self.up or not self._tried.is_set():
                    cause = str(errors.exceptions[0]) or "It does not answer."
                    logger.warning("Valkey cannot be reached, so streams lag and have no deltas. %s", cause)
            self.up = False
            self._tried.set()
            await asyncio.sleep(RETRY_SECS)

    async def _begin(self, subscriptions: PubSub) -> None:
        self._unsent, self._unsent_bytes, self._changed_topics = [], 0, asyncio.Queue()
        async with asyncio.timeout(SILENCE_SECS):
            await self._valkey.ping()
            await subscriptions.subscribe(self._prefix + EVERYONE)
        for name in self._subscribers:
            self._changed_topics.put_nowait(name)
        if self._tried.is_set():
            self.outages += 1
            logger.info("Valkey is back")
        self.up = True
        self._tried.set()

    async def _update_subscriptions(self, subscriptions: PubSub) -> None:
        while True:
            name = await self._changed_topics.get()
            await (subscriptions.subscribe if name in self._subscribers else subscriptions.unsubscribe)(name)

    async def _send(self) -> None:
        while await self._to_send.wait():
            self._to_send.clear()
            batch, self._unsent, self._unsent_bytes = self._unsent, [], 0
            pipeline = self._valkey.pipeline(transaction=False)
            for topic, message in batch:
                pipeline.publish(topic, message)
            await pipeline.execute()

    async def _receive(self, subscriptions: PubSub) -> None:
        pinged = False
        while True:
            if message := await subscriptions.get_message(timeout=SILENCE_SECS):
                pinged = False
                self._deliver(message)
            elif pinged:
                raise TimeoutError
            else:
                await subscriptions.ping()
                pinged = True

    def _deliver(self, message: dict[str, Any]) -> None:
        subscriber = message["channel"] and self._subscribers.get(message["channel"].decode())
        try:
            match message["type"]:
                case "subscribe" if subscriber and subscriber.on_subscribed:
                    subscriber.on_subscribed()
                case "message" if subscriber and not message["data"].startswith(self._sender):
                    subscriber.on_message(orjson.loads(message["data"][len(self._sender) :]))
        except Exception:
            logger.exception("A message from another node could not be handled")
