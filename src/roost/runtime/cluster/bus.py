"""Hints between nodes, over Valkey. Any of them may be lost, so none may be the only word of anything."""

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

SILENCE_SECS = 2  # after which the server is pinged, and after which a ping has failed
RETRY_SECS = 0.5
MAX_UNSENT_BYTES = 16 * 1024 * 1024
EVERYONE = "everyone"

logger = logging.getLogger(__name__)

Hint = list[Any]  # a kind, and its values


class _Listener(NamedTuple):
    hear: Callable[[Hint], None]
    joined: Callable[[], None] | None


class Bus:
    def __init__(self, url: str, cluster: str, node_id: UUID) -> None:
        """Topics are not kept apart by Valkey's numbered databases, so they begin with `cluster`."""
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
        self._listeners: dict[str, _Listener] = {}
        self._changes: asyncio.Queue[str] = asyncio.Queue()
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

    def listen(
        self, topic: object, hear: Callable[[Hint], None], joined: Callable[[], None] | None = None
    ) -> None:
        """`joined` is called whenever the subscription begins, as it does again after an outage."""
        self._listeners[name := f"{self._prefix}{topic}"] = _Listener(hear, joined)
        if self.up:
            self._changes.put_nowait(name)

    def leave(self, topic: object) -> None:
        del self._listeners[name := f"{self._prefix}{topic}"]
        if self.up:
            self._changes.put_nowait(name)

    def send(self, topic: object, *hint: object) -> None:
        """To the other nodes, in order. It never waits."""
        if self.up and self._unsent_bytes < MAX_UNSENT_BYTES:
            message = self._sender + orjson.dumps(hint)
            self._unsent.append((f"{self._prefix}{topic}", message))
            self._unsent_bytes += len(message)
            self._to_send.set()

    async def _stay_connected(self) -> None:
        while True:
            try:
                async with self._valkey.pubsub() as subscriptions, asyncio.TaskGroup() as tasks:
                    await self._join(subscriptions)
                    tasks.create_task(self._send())
                    tasks.create_task(self._follow_changes(subscriptions))
                    await self._hear(subscriptions)
            except* (ValkeyError, OSError) as errors:
                if self.up or not self._tried.is_set():
                    cause = str(errors.exceptions[0]) or "It does not answer."
                    logger.warning("Valkey cannot be reached, so streams lag and have no deltas. %s", cause)
            self.up = False
            self._tried.set()
            await asyncio.sleep(RETRY_SECS)

    async def _join(self, subscriptions: PubSub) -> None:
        self._unsent, self._unsent_bytes, self._changes = [], 0, asyncio.Queue()
        async with asyncio.timeout(SILENCE_SECS):
            await self._valkey.ping()
            await subscriptions.subscribe(self._prefix + EVERYONE)
        for name in self._listeners:
            self._changes.put_nowait(name)
        if self._tried.is_set():
            self.outages += 1
            logger.info("Valkey is back")
        self.up = True
        self._tried.set()

    async def _follow_changes(self, subscriptions: PubSub) -> None:
        while True:
            name = await self._changes.get()
            await (subscriptions.subscribe if name in self._listeners else subscriptions.unsubscribe)(name)

    async def _send(self) -> None:
        while await self._to_send.wait():
            self._to_send.clear()
            batch, self._unsent, self._unsent_bytes = self._unsent, [], 0
            pipeline = self._valkey.pipeline(transaction=False)
            for topic, message in batch:
                pipeline.publish(topic, message)
            await pipeline.execute()

    async def _hear(self, subscriptions: PubSub) -> None:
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
        listener = message["channel"] and self._listeners.get(message["channel"].decode())
        try:
            match message["type"]:
                case "subscribe" if listener and listener.joined:
                    listener.joined()
                case "message" if listener and not message["data"].startswith(self._sender):
                    listener.hear(orjson.loads(message["data"][len(self._sender) :]))
        except Exception:
            logger.exception("A hint from another node could not be followed")
