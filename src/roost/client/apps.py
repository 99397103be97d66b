"""Offering this process's tools to a session."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any

from roost.client import streams
from roost.client.endpoint import Endpoint
from roost.client.errors import ApiError, Conflict, NotFound, RoostError, Unreachable
from roost.client.feeds import items
from roost.client.sync_async import M, Scoped, operation
from roost.client.tools import Tool, logger, perform
from roost.protocol import events
from roost.protocol.clients import Lease, Registered

PINGS_PER_LEASE = 3
LEAVING_SECS = 5  # after which the lease is left to lapse
OUTAGE_PAUSE_SECS = 1


class App(Scoped[M]):
    """Serves calls in the background, from the start of a `with` block to its end."""

    def __init__(
        self, session: Endpoint[M], tools: Sequence[Tool[..., Any]], name: str, lease_secs: int
    ) -> None:
        super().__init__(session.mode)
        self.name = name  # once it has joined, the name that the session gave it
        self._session, self._wanted_name, self._lease_secs = session, name, lease_secs
        self._offered = tools
        # Those taken away stay in here, for a call that was dispatched just before.
        self._tools = _by_name(tools)
        self._id: str | None = None
        self._seq = 0
        self._calls: dict[str, asyncio.Task[None]] = {}
        self._leaving = False
        self._changing = asyncio.Lock()

    @operation
    async def set_tools(self, *tools: Tool[..., Any]) -> None:
        """Replaces them all, from the model's next call on."""
        self._tools |= _by_name(tools)
        async with self._changing:
            with suppress(NotFound):  # the lease has lapsed, and the app will join again with these
                if self._id:
                    await (self._own / "tools").put(object, {"tools": [each.declaration for each in tools]})
            self._offered = tools

    @operation
    async def wait(self) -> None:
        """Serves until the session is deleted or the app is removed from it."""
        await asyncio.wait([self._serving])
        if not self._serving.cancelled():
            self._serving.result()

    @property
    def _own(self) -> Endpoint[M]:
        return self._session / "clients" / str(self._id)

    async def _enter(self) -> None:
        self._seq, self._leaving = await streams.last_seq(self._session), False
        await self._join()
        self._pinging = asyncio.create_task(self._ping())
        self._serving = asyncio.create_task(self._serve())

    async def _exit(self, failed: bool) -> None:
        self._leaving = True
        try:
            if self._calls and not failed:
                await asyncio.wait(self._calls.values())
        finally:
            tasks = [self._serving, self._pinging, *self._calls.values()]
            for task in tasks:
                task.cancel()
            ended, *_ = await asyncio.gather(*tasks, return_exceptions=True)
            with suppress(RoostError, TimeoutError):
                async with asyncio.timeout(LEAVING_SECS):
                    await self._own.delete()
            self._id = None
        if isinstance(ended, Exception) and not failed:
            raise ended

    async def _join(self) -> None:
        new = {
            "name": self._wanted_name,
            "lifetime": {"type": "ttl", "data": {"seconds": self._lease_secs}},
            "tools": [each.declaration for each in self._offered],
        }
        joined = await (self._session / "clients").post(Registered, new)
        self._id, self.name = str(joined.id), joined.name

    async def _ping(self) -> None:
        while True:
            await asyncio.sleep(self._lease_secs / PINGS_PER_LEASE)
            # The stream tells of a lapse, and meets any lasting refusal too.
            with suppress(RoostError, TimeoutError):
                async with asyncio.timeout(self._lease_secs / PINGS_PER_LEASE):
                    await (self._own / "ping").post(Lease)

    async def _serve(self) -> None:
        """Outlasts any outage, since nobody waits here to be told of one."""
        try:
            while True:
                try:
                    return await self._watch()
                except NotFound:
                    return None
                except (Unreachable, ApiError) as error:
                    if isinstance(error, ApiError) and error.status < 500 and error.status not in (408, 429):
                        logger.error("The app %s has stopped serving: %s", self.name, error)
                        raise
                    logger.warning("The app %s will try again: %s", self.name, error)
                    await asyncio.sleep(OUTAGE_PAUSE_SECS)
        finally:
            self._pinging.cancel()

    async def _watch(self) -> None:
        async with aclosing(items(streams.stream(self._session, self._seq))) as frames:
            async for frame in frames:
                match frame:
                    case events.ClientToolDispatched(client_id=self._id) if not self._leaving:
                        self._begin(frame)
                    case events.ClientToolFailed(call_id=call_id) if call_id in self._calls:
                        self._calls[call_id].cancel()
                    case events.ClientLeft(client_id=self._id, reason="timed_out") if not self._leaving:
                        async with self._changing:
                            await self._join()
                    case events.ClientLeft(client_id=self._id):
                        return
                if isinstance(frame, events.Logged):
                    self._seq = frame.seq

    def _begin(self, call: events.ClientToolDispatched) -> None:
        """A call is dispatched once, to one app, and the stream repeats nothing. So it is begun once."""
        task = self._calls[call.call_id] = asyncio.create_task(self._answer(call))
        task.add_done_callback(lambda _: self._calls.pop(call.call_id))

    async def _answer(self, call: events.ClientToolDispatched) -> None:
        at = self._session / "clients" / call.client_id / "calls" / call.call_id
        try:
            await (at / "ack").post(object)
            await (at / "result").post(object, await perform(self._tools[call.tool], call.arguments))
        except (Conflict, NotFound):
            pass  # it was stopped, or its time ran out, and the model has been told
        except RoostError as error:
            logger.error("The call %s of %s could not be answered: %s", call.call_id, call.tool, error)


def _by_name(tools: Sequence[Tool[..., Any]]) -> dict[str, Tool[..., Any]]:
    for each in tools:
        if not isinstance(each, Tool):
            raise TypeError(f"{each!r} is not a tool. Decorate it with @tool.")
    return {each.declaration.name: each for each in tools}
