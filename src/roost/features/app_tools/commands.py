"""What an app can do in a session, each as a function of a transaction."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database, Tx
from roost.db.due_rows import Due
from roost.engine import apps
from roost.engine.waits import app_calls
from roost.features.app_tools.tables import app_leases
from roost.identity import audit
from roost.log import reads
from roost.log.append import Log
from roost.log.rows import NoSession
from roost.protocol.base import new_id, now
from roost.protocol.clients import ClientResult, ClientTool, Lease, NewClient, Registered, Ttl
from roost.protocol.errors import NotFound
from roost.protocol.events import ClientRegistered, ClientToolAcked, ClientToolsUpdated, KeptResult
from roost.sessions import queries
from roost.sessions.access import Access
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools import results
from roost.tools.source import Scope

# The apps that have not pinged in time.
_OVERDUE = Due(app_leases.c.expires_at, app_leases.c.session_id, app_leases.c.id)
_answering: WeakValueDictionary[tuple[UUID, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class Apps:
    settings: Settings
    database: Database
    log: Log
    blobs: Blobs

    def register(self, tx: Tx, access: Access, new: NewClient) -> Registered:
        app_id, expires_at = new_id(), None
        register = partial(apps.register, app_id=str(app_id), new=new)
        [registered] = self.log.append(tx, access.session_id, register).rows
        assert isinstance(registered, ClientRegistered)
        if isinstance(new.lifetime, Ttl):
            expires_at = now() + timedelta(seconds=new.lifetime.data.seconds)
            tx.execute(
                app_leases.insert(), {"id": app_id, "session_id": access.session_id, "expires_at": expires_at}
            )
        _audit(tx, access, "session_client_added", app_id)
        return Registered(id=app_id, name=registered.name, expires_at=expires_at)

    def ping(self, tx: Tx, access: Access, app_id: UUID) -> Lease:
        lifetime = apps.live(self.log.locked_state(tx, access.session_id), str(app_id)).lifetime
        if not isinstance(lifetime, Ttl):
            return Lease(expires_at=None)
        expires_at = now() + timedelta(seconds=lifetime.data.seconds)
        tx.execute(app_leases.update().filter_by(id=app_id).values(expires_at=expires_at))
        return Lease(expires_at=expires_at)

    def replace_tools(
        self, tx: Tx, access: Access, app_id: UUID, tools: list[ClientTool]
    ) -> ClientToolsUpdated:
        replace = partial(apps.replace_tools, app_id=str(app_id), tools=tools)
        [updated] = self.log.append(tx, access.session_id, replace).rows
        assert isinstance(updated, ClientToolsUpdated)
        _audit(tx, access, "session_client_tools_set", app_id)
        return updated

    def leave(self, tx: Tx, access: Access, app_id: UUID) -> None:
        self.log.append(tx, access.session_id, partial(apps.leave, app_id=str(app_id), reason="departed"))
        tx.execute(app_leases.delete().filter_by(id=app_id))
        _audit(tx, access, "session_client_removed", app_id)

    def ack(self, tx: Tx, access: Access, app_id: UUID, call_id: str) -> ClientToolAcked:
        _require_call(tx, access, app_id, call_id)
        result_by = now() + timedelta(seconds=self.settings.app_result_timeout_secs)
        ack = partial(app_calls.ack, call_id=call_id, now=now(), result_by=result_by)
        call = self.log.append(tx, access.session_id, ack).state.call(call_id)
        acked = call.stage.ack if call and isinstance(call.stage, app_calls.AwaitingApp) else None
        assert acked
        return acked

    @asynccontextmanager
    async def excerpted(
        self, access: Access, app_id: UUID, call_id: str, result: ClientResult
    ) -> AsyncIterator[tuple[ClientResult, KeptResult | None]]:
        """Keeps a long result in a file that the model can page through, and gives what to log.

        Call `answer` inside the block, or a second result could replace the first one's file.
        """
        session_id, text, kept = access.session_id, result.text, None
        async with _answering.setdefault((session_id, call_id), asyncio.Lock()):
            if app_calls.awaits(await self.log.load(session_id), str(app_id), call_id):
                config = await self.database.read(lambda tx: queries.config(tx, session_id))
                scope = Scope(session_id, access.workspace_id, config)
                text, kept = await results.excerpted(text, scope, call_id, self.blobs, self.settings)
            yield result.model_copy(update={"text": text}), kept

    def answer(
        self,
        tx: Tx,
        access: Access,
        app_id: UUID,
        call_id: str,
        result: ClientResult,
        kept: KeptResult | None = None,
    ) -> None:
        _require_call(tx, access, app_id, call_id)
        answer = partial(app_calls.answer, call_id=call_id, given=result, now=now(), kept=kept)
        self.log.append(tx, access.session_id, answer)

    async def remove_lapsed(self) -> None:
        for session_id, app_id in await self.database.read(_OVERDUE):
            with suppress(NoSession):
                await self.log.write(session_id, partial(self._lapse, session_id=session_id, app_id=app_id))

    def _lapse(self, tx: Tx, session_id: UUID, app_id: UUID) -> None:
        """Does nothing if a ping has come since the lease was found overdue."""
        head = reads.head(tx, session_id)
        self.log.locked_state(tx, session_id)
        overdue = app_leases.delete().where(app_leases.c.id == app_id, app_leases.c.expires_at <= now())
        if head and tx.execute(overdue).rowcount:
            self.log.append(tx, session_id, partial(apps.leave, app_id=str(app_id), reason="timed_out"))
            subject = ("client", app_id)
            audit.record(
                tx,
                audit.System(),
                "session_client_removed",
                subject,
                head.workspace_id,
                session_id=session_id,
            )


def _require_call(tx: Tx, access: Access, app_id: UUID, call_id: str) -> None:
    if not reads.ever_asked(tx, access.session_id, call_id, str(app_id)):
        raise NotFound("No call with this id was dispatched to this client.")


def _audit(tx: Tx, access: Access, action: str, app_id: UUID) -> None:
    audit.record(
        tx, access.caller, action, ("client", app_id), access.workspace_id, session_id=access.session_id
    )
