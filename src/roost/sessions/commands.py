"""What can be done to a session. Each is a function of a transaction that the caller commits."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar
from uuid import UUID

from roost.agents import agents
from roost.db.database import Tx
from roost.engine import changes
from roost.engine.context import backlog
from roost.engine.turns import Image
from roost.engine.waits import approvals, forms
from roost.identity import audit
from roost.identity.callers import Caller, KeyCaller, SessionCaller, UserCaller
from roost.log import reads
from roost.log.log import Change, Log
from roost.log.tables import session_labels, sessions
from roost.packages import pins
from roost.protocol.agents import AgentVersion
from roost.protocol.base import new_id, now
from roost.protocol.errors import Forbidden, InvalidRequest, NotFound
from roost.protocol.events import (
    AllowanceGranted,
    AllowanceRevoked,
    ApprovalResolved,
    InputResolved,
    MessageUser,
    RunCancelled,
    SessionCreated,
    SessionRenamed,
)
from roost.protocol.forms import Declined, Submitted
from roost.protocol.messages import Attachment
from roost.protocol.sessions import (
    MAX_TEXT_BYTES,
    Accepted,
    Allow,
    Cancelled,
    Deny,
    Input,
    NewSession,
    SessionBase,
)
from roost.runtime.dispatch import Dispatcher
from roost.runtime.live import Live
from roost.sessions.access import Access
from roost.settings import Settings
from roost.usage import budgets
from roost.vaults import session_vaults

T = TypeVar("T")


class MessageFiles(Protocol):
    """The uploads that a message names."""

    async def images(self, access: Access, upload_ids: Sequence[UUID]) -> dict[UUID, Image]:
        """Stores what the model will see of them. Call it before the write."""

    def consume(self, tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]: ...


@dataclass(slots=True)
class Sessions:
    settings: Settings
    log: Log
    dispatch: Dispatcher
    live: Live
    files: MessageFiles | None = None  # set by the feature that keeps them

    async def write(self, access: Access, work: Callable[[Tx], T], *, concurrent: bool = True) -> T:
        return await self.log.write(access.session_id, work, last_seq=access.last_seq, concurrent=concurrent)

    def create(self, tx: Tx, caller: Caller, workspace_id: UUID, new: NewSession) -> SessionBase:
        version = agents.current_version(tx, new.agent_id)
        if version is None:
            agents.get(tx, new.agent_id)  # it may have been deleted since the caller was admitted
            raise InvalidRequest("This agent has no published version. Publish one first.")
        return self.open(tx, caller, workspace_id, new_id(), new, version)

    def open(
        self,
        tx: Tx,
        caller: Caller,
        workspace_id: UUID,
        session_id: UUID,
        new: NewSession,
        version: AgentVersion,
        **origin: UUID,
    ) -> SessionBase:
        """`origin` names the session that this one is a fork or a replay of."""
        session = SessionBase(
            id=session_id,
            workspace_id=workspace_id,
            agent_id=new.agent_id,
            agent_version_id=version.id,
            display_name=new.display_name,
            status="idle",
            metadata=new.metadata,
            created_at=now(),
        )
        more = {
            "attachments": version.config.attachments.type == "enabled",
            "created_by_user_id": caller.id if isinstance(caller, UserCaller) else None,
            "created_by_key_id": caller.id if isinstance(caller, KeyCaller) else None,
        }
        tx.execute(sessions.insert(), session.model_dump() | more | origin)
        if labels := [{"session_id": session.id, "key": k, "value": v} for k, v in new.metadata.items()]:
            tx.execute(session_labels.insert(), labels)
        pins.freeze(tx, session.id, version.config)
        session_vaults.attach(tx, caller, workspace_id, session.id, new.vault_ids, version.config)
        created = SessionCreated(agent_id=new.agent_id, agent_version_id=version.id)
        self.log.append(tx, session.id, lambda _: [created])
        if new.budget:
            budgets.set_for_session(tx, session.id, new.budget)
        details = {"agent_id": new.agent_id, "agent_version_id": version.id, "vault_ids": new.vault_ids}
        audit.record(
            tx, caller, "session_created", ("session", session.id), workspace_id, run_id=None, **details
        )
        return session

    def rename(self, tx: Tx, access: Access, display_name: str) -> None:
        access.audit(tx, "session_renamed")
        self.log.append(
            tx, access.session_id, lambda _: [SessionRenamed(display_name=display_name, author="user")]
        )

    async def images(self, access: Access, message: Input) -> dict[UUID, Image]:
        return await self.files.images(access, message.upload_ids) if self.files else {}

    def send(self, tx: Tx, access: Access, message: Input, images: Mapping[UUID, Image]) -> Accepted:
        """`images` are what the model is shown of the uploads, by their ids."""
        if len(set(message.upload_ids)) < len(message.upload_ids):
            raise InvalidRequest("upload_ids names an upload more than once.")
        check_text(message.text, has_files=bool(message.upload_ids))
        if message.upload_ids and not self.files:
            raise InvalidRequest("upload_ids: this server keeps no attachments.")
        files = self.files.consume(tx, access.session_id, message.upload_ids) if self.files else []
        accept = partial(
            changes.accept,
            text=message.text,
            new_run_id=str(new_id()),
            attachments=[
                file.model_copy(update={"image_sha256": images[file.id].sha256})
                if file.id in images
                else file
                for file in files
            ],
            images=[images[file.id] for file in files if file.id in images],
            by=access.actor,
        )
        logged = self.log.append(tx, access.session_id, accept).rows[-1]
        assert isinstance(logged, MessageUser)
        steered, run_id = logged.source == "steer", UUID(logged.run_id)
        access.audit(tx, "message_sent", run_id, steered=steered)
        return Accepted(outcome="steered" if steered else "new_run", run_id=run_id)

    def retry(self, tx: Tx, access: Access, failed_run_id: UUID) -> Accepted:
        run_id = new_id()
        retry = partial(
            changes.retry,
            failed_run_id=str(failed_run_id),
            new_run_id=str(run_id),
            by=access.actor,
        )
        self.log.append(tx, access.session_id, retry)
        access.audit(tx, "run_retried", run_id, retry_of=failed_run_id)
        return Accepted(outcome="new_run", run_id=run_id)

    def cancel(self, tx: Tx, access: Access) -> Cancelled:
        cancel = partial(changes.cancel, by=access.actor)
        if run_id := self._stop(tx, access.session_id, cancel):
            access.audit(tx, "run_cancelled", run_id)
        return Cancelled(run_id=run_id)

    def resolve(
        self, tx: Tx, access: Access, call_id: str, decision: Allow | Deny, check: approvals.Check
    ) -> ApprovalResolved:
        caller, session_id = access.caller, access.session_id
        if isinstance(caller, SessionCaller) and isinstance(decision, Allow) and not decision.is_plain:
            # Its holder may be anyone, who could then run the tool as they like with the vaults' secrets.
            raise Forbidden("A session token can only allow or deny a call as it is.")
        if isinstance(caller, SessionCaller) and decision.on_behalf_of:
            raise Forbidden("on_behalf_of: a session token decides only for its holder.")
        if not reads.ever_asked(tx, session_id, call_id, "approval"):
            raise NotFound("No call with this id has asked for approval in this session.")
        resolve = partial(
            approvals.resolve,
            call_id=call_id,
            decision=decision,
            check=check,
            now=now(),
            by=access.actor,
        )
        resolved, *more = self.log.append(tx, session_id, resolve).rows
        assert isinstance(resolved, ApprovalResolved)
        run_id, edited = UUID(resolved.run_id), {"edited": True} if resolved.args_hash else {}
        person = decision.model_dump(include={"on_behalf_of"}, exclude_none=True)
        details = {"suspension_id": call_id, "answer": decision.decision, **edited, **person}
        access.audit(tx, "approval_resolved", run_id, **details)
        if more and isinstance(granted := more[0], AllowanceGranted):
            details = {"server": granted.server, "tool": granted.tool, **person}
            access.audit(tx, "session_allowance_granted", run_id, **details)
        return resolved

    def revoke(self, tx: Tx, access: Access, allowance_id: str) -> None:
        revoke = partial(approvals.revoke, allowance_id=allowance_id, by=access.actor)
        [revoked] = self.log.append(tx, access.session_id, revoke).rows
        assert isinstance(revoked, AllowanceRevoked)
        access.audit(tx, "session_allowance_revoked", server=revoked.server, tool=revoked.tool)

    def answer(
        self, tx: Tx, access: Access, call_id: str, reply: Submitted | Declined, check: forms.CustomCheck
    ) -> InputResolved:
        if not reads.ever_asked(tx, access.session_id, call_id, "input"):
            raise NotFound("No call with this id has shown a form in this session.")
        resolve = partial(
            forms.resolve,
            call_id=call_id,
            reply=reply,
            check_custom=check,
            now=now(),
            by=access.actor,
        )
        resolved = self.log.append(tx, access.session_id, resolve).rows[0]
        assert isinstance(resolved, InputResolved)
        access.audit(tx, "input_resolved", UUID(resolved.run_id), suspension_id=call_id, answer=reply.type)
        return resolved

    def _stop(self, tx: Tx, session_id: UUID, cancel: Change = changes.cancel) -> UUID | None:
        rows = self.log.take_over(tx, session_id, cancel).rows
        self.dispatch.abort(tx, session_id)
        return next((UUID(row.run_id) for row in rows if isinstance(row, RunCancelled)), None)


def check_text(text: str, *, has_files: bool) -> None:
    if not text.strip() and not has_files:
        raise InvalidRequest("text: a message with no file must not be blank.")
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise InvalidRequest(f"text: a message may be at most {MAX_TEXT_BYTES} bytes of UTF-8.")


@asynccontextmanager
async def resuming_when_full(log: Log, session_id: UUID) -> AsyncIterator[None]:
    """Around sending a message. If it is refused while no run is open, a run is started all the same.

    Otherwise nothing would read the waiting messages, and every later one would be refused too.
    """
    try:
        yield
    except backlog.Full as full:
        if not full.is_being_read:
            resume = partial(backlog.resume, new_run_id=str(new_id()))
            await log.write(session_id, lambda tx: log.append(tx, session_id, resume))
        raise
