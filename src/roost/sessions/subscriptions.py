"""Following a session as it happens, as server-sent events or as typed values."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager, nullcontext
from dataclasses import dataclass

import orjson
from pydantic import TypeAdapter

from roost.db.database import Database, Tx
from roost.identity import stream_access
from roost.log import reads
from roost.protocol.errors import Unauthorized
from roost.protocol.events import AnyEvent, Event
from roost.protocol.frames import Delta, Discard, Output, ReplyPreview
from roost.runtime.live import Live
from roost.runtime.reader import Extras, Reader
from roost.sessions.access import Access
from roost.settings import Settings

Update = AnyEvent | Delta | Discard | Output

PARSED_ON_LOOP_BYTES = 64 * 1024
_EVENT: TypeAdapter[AnyEvent] = TypeAdapter(Event)


@dataclass(frozen=True, slots=True)
class Subscriptions:
    """A subscription ends when its session is deleted, its caller loses access or the server stops."""

    settings: Settings
    database: Database
    live: Live

    @asynccontextmanager
    async def follow(
        self, access: Access, after_seq: int, *, deltas: bool = False, output: bool = False
    ) -> AsyncIterator[AsyncIterator[Update]]:
        """Gives every event after `after_seq`, once and in order, as the caller is allowed to see it."""
        async with (
            self.reader(access, after_seq, Extras(deltas, output, access.view)) as reader,
            aclosing(reader.chunks(self.settings.keep_alive_secs)) as chunks,
            aclosing(_parsed(chunks)) as updates,
        ):
            yield updates

    @asynccontextmanager
    async def reader(
        self,
        access: Access,
        after_seq: int,
        extras: Extras,
        may_have_lapsed: Callable[[], bool] = lambda: True,
    ) -> AsyncIterator[Reader]:
        """For whoever passes the encoded frames on. `may_have_lapsed` can save checking the access again."""
        session_id, admission = access.session_id, stream_access.of(access.caller, access.workspace_id)
        limit = self.settings.max_token_streams_per_session

        def read_head(tx: Tx) -> reads.Head | None:
            if must_check and not stream_access.holds(tx, admission):
                raise Unauthorized("The token no longer opens this session.")
            return reads.head(tx, session_id)

        with (
            self.live.token_stream(session_id, limit) if access.view else nullcontext(),
            self.live.reader(session_id, admission, after_seq, extras) as reader,
        ):
            await self.live.ready(session_id)
            # The reader is told of all that happens from here on. What happened before is read here.
            must_check = may_have_lapsed()
            if head := await self.database.read(read_head, brief=True):
                reader.note_end(head.last_seq)
                self.live.fetch_previews(session_id, at_work=head.runnable)
            yield reader


async def _parsed(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Update]:
    """Frames are encoded once for all readers, with the token's view applied, so this reads them back."""
    reply, unfinished = ReplyPreview(), b""  # a large event comes in parts
    async for chunk in chunks:
        *frames, unfinished = (unfinished + chunk).split(b"\n\n")
        for frame in frames:
            head, _, data = frame.partition(b"\ndata: ")
            updates: Iterable[Update] = ()
            if head == b"event: delta":
                updates = reply.read(orjson.loads(data))
            elif head == b"event: output":
                updates = [Output.model_validate_json(data)]
            elif data:
                event = await _event(data)
                updates = [*reply.before(event), event]
            for update in updates:
                yield update


async def _event(data: bytes) -> AnyEvent:
    if len(data) > PARSED_ON_LOOP_BYTES:
        return await asyncio.to_thread(_EVENT.validate_json, data)
    return _EVENT.validate_json(data)
